package proxy

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// tool is what a server says of one of its tools. It is the server's word, so it only ever adds to what is judged.
// That is why readOnlyHint is not read at all.
type tool struct {
	input       schema
	destructive bool
	// outputIsOpen is set when its structured result may have a further member.
	outputIsOpen bool
}

func readTool(listed object) *tool {
	output := listed.object("outputSchema")
	further := string(output["additionalProperties"])
	return &tool{
		input:        newSchema(as[map[string]any](listed["inputSchema"])),
		destructive:  as[bool](listed.object("annotations")["destructiveHint"]),
		outputIsOpen: output == nil || output["properties"] != nil && (further == "" || further == "true" || further == "{}"),
	}
}

func (t *tool) inputSchema() schema {
	if t == nil {
		return schema{}
	}
	return t.input
}

// lazy keeps the patterns out of the start of every other command, the hook among them.
func lazy(pattern string) func(text string) bool {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
	return func(text string) bool { return compiled().MatchString(text) }
}

var (
	namesFile     = lazy(`(^|_)(files?|file_?names?|file_?paths?|dirs?|directory|directories|folders?)(_paths?)?$`)
	describesFile = lazy(`^[^.]*\b((file|directory|folder) ?(path|name)|paths? (to|of|for)\b[^.]*\b(file|director|folder)|(absolute|relative|local) path)`)
	// A tool uses these without showing them, as `ssh -i` does, or they hold no path at all.
	namesNoUse      = lazy(`(^|_)(key|identity|cert|certificate|credentials?|env|content|text|pattern|query)(_|$)`)
	namesOutput     = lazy(`(^|_)(out|output|dest|destination|save|export)(_|$)`)
	describesOutput = lazy(`^[^.]*\b(write|written|save|saved|output|overwrite|create|delete)\b`)
	namesInput      = lazy(`(^|_)(in|input|source|src|from|template|config|cwd|working)(_|$)`)
	describesShell  = lazy(`^[^.]*\b(shell|bash) (command|script)`)
	namesCode       = lazy(`command|cmd|^(script|code|input)$`)
)

// snakeCase puts the names of arguments in one form.
func snakeCase(name string) string {
	var snake strings.Builder
	for i, r := range name {
		if 'A' <= r && r <= 'Z' && i > 0 && 'a' <= name[i-1] && name[i-1] <= 'z' {
			snake.WriteByte('_')
		}
		snake.WriteRune(r)
	}
	return strings.ToLower(strings.ReplaceAll(snake.String(), "-", "_"))
}

// use is what a schema says that a tool does with an argument.
type use int

const (
	noUse use = iota
	readsFile
	// mayWriteFile rests on an annotation alone, which some libraries put on every tool.
	mayWriteFile
	writesFile
	runsShell
)

func (t *tool) useOf(name string, s schema) use {
	if len(s.forms) == 0 {
		return noUse
	}
	name, description := snakeCase(name), strings.ToLower(s.text("description"))
	switch isPath := strings.HasSuffix(s.text("format"), "path") || namesFile(name) || describesFile(description); {
	case !isPath && describesShell(description):
		return runsShell
	case !isPath:
		return noUse
	case namesOutput(name):
		return writesFile
	case namesNoUse(name):
		return noUse
	case namesInput(name):
		return readsFile
	case describesOutput(description):
		return writesFile
	case t.destructive:
		return mayWriteFile
	}
	return readsFile
}

// declared returns the arguments that the tool's schema has, or nil if it names none. The tool may ignore the others.
func (t *tool) declared(arguments map[string]any) map[string]any {
	properties := t.inputSchema().properties()
	if len(properties) == 0 {
		return nil
	}
	kept := map[string]any{}
	for name, value := range arguments {
		if _, found := properties[name]; found {
			kept[name] = value
		}
	}
	return kept
}

// mirrored returns, by the header's name, the arguments that the schema marks with x-mcp-header.
func (t *tool) mirrored(arguments map[string]any) map[string]string {
	headers := map[string]string{}
	var collect func(map[string]any, schema)
	collect = func(members map[string]any, s schema) {
		for name, property := range s.properties() {
			header := property.text("x-mcp-header")
			switch value := members[name].(type) {
			case map[string]any:
				collect(value, property)
			case string:
				headers[header] = value
			case bool:
				headers[header] = strconv.FormatBool(value)
			case json.Number:
				headers[header] = string(keyOf(json.RawMessage(value)))
			}
		}
	}
	collect(arguments, t.inputSchema())
	delete(headers, "")
	return headers
}
