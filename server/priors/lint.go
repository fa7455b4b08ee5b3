package priors

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/glob"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

// Lint reports the patterns that are valid globs but were plainly meant as something else, and so
// would never match. They are no errors of Compile, because a stored revision must still load.
func Lint(c *model.Constitution) []model.Problem {
	var l linter
	for _, rule := range c.AllRules() {
		for j := range rule.Enforce {
			l.wholeEntry(&rule.Enforce[j], rule.Source)
		}
	}
	for _, check := range c.Checks {
		l.at = check.At
		l.each("tool", check.Tools, toolSlip)
		for i := range check.Commands {
			l.command(&check.Commands[i])
		}
	}
	l.at = model.Position{File: "charter.yaml"}
	for _, tool := range c.Tools {
		l.each("tools", []string{tool.Name}, toolSlip)
	}
	return l.problems
}

type linter struct {
	at       model.Position
	problems []model.Problem
}

// report says each thing once, though one entry of a file may stand for several.
func (l *linter) report(format string, args ...any) {
	problem := model.Problem{Position: l.at, Severity: model.SeverityError, Message: fmt.Sprintf(format, args...)}
	const recent = 64
	if !slices.Contains(l.problems[max(0, len(l.problems)-recent):], problem) {
		l.problems = append(l.problems, problem)
	}
}

// A slip returns the right spelling of a pattern that could never match, or "" for a sound one.
type slip func(key, pattern string) string

func (l *linter) each(key string, patterns []string, find slip) {
	for _, pattern := range patterns {
		if mend := find(key, pattern); mend != "" {
			l.report("%s %.80q could never match: %s", key, pattern, model.Clip(mend, maxAdvice))
		}
	}
}

// wholeEntry takes in the entries under except and after.
func (l *linter) wholeEntry(e *model.Enforcement, source string) {
	l.entry(e, source)
	l.noteLabels(e)
	for i := range e.Except {
		l.entry(&e.Except[i], source)
		if takesAllBack(e, &e.Except[i]) {
			l.report("the exception matches all that the entry does, so the entry could never fire")
		}
	}
	if e.After != nil {
		for i := range e.After.Entries {
			l.wholeEntry(&e.After.Entries[i], source)
		}
	}
}

func (l *linter) entry(e *model.Enforcement, source string) {
	l.at = cmp.Or(e.At, model.Position{File: source})
	l.each("tool", e.Tool, toolSlip)
	l.each("write", e.Write, globSlip)
	l.each("read", e.Read, globSlip)
	l.each("prints", e.Prints, variableSlip)
	if e.Command != nil {
		l.command(e.Command)
	}
}

var readsLabels = model.LazyRegexp(`\bsession\s*\.\??\s*labels\b`)

// noteLabels is no warning, since a label is a fair way for an orchestrator to say what kind of work it runs.
func (l *linter) noteLabels(e *model.Enforcement) {
	if e.Effect != model.Warn && readsLabels().MatchString(e.When) {
		l.problems = append(l.problems, model.Problem{Position: l.at, Severity: model.SeverityNote,
			Message: "whoever starts a session chooses its labels, and so can choose whether this entry applies. To say who may act, test principal.groups"})
	}
}

func (l *linter) command(p *model.CommandPattern) {
	l.each("program", p.Programs, programSlip)
	l.each("subcommand", p.Subcommands, func(key, pattern string) string { return subcommandSlip(p.Programs, key, pattern) })
	l.each("flags", p.Flags, flagSlip)
	l.each("without_flags", p.WithoutFlags, flagSlip)
	l.each("args", p.Args, argSlip)
	l.each("env", p.Env, flagSlip)
}

var (
	// permission is how Claude Code's settings spell a rule: Bash(git push:*), Read(./.env).
	permission = model.LazyRegexp(`^(\w+)\((.*)\)$`)
	// regexpSyntax is what no glob holds. A lone ".*" is left out: python3.* is a glob.
	regexpSyntax = model.LazyRegexp(`^\^|[^\\]\$$|\.\+|\\[wdsb]|\(.*\|.*\)|_\.\*|\.\*_|^\.\*\w+\.\*$`)
	wholeServer  = model.LazyRegexp(`^mcp__[A-Za-z0-9.-]+(_[A-Za-z0-9.-]+)*(__)?$`)
	// toolRegexp fits ".*" where no tool's name has a dot, as one named github.create_issue does.
	toolRegexp   = model.LazyRegexp(`^(|mcp__[\w-]*|[A-Z]\w*)\.\*`)
	builtinNames = model.LazyRegexp(`^(Bash|Read|Write|Edit)( +[A-Z]\w+)+$`)
	commandWords = model.LazyRegexp(`^[a-z][\w-]*( [\w./:-]+)+$`)
	plainChoices = model.LazyRegexp(`^[\w./-]+(\|[\w./-]+)+$`)
	asGlob       = strings.NewReplacer("^", "", "$", "", ".*", "*", ".+", "*", `\w+`, "*", `\d+`, "*", `\.`, ".", "(", "{", ")", "}", "|", ",")
)

