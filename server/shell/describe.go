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

// Title names what an invocation does in a word or two: its program, with its subcommand or its script.
func Title(inv *model.Invocation) string {
	p, words := findProgram(inv.Program), []string{inv.Program}
	for i, operand := range inv.Operands {
		isWord := operand != "" && operand[0] != '-' && strings.Trim(operand, "abcdefghijklmnopqrstuvwxyz-:") == ""
		switch sub := p.byName[operand]; {
		case sub != nil:
			p, words = sub, append(words, operand)
			continue
		case bit(inv.MaybeValues, i):
			continue
		case (p.runs == runsCode || p.runs == runsShell) && looksLikeFile(operand), len(words) == 1 && isWord && (p.isLoose() || p.byName != nil):
			words = append(words, operand)
		}
		break
	}
	return strings.Join(words, " ")
}
