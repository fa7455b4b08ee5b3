package makefile

import (
	"slices"
	"strings"
)

// reader reads one file.
type reader struct {
	*makefile
	file  string
	lines []string
	// next indexes lines.
	next int
	// open are the rules to which a recipe line belongs. fresh is set until the first such line, which replaces an earlier recipe.
	open         []*rule
	fresh        bool
	conditionals []conditional
}

// conditional is an ifeq or its kin that has not ended.
type conditional struct {
	// skipped and unsure describe the current branch. settled is set once a branch is sure to be taken, if none before it was.
	skipped, unsure, settled bool
}

func (m *makefile) read(file, text string) {
	if text == "" || m.depth > maxDepth || !m.Spend(4*len(text)) {
		m.incomplete = true
		return
	}
	m.depth++
	r := reader{makefile: m, file: file, lines: strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")}
	for r.next < len(r.lines) && m.Spend(itemCost+len(r.conditionals)) {
		first := r.next
		for r.next++; strings.HasSuffix(r.lines[r.next-1], `\`) && r.next < len(r.lines); {
			r.next++
		}
		if parts := r.lines[first:r.next]; strings.HasPrefix(parts[0], "\t") && r.open != nil {
			r.recipeLine(strings.ReplaceAll(strings.Join(parts, "\n"), "\n\t", "\n")[1:], first+1)
		} else {
			r.line(strings.TrimSpace(strings.ReplaceAll(strings.Join(parts, "\n"), "\\\n", " ")), first+1)
		}
	}
	m.depth--
}

func (r *reader) skips() bool {
	return slices.ContainsFunc(r.conditionals, func(c conditional) bool { return c.skipped })
}

func (r *reader) isUnsure() bool {
	return slices.ContainsFunc(r.conditionals, func(c conditional) bool { return c.unsure })
}

func (r *reader) recipeLine(text string, number int) {
	if r.skips() || !r.Spend(itemCost*len(r.open)) {
		return
	}
	for _, rule := range r.open {
		if r.fresh && !r.isUnsure() {
			rule.lines = nil
		}
		rule.lines = append(rule.lines, Recipe{File: r.file, Line: number, LastLine: r.next, Text: text, MayNotRun: r.isUnsure()})
	}
	r.fresh = false
}

func (r *reader) line(whole string, number int) {
	text, _, _ := cutOutside(whole, "#")
	keyword, rest := firstWord(text)
	if keyword == "" || r.condition(keyword, rest) {
		return
	}
	if second, name := firstWord(rest); keyword == "define" {
		r.define(rest)
		return
	} else if second == "define" {
		r.define(name)
		return
	}
	if r.skips() {
		return
	}
	r.open = nil
	a, assigns := parseAssignment(text)
	switch a.unsure = r.isUnsure(); {
	case assigns:
		r.assign(a)
	case keyword == "include" || keyword == "-include" || keyword == "sinclude":
		r.include(rest)
	case keyword == "export":
		r.exportsAll = r.exportsAll || rest == ""
		for name := range strings.FieldsSeq(r.expand(rest)) {
			r.assign(assignment{name: name, operator: "?=", value: Unknown, exported: true})
		}
	default:
		r.rule(text, whole, number)
	}
}

// names expands a list of files or targets, and leaves out those that are not known.
func (r *reader) names(list string) (known []string) {
	for rest := r.expand(list); rest != ""; {
		var name string
		if name, rest, _ = cutOutside(rest, " \t\n|"); strings.Contains(name, "$") {
			r.incomplete = true
		} else if name != "" {
			known = append(known, name)
		}
	}
	return known
}

func (r *reader) include(names string) {
	for _, name := range r.names(names) {
		// Under an unknown condition, its variables could not be told from the sure ones.
		if strings.Contains(name, "*") || r.isUnsure() {
			r.incomplete = true
		} else {
			r.read(name, r.Include(name))
		}
	}
}

func (r *reader) define(header string) {
	first := r.next
	for depth := 1; depth > 0 && r.next < len(r.lines); r.next++ {
		switch keyword, _ := firstWord(r.lines[r.next]); keyword {
		case "define":
			depth++
		case "endef":
			depth--
		}
	}
	if name, _ := firstWord(header); !r.skips() && r.next > first {
		r.assign(assignment{name: name, operator: "=", value: strings.Join(r.lines[first:r.next-1], "\n"), unsure: r.isUnsure()})
	}
}

// rule reads "targets: prerequisites; recipe". whole is the line with its comment, which a recipe keeps.
func (r *reader) rule(text, whole string, number int) {
	targets, rest, found := cutOutside(text, ":")
	if !found {
		// It may be a call of a function that makes rules, as $(eval ...) does.
		r.incomplete = r.incomplete || strings.HasPrefix(text, "$")
		return
	}
	rest, double := strings.CutPrefix(rest, ":")
	rest, _, hasRecipe := cutOutside(rest, ";")
	own, assigns := parseAssignment(rest)
	own.unsure = r.isUnsure()
	var prerequisites []prerequisite
	if _, _, static := cutOutside(rest, ":"); static || assigns {
		r.incomplete = r.incomplete || !assigns
	} else {
		for _, name := range r.names(rest) {
			prerequisites = append(prerequisites, prerequisite{name, r.isUnsure()})
		}
	}
	r.open, r.fresh = []*rule{}, !double
	for _, target := range r.names(targets) {
		if !r.Spend(itemCost * (1 + len(prerequisites)/4)) {
			return
		}
		rule := r.ruleNamed(target)
		if assigns {
			rule.assignments = append(rule.assignments, own)
			continue
		}
		if r.firstTarget == "" && !strings.HasPrefix(target, ".") && !strings.Contains(target, "%") {
			r.firstTarget = target
		}
		rule.prerequisites, r.open = append(rule.prerequisites, prerequisites...), append(r.open, rule)
	}
	if _, recipe, _ := cutOutside(whole, ";"); hasRecipe {
		r.recipeLine(recipe, number)
	}
}

func (m *makefile) ruleNamed(target string) *rule {
	if m.rules[target] == nil {
		if m.rules[target] = new(rule); strings.Contains(target, "%") {
			m.patterns = append(m.patterns, target)
		}
	}
	return m.rules[target]
}

// condition reads a line that starts, turns or ends a conditional, and reports whether this is one.
func (r *reader) condition(keyword, rest string) bool {
	last := len(r.conditionals) - 1
	switch {
	case keyword == "ifeq" || keyword == "ifneq" || keyword == "ifdef" || keyword == "ifndef":
		r.conditionals = append(r.conditionals, r.branch(conditional{}, keyword, rest))
	case last < 0:
		return false
	case keyword == "else":
		keyword, rest = firstWord(rest)
		r.conditionals[last] = r.branch(r.conditionals[last], keyword, rest)
	case keyword == "endif":
		r.conditionals = r.conditionals[:last]
	default:
		return false
	}
	return true
}

// branch returns the state of a conditional in its next branch, which has no keyword if it is a plain else.
func (r *reader) branch(before conditional, keyword, test string) conditional {
	holds, known := true, true
	switch keyword {
	case "ifdef", "ifndef":
		value := r.valueOf(r.expand(test))
		holds, known = (value != "") == (keyword == "ifdef"), !strings.Contains(value, "$")
	case "ifeq", "ifneq":
		x, y, found := cutOutside(strings.TrimSuffix(strings.TrimPrefix(test, "("), ")"), ",")
		x, y = r.expand(strings.TrimSpace(x)), r.expand(strings.TrimSpace(y))
		holds, known = (x == y) == (keyword == "ifeq"), found && !strings.Contains(x+y, "$")
	}
	return conditional{skipped: before.settled || known && !holds, unsure: before.unsure || !known, settled: before.settled || known && holds}
}

func firstWord(text string) (word, rest string) {
	text = strings.TrimSpace(text)
	if end := strings.IndexAny(text, " \t("); end > 0 {
		return text[:end], strings.TrimSpace(text[end:])
	}
	return text, ""
}

// cutOutside cuts text at the first of some characters that no brackets hold and no backslash escapes.
func cutOutside(text, characters string) (before, after string, found bool) {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case depth == 0 && strings.IndexByte(characters, c) >= 0:
			return text[:i], text[i+1:], true
		case c == '(' || c == '{':
			depth++
		case (c == ')' || c == '}') && depth > 0:
			depth--
		case c == '\\':
			i++
		}
	}
	return text, "", false
}
