package shell

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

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
	if len(p.Programs) > 0 && !anyGlob(p.Programs, inv.Program) {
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
	if (len(p.Flags) > 0 && !hasAnyFlag(p.Flags, inv)) || hasAnyFlag(p.WithoutFlags, inv) ||
		(len(p.Env) > 0 && !hasAnyVariable(p.Env, inv.Env)) || (len(p.Args) > 0 && !hasAnyOperand(p.Args, inv, rest)) {
		return NoMatch
	}
	return match
}

// afterSubcommand returns the index of the first operand after the longest subcommand that fits.
func afterSubcommand(p *model.CommandPattern, inv *model.Invocation) (rest int, found bool) {
	for _, subcommand := range p.Subcommands {
		i := 0
		for ; subcommand != "" && i < len(inv.Operands); i++ {
			name, later, _ := strings.Cut(subcommand, " ")
			if MatchGlob(name, inv.Operands[i]) {
				subcommand = later
			} else if !bit(inv.MaybeValues, i) {
				break
			}
		}
		if subcommand == "" {
			rest, found = max(rest, i), true
		}
	}
	return rest, found || len(p.Subcommands) == 0
}

func bit(set uint64, i int) bool { return set>>min(i, 63)&1 == 1 }

func hasAnyFlag(patterns []string, inv *model.Invocation) bool {
	for _, pattern := range patterns {
		name, value, valued := strings.Cut(pattern, "=")
		for _, flag := range inv.Flags {
			if MatchGlob(name, flag.Name) && (!valued || matchValue(value, flag.Value, inv)) {
				return true
			}
		}
	}
	return false
}

func hasAnyVariable(patterns, env []string) bool {
	for _, pattern := range patterns {
		wantName, wantValue, valued := strings.Cut(pattern, "=")
		for _, entry := range env {
			name, value, _ := strings.Cut(entry, "=")
			if MatchGlob(wantName, name) && (!valued || MatchGlob(wantValue, value)) {
				return true
			}
		}
	}
	return false
}

func hasAnyOperand(patterns []string, inv *model.Invocation, from int) bool {
	for _, operand := range inv.Operands[from:] {
		for _, pattern := range patterns {
			if matchValue(pattern, operand, inv) {
				return true
			}
			if strings.Contains(pattern, "/") && operand != "" && MatchGlob(pattern, Resolve(operand, inv.Cwd, inv.Root)) {
				return true
			}
		}
	}
	return false
}

// matchValue knows that git's settings, such as core.hooksPath, may be spelled in any case.
func matchValue(pattern, value string, inv *model.Invocation) bool {
	if MatchGlob(pattern, value) {
		return true
	}
	key, _, _ := strings.Cut(pattern, "=")
	return inv.Program == "git" && strings.Contains(key, ".") && len(value) >= len(key) &&
		strings.EqualFold(key, value[:len(key)]) && MatchGlob(pattern[len(key):], value[len(key):])
}

func anyGlob(patterns []string, text string) bool {
	for _, pattern := range patterns {
		if MatchGlob(pattern, text) {
			return true
		}
	}
	return false
}

// MatchGlob matches a word, which need not be a path: * crosses slashes.
func MatchGlob(pattern, text string) bool {
	if wildcard(pattern, text) {
		return true
	}
	if !strings.ContainsAny(pattern, `[{\`) && !strings.Contains(pattern, "**") {
		return false
	}
	// As a path, a/**/b also matches a/b.
	return doublestar.MatchUnvalidated(pattern, text) ||
		doublestar.MatchUnvalidated(strings.ReplaceAll(pattern, "/", hole), strings.ReplaceAll(text, "/", hole))
}

// wildcard matches * and ? alone.
func wildcard(pattern, text string) bool {
	p, t, star, resume := 0, 0, -1, 0
	for t < len(text) {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			star, resume = p, t
			p++
		case p < len(pattern) && (pattern[p] == '?' || pattern[p] == text[t]):
			p, t = p+1, t+1
		case star >= 0:
			resume++
			p, t = star+1, resume
		default:
			return false
		}
	}
	return strings.Trim(pattern[p:], "*") == ""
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
		if !slices.Contains(subjects, operand) {
			subjects = append(subjects, operand)
		}
	}
	return subjects, known && len(subjects) > 0
}

func isPathLike(text string) bool { return strings.Contains(text, "/") || looksLikeFile(text) }
