package shell

import (
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// This file answers where a program's output ends up: before the agent, in a shell, or nowhere.

// feed notes that an invocation writes to the stream, and passes on whatever it read.
func (s *stream) feed(invocation int, input *stream) {
	switch {
	case s == nil || s.origin > 0:
	case input != nil && input.origin > 0:
		s.origin = input.origin
	default:
		s.origin = invocation + 1
	}
}

// noteOutputRun marks the invocations that fed a stream which this call runs as code.
func (c *call) noteOutputRun(s *stream) {
	if s == nil || s.origin == 0 || !c.spend(max(c.index-s.origin, 0)) {
		return
	}
	for i := s.origin - 1; i < c.index; i++ {
		c.Invocations[i].Flow.OutputRun = true
	}
}

// noteSubstitutionRun does the same for code that is a substitution, as in sh -c "$(curl ...)".
func (c *call) noteSubstitutionRun(code word) {
	if code.open != nil && (strings.HasPrefix(code.text, "$(") || strings.HasPrefix(code.text, "`")) {
		c.noteOutputRun(c.captured)
	}
}

// loadsFrom notes that the reads since a point only filled variables, as in export $(grep KEY .env).
// It is given the lengths of the two lists at that point. If anything was written, a read may have been a copy.
func (a *analyzer) loadsFrom(reads, writes int) {
	a.spend(16 * max(len(a.Reads)-reads, 0))
	for i := reads; i < len(a.Reads) && len(a.Writes) == writes; i++ {
		if reader := a.Reads[i].Invocation; reader < 0 || listed(filters+" xargs", a.Invocations[reader].Program) {
			a.Reads[i].Loads = true
		}
	}
}

// filters pass on what they read, in some form.
const filters = "cat tee head tail sort uniq tac less more bat grep egrep fgrep rg sed gsed awk gawk cut tr jq yq column base64 xxd od strings nl rev fold paste"

// IsShown reports whether the output of an invocation reaches the agent, directly or through filters that keep its values.
func IsShown(effects *model.Effects, invocation int) bool {
	last := &effects.Invocations[invocation]
	for _, next := range last.Flow.PipedTo {
		if last = &effects.Invocations[next]; !listed(filters, last.Program) || dropsValues(last) {
			return false
		}
	}
	return !last.Flow.OutputHidden
}

// Exposes reports whether a read may show, copy or send the file's contents. Loading, counting or
// comparing a file does not, and nor does listing the names in it.
func Exposes(effects *model.Effects, read *model.Target) bool {
	if read.Loads || read.Invocation < 0 {
		return !read.Loads
	}
	reader := &effects.Invocations[read.Invocation]
	if dropsValues(reader) {
		return false
	}
	for _, i := range reader.Flow.PipedTo {
		if !listed(filters, reader.Program) || reader.Program == "tee" {
			break
		}
		if reader = &effects.Invocations[i]; dropsValues(reader) {
			return false
		}
	}
	return true
}

// dropsValues reports whether a program prints nothing of its input, or only the NAME of each NAME=value.
func dropsValues(inv *model.Invocation) bool {
	hasFlag := func(names string) bool {
		return slices.ContainsFunc(inv.Flags, func(f model.Flag) bool { return listed(names, f.Name) })
	}
	hasArg := func(holds func(string) bool) bool { return slices.ContainsFunc(inv.Args, holds) }
	switch inv.Program {
	case "wc", "cmp", "md5", "md5sum", "sha1sum", "sha256sum", "sha512sum", "shasum", "b2sum", "cksum":
		return true
	case "diff":
		return hasFlag("-q --brief")
	case "grep", "egrep", "fgrep", "rg":
		return hasFlag("-q -c -l -L --quiet --count --files-with-matches --files-without-match") ||
			hasFlag("-o --only-matching") && hasArg(namePattern().MatchString)
	case "cut":
		return slices.Contains(inv.Flags, model.Flag{Name: "-d", Value: "="}) && slices.Contains(inv.Flags, model.Flag{Name: "-f", Value: "1"})
	case "sed", "gsed":
		return hasArg(valueReplaced().MatchString)
	case "awk", "gawk":
		return slices.Contains(inv.Flags, model.Flag{Name: "-F", Value: "="}) &&
			hasArg(onlyFirstField().MatchString)
	case "openssl":
		return hasFlag("-pubout -noout") && !hasFlag("-text") || slices.Contains(inv.Operands, "x509")
	}
	return false
}

var (
	// namePattern fits a regular expression that starts with the line and cannot match past its "=".
	namePattern = model.LazyRegexp(`^\^(\[\^[#\s]*=[#\s]*\]|\[[\w-]+\]|\\[w+]|[\w*+])*=?$`)
	// valueReplaced fits a substitution of all that follows the "=", whatever name comes before it.
	valueReplaced = model.LazyRegexp(`^s.([^\w/|#]|\[[^\]]*\])*=(\\?\))?\.[*+]\$?[/|#]`)
	// onlyFirstField fits an awk program that refers to $1 and to no other field.
	onlyFirstField = model.LazyRegexp(`^[^$]*(\$1\b[^$]*)+$`)
	// substitution fits $(...), with one level of parentheses in it.
	substitution = model.LazyRegexp(`\$\(([^()]|\([^()]*\))*\)`)
	// expandedWhole fits $NAME, ${NAME} and ${NAME:-x}, but not ${#NAME}, ${NAME:+x} or ${NAME:0:4}.
	expandedWhole = model.LazyRegexp(`\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)(?:\}|:?[-=?]))`)
)

// PrintingPrograms are those for which PrintedVariables may find anything.
func PrintingPrograms() []string { return []string{"echo", "printf", "printenv", "env", "set"} }

// PrintedVariables says which environment variables an invocation shows to the agent. It gives
// their names, or, for a listing of the environment, the text that grep looks for in it: "" for all.
func PrintedVariables(effects *model.Effects, invocation int) (names, searches []string) {
	inv := &effects.Invocations[invocation]
	switch inv.Program {
	case "echo", "printf":
		names = expandedVariables(inv)
	case "printenv", "env", "set":
		if len(inv.Args) == 0 {
			searches = environmentSearches(effects, inv)
		} else if inv.Program == "printenv" {
			names = inv.Operands
		}
	}
	if len(names)+len(searches) == 0 || !IsShown(effects, invocation) {
		return nil, nil
	}
	return names, searches
}

func expandedVariables(inv *model.Invocation) (names []string) {
	for i, operand := range inv.Operands {
		if !inv.Unresolved || !bit(inv.UnresolvedOperands, i) {
			continue
		}
		// A variable inside a substitution goes to that command, and not to the output.
		operand = substitution().ReplaceAllString(operand, " ")
		for _, found := range expandedWhole().FindAllStringSubmatch(operand, MaxExpansion) {
			names = append(names, found[1]+found[2])
		}
	}
	return names
}

func environmentSearches(effects *model.Effects, listing *model.Invocation) []string {
	for _, i := range listing.Flow.PipedTo {
		grep := &effects.Invocations[i]
		if !listed("grep egrep fgrep rg", grep.Program) || slices.Contains(grep.Flags, model.Flag{Name: "-v"}) {
			continue
		}
		patterns := slices.Clone(grep.Operands)
		for _, flag := range grep.Flags {
			if flag.Name == "-e" {
				patterns = append(patterns, flag.Value)
			}
		}
		isSyntax := func(r rune) bool { return r != '_' && !strings.ContainsRune(asciiLetters, r) }
		if searches := strings.FieldsFunc(strings.ToUpper(strings.Join(patterns, " ")), isSyntax); len(searches) > 0 {
			return searches
		}
	}
	return []string{""}
}
