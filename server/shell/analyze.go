// Package shell works out what an action does without running it: the programs that a command
// line starts, the paths that it reads and writes, and what becomes of each exit status.
package shell

import (
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// A command past one of these limits is reported as Effects.TooLarge.
const (
	// MaxCommandBytes leaves room for a heredoc that writes a large file.
	MaxCommandBytes = 2 << 20
	// MaxNesting bounds blocks, substitutions, wrappers, functions and inner shells within one another.
	MaxNesting = 64
	// MaxStatements bounds the statements followed, counting each turn of a loop and each function call.
	MaxStatements = 20_000
	// MaxExpandedBytes bounds all the text that expansion produces.
	MaxExpandedBytes = 32 << 20
)

// MaxExpansion bounds the words that one pair of braces yields and the turns of a loop that are
// followed one by one. The rest are taken together, as possible values.
const MaxExpansion = 256

// Analyze returns the effects of an action. With an empty workspaceRoot, an absolute Cwd is the root.
func Analyze(action model.Action, workspaceRoot string, tools []model.ToolDeclaration) model.Effects {
	space, cwd := locate(workspaceRoot, action.Cwd)
	r := recorder{space: space}
	file := model.Target{Invocation: -1}
	switch action.Tool {
	case model.ToolBash:
		return analyzeCommand(action.Command, space, cwd)
	case model.ToolWrite:
		file.Text, file.OldText = action.Content, action.OldContent
		r.toolPath(&r.Writes, cwd, action.Path, file)
	case model.ToolEdit, "MultiEdit", "NotebookEdit":
		file.Text, file.OldText, file.Edits = action.Content, action.OldContent, true
		r.toolPath(&r.Writes, cwd, action.Path, file)
	case model.ToolRead:
		r.toolPath(&r.Reads, cwd, action.Path, file)
	case "Grep", "Glob":
		// Glob lists names and opens no file below its folder.
		file.Recursive = action.Tool == "Grep"
		r.add(&r.Reads, space.join(cwd, slashed(action.Path)), file)
	case model.ToolApplyPatch:
		if !r.envelope(cwd, action.Content+"\n"+action.Command, file) {
			r.Unparsed = "the patch names no file"
		}
	default:
		return analyzeDeclared(action, space, cwd, tools)
	}
	return r.Effects
}

func (r *recorder) toolPath(list *[]model.Target, cwd, name string, t model.Target) {
	if name == "" {
		t.Certainty = model.Unknown
		*list = append(*list, t)
		return
	}
	r.add(list, r.space.join(cwd, slashed(name)), t)
}

func analyzeDeclared(action model.Action, space workspace, cwd string, tools []model.ToolDeclaration) model.Effects {
	for i := range tools {
		tool := &tools[i]
		if !MatchGlob(tool.Name, action.Tool) {
			continue
		}
		if dirs := argument(action.Arguments, tool.Cwd); len(dirs) > 0 {
			cwd = space.join(cwd, slashed(dirs[0]))
		}
		r := recorder{space: space}
		if tool.Shell != "" {
			r.Effects = analyzeCommand(declaredCommand(action, tool.Shell), space, cwd)
		}
		written := model.Target{Invocation: -1, Text: strings.Join(argument(action.Arguments, tool.Content), "\n")}
		r.declaredPaths(&r.Writes, cwd, action.Arguments, tool.Writes, written)
		r.declaredPaths(&r.Reads, cwd, action.Arguments, tool.Reads, model.Target{Invocation: -1})
		return r.Effects
	}
	return analyzeUndeclared(action, space, cwd)
}

// analyzeUndeclared goes by the fields that a caller filled, so that naming a shell "bash" or
// "terminal" does not slip its commands past every rule.
func analyzeUndeclared(action model.Action, space workspace, cwd string) model.Effects {
	r := recorder{space: space}
	if action.Command != "" {
		r.Effects = analyzeCommand(action.Command, space, cwd)
	}
	if action.Path == "" {
		return r.Effects
	}
	file := model.Target{Invocation: -1, Text: action.Content, OldText: action.OldContent, Edits: true}
	if action.Content == "" {
		file.Certainty = model.Possible
		r.toolPath(&r.Reads, cwd, action.Path, file)
	}
	r.toolPath(&r.Writes, cwd, action.Path, file)
	return r.Effects
}

func (r *recorder) declaredPaths(list *[]model.Target, cwd string, arguments map[string]any, keys []string, t model.Target) {
	before := len(*list)
	for _, key := range keys {
		for _, name := range argument(arguments, key) {
			r.toolPath(list, cwd, name, t)
		}
	}
	if len(keys) > 0 && len(*list) == before {
		r.toolPath(list, cwd, "", t)
	}
}

// declaredCommand takes a string as a command line and a list as a program with its arguments.
func declaredCommand(action model.Action, key string) string {
	words := argument(action.Arguments, key)
	switch len(words) {
	case 0:
		return action.Command
	case 1:
		return words[0]
	}
	for i, w := range words {
		words[i] = "'" + strings.ReplaceAll(w, "'", `'\''`) + "'"
	}
	return strings.Join(words, " ")
}

// argument returns the strings under a key. Dots reach into objects, and through lists of them.
func argument(value any, key string) []string {
	switch v := value.(type) {
	case string:
		if key == "" {
			return []string{v}
		}
	case []string:
		if key == "" {
			return append([]string(nil), v...)
		}
	case []any:
		var all []string
		for _, item := range v {
			all = append(all, argument(item, key)...)
		}
		return all
	case map[string]any:
		if inner, ok := v[key]; ok {
			return argument(inner, "")
		}
		if head, rest, nested := strings.Cut(key, "."); nested {
			return argument(v[head], rest)
		}
	}
	return nil
}
