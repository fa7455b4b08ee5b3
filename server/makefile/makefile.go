// Package makefile works out which recipes a run of make would start, without running anything.
//
// It reads rules, prerequisites, variables, conditionals and includes. A value that it cannot work
// out, such as the result of most functions, becomes a shell variable that nothing sets.
package makefile

import (
	"maps"
	"slices"
	"strings"
)

// Run is one call of make.
type Run struct {
	// Dir is the folder that it works in.
	Dir   string
	Goals []string
	// Assignments are those of the command line, and Env those of the environment, as NAME=value.
	Assignments, Env []string
	// Include returns the text of another makefile, or "" if that is not known.
	Include func(name string) string
	// IsMissing reports whether a file is known not to be there.
	IsMissing func(name string) bool
	// AllOutOfDate takes every target to need its recipe, as make -B does.
	AllOutOfDate bool
	// Spend counts work, in bytes, and reports whether reading may go on.
	Spend func(work int) bool
}

// Recipe is the text that make hands to one shell.
type Recipe struct {
	Target, File   string
	Line, LastLine int
	Text           string
	// Env holds the variables that make exports, as NAME=value.
	Env []string
	// MayNotRun is set under a condition that is not known, and for a file that may be up to date.
	MayNotRun bool
	// IgnoresFailure is set when make goes on whatever the recipe's status.
	IgnoresFailure bool
}

// Recipes returns those that the run starts, in order. complete is false if it may start others.
func (r Run) Recipes(file, text string) (_ []Recipe, complete bool) {
	m, goals := r.load(file, text), r.Goals
	if chosen, ok := m.variables[".DEFAULT_GOAL"]; ok && len(goals) == 0 {
		goals = strings.Fields(m.expand(chosen.value))
	} else if len(goals) == 0 {
		goals = []string{m.firstTarget}
	}
	for _, goal := range goals {
		m.build(goal, false, 0)
	}
	return m.recipes, !m.incomplete
}

// Targets returns, for each target, the recipes that it starts as the only goal.
func (r Run) Targets(file, text string) map[string][]Recipe {
	m, all := r.load(file, text), map[string][]Recipe{}
	for _, target := range slices.Sorted(maps.Keys(m.rules)) {
		if isSpecial := strings.HasPrefix(target, ".") && target == strings.ToUpper(target); !isSpecial {
			goal := strings.Replace(target, "%", "NAME", 1)
			m.visited, m.recipes = map[string]bool{}, nil
			m.build(goal, false, 0)
			all[goal] = m.recipes
		}
	}
	return all
}

func (r Run) load(file, text string) *makefile {
	m := &makefile{Run: r, rules: map[string]*rule{}, visited: map[string]bool{}, variables: map[string]variable{
		"MAKE": {value: "make"}, "RM": {value: "rm -f"}, "CURDIR": {value: r.Dir, expanded: true},
		"MAKECMDGOALS": {value: strings.Join(r.Goals, " "), expanded: true},
	}}
	for i, assignment := range slices.Concat(r.Env, r.Assignments) {
		name, value, _ := strings.Cut(assignment, "=")
		v := variable{value: value, expanded: true, fixed: i >= len(r.Env), exported: true}
		if strings.Contains(value, "$") {
			v.value = Unknown
		}
		m.variables[name] = v
	}
	m.read(file, text)
	return m
}

// maxDepth bounds includes, variables and prerequisites within one another.
const maxDepth = 32

// itemCost is the work of one line, target or variable, beside its text.
const itemCost = 256

type makefile struct {
	Run
	variables map[string]variable
	rules     map[string]*rule
	// patterns are the targets with a %, in order.
	patterns    []string
	firstTarget string
	exportsAll  bool
	depth       int

	visited    map[string]bool
	recipes    []Recipe
	incomplete bool
}

type rule struct {
	prerequisites []prerequisite
	// lines are not yet expanded.
	lines []Recipe
	// assignments hold while the target and its prerequisites are built.
	assignments []assignment
}

type prerequisite struct {
	name      string
	mayNotRun bool
}

func (m *makefile) isPhony(target string) bool {
	return m.AllOutOfDate || m.lists(".PHONY", target)
}

