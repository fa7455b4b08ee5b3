package shell

import (
	"cmp"
	"math/bits"
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/glob"
	"github.com/charter-governance/charter/server/model"
)

// Match says whether an invocation fits a pattern.
type Match uint8

const (
	// NoMatch includes an invocation with unknown words that nothing ties to the pattern.
	NoMatch Match = iota
	// MayMatch means that an unresolved word plainly may satisfy the pattern.
	MayMatch
	// Matches means that the invocation fits whatever its unresolved words hold.
	Matches
)

// MatchCommand holds an invocation against a pattern.
func MatchCommand(p *model.CommandPattern, inv *model.Invocation) Match {
	match := matchReading(p, inv)
	for i := 0; match == NoMatch && i < len(inv.Guesses); i++ {
		match = min(matchReading(p, &inv.Guesses[i]), MayMatch)
	}
	return match
}

func matchReading(p *model.CommandPattern, inv *model.Invocation) Match {
	match := Matches
	if len(p.Programs) > 0 && !glob.MatchAnyWord(p.Programs, inv.Program) && !slices.Contains(p.Programs, Unversioned(inv.Program)) {
		// "$GIT push --force" is plain enough; a bare "$CMD" is not.
		if !inv.Unresolved || !strings.ContainsAny(inv.Program, "$`") || len(p.Subcommands) == 0 {
			return NoMatch
		}
		match = MayMatch
	}
	rest, found := afterSubcommand(p, inv)
	if !found {
		// So is "git $VERB --force".
		if match != Matches || len(p.Flags) == 0 || inv.UnresolvedOperands&1 == 0 {
			return NoMatch
		}
		match, rest = MayMatch, 1
	}
	if len(p.Flags) > 0 {
		match = min(match, matchAnyFlag(p.Flags, inv))
	}
	if len(p.Env) > 0 && match != NoMatch {
		match = min(match, matchAnyVariable(p.Env, inv.Env))
	}
	if len(p.Args) > 0 && match != NoMatch {
		match = min(match, matchAnyOperand(p, inv, rest, nil))
	}
	if match != NoMatch && matchAnyFlag(p.WithoutFlags, inv) == Matches {
		return NoMatch
	}
	return match
}

// afterSubcommand returns the index of the first operand after the longest subcommand that fits.
func afterSubcommand(p *model.CommandPattern, inv *model.Invocation) (rest int, found bool) {
	for _, subcommand := range p.Subcommands {
		// Bit i of starts is set when the next word of the subcommand may be operand i. There are
		// several when an operand may be an option's value, as prod is in aws --profile prod s3 rm.
		starts := uint64(1)
		for name := range strings.SplitSeq(subcommand, " ") {
			var next uint64
			for i := 0; i < min(len(inv.Operands), 63) && starts>>i != 0; i++ {
				if bit(starts, i) && (glob.MatchWord(name, inv.Operands[i]) || i > 0 && slices.Contains(Spellings(inv, inv.Operands[i]), name)) {
					next |= 2 << i
				}
				if bit(starts, i) && bit(inv.MaybeValues, i) {
					starts |= 2 << i
				}
			}
			if starts = next; starts == 0 {
				break
			}
		}
		if starts != 0 {
			rest, found = max(rest, bits.TrailingZeros64(starts)), true
		}
	}
	return rest, found || len(p.Subcommands) == 0
}

func bit(set uint64, i int) bool { return set>>min(i, 63)&1 == 1 }

func matchAnyFlag(patterns []string, inv *model.Invocation) (best Match) {
	for i := 0; i < len(patterns) && best != Matches && len(inv.Flags) > 0; i++ {
		best = max(best, matchFlag(patterns[i], inv))
	}
	return best
}

func matchFlag(pattern string, inv *model.Invocation) (best Match) {
	name, value, valued := strings.Cut(pattern, "=")
	for _, flag := range inv.Flags {
		switch {
		case !namesOption(name, flag.Name, inv):
		case !valued || matchValue(value, flag.Value, inv) || matchValue(value, strings.TrimPrefix(flag.Value, "="), inv): // -n=prod
			return Matches
		case inv.Unresolved && mayHold(value, flag.Value):
			best = MayMatch
		}
	}
	if !valued && hasCluster(name, inv) {
		return Matches
	}
	return best
}