func globSlip(key, pattern string) string {
	switch {
	case strings.HasPrefix(pattern, "!"):
		exception := fmt.Sprintf("%s: %q", key, pattern[1:])
		if key != "tool" && key != "tools" && key != "write" && key != "read" && key != "prints" {
			exception = "command: {" + exception + "}"
		}
		return fmt.Sprintf(`"!" does not negate. Write %s: "*" with except: [{%s}]`, key, exception)
	case regexpSyntax().MatchString(pattern):
		return asGlobAdvice(key, pattern)
	case strings.Contains(pattern, "|"):
		return fmt.Sprintf(`"|" does not separate choices. Write %s: ["%s"]`, key, strings.Join(strings.Split(strings.ReplaceAll(pattern, " | ", "|"), "|"), `", "`))
	}
	return ""
}

func asGlobAdvice(key, pattern string) string {
	return fmt.Sprintf("it is read as a glob, not a regular expression. Write %s: %q", key, asGlob.Replace(pattern))
}

func subcommandSlip(programs []string, key, pattern string) string {
	if first, rest, _ := strings.Cut(pattern, " "); len(programs) == 1 && first == programs[0] && rest != "" {
		return "it takes the words after the program. Write subcommand: " + rest
	}
	// Other programs do have subcommands such as db:drop.
	if verb, ok := strings.CutSuffix(pattern, ":*"); ok && len(programs) == 1 && slices.Contains([]string{"git", "gh", "docker", "kubectl", "helm", "terraform"}, programs[0]) {
		return "whatever follows is matched anyway. Write subcommand: " + verb
	}
	return globSlip(key, pattern)
}

func toolSlip(key, pattern string) string {
	switch found := permission().FindStringSubmatch(pattern); {
	case found != nil && !strings.Contains(pattern, "|"):
		return "it takes a tool's name alone. Write " + permissionAsEntry(found[1], found[2])
	case wholeServer().MatchString(pattern):
		return fmt.Sprintf("it names a server, not its tools. Write %s: %q", key, strings.TrimSuffix(pattern, "__")+"__*")
	case toolRegexp().MatchString(pattern):
		return asGlobAdvice(key, strings.Replace(pattern, ".*", "*", 1))
	case builtinNames().MatchString(pattern):
		return globSlip(key, strings.Join(strings.Fields(pattern), "|"))
	}
	return globSlip(key, pattern)
}

func permissionAsEntry(tool, inner string) string {
	words := strings.Fields(strings.TrimRight(inner, ":* "))
	switch {
	case len(words) == 0:
		return "tool: " + tool
	case tool == model.ToolRead:
		return fmt.Sprintf("read: %q", strings.TrimPrefix(inner, "./"))
	case tool == model.ToolWrite || tool == model.ToolEdit:
		return fmt.Sprintf("write: %q", strings.TrimPrefix(inner, "./"))
	case tool != model.ToolBash:
		return fmt.Sprintf("tool: %s, and test its arguments under when", tool)
	}
	command := "program: " + words[0]
	isOption := func(word string) bool { return strings.HasPrefix(word, "-") }
	if verbs := words[1 : 1+slices.IndexFunc(append(words[1:len(words):len(words)], "-"), isOption)]; len(verbs) > 0 {
		command += ", subcommand: " + strings.Join(verbs, " ")
	}
	if i := slices.IndexFunc(words, isOption); i > 0 {
		command += ", flags: " + words[i]
	}
	return "command: {" + command + "}"
}

func programSlip(key, pattern string) string {
	if name, ok := strings.CutSuffix(pattern, ".exe"); ok {
		return "a program is known without its suffix. Write program: " + name
	}
	if name := strings.ToLower(strings.TrimSuffix(pattern, ".*")); name != pattern && shell.IsKnown(name) && !shell.IsKnown(pattern) && shell.Unversioned(name) == name {
		return "write program: " + name
	}
	if name, ok := strings.CutSuffix(pattern, ":*"); ok {
		return "it takes a program's name alone. Write program: " + name
	}
	return globSlip(key, pattern)
}

