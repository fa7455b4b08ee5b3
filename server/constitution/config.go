package constitution

import (
	"slices"
	"time"

	"github.com/charter-governance/charter/server/model"
)

// config is one layer's charter.yaml.
type config struct {
	checks   []check
	tools    []located[model.ToolDeclaration]
	wrappers []string
	criteria []located[model.Criterion]
	profiles []profile
	// setsProfiles tells "profiles: []" from no such key.
	setsProfiles bool
	include      []mention
	maskPatterns []string

	reportStyle                           setting[model.ReportStyle]
	keptOutput                            setting[model.KeptOutput]
	strict                                setting[bool]
	quorum, maxRejections, redeliverAfter setting[int]
	approvalTTL, idleTimeout, retention   setting[time.Duration]
}

type located[T any] struct {
	value T
	at    model.Position
}

// setting is a value that a file may leave out.
type setting[T any] struct {
	located[T]
	isSet bool
}

func setAt[T any](v value, to T) setting[T] {
	return setting[T]{located: located[T]{value: to, at: v.at()}, isSet: true}
}

type check struct {
	model.Check
	proves      mention
	overridable bool
}

type profile struct {
	model.GateProfile
	at               model.Position
	criteria, checks []mention
}

const (
	maxQuorum  = 100
	maxCounted = 1_000_000
)

func (r *report) readConfig(file, text string) (config, bool) {
	var c config
	root, ok := r.parseYAML(model.Position{File: file}, text)
	root.read(fields{
		"strict":   func(v value) { c.strict = setAt(v, v.boolean()) },
		"include":  c.readInclude,
		"checks":   c.readChecks,
		"tools":    c.readTools,
		"privacy":  c.readPrivacy,
		"wrappers": func(v value) { c.wrappers = v.list(value.program) },
		"gate": func(v value) {
			v.read(fields{
				"report":         c.readReportStyle,
				"max_rejections": func(v value) { c.maxRejections = setAt(v, v.count(maxCounted)) },
				"idle_timeout":   func(v value) { c.idleTimeout = setAt(v, v.duration()) },
				"criteria":       c.readCriteria,
				"profiles":       c.readProfiles,
			})
		},
		"approval": func(v value) {
			v.read(fields{
				"quorum": func(v value) { c.quorum = setAt(v, v.count(maxQuorum)) },
				"ttl":    func(v value) { c.approvalTTL = setAt(v, v.duration()) },
			})
		},
		"routing": func(v value) {
			v.read(fields{"redeliver_after": func(v value) { c.redeliverAfter = setAt(v, v.count(maxCounted)) }})
		},
	})
	return c, ok
}

func (c *config) readReportStyle(v value) {
	c.reportStyle = setAt(v, model.ReportStyle(v.oneOf(string(model.ReportAssembled), string(model.ReportWritten))))
}

func (c *config) readInclude(list value) {
	for _, item := range list.items() {
		if root := item.mention(); root.name != "" {
			c.include = append(c.include, root)
		}
	}
}

func (c *config) readChecks(checks value) {
	for _, entry := range checks.entries() {
		before := entry.report.errors()
		k := check{Check: model.Check{At: entry.at(), Name: entry.keyAsName()}}
		entry.read(fields{
			"command":      k.readCommands,
			"tool":         func(v value) { k.Tools = v.condition(value.toolGlob) },
			"proves":       func(v value) { k.proves = v.mention() },
			"inputs":       func(v value) { k.Inputs = v.condition(value.pathGlob) },
			"subject":      func(v value) { k.Subject = v.text() },
			"pass_pattern": func(v value) { k.PassPattern = v.regexp() },
			"fail_pattern": func(v value) { k.FailPattern = v.regexp() },
			"overridable":  func(v value) { k.overridable = v.boolean() },
		})
		switch {
		case entry.report.errors() > before:
		case len(k.Commands)+len(k.Tools) == 0 && k.Name != model.TestsCheck:
			entry.errorf("nothing could pass this check: give it a command or a tool")
		case len(k.Tools) == 0 && k.Subject != "" && k.Subject != model.SubjectOperands:
			entry.errorf("subject %.80q names an argument, but the check has no tool; did you mean %q?", k.Subject, model.SubjectOperands)
		}
		c.checks = append(c.checks, k)
	}
}

func (k *check) readCommands(list value) {
	for _, item := range list.items() {
		before := item.report.errors()
		command := item.commandPattern()
		if item.report.errors() > before {
			continue
		}
		if len(command.Programs) == 0 {
			item.errorf("any program could pass this check: name one")
		}
		k.Commands = append(k.Commands, command)
	}
}

func (c *config) readCriteria(criteria value) {
	for _, entry := range criteria.entries() {
		criterion := model.Criterion{Name: entry.keyAsName()}
		entry.read(fields{
			"description": func(v value) { criterion.Description = v.optionalText() },
			"pattern":     func(v value) { criterion.Pattern = v.regexp() },
		})
		if slices.Contains(model.BuiltinCriteria(), criterion.Name) {
			entry.errorf("this criterion is built in and cannot be redefined")
			continue
		}
		c.criteria = append(c.criteria, located[model.Criterion]{value: criterion, at: entry.at()})
	}
}

func (c *config) readProfiles(list value) {
	c.setsProfiles = true
	named := map[string]bool{}
	for _, item := range list.items() {
		before := item.report.errors()
		p := profile{at: item.at()}
		item.read(fields{
			"name":       func(v value) { p.Name = v.text() },
			"task_types": func(v value) { p.TaskTypes = v.condition(value.text) },
			"paths":      func(v value) { p.Paths = v.condition(value.pathGlob) },
			"criteria":   func(v value) { p.criteria, p.Criteria = v.owed() },
			"checks":     func(v value) { p.checks, p.Checks = v.owed() },
			"suite":      func(v value) { p.WholeSuite = v.oneOf("whole", "targeted") == "whole" },
		})
		switch {
		case p.Name == "" && item.report.errors() == before:
			item.errorf("the profile has no name")
		case p.Name != "" && named[p.Name]:
			item.errorf("there is already a profile named %.80q", p.Name)
		}
		named[p.Name] = true
		c.profiles = append(c.profiles, p)
	}
}

// withDefaults fills in the criteria and checks that a profile leaves out.
func (p profile) withDefaults(style model.ReportStyle) profile {
	assembled := style == model.ReportAssembled
	if p.Criteria == nil && !assembled {
		p.Criteria = model.BuiltinCriteria()
	}
	if p.Checks == nil {
		p.Checks, p.TestsOnlyForCode = []string{model.TestsCheck}, assembled
	}
	return p
}

// owed reads a profile's criteria or checks. The names are never nil, which stands for a key left out.
func (v value) owed() ([]mention, []string) {
	if v.isNull() {
		v.errorf("has no value: write [] for none, or take the key out for the default")
	}
	mentions, names := v.mentions(), []string{}
	for _, m := range mentions {
		names = append(names, m.name)
	}
	return mentions, append([]string{}, unique(names)...)
}
