package priors

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

// Bounds, in bytes, on the parts of a message.
const (
	maxQuoted = 120
	maxCause  = 200
	maxAdvice = 500
)

// message says what matched, and then what to do instead.
func (t *trial) message(e *entry, h hit) string {
	deeds := make([]string, 0, 3)
	if h.invocation >= 0 {
		deeds = append(deeds, h.verb("run")+" "+quote(describeCommand(e.Command, &t.effects.Invocations[h.invocation], h.match)))
	}
	if target := h.write.target; target != nil && target.Removes {
		deeds = append(deeds, h.verb("remove")+" "+h.write.describe())
	} else if target != nil {
		deeds = append(deeds, h.verb("write")+" "+h.write.describe())
	}
	if h.read.target != nil {
		deeds = append(deeds, h.verb("read")+" "+h.read.describe())
	}
	if len(deeds) == 0 {
		deeds = append(deeds, "calls "+quote(t.action.Tool))
	}
	text := "This " + strings.Join(deeds, " and ")
	if e.When != "" {
		text += " where " + quote(oneLine(e.When, maxQuoted))
	}
	if e.Requires != "" {
		text += ", which needs a fresh pass of the check " + quote(e.Requires)
	}
	if h.match == maybe {
		text += ". Spell out its paths and options to settle that"
	}
	return text + ". " + advice(e)
}

func (h hit) verb(verb string) string {
	if h.match == maybe {
		return "may " + verb
	}
	return verb + "s"
}

func (h pathHit) describe() string {
	path := quote(h.target.Path)
	if h.glob.source == h.target.Path {
		return path
	}
	return path + " (covered by " + quote(h.glob.source) + ")"
}

// describeCommand names the parts of an invocation that a pattern is about. It leaves out the
// other words and all values, which may hold secrets.
func describeCommand(pattern *model.CommandPattern, run *model.Invocation, m match) string {
	words := make([]string, 0, 8)
	for _, assignment := range run.Env {
		if variable, _, _ := strings.Cut(assignment, "="); listsName(pattern.Env, variable) {
			words = append(words, variable+"=…")
		}
	}
	words = append(words, run.Program)
	operands := strings.Join(run.Operands, " ") + " "
	if i := slices.IndexFunc(pattern.Subcommands, func(s string) bool { return strings.HasPrefix(operands, s+" ") }); i >= 0 {
		words = append(words, pattern.Subcommands[i])
	} else if len(pattern.Subcommands) > 0 {
		words = append(words, pattern.Subcommands[0])
	}
	if i := slices.IndexFunc(run.Flags, func(f model.Flag) bool { return listsName(pattern.Flags, f.Name) }); i >= 0 {
		words = append(words, run.Flags[i].Name)
	} else if len(pattern.Flags) > 0 {
		words = append(words, pattern.Flags[0])
	}
	isArg := func(operand string) bool {
		return slices.ContainsFunc(pattern.Args, func(arg string) bool { return shell.MatchGlob(arg, operand) })
	}
	if i := slices.IndexFunc(run.Operands, isArg); i >= 0 && m == yes {
		words = append(words, run.Operands[i])
	} else if len(pattern.Args) > 0 {
		words = append(words, pattern.Args[0])
	}
	return strings.Join(words, " ")
}

// listsName reports whether any of the patterns, each NAME or NAME=glob, is about a name.
func listsName(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		listed, _, _ := strings.Cut(pattern, "=")
		return shell.MatchGlob(listed, name)
	})
}

func failureMessage(e *entry, err error) string {
	return fmt.Sprintf("The rule's condition %s could not be evaluated (%s), so the action is denied. "+
		"Check the call's arguments; if they are right, tell a person that the rule needs mending.",
		quote(oneLine(e.When, maxQuoted)), model.Clip(err.Error(), maxCause))
}

func advice(e *entry) string {
	for _, text := range [...]string{e.Message, e.rule.Body, e.rule.Description} {
		if line := oneLine(text, maxAdvice); line != "" {
			return line
		}
	}
	return "Find another way, or ask a person."
}

func quote(text string) string { return "`" + model.Clip(text, maxQuoted) + "`" }

func oneLine(text string, limit int) string {
	return strings.Join(strings.Fields(model.Clip(strings.TrimSpace(text), limit)), " ")
}
