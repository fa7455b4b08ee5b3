package constitution

import (
	"regexp"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/frontmatter"
	"github.com/charter-governance/charter/server/model"
)

// rule is a rule as its layer has it, before references are resolved.
type rule struct {
	model.Rule
	// file is the rule's path in the file set.
	file        string
	overridable bool
	refs        []mention
	requires    []mention
	modeAt      model.Position
}

// mention is a name that must turn out to be defined, and where it is used.
type mention struct {
	name string
	at   model.Position
}

func (v value) mention() mention { return mention{name: v.text(), at: v.at()} }

func (v value) mentions() []mention {
	var mentions []mention
	for _, word := range v.words() {
		mentions = append(mentions, word.mention())
	}
	return mentions
}

// readRule reads one of Charter's own rule files.
func (l *layer) readRule(file, id string) {
	l.rules = append(l.rules, rule{Rule: model.Rule{ID: id, Source: file, FromOrg: l.isOrg}, file: file})
	r := &l.rules[len(l.rules)-1]
	if strings.HasPrefix(id, model.BuiltinRulePrefix) {
		l.errorf(l.at(file, 0), "rule ids that start with %q are kept for Charter's own: move the file", model.BuiltinRulePrefix)
	}
	text, ok := l.text(file)
	if !ok {
		return
	}
	before := l.errors()
	parts := frontmatter.Split(text)
	r.Body = trimBody(parts.Body)
	l.checkBody(file, parts)
	if parts.HeadLine != 0 {
		head, _ := l.parseYAML(l.at(file, parts.HeadLine-1), parts.Head)
		r.readHead(head)
	}
	if r.Body == "" && r.Description == "" && len(r.Enforce) == 0 && l.errors() == before {
		l.emptyRules = append(l.emptyRules, l.at(file, 0))
	}
	if r.Name == "" {
		r.Name = title(r.Body)
	}
}

func (r *rule) readHead(head value) {
	var except []model.Enforcement
	head.read(fields{
		"name":        func(v value) { r.Name = v.optionalText() },
		"description": func(v value) { r.Description = v.optionalText() },
		"pack":        r.readPack,
		"mode":        func(v value) { r.Shadow, r.modeAt = v.oneOf("enforce", "shadow") == "shadow", v.at() },
		"always":      func(v value) { r.Always = v.boolean() },
		"paths":       func(v value) { r.Paths = v.list(value.pathGlob) },
		"task_types":  func(v value) { r.TaskTypes = v.list(value.text) },
		"refs":        func(v value) { r.refs = v.mentions() },
		"overridable": func(v value) { r.overridable = v.boolean() },
		"enforce":     r.readEnforce,
		"except":      func(v value) { except = v.exceptions() },
		"examples":    r.readExamples,
	})
	for i := range r.Enforce {
		r.Enforce[i].Except = slices.Concat(r.Enforce[i].Except, except)
	}
}

var (
	settingLine  = regexp.MustCompile(`^(description|always|paths|task_types|refs|overridable|enforce|examples)\s*:|^mode\s*:\s*shadow\s*$`)
	dividerLine  = regexp.MustCompile(`^\s*([-–—+]{2,}|[–—]).{0,4}$`)
	fencedHead   = regexp.MustCompile("^\\s*(```|~~~).*\\s+(---|enforce:)")
	conflictLine = regexp.MustCompile(`^<{7} `)

	foreignSettingLine = regexp.MustCompile(`^(globs|alwaysApply|applyTo|paths):`)
)

// checkBody reports settings that stand where they would be taken for prose.
func (l *layer) checkBody(file string, parts frontmatter.Parts) {
	if parts.Unclosed {
		l.errorf(l.at(file, 1), `the frontmatter is never closed, so none of it would apply: add a line of "---" after the last setting`)
		return
	}
	opening := parts.HeadLine == 0
	if opening && fencedHead.MatchString(parts.Body) {
		l.errorf(l.at(file, 1), "the frontmatter is inside a code fence, so none of it would apply: take the fence out")
	}
	for number, line := range proseLines(parts.Body) {
		at := l.at(file, parts.BodyLine+number-1)
		switch {
		case opening && settingLine.MatchString(line), strings.Contains(line, "enforce") && enforceLine.MatchString(line):
			key, _, _ := strings.Cut(strings.TrimSpace(line), ":")
			l.errorf(at, `%q is outside the frontmatter, so it would not apply: settings go at the very top of a rule, between two lines of "---"`, key)
			return
		case strings.HasPrefix(line, "<") && conflictLine.MatchString(line):
			l.errorf(at, "the file holds an unresolved merge conflict")
			return
		case strings.TrimSpace(line) != "":
			opening = len(line) < 24 && dividerLine.MatchString(line)
		}
	}
}

// trimBody drops the blank lines round a text, and keeps the indentation of its first line.
func trimBody(body string) string {
	body = strings.TrimRight(body, " \t\n")
	blank := len(body) - len(strings.TrimLeft(body, " \t\n"))
	return body[strings.LastIndexByte(body[:blank], '\n')+1:]
}

// title returns the heading that opens a body, if one does.
func title(body string) string {
	first, _, _ := strings.Cut(body, "\n")
	if !strings.Contains(first, "#") {
		return ""
	}
	if words := strings.Fields(first); len(words) > 0 && words[0] == "#" {
		return strings.Join(words[1:], " ")
	}
	return ""
}