// namesOption reports whether a pattern's name for an option fits one that an invocation has, under any spelling.
func namesOption(pattern, option string, inv *model.Invocation) bool {
	// Programs that take -name for a long option take --name too.
	sameLong := len(option) > len("--x") && strings.TrimLeft(pattern, "-") == strings.TrimLeft(option, "-")
	return sameLong || glob.MatchWord(pattern, option) || slices.Contains(Spellings(inv, option), pattern)
}

// hasCluster reads a pattern such as -rf as its letters, and reports whether all of them are given, in any form.
func hasCluster(pattern string, inv *model.Invocation) bool {
	if len(pattern) < 3 || pattern[1] == '-' {
		return false
	}
	for _, letter := range pattern[1:] {
		short := "-" + string(letter)
		if !strings.ContainsRune(asciiLetters, letter) || !slices.ContainsFunc(inv.Flags, func(f model.Flag) bool { return namesOption(short, f.Name, inv) }) {
			return false
		}
	}
	return true
}

func matchAnyVariable(patterns, env []string) (best Match) {
	for _, pattern := range patterns {
		wantName, wantValue, valued := strings.Cut(pattern, "=")
		for _, entry := range env {
			switch name, value, _ := strings.Cut(entry, "="); {
			case !glob.MatchWord(wantName, name):
			case !valued || glob.MatchWord(wantValue, value):
				return Matches
			case mayHold(wantValue, value):
				best = MayMatch
			}
		}
	}
	return best
}

// MatchesOtherOperand reports whether a pattern still applies to an operand that its exception's args leave
// out, as in rm /tmp/a src. An exception on a setting, such as --env=test, is for the whole command.
func MatchesOtherOperand(p, exception *model.CommandPattern, inv *model.Invocation) bool {
	isSetting := func(pattern string) bool { return strings.HasPrefix(pattern, "-") || strings.Contains(pattern, "=") }
	settings := model.CommandPattern{Args: slices.DeleteFunc(slices.Clone(exception.Args), func(arg string) bool { return !isSetting(arg) })}
	if len(exception.Args) == 0 || matchAnyOperand(&settings, inv, 0, nil) == Matches {
		return false
	}
	if len(p.Args) > 0 {
		rest, _ := afterSubcommand(p, inv)
		return matchAnyOperand(p, inv, rest, exception.Args) != NoMatch
	}
	first, known := firstSubject(inv)
	return known && matchAnyOperand(&model.CommandPattern{Args: []string{"*"}}, inv, first, exception.Args) != NoMatch
}

// firstSubject returns the operand from which on each names a thing that the program acts on. That
// is not known of a program with no row: in kubectl delete pod web, two words name one thing.
func firstSubject(inv *model.Invocation) (first int, known bool) {
	p := findProgram(inv.Program)
	for first < len(inv.Operands) && p.byName[inv.Operands[first]] != nil {
		p, first = p.byName[inv.Operands[first]], first+1
	}
	return first + p.lead, p.does != opaque
}

func matchAnyOperand(p *model.CommandPattern, inv *model.Invocation, from int, except []string) (best Match) {
	for _, pattern := range p.Args {
		if len(pattern) > 1 && pattern[0] == '-' { // Its author means an option.
			best = max(best, matchFlag(pattern, inv))
		}
		for i := from; i < len(inv.Operands) && best != Matches; i++ {
			switch operand := inv.Operands[i]; {
			case slices.ContainsFunc(except, func(excepted string) bool { return matchOperand(excepted, cleanDotDot(operand), inv) }):
			case matchOperand(pattern, operand, inv):
				return Matches
			// An unknown word may be any name that the subcommand takes. That it starts with "+" or "/" is not plain.
			case bit(inv.UnresolvedOperands, i) && len(p.Subcommands) > 0 && strings.IndexAny(pattern, asciiLetters) == 0 && mayHold(pattern, operand):
				best = MayMatch
			}
		}
	}
	return best
}