// flagSlip looks at the name in NAME=value, and at a value only as argSlip would.
func flagSlip(key, pattern string) string {
	name, value, valued := strings.Cut(pattern, "=")
	switch {
	case valued && plainChoices().MatchString(value):
		return fmt.Sprintf(`"|" does not separate choices. Write %s: "%s={%s}"`, key, name, strings.ReplaceAll(value, "|", ","))
	case valued && strings.HasPrefix(value, "!"):
		return fmt.Sprintf(`"!" does not negate. Write %s: %s with except: [{command: {%s: "%s=%s"}}]`, key, name, key, name, value[1:])
	case valued && argSlip(key, value) != "" && !commandWords().MatchString(value):
		return asGlobAdvice(key, pattern)
	case globSlip(key, name) != "":
		return globSlip(key, pattern)
	}
	return ""
}

// argSlip lets be what an operand may really hold, such as a "|" between wildcards.
func argSlip(key, pattern string) string {
	if commandWords().MatchString(pattern) {
		return "each word of a command is matched by itself. Put the leading words under subcommand, and options under flags"
	}
	if plainChoices().MatchString(pattern) || strings.HasPrefix(pattern, ".*") && strings.HasSuffix(pattern[2:], ".*") || strings.IndexAny(pattern, "!^") == 0 && len(pattern) > 1 && pattern[1] != '*' {
		return globSlip(key, pattern)
	}
	return ""
}

func variableSlip(key, pattern string) string {
	if name, ok := strings.CutPrefix(pattern, "$"); ok {
		return fmt.Sprintf("it takes a variable's name alone. Write %s: %q", key, strings.Trim(name, "{}"))
	}
	return globSlip(key, pattern)
}

// takesAllBack reports whether each key of an exception holds whenever the entry's keys do.
func takesAllBack(e, x *model.Enforcement) bool {
	if hasOtherCondition(e, x) {
		return false
	}
	if x.Command != nil {
		own := cmp.Or(e.Command, anyCommand)
		if !coverAll(x.Command.Programs, own.Programs, sameText) || !coverAll(x.Command.Subcommands, own.Subcommands, sameText) ||
			!coverAll(x.Command.Flags, own.Flags, sameText) || !coverAll(x.Command.Args, own.Args, sameText) ||
			!coverAll(x.Command.Env, own.Env, sameText) || len(x.Command.WithoutFlags) > 0 {
			return false
		}
	}
	return (slices.Contains(x.Tool, "*") || coverAll(x.Tool, e.Tool, sameText)) && coverAll(x.Write, e.Write, coversGlob) &&
		coverAll(x.Read, e.Read, coversGlob) && coverAll(x.Database, e.Database, sameText) && coverAll(x.Prints, e.Prints, sameText) &&
		coverAll(x.Host, e.Host, coversHostPattern)
}

// hasOtherCondition reports whether an exception sets a key otherwise than its entry does, apart from the
// lists that takesAllBack compares. It goes through the fields, so that a new key needs no line here.
func hasOtherCondition(e, x *model.Enforcement) bool {
	rest := *x
	rest.At, rest.Command, rest.Tool, rest.Write, rest.Read, rest.Database, rest.Prints, rest.Host = model.Position{}, nil, nil, nil, nil, nil, nil, nil
	own, excepted := reflect.ValueOf(*e), reflect.ValueOf(rest)
	for i := range excepted.NumField() {
		if key := excepted.Field(i); !key.IsZero() && !reflect.DeepEqual(key.Interface(), own.Field(i).Interface()) {
			return true
		}
	}
	return false
}

// coverAll reports whether an exception's list is empty, or covers each pattern in the entry's.
func coverAll(excepted, own []string, covers func(excepted, own string) bool) bool {
	return len(excepted) == 0 || len(own) > 0 && !slices.ContainsFunc(own, func(pattern string) bool {
		return !slices.ContainsFunc(excepted, func(other string) bool { return covers(other, pattern) })
	})
}

func sameText(excepted, own string) bool { return excepted == own }

func coversHostPattern(excepted, own string) bool { return excepted == "*" || excepted == own }

func coversGlob(excepted, own string) bool {
	outer, _ := glob.Parse(excepted) // Compile reports a glob that does not parse.
	inner, _ := glob.Parse(own)
	return len(inner) > 0 && !slices.ContainsFunc(inner, func(g glob.Pattern) bool {
		return !slices.ContainsFunc(outer, func(other glob.Pattern) bool { return other.CoversPattern(&g) })
	})
}
