package shell

import (
	"regexp"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// This file says, in RE2, which lines of a file come out of a grep and the rest of its pipeline.

const (
	greps = "grep egrep fgrep ggrep rg ag ack"
	// contextOptions print lines that do not match.
	contextOptions = "-A -B -C --after-context --before-context --context -1 -2 -3 -4 -5 -6 -7 -8 -9"
	// fileField and numberField are those of a filter's prefix.
	fileField, numberField = "{file}", "{number}"
)

// notPlainSetting drops a line that is not worth guarding: a remark, one of direnv's orders, or a value as common as that of PORT=3000.
var notPlainSetting = model.LineFilter{
	Pattern: `(?i)^\s*(#[^=]*|(layout|use|dotenv\w*|source_\w+|watch_file|PATH_add)( [^=]*)?|(export\s+)?[\w.]+\s*=\s*["']?` +
		`(\d{0,5}|true|false|yes|no|on|off|none|null|local|dev|development|test|staging|production|trace|debug|info|warn|warning|error|` +
		`(https?://)?(localhost|127\.0\.0\.1|0\.0\.0\.0)(:\d+)?/?)["']?\s*( #[^=]*)?)$`,
	Inverted: true,
}

// printedLines returns the tests that a line must pass to come out of a grep's pipeline, and the call that prints it.
// They are not known if a pattern is not, or if no line comes out.
func (c *call) printedLines() (filters []model.LineFilter, printer *call, known bool) {
	inv := &c.Invocations[c.index]
	own, known := c.lineFilter()
	if !known || len(inv.Flow.PipedTo) > model.MaxLineFilters || c.discardsOutput() {
		return nil, nil, false
	}
	if filters = append(filters, own); dropsValues(inv) {
		if printer = c.printerOfListed(); printer != nil && listed(greps, c.Invocations[printer.index].Program) {
			second, known := printer.lineFilter()
			return append(filters, second, notPlainSetting), printer, known
		}
		return filters, printer, printer != nil
	}
	prefix := fileField + ":"
	if c.has("-h --no-filename") {
		prefix = ""
	}
	if c.has("-n --line-number") {
		prefix += numberField + ":"
	}
	for _, i := range inv.Flow.PipedTo {
		switch next := &c.Invocations[i]; {
		case listed(greps, next.Program):
			filter, known := c.calls[i].lineFilter()
			if filter.Prefix = prefix; !known {
				return nil, nil, false
			}
			// The line that it keeps may be a neighbour of the match.
			if filter.Inverted || !c.has(contextOptions) {
				filters = append(filters, filter)
			}
		case keepsFileNames(next):
			return nil, nil, false
		}
	}
	if !c.has(contextOptions) {
		filters = append(filters, notPlainSetting)
	}
	return filters, c, true
}

var toNowhere = model.LazyRegexp(`[^2]> ?/dev/null`)

// discardsOutput tells /dev/null from a file or a variable, through which the lines may yet be shown.
func (c *call) discardsOutput() bool {
	return !IsShown(&c.Effects, c.index) && c.spend(len(c.command)) && toNowhere().MatchString(c.command)
}

// printerOfListed returns the program to which xargs hands the files that grep -l lists, if it prints from them.
func (c *call) printerOfListed() *call {
	piped := c.Invocations[c.index].Flow.PipedTo
	if !c.has("-l --files-with-matches") || len(piped) == 0 || c.Invocations[piped[0]].Program != "xargs" || piped[0]+1 >= len(c.calls) {
		return nil
	}
	if inner := c.calls[piped[0]+1]; listed(greps+" cat head tail", c.Invocations[inner.index].Program) {
		return inner
	}
	return nil
}

// keepsFileNames reports whether a program keeps only the file's name, and perhaps the line's number, of what grep prints.
func keepsFileNames(inv *model.Invocation) bool {
	has := func(name, value string) bool { return slices.Contains(inv.Flags, model.Flag{Name: name, Value: value}) }
	return has("-d", ":") && (has("-f", "1") || has("-f", "1,2") || has("-f", "1-2")) || has("-F", ":") && slices.ContainsFunc(inv.Args, onlyFirstField().MatchString)
}

func (c *call) lineFilter() (filter model.LineFilter, known bool) {
	patterns := c.scripts("-e --regexp")
	size := sizeOf(patterns)
	if len(patterns) == 0 || c.has("-f --file") || slices.ContainsFunc(patterns, func(w word) bool { return w.open != nil }) ||
		size > model.MaxFilterBytes || !c.spend(wordCost*size) {
		return filter, false
	}
	var choices []string
	for _, pattern := range patterns {
		for line := range strings.SplitSeq(pattern.text, "\n") {
			choices = append(choices, c.inRE2(line))
		}
	}
	pattern := "(?:" + strings.Join(choices, "|") + ")"
	if c.has("-x --line-regexp") {
		pattern = "^" + pattern + "$"
	} else if c.has("-w --word-regexp") {
		pattern = `\b` + pattern + `\b`
	}
	// With -o, a match that cannot run on from a setting's name shows its value only if it lies there.
	if c.has("-o --only-matching") && !runsOn().MatchString(pattern) {
		pattern = "[=:].*" + pattern
	}
	if c.has("-i --ignore-case") || c.has("-S --smart-case") && pattern == strings.ToLower(pattern) {
		pattern = "(?i)" + pattern
	}
	return model.LineFilter{Pattern: pattern, Inverted: c.has("-v --invert-match")}, true
}

var runsOn = model.LazyRegexp(`=.*[*+{]|[^\\]\.[*+{]|\\S|\[\^`)

func (c *call) inRE2(pattern string) string {
	switch program := c.Invocations[c.index].Program; {
	case program == "fgrep" || c.has("-F --fixed-strings"):
		return regexp.QuoteMeta(pattern)
	case listed("rg ag ack", program) || c.has("-P --perl-regexp"):
		return strings.ReplaceAll(pattern, `\K`, "")
	default:
		return fromPOSIX(pattern, program == "egrep" || c.has("-E --extended-regexp"))
	}
}

// posixToken is a bracket expression, an escape or one character.
var posixToken = model.LazyRegexp(`(?s)\[\^?\]?(?:\[:\w+:\]|[^\]])*\]|\\.|.`)

// fromPOSIX rewrites one of grep's basic or extended patterns. A back-reference stays, and so the result does not compile.
func fromPOSIX(pattern string, extended bool) string {
	const operators = "|(){}+?"
	return posixToken().ReplaceAllStringFunc(pattern, func(token string) string {
		escaped, isEscape := strings.CutPrefix(token, `\`)
		switch {
		case token[0] == '[':
			return strings.ReplaceAll(token, `\`, `\\`)
		case token == `\<`, token == `\>`:
			return `\b`
		case extended, escaped == "", !strings.Contains(operators, escaped):
			return token
		case isEscape:
			return escaped
		default:
			return `\` + token
		}
	})
}
