package priors

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	maxGlobBytes    = 1024
	maxAlternatives = 256
)

// A glob is a path pattern of a rule, with its braces expanded.
type glob struct {
	// source is the pattern as its author wrote it, with one choice made for each pair of braces.
	source string
	names  []name
	// fixed counts the leading names that are literal.
	fixed int
	// impliedTail is set when the final ** was not written: a plain name may be a folder.
	impliedTail bool
	// plain is set when the glob spells out one path, with no wildcard.
	plain bool
	// contents is set when the glob lies in one of knownFolders.
	contents *contents
}

func parseGlob(source string) ([]glob, error) {
	switch {
	case strings.TrimSpace(source) == "":
		return nil, errors.New("it is empty")
	case len(source) > maxGlobBytes:
		return nil, fmt.Errorf("it is longer than %d bytes", maxGlobBytes)
	case !doublestar.ValidatePattern(source):
		return nil, errors.New("a bracket, brace or backslash is left open")
	case source[0] == '!':
		return nil, errors.New("a glob cannot be negated; state the exception under except")
	case strings.HasPrefix(source, "$HOME") || strings.HasPrefix(source, "${"):
		return nil, errors.New("variables are not expanded; the home folder is ~/")
	case hasWindowsSeparator(source):
		return nil, errors.New("a backslash escapes the next character; separate folders with /")
	}
	alternatives, ok := expandBraces(source)
	if !ok {
		return nil, fmt.Errorf("its braces give more than %d alternatives", maxAlternatives)
	}
	globs := make([]glob, len(alternatives))
	for i, pattern := range alternatives {
		g := glob{source: pattern, names: splitPath(nil, pattern, true)}
		if slices.Contains(g.names, name{text: ".."}) {
			return nil, errors.New("paths are judged with .. resolved, so it could never match; outside the workspace, start with / or ~/")
		}
		g.plain = !slices.ContainsFunc(g.names, func(n name) bool { return n.kind != literal })
		if isFolder := strings.HasSuffix(pattern, "/") || len(g.names) == 0; isFolder || g.names[len(g.names)-1].kind == literal {
			g.names, g.impliedTail = append(g.names, name{"**", anyDepth}), !isFolder
		}
		g.fixed = slices.IndexFunc(g.names, func(n name) bool { return n.kind != literal })
		if !g.impliedTail {
			g.contents = knownFolder(g.names[:g.fixed])
		}
		g.names = slices.Clone(g.names) // Drops the spare capacity.
		globs[i] = g
	}
	return globs, nil
}

func hasWindowsSeparator(pattern string) bool {
	_, escaped, found := strings.Cut(pattern, `\`)
	return found && !strings.Contains(pattern, "/") && (strings.HasPrefix(escaped, "**") || strings.IndexAny(escaped, metacharacters+"{}!, ") != 0)
}

// floats reports whether the glob starts in no particular folder, as **/.env does.
func (g *glob) floats() bool { return !g.names[0].selective() }

// splitPath appends the names of a path, or of a glob, to names.
func splitPath(names []name, path string, isGlob bool) []name {
	switch {
	case strings.HasPrefix(path, "/"):
		names = append(names, systemRoot)
	case path == "~" || strings.HasPrefix(path, "~/"):
		names, path = append(names, homeRoot), path[1:]
	}
	for text := range strings.SplitSeq(path, "/") {
		switch {
		case text == "" || text == ".":
		case isGlob:
			names = append(names, parseName(text))
		default:
			names = append(names, name{text: text})
		}
	}
	return names
}

// expandBraces turns a{b,c} into ab and ac. It reports false past maxAlternatives.
func expandBraces(pattern string) ([]string, bool) {
	var expanded []string
	pending := []string{pattern}
	for steps := 0; len(pending) > 0; steps++ {
		if len(expanded)+len(pending) > maxAlternatives || steps > 4*maxAlternatives {
			return nil, false
		}
		next := pending[0]
		pending = pending[1:]
		cuts := firstBraces(next)
		if cuts == nil {
			expanded = append(expanded, next)
		}
		for i := 1; i < len(cuts); i++ {
			pending = append(pending, next[:cuts[0]]+next[cuts[i-1]+1:cuts[i]]+next[cuts[len(cuts)-1]+1:])
		}
	}
	return expanded, true
}

// firstBraces returns the offsets of the first pair of braces and of the commas between them.
func firstBraces(pattern string) (cuts []int) {
	depth := 0
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case c == '[':
			i += classLength(pattern[i:]) - 1
		case c == '{':
			if depth++; depth == 1 {
				cuts = append(cuts, i)
			}
		case c == ',' && depth == 1:
			cuts = append(cuts, i)
		case c == '}' && depth > 0:
			if depth--; depth == 0 {
				return append(cuts, i)
			}
		}
	}
	return nil
}
