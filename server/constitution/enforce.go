package constitution

import (
	"encoding/json"
	"path"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

func (r *rule) readEnforce(list value) {
	items := list.items()
	if len(items) == 0 {
		list.errorf("is empty, so the rule would enforce nothing: add an entry or take the key out")
	}
	for _, item := range items {
		before := item.report.errors()
		e := model.Enforcement{At: item.at(), Effect: model.Deny}
		item.read(fields{
			"command": func(v value) { e.Command = new(v.commandPattern()) },
			"write":   func(v value) { e.Write = v.condition(value.pathGlob) },
			"read":    func(v value) { e.Read = v.condition(value.pathGlob) },
			"tool":    func(v value) { e.Tool = v.condition(value.text) },
			"when":    func(v value) { e.When = v.text() },
			"message": func(v value) { e.Message = v.optionalText() },
			"effect": func(v value) {
				e.Effect = model.Effect(v.oneOf(string(model.Warn), string(model.Confirm), string(model.Ask), string(model.Deny), string(model.Halt)))
			},
			"requires": func(v value) {
				if e.Requires = v.text(); e.Requires != "" {
					r.requires = append(r.requires, mention{name: e.Requires, at: v.at()})
				}
			},
		})
		switch {
		case item.report.errors() > before:
		case e.Command == nil && len(e.Write)+len(e.Read)+len(e.Tool) == 0 && e.When == "":
			item.errorf(`the entry matches nothing: give it command, write, read, tool or when (a "-" starts a new entry)`)
		default:
			r.Enforce = append(r.Enforce, e)
		}
	}
}

func (v value) commandPattern() model.CommandPattern {
	var p model.CommandPattern
	if !v.isMap() || len(v.node.Content) == 0 {
		v.errorf("expected the parts of a command, as in {program: git, subcommand: push, flags: [--force]}")
		return p
	}
	v.read(fields{
		"program":       func(v value) { p.Programs = v.condition(value.program) },
		"subcommand":    func(v value) { p.Subcommands = v.condition(value.subcommand) },
		"flags":         func(v value) { p.Flags = v.condition(value.flag) },
		"without_flags": func(v value) { p.WithoutFlags = v.condition(value.flag) },
		"args":          func(v value) { p.Args = v.condition(value.text) },
		"env":           func(v value) { p.Env = v.condition(value.text) },
	})
	return p
}

// program reads a program's name. Commands are matched by base name, so "./bin/lint" is "lint".
func (v value) program() string {
	name := v.text()
	if strings.ContainsAny(name, " \t") {
		v.errorf("%.80q is more than one word: put what follows the program under subcommand, flags or args", name)
	}
	return path.Base(name)
}

func (v value) subcommand() string {
	words := strings.Join(strings.Fields(v.text()), " ")
	if strings.Contains(" "+words, " -") {
		v.errorf("%.80q holds an option: put that under flags", words)
	}
	return words
}

func (v value) flag() string {
	flag := v.text()
	name, _, _ := strings.Cut(flag, "=")
	if !strings.HasPrefix(name, "-") || strings.ContainsAny(name, " \t") {
		v.errorf(`%.80q is not one option: write "-f", "--force" or "--name=value", with plain hyphens`, flag)
	}
	return flag
}

func (r *rule) readExamples(examples value) {
	known := fields{}
	for _, want := range []model.Effect{model.Allow, model.Warn, model.Ask, model.Deny, model.Halt} {
		known[string(want)] = func(list value) {
			for _, item := range list.items() {
				before := item.report.errors()
				if action := item.action(); item.report.errors() == before {
					r.Examples = append(r.Examples, model.RuleExample{At: item.at(), Action: action, Want: want})
				}
			}
		}
	}
	examples.read(known)
}

func (v value) action() model.Action {
	if !v.isMap() {
		return model.Action{Tool: model.ToolBash, Command: v.text()}
	}
	if len(v.node.Content) == 2 && strings.Contains(v.node.Content[0].Value, " ") {
		v.errorf(`put the command in quotes, since it holds ": "`)
		return model.Action{}
	}
	var a model.Action
	before := v.report.errors()
	v.read(fields{
		"tool":      func(v value) { a.Tool = v.text() },
		"command":   func(v value) { a.Command = v.text() },
		"path":      func(v value) { a.Path = v.text() },
		"cwd":       func(v value) { a.Cwd = v.text() },
		"content":   func(v value) { a.Content = v.optionalText() },
		"arguments": func(v value) { a.Arguments = v.arguments() },
	})
	switch {
	case a.Tool != "" || v.report.errors() > before:
	case a.Command != "":
		a.Tool = model.ToolBash
	case a.Path != "" && a.Content != "":
		a.Tool = model.ToolWrite
	default:
		v.errorf("the example needs a tool, such as Write or Read, or a command")
	}
	return a
}

// arguments reads a tool's arguments as the API would deliver them, with every number a float64.
func (v value) arguments() map[string]any {
	var written, arguments map[string]any
	err := v.node.Decode(&written)
	if err == nil {
		var encoded []byte
		if encoded, err = json.Marshal(written); err == nil {
			err = json.Unmarshal(encoded, &arguments)
		}
	}
	if err != nil {
		v.errorf("expected a map that JSON could hold: %.200s", strings.Join(strings.Fields(err.Error()), " "))
	}
	return arguments
}
