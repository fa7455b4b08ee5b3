package shell

import (
	"cmp"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/glob"
	"github.com/charter-governance/charter/server/model"
)

// otherTool records a call of a tool that is not built in: by its declaration in charter.yaml, or else by its shape.
func (r *recorder) otherTool(action model.Action, cwd string) {
	s := shapeOf(action)
	if i := slices.IndexFunc(r.toolset.Tools, func(t model.ToolDeclaration) bool { return glob.MatchWord(t.Name, action.Tool) }); i >= 0 {
		r.declaredTool(action, s, cwd, &r.toolset.Tools[i])
	} else {
		r.evidentTool(action, s, cwd)
	}
	r.toolStatements(s)
}

func (r *recorder) declaredTool(action model.Action, s shape, cwd string, tool *model.ToolDeclaration) {
	if dirs := argument(action.Arguments, tool.Cwd); len(dirs) > 0 {
		cwd = r.space.join(cwd, slashed(dirs[0]))
	}
	if tool.Shell != "" {
		action.Command = cmp.Or(commandLine(argument(action.Arguments, tool.Shell)), action.Command)
	}
	lacksCommand := tool.Shell != "" && action.Command == ""
	switch {
	case tool.AddsOnly:
		if evident := s.command(); action.Command != "" && evident != "" && evident != action.Command {
			action.Command += "\n" + evident
		}
		r.evidentTool(action, s, cwd)
	case tool.Shell != "":
		r.addCommand(action.Command, cwd)
	}
	if lacksCommand {
		r.MissingArgument = tool.Shell
	}
	written := model.Target{Invocation: -1, Text: cmp.Or(strings.Join(argument(action.Arguments, tool.Content), "\n"), action.Content)}
	r.declaredPaths(&r.Writes, cwd, action, tool.Writes, written)
	r.declaredPaths(&r.Reads, cwd, action, tool.Reads, model.Target{Invocation: -1})
}

func (r *recorder) declaredPaths(list *[]model.Target, cwd string, action model.Action, keys []string, t model.Target) {
	var names []string
	for _, key := range keys {
		names = append(names, argument(action.Arguments, key)...)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" })
	switch {
	case len(keys) == 0:
	case len(names) == 0 && action.Path != "":
		names = []string{action.Path}
	case len(names) == 0:
		r.MissingArgument, names = keys[0], []string{""}
	}
	for _, name := range names {
		r.toolPath(list, cwd, name, t)
	}
}

// commandLine takes a string as a command line and a list as a program with its arguments.
func commandLine(words []string) string {
	if len(words) == 1 {
		return words[0]
	}
	quoted := make([]string, len(words))
	for i, w := range words {
		quoted[i] = "'" + strings.ReplaceAll(w, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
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
