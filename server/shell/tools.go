package shell

import (
	"strings"

	"github.com/charter-governance/charter/server/model"
)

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
