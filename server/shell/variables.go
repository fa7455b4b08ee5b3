package shell

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/charter-governance/charter/server/glob"
)

// variable is one assignment. The latest of a name holds.
type variable struct {
	name            string
	values          []word
	exported, local bool
}

func (a *analyzer) lookup(name string) *variable { return a.lookupIn(a.vars, name) }

func (a *analyzer) lookupIn(vars []variable, name string) *variable {
	if !a.spend(len(vars) * (wordCost + len(name)) / 256) {
		return nil
	}
	for i := len(vars) - 1; i >= 0; i-- {
		if vars[i].name == name {
			return &vars[i]
		}
	}
	return nil
}

func (a *analyzer) set(v variable) {
	a.spend(2 * wordCost)
	if old := a.lookup(v.name); old != nil {
		v.exported, v.local = v.exported || old.exported, v.local || old.local
	}
	v.exported = v.exported || a.allexport
	a.vars = append(a.vars, v)
}

// markUncertain makes the assignments from mark on uncertain, since they may not have run.
func (a *analyzer) markUncertain(mark int) {
	if mark < 0 || mark >= len(a.vars) {
		return
	}
	assigned := slices.Clone(a.vars[mark:])
	a.vars = a.vars[:mark]
	for _, v := range assigned {
		if a.TooLarge {
			return
		}
		old := []word{unknown("")}
		if earlier := a.lookup(v.name); earlier != nil {
			old = earlier.values
		}
		if !a.spend(4*wordCost + 3*(sizeOf(old)+sizeOf(v.values))) {
			return
		}
		v.values = []word{anyOf("$"+v.name, slices.Concat(old, v.values, []word{{}})...)}
		a.vars = append(a.vars, v)
	}
}

func (a *analyzer) dropLocals(mark int) {
	if mark < len(a.vars) {
		kept := slices.DeleteFunc(a.vars[mark:], func(v variable) bool { return v.local })
		a.vars = a.vars[:mark+len(kept)]
	}
}

// assignment evaluates NAME=value, and returns the status of a substitution in it.
func (a *analyzer) assignment(as *syntax.Assign, f frame) (variable, *outcome) {
	v := variable{name: as.Name.Value}
	var old []word
	if earlier := a.lookup(v.name); earlier != nil && (as.Append || as.Index != nil) && a.spend(sizeOf(earlier.values)) {
		old = earlier.values
	}
	if as.Array != nil {
		v.values = slices.Clone(old)
		for _, elem := range as.Array.Elems {
			if elem.Value != nil {
				v.values = append(v.values, a.fields([]*syntax.Word{elem.Value}, f)...)
			}
		}
		a.spend(wordCost * len(v.values))
		return v, nil
	}
	value, status := a.valueAndStatus(as.Value, f)
	switch {
	case as.Index != nil:
		a.substitutions(as.Index, f)
		value = anyOf("$"+v.name, append(slices.Clip(old), value, unknown(""))...)
	case as.Append && len(old) > 0:
		value = a.concat(old[0], value)
	}
	v.values = []word{value}
	return v, status
}

// declare follows export, local, declare and readonly.
func (a *analyzer) declare(cmd *syntax.DeclClause, f frame) {
	exported := cmd.Variant.Value == "export"
	for _, as := range cmd.Args {
		var v variable
		switch {
		case as.Name == nil:
			text := a.value(as.Value, f)
			name, _, assigns := strings.Cut(text.text, "=")
			if !assigns || !syntax.ValidName(name) {
				exported = (exported || strings.HasPrefix(name, "-") && strings.Contains(name, "x")) && name != "-n"
				continue
			}
			v = variable{name: name, values: []word{text.from(len(name) + 1)}}
		case as.Naked:
			v = variable{name: as.Name.Value, values: a.named(as.Name.Value, "$"+as.Name.Value)}
		default:
			v, _ = a.assignment(as, f)
		}
		v.exported, v.local = exported, cmd.Variant.Value == "local"
		a.set(v)
	}
}

// environment lists what the command line sets for a program, in the form of Invocation.Env.
func (a *analyzer) environment(prefix []variable, value func(word) string) []string {
	var env []string
	add := func(v variable) {
		if !a.spend(len(env)*(3+len(v.name)/wordCost) + wordCost + len(v.name)) {
			return
		}
		env = slices.DeleteFunc(env, func(entry string) bool {
			return len(entry) > len(v.name) && entry[len(v.name)] == '=' && strings.HasPrefix(entry, v.name)
		})
		if len(v.values) > 0 && a.spend(2*v.values[0].size()) {
			env = append(env, v.name+"="+value(v.values[0]))
		}
	}
	a.spend(len(a.vars))
	for _, v := range a.vars {
		if v.exported && !a.TooLarge {
			add(v)
		}
	}
	for _, v := range prefix {
		add(v)
	}
	return env
}

func (a *analyzer) positional(spelling string) []word {
	if !a.paramsKnown {
		return []word{unknown(spelling)}
	}
	return a.params
}

// pathWord returns a full path as a word.
func pathWord(full, spelling string) word {
	if strings.Contains(full, hole) {
		return guessed(spelling, []string{full}, nil)
	}
	return word{text: full, glob: strings.Contains(full, "*")}
}