// lists reports whether a special target has another among its prerequisites.
func (m *makefile) lists(special, target string) bool {
	r := m.rules[special]
	return r != nil && m.Spend(len(r.prerequisites)) && slices.ContainsFunc(r.prerequisites, func(p prerequisite) bool { return p.name == target })
}

func (m *makefile) build(target string, mayNotRun bool, depth int) {
	if m.visited[target] {
		return
	}
	m.visited[target] = true
	r, stem := m.ruleFor(target, depth == 0 || m.AllOutOfDate && m.Spend(len(m.patterns)))
	if r == nil || depth > maxDepth || !m.Spend(itemCost) {
		m.incomplete = true
		return
	}
	// A file with no prerequisites, such as a tool that is fetched into bin/, is made only once.
	if depth > 0 && len(r.prerequisites) == 0 && strings.Contains(target, "/") && !m.isPhony(target) && !m.IsMissing(target) {
		m.incomplete = true
		return
	}
	if len(r.assignments) > 0 && m.Spend(itemCost*len(m.variables)/4) {
		defer func(outer map[string]variable) { m.variables = outer }(maps.Clone(m.variables))
		for _, a := range r.assignments {
			m.assign(a)
		}
	}
	names := make([]string, len(r.prerequisites))
	for i, p := range r.prerequisites {
		names[i] = strings.Replace(p.name, "%", stem, 1)
		m.build(names[i], mayNotRun || p.mayNotRun, depth+1)
	}
	if len(r.lines) == 0 {
		return
	}
	automatic := map[string]string{"@": target, "*": stem, "^": strings.Join(names, " "), "<": strings.Join(names[:min(1, len(names))], "")}
	for name, value := range automatic {
		m.variables[name] = variable{value: value, expanded: true}
	}
	m.addRecipes(target, r.lines, mayNotRun || depth > 0 && !m.isPhony(target))
}

// ruleFor tries pattern rules only for a goal. For a prerequisite, the choice depends on which files exist.
func (m *makefile) ruleFor(target string, isGoal bool) (_ *rule, stem string) {
	if r := m.rules[target]; r != nil || !isGoal {
		return r, ""
	}
	for _, pattern := range m.patterns {
		head, tail, _ := strings.Cut(pattern, "%")
		if rest, ok := strings.CutPrefix(target, head); ok && len(rest) > len(tail) && strings.HasSuffix(rest, tail) {
			return m.rules[pattern], rest[:len(rest)-len(tail)]
		}
	}
	return nil, ""
}

func (m *makefile) addRecipes(target string, lines []Recipe, mayNotRun bool) {
	env, ignore := m.exported(), m.rules[".IGNORE"]
	ignoresAll := ignore != nil && len(ignore.prerequisites) == 0 || m.lists(".IGNORE", target)
	for i, recipe := range lines {
		var text strings.Builder
		continued := false
		for line := range strings.Lines(m.expand(recipe.Text)) {
			if !continued {
				command := strings.TrimLeft(line, "@-+ \t")
				recipe.IgnoresFailure = recipe.IgnoresFailure || ignoresAll || strings.Contains(line[:len(line)-len(command)], "-")
				line = command
			}
			text.WriteString(line)
			continued = strings.HasSuffix(line, "\\\n")
		}
		recipe.Target, recipe.Text, recipe.Env, recipe.MayNotRun = target, text.String(), env, recipe.MayNotRun || mayNotRun
		if i == 0 || m.rules[".ONESHELL"] == nil {
			m.recipes = append(m.recipes, recipe)
			continue
		}
		whole := &m.recipes[len(m.recipes)-1]
		if m.Spend(len(whole.Text) + recipe.Line) {
			whole.Text += strings.Repeat("\n", max(1, recipe.Line-whole.LastLine)) + recipe.Text
			whole.LastLine, whole.MayNotRun = recipe.LastLine, whole.MayNotRun || recipe.MayNotRun
		}
	}
}

func (m *makefile) exported() (env []string) {
	if !m.Spend(itemCost * len(m.variables) / 8) {
		return nil
	}
	for name, v := range m.variables {
		if (v.exported || m.exportsAll) && isName(name) {
			env = append(env, name)
		}
	}
	slices.Sort(env)
	for i, name := range env {
		env[i] += "=" + m.valueOf(name)
	}
	return env
}