// cleanDotDot resolves "..", so that /tmp/../src does not pass for a path in /tmp.
func cleanDotDot(operand string) string {
	if strings.Contains(operand, "/..") {
		return path.Clean(operand)
	}
	return operand
}

// matchOperand holds an operand against a pattern of args: as it is written and, if the pattern has a slash, as a path.
func matchOperand(pattern, operand string, inv *model.Invocation) bool {
	return matchValue(pattern, operand, inv) || slices.Contains(Spellings(inv, operand), pattern) ||
		strings.Contains(pattern, "/") && operand != "" && inv.Remote == "" && glob.MatchWord(pattern, Resolve(operand, inv.Cwd, inv.Root))
}

// unknownPart fits the text from the first variable or substitution of a word to the end of the last.
var unknownPart = model.LazyRegexp("(?s)[$`].*[)}`]|(?:\\$.*)?\\$\\w+")

// mayHold reports whether a word has an unknown part, and agrees with the pattern before and after it.
func mayHold(pattern, text string) bool {
	if !strings.ContainsAny(text, "$`") {
		return false
	}
	at := unknownPart().FindStringIndex(text)
	if at == nil {
		return false
	}
	head, tail := text[:at[0]], text[at[1]:]
	if later := strings.LastIndexByte(tail, '$'); later >= 0 {
		tail = strings.TrimLeft(tail[later+1:], asciiLetters+"_0123456789")
	}
	wantHead, wantTail := pattern, pattern
	if wild := strings.IndexAny(pattern, `*?[{\`); wild >= 0 {
		wantHead, wantTail = pattern[:wild], pattern[strings.LastIndexAny(pattern, `*?[]{}\`)+1:]
	} else if len(head)+len(tail) > len(pattern) {
		return false
	}
	return (strings.HasPrefix(head, wantHead) || strings.HasPrefix(wantHead, head)) && (strings.HasSuffix(tail, wantTail) || strings.HasSuffix(wantTail, tail))
}

// matchValue knows that git's settings, such as core.hooksPath, may be spelled in any case.
func matchValue(pattern, value string, inv *model.Invocation) bool {
	if glob.MatchWord(pattern, value) {
		return true
	}
	key, _, _ := strings.Cut(pattern, "=")
	return inv.Program == "git" && strings.Contains(key, ".") && len(value) >= len(key) &&
		strings.EqualFold(key, value[:len(key)]) && glob.MatchWord(pattern[len(key):], value[len(key):])
}

// Subjects returns the operands after the pattern's subcommand, each in the form of Target.Path.
// known is false when there is none, or when one is a glob or unresolved.
func Subjects(p *model.CommandPattern, inv *model.Invocation, workspaceRoot string) (subjects []string, known bool) {
	rest, found := afterSubcommand(p, inv)
	if !found {
		return nil, false
	}
	// Beside an operand that is surely a file, a plain word after an option is that option's value.
	namesFile := slices.ContainsFunc(inv.Operands[rest:], isPathLike)
	known = true
	seen := map[string]bool{}
	for i := rest; i < len(inv.Operands); i++ {
		operand := inv.Operands[i]
		switch unresolved := bit(inv.UnresolvedOperands, i); {
		case !unresolved && namesFile && bit(inv.MaybeValues, i) && !isPathLike(operand):
			continue
		case unresolved || (strings.HasPrefix(inv.Cwd, unknownCwd) && !path.IsAbs(operand)):
			known = false
			continue
		case !strings.Contains(operand, "://"):
			operand = Resolve(operand, inv.Cwd, cmp.Or(workspaceRoot, inv.Root))
		}
		if !seen[operand] {
			seen[operand], subjects = true, append(subjects, operand)
		}
	}
	return subjects, known && len(subjects) > 0
}

func isPathLike(text string) bool { return strings.Contains(text, "/") || looksLikeFile(text) }