// named returns the values of a parameter.
func (a *analyzer) named(name, spelling string) []word {
	if v := a.lookup(name); v != nil {
		return v.values
	}
	if a.src.file != nil {
		if value, ok := a.scriptParameter(name); ok {
			return []word{value}
		}
	}
	status := func(o outcome) word {
		return word{text: spelling, open: &unresolved{guesses: anything.guesses, status: &o}}
	}
	switch name {
	case "@", "*":
		return a.positional(spelling)
	case "?":
		return []word{status(a.last)}
	case "PIPESTATUS":
		a.spend(2 * wordCost * len(a.piped))
		values := make([]word, len(a.piped))
		for i, o := range a.piped {
			values[i] = status(o)
		}
		return values
	case "HOME":
		return []word{{text: "~"}}
	case "PWD":
		return []word{pathWord(a.cwd, spelling)}
	case "OLDPWD":
		if a.previousCwd != "" {
			return []word{pathWord(a.previousCwd, spelling)}
		}
	}
	if usual, ok := usualValues[name]; ok {
		if usual == "." {
			usual = a.space.root
		}
		return []word{guessed(spelling, []string{usual}, nil)}
	}
	if n, err := strconv.Atoi(name); err == nil && n > 0 && a.paramsKnown {
		if n > len(a.params) {
			return []word{{}}
		}
		return a.params[n-1 : n]
	}
	return []word{unknown(spelling)}
}

// usualValues are guesses at well-known variables; "." is the workspace root.
var usualValues = map[string]string{
	"TMPDIR": "/tmp", "TMP": "/tmp", "TEMP": "/tmp", "RUNNER_TEMP": "/tmp",
	"XDG_CONFIG_HOME": "~/.config", "XDG_DATA_HOME": "~/.local/share", "XDG_STATE_HOME": "~/.local/state", "XDG_CACHE_HOME": "~/.cache",
	"CLAUDE_PROJECT_DIR": ".", "GITHUB_WORKSPACE": ".", "SHELL": "/bin/sh",
}

// parameter expands $name and ${name...}.
func (a *analyzer) parameter(p *syntax.ParamExp, f frame) []word {
	spelling := a.spelling(p)
	if p.Param == nil || p.Excl || p.Length || p.Slice != nil || p.Names != 0 {
		a.substitutions(p, f)
		return []word{unknown(spelling)}
	}
	values := a.named(p.Param.Value, spelling)
	if name := p.Param.Value; name != "@" && name != "*" {
		values = a.indexed(values, p, f)
	}
	if p.Exp == nil && p.Repl == nil {
		return values
	}
	defer func() { a.depth-- }()
	if !a.descend() || !a.spend(2*sizeOf(values)) {
		return nil
	}
	if p.Repl != nil {
		old, with := a.value(p.Repl.Orig, f), a.value(p.Repl.With, f)
		return a.each(values, spelling, func(text string) string {
			if old.open != nil || with.open != nil || old.text == "" || hasGlob(old.text) || !a.spend(strings.Count(text, old.text)*len(with.text)) {
				return hole
			}
			if p.Repl.All {
				return strings.ReplaceAll(text, old.text, with.text)
			}
			return strings.Replace(text, old.text, with.text, 1)
		})
	}
	return a.operator(p, values, a.value(p.Exp.Word, f), spelling)
}

func (a *analyzer) indexed(values []word, p *syntax.ParamExp, f frame) []word {
	index := "0"
	if p.Index != nil {
		a.substitutions(p.Index, f)
		index = a.spelling(p.Index)
	}
	n, err := strconv.Atoi(index)
	switch {
	case index == "@" || index == "*":
		return values
	case err == nil && n >= 0 && n < len(values):
		return values[n : n+1]
	case len(values) == 0 && p.Param.Value != "PIPESTATUS":
		return []word{{}}
	case !a.spend(2 * sizeOf(values)):
		return nil
	}
	return []word{anyOf(a.spelling(p), append(slices.Clip(values), unknown(""))...)}
}

func (a *analyzer) operator(p *syntax.ParamExp, values []word, operand word, spelling string) []word {
	value := a.joinWords(values, " ")
	a.spend(2 * operand.size())
	op := p.Exp.Op.String()
	switch op {
	case ":-", "-", ":=", "=":
		switch {
		case value.open != nil:
			values = []word{anyOf(spelling, value, operand)}
		case value.text == "":
			values = []word{operand}
		}
		if strings.HasSuffix(op, "=") {
			a.set(variable{name: p.Param.Value, values: values})
		}
		return values
	case ":+", "+":
		if value.open != nil {
			return []word{anyOf(spelling, operand, word{})}
		}
		if value.text != "" {
			return []word{operand}
		}
		return values
	case ":?", "?":
		return values
	case "#", "##", "%", "%%":
		return a.each(values, spelling, func(text string) string {
			const longestPath = 512
			if len(text) > longestPath || len(operand.text) > MaxNesting || !a.spend(len(text)*len(text)*(1+len(operand.text))/4) {
				return hole
			}
			return trimPattern(text, op, operand.text)
		})
	}
	return []word{unknown(spelling)}
}

func (a *analyzer) each(values []word, spelling string, change func(string) string) []word {
	changed := make([]word, len(values))
	for i, value := range values {
		a.spend(wordCost * len(value.values()))
		changed[i] = value.mapped(change)
		if value.open != nil || strings.Contains(changed[i].text, hole) {
			changed[i] = guessed(spelling, changed[i].values(), nil)
		}
	}
	return changed
}

// trimPattern applies ${text#pattern} and its three siblings.
func trimPattern(text, op, pattern string) string {
	for i := range len(text) + 1 {
		n := i
		if len(op) == 2 {
			n = len(text) - i
		}
		if op[0] == '#' && glob.MatchWildcards(pattern, text[:n]) {
			return text[n:]
		}
		if op[0] == '%' && glob.MatchWildcards(pattern, text[len(text)-n:]) {
			return text[:len(text)-n]
		}
	}
	return text
}
