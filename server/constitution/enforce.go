package constitution

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

func (r *rule) readEnforce(list value) {
	items := list.items()
	if len(items) == 0 {
		list.errorf("is empty, so the rule would enforce nothing: add an entry or take the key out")
	}
	for _, item := range items {
		e := model.Enforcement{Effect: model.Deny}
		var approvers *value
		r.Enforce = append(r.Enforce, item.entry(&e, fields{
			"except":    func(v value) { e.Except = v.exceptions() },
			"after":     func(v value) { e.After = v.after() },
			"limit":     func(v value) { e.Limit = r.limit(v) },
			"failed":    func(v value) { e.Failed = v.count(model.MaxFailed) },
			"message":   func(v value) { e.Message = v.optionalText() },
			"approvers": func(v value) { e.Approvers, approvers = v.approvers(), &v },
			"effect": func(v value) {
				e.Effect = model.Effect(v.oneOf(string(model.Warn), string(model.Confirm), string(model.Ask), string(model.Deny), string(model.Halt)))
			},
			"requires": func(v value) {
				if e.Requires = v.text(); e.Requires != "" {
					r.requires = append(r.requires, mention{name: e.Requires, at: v.at()})
				}
			},
		})...)
		if item.checkPastKeys(&e); approvers != nil && e.Effect != model.Ask && e.Effect != "" {
			approvers.errorf("goes with effect: ask, and this entry's effect is %s", e.Effect)
		}
	}
}

const maxAskQuorum = 16

func (v value) approvers() model.Approvers {
	if !v.isMap() || len(v.node.Content) == 0 {
		v.errorf("expected a quorum, groups or both, as in {quorum: 2, groups: [sre]}")
		return model.Approvers{}
	}
	a := model.Approvers{Quorum: 1}
	v.read(fields{
		"quorum": func(v value) { a.Quorum = v.count(maxAskQuorum) },
		"groups": func(v value) {
			// An identity provider's name for a group may hold commas, so they separate nothing here.
			for _, item := range v.items() {
				if name := item.text(); !v.isList() && strings.Contains(name, ",") {
					item.errorf("write several groups as a list, as in [sre, security]")
				} else if name != "" {
					a.Groups = append(a.Groups, name)
				}
			}
			var err error
			if a.Groups, err = model.CleanGroups(a.Groups); err != nil {
				v.errorf("%.200s", strings.TrimPrefix(err.Error(), "groups: "))
			} else if len(v.items()) == 0 {
				v.errorf("is empty: name a group or take the key out")
			}
		},
	})
	return a
}

func (v value) exceptions() (entries []model.Enforcement) {
	items := v.items()
	if len(items) == 0 {
		v.errorf("is empty: add an entry or take the key out")
	}
	for _, item := range items {
		if !item.isMap() {
			item.errorf(`takes entries, as in {read: "**/.env.example"} or {command: {flags: --dry-run}}`)
			continue
		}
		entries = append(entries, item.entry(&model.Enforcement{}, fields{})...)
	}
	return entries
}

// findings are the values of the key fact.
var findings = map[string]model.Finding{"nothing_to_lose": model.NothingToLose, "script_known": model.ScriptKnown, "unseen_input": model.TakesUnseenInput}

// uploads are the values of the key upload.
var uploads = map[string]model.Upload{"any": model.AnyUpload, "unseen": model.UnseenUpload}

// entry reads the keys that say what an entry matches into e, and any other known keys. It returns
// one entry for each command that is listed, or none if there is a problem.
func (v value) entry(e *model.Enforcement, known fields) []model.Enforcement {
	var commands []model.CommandPattern
	var deleted []string
	maps.Copy(known, fields{
		"command": func(v value) {
			if !v.isList() || len(v.node.Content) == 0 {
				commands = append(commands, v.commandPattern())
				return
			}
			for _, item := range v.items() {
				commands = append(commands, item.commandPattern())
			}
		},
		"write":     func(v value) { e.Write = v.condition(value.pathGlob) },
		"delete":    func(v value) { deleted = v.condition(value.folderGlob) },
		"recursive": func(v value) { e.Recursive = v.boolean() },
		"read":      func(v value) { e.Read = v.condition(value.pathGlob) },
		"exposed":   func(v value) { e.Exposed = v.boolean() },
		"output":    func(v value) { e.Output = model.Output(v.oneOf(string(model.OutputShown), string(model.OutputRun))) },
		"database": func(v value) {
			e.Database = v.condition(func(v value) string { return strings.ToLower(v.subcommand()) })
		},
		"host":   func(v value) { e.Host = v.condition(value.text) },
		"upload": func(v value) { e.Upload = uploads[v.oneOf(slices.Sorted(maps.Keys(uploads))...)] },
		"prints": func(v value) { e.Prints = v.condition(value.text) },
		"fact":   func(v value) { e.Fact = findings[v.oneOf(slices.Sorted(maps.Keys(findings))...)] },
		"tool":   func(v value) { e.Tool = v.condition(value.text) },
		"when":   func(v value) { e.When = v.text() },
	})
	before := v.report.errors()
	v.read(known)
	if e.At, e.Deletes = v.at(), len(deleted) > 0; e.Deletes && len(e.Write) == 0 {
		e.Write, deleted = deleted, nil
	}
	switch {
	case v.report.errors() > before:
	case len(deleted) > 0:
		v.errorf("write covers deletions too: give write or delete, not both")
	case e.Recursive && !e.Deletes:
		v.errorf("recursive narrows delete, which the entry lacks")
	case e.Exposed && len(e.Read) == 0:
		v.errorf("exposed narrows read, which the entry lacks")
	case e.Upload != model.NoUpload && len(e.Host) == 0:
		v.errorf(`upload narrows host, which the entry lacks; "*" stands for any`)
	case e.Output != "" && len(commands) == 0:
		v.errorf("output narrows command, which the entry lacks")
	case len(commands) > 0:
		entries := slices.Repeat([]model.Enforcement{*e}, len(commands))
		for i := range entries {
			entries[i].Command = &commands[i]
		}
		return entries
	case !e.MatchesAnything():
		v.errorf(`the entry matches nothing: give it command, write, delete, read, tool, host, database, prints, fact or when (a "-" starts a new entry)`)
	default:
		return []model.Enforcement{*e}
	}
	return nil
}

