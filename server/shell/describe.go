package shell

import (
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/glob"
	"github.com/charter-governance/charter/server/model"
)

// Describe quotes the words of an invocation that a pattern is about. It leaves out the other
// words and most values, which may hold secrets.
func Describe(p *model.CommandPattern, inv *model.Invocation) string {
	if matchReading(p, inv) == NoMatch {
		if i := slices.IndexFunc(inv.Guesses, func(guess model.Invocation) bool { return matchReading(p, &guess) != NoMatch }); i >= 0 {
			inv = &inv.Guesses[i]
		}
	}
	words := make([]string, 0, 8)
	for _, assignment := range inv.Env {
		if matchAnyVariable(p.Env, []string{assignment}) != NoMatch {
			variable, _, _ := strings.Cut(assignment, "=")
			words = append(words, variable+"=…")
		}
	}
	words = append(words, inv.Program)
	rest, found := afterSubcommand(p, inv)
	if !found {
		rest = min(1, len(inv.Operands))
	}
	for i, operand := range inv.Operands[:rest] {
		if !bit(inv.MaybeValues, i) || slices.ContainsFunc(p.Subcommands, func(s string) bool { return listed(s, operand) }) {
			words = append(words, operand)
		}
	}
	if option, ok := matchedOption(p.Flags, inv); ok {
		words = append(words, option)
	}
	if i := slices.IndexFunc(inv.Operands[rest:], func(operand string) bool {
		return slices.ContainsFunc(p.Args, func(arg string) bool { return matchOperand(arg, operand, inv) || mayHold(arg, operand) })
	}); i >= 0 {
		words = append(words, inv.Operands[rest+i])
	} else if option, ok := matchedOption(p.Args, inv); ok {
		words = append(words, option)
	}
	return strings.Join(words, " ")
}

// matchedOption returns an option that one of the patterns is about, as the command spells it.
func matchedOption(patterns []string, inv *model.Invocation) (string, bool) {
	for _, pattern := range patterns {
		if !strings.HasPrefix(pattern, "-") || matchFlag(pattern, inv) == NoMatch {
			continue
		}
		name, value, valued := strings.Cut(pattern, "=")
		for _, flag := range inv.Flags {
			switch {
			case !namesOption(name, flag.Name, inv):
			case !valued || strings.ContainsAny(value, "*?"):
				return flag.Name, true
			case glob.MatchWord(value, flag.Value): // The rule spells this value out, so it is no secret.
				return flag.Name + " " + flag.Value, true
			}
		}
		return name, true
	}
	return "", false
}
