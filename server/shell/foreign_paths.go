package shell

import (
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// This file traces the path that an expression of another language names.

// pathBuilders are the names that may come before a literal in an expression that spells out a path.
const pathBuilders = "os path join resolve expanduser abspath normpath pathlib Path File expand_path str f r cwd getcwd process"

// variablesIn returns the names in a piece of an expression, less the calls that only build a path and the keywords of arguments.
func (s *foreignSource) variablesIn(piece model.Span) (names []string) {
	for _, at := range codeName().FindAllStringIndex(s.bare[piece.Start:piece.End], 8) {
		name, rest := s.bare[piece.Start+at[0]:piece.Start+at[1]], s.bare[piece.Start+at[1]:]
		builds := listed(pathBuilders, name) && (startsWithAny(rest, "(", `"`, "'") || strings.HasPrefix(rest, ".") && listed("os path pathlib Path File process", name))
		if !builds && name != "in" && !strings.HasPrefix(rest, "=") {
			names = append(names, name)
		}
	}
	return names
}

// leadingVariables returns the variables before the first literal of an expression, and whether it has a literal.
func (s *foreignSource) leadingVariables(span model.Span) (names []string, hasLiteral bool) {
	if quote := strings.IndexAny(s.bare[span.Start:span.End], quoteMarks); quote >= 0 {
		span.End, hasLiteral = span.Start+quote, true
	}
	return s.variablesIn(span), hasLiteral
}

var workspaceName = model.LazyRegexp(`(?i)^(?:(?:repo|project|workspace)(?:_?(?:root|dir|path))?|root(?:_?dir)?)$`)

// isWorkspace reports whether a variable that the program works out is named as the workspace's root is.
func (s *foreignSource) isWorkspace(name string, before, hops int) bool {
	if !s.trustsNames || !workspaceName().MatchString(name) {
		return false
	}
	definition, ok := s.definition(name, before)
	return !ok || hops == 0 || !s.isSpelledOut(definition, hops-1)
}

// isSpelledOut reports whether a path starts with a literal. In a whole program, any other start is likely a temporary folder.
func (s *foreignSource) isSpelledOut(span model.Span, hops int) bool {
	names, hasLiteral := s.leadingVariables(span)
	if len(names) == 0 || len(names) == 1 && s.isWorkspace(names[0], span.Start, hops) {
		return hasLiteral
	}
	definition, ok := s.definition(names[0], span.Start)
	return ok && hops > 0 && s.isSpelledOut(definition, hops-1)
}

// pathOf joins the literals of an expression, after those of the first variable in it that has any.
func (s *foreignSource) pathOf(span model.Span, hops int) []string {
	parts, bare := s.strings(span), s.bare[span.Start:span.End]
	if !s.spend(4*wordCost+16*len(bare)) || strings.Contains(strings.ToLower(bare), "argv") {
		return append([]string{hole}, parts...)
	}
	names, _ := s.leadingVariables(span)
	for _, name := range names {
		if definition, ok := s.definition(name, span.Start); ok && hops > 0 && !s.isWorkspace(name, span.Start, hops) {
			if head := s.pathOf(definition, hops-1); len(head) > 0 {
				return append(head, parts...)
			}
		}
	}
	return parts
}

// endsOpen reports whether a path goes on, past what pathOf finds, with something that the program computes.
func (s *foreignSource) endsOpen(span model.Span, hops int) bool {
	if quote := strings.LastIndexAny(s.bare[span.Start:span.End], quoteMarks); quote >= 0 {
		return len(s.variablesIn(model.Span{Start: span.Start + quote, End: span.End})) > 0
	}
	names := s.variablesIn(span)
	if len(names) != 1 || hops == 0 {
		return true
	}
	definition, ok := s.definition(names[0], span.Start)
	return !ok || s.endsOpen(definition, hops-1)
}

// isFileList tells the literals of a list of files from those of one path.
func isFileList(parts []string) bool { return len(parts) > 1 && looksLikeFile(parts[0]) }

// definition finds the last "name = ..." or "name in ..." before an offset.
func (s *foreignSource) definition(name string, before int) (model.Span, bool) {
	for s.spend(wordCost/16 + before/16) {
		at := strings.LastIndex(s.bare[:before], name)
		if at < 0 {
			break
		}
		before = at
		limit := min(len(s.bare), at+len(name)+s.maxExpression)
		rest := strings.TrimLeft(s.bare[at+len(name):limit], " ")
		if annotation, _, found := strings.Cut(rest[:min(len(rest), 32)], " = "); found && strings.HasPrefix(annotation, ": ") && !strings.ContainsAny(annotation, "\n,(") {
			rest = rest[len(annotation)+1:]
		}
		assigns := (strings.HasPrefix(rest, "=") && !strings.HasPrefix(rest, "==")) || strings.HasPrefix(rest, "in ") ||
			(strings.HasSuffix(s.bare[:at], "for ") && strings.HasPrefix(rest, ","))
		if assigns && (at == 0 || strings.IndexByte(" \t\n;$", s.bare[at-1]) >= 0) {
			start, end := limit-len(rest), strings.IndexAny(rest, ";:\n")
			if end < 0 {
				end = len(rest)
			}
			return model.Span{Start: start, End: start + end}, true
		}
	}
	return model.Span{}, false
}