// folderGlob is pathGlob, except that "." and "/" stay the names of those folders.
func (v value) folderGlob() string {
	if pattern := v.node.Value; pattern == "." || pattern == "/" {
		return pattern
	}
	return v.pathGlob()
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
	for _, want := range []model.Effect{model.Allow, model.Warn, model.Confirm, model.Ask, model.Deny, model.Halt} {
		known[string(want)] = func(list value) {
			for _, item := range list.items() {
				before := item.report.errors()
				var earlier []model.ExampleStep
				if example := item.example(fields{"earlier": func(v value) { earlier = v.earlierSteps() }}); item.report.errors() == before {
					example.At, example.Want, example.Earlier = item.at(), want, earlier
					r.Examples = append(r.Examples, example)
				}
			}
		}
	}
	for key, routed := range map[string]bool{"routed": true, "not_routed": false} {
		known[key] = func(list value) {
			for _, item := range list.items() {
				if item.isMap() {
					item.errorf(`put the task in quotes, since it holds ": "`)
				} else if task := item.text(); task != "" {
					r.Tasks = append(r.Tasks, model.TaskExample{At: item.at(), Task: task, Routed: routed})
				}
			}
		}
	}
	examples.read(known)
}

// example reads an action, and any other known keys.
func (v value) example(known fields) (e model.RuleExample) {
	if !v.isMap() {
		return model.RuleExample{Action: model.Action{Tool: model.ToolBash, Command: v.text()}}
	}
	if len(v.node.Content) == 2 && strings.Contains(v.node.Content[0].Value, " ") {
		v.errorf(`put the command in quotes, since it holds ": "`)
		return e
	}
	a := &e.Action
	before := v.report.errors()
	maps.Copy(known, fields{
		"at":           func(v value) { e.Time = v.moment() },
		"session":      func(v value) { e.Session = v.text() },
		"tool":         func(v value) { a.Tool = v.text() },
		"command":      func(v value) { a.Command = v.text() },
		"path":         func(v value) { a.Path = v.text() },
		"cwd":          func(v value) { a.Cwd = v.text() },
		"content":      func(v value) { a.Content = v.optionalText() },
		"arguments":    func(v value) { a.Arguments = v.arguments() },
		"unseen_input": func(v value) { a.Facts = &model.LocalFacts{UnseenInput: v.boolean()} },
		"labels":       func(v value) { e.Labels = v.labels() },
		"principal":    func(v value) { e.Principal = v.principal() },
	})
	v.read(known)
	switch {
	case a.Tool != "" || v.report.errors() > before:
	case a.Command != "":
		a.Tool = model.ToolBash
	case a.Path != "" && a.Content != "":
		a.Tool = model.ToolWrite
	default:
		v.errorf("the example needs a tool, such as Write or Read, or a command")
	}
	return e
}

func (v value) labels() map[string]string {
	labels := map[string]string{}
	for _, label := range v.entries() {
		labels[label.key] = label.optionalText()
	}
	return labels
}

// principal reads a name and groups, or a name alone.
func (v value) principal() (p model.Identity) {
	if !v.isMap() {
		return model.Identity{Name: v.text()}
	}
	v.read(fields{
		"name": func(v value) { p.Name = v.text() },
		"groups": func(v value) {
			for _, group := range v.items() {
				p.Groups = append(p.Groups, group.text())
			}
		},
	})
	return p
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
