package glob

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

const maxPatternBytes = 1024

// A Pattern is a path glob of a rule, with its braces expanded.
type Pattern struct {
	// Source is the pattern as its author wrote it, with one choice made for each pair of braces.
	Source string
	names  []name
	// fixed counts the leading names that are literal.
	fixed int
	// impliedTail is set when the final ** was not written: a plain name may be a folder.
	impliedTail bool
	// Plain is set when the glob spells out one path, with no wildcard.
	Plain bool
	// contents is set when the glob lies in one of knownFolders.
	contents *Contents
}

// Parse returns one pattern for each choice that the braces of a glob give. Its errors are for the glob's author.
func Parse(source string) ([]Pattern, error) {
	switch {
	case strings.TrimSpace(source) == "":
		return nil, errors.New("it is empty")
	case len(source) > maxPatternBytes:
		return nil, fmt.Errorf("it is longer than %d bytes", maxPatternBytes)
	case !Valid(source):
		return nil, errors.New("a bracket, brace or backslash is left open")
	case source[0] == '!':
		return nil, errors.New("a glob cannot be negated; state the exception under except")
	case strings.HasPrefix(source, "$HOME") || strings.HasPrefix(source, "${"):
		return nil, errors.New("variables are not expanded; the home folder is ~/")
	case hasWindowsSeparator(source):
		return nil, errors.New("a backslash escapes the next character; separate folders with /")
	}
	alternatives, ok := ExpandBraces(source)
	if !ok {
		return nil, fmt.Errorf("its braces give more than %d alternatives", MaxAlternatives)
	}
	globs := make([]Pattern, len(alternatives))
	for i, pattern := range alternatives {
		g := Pattern{Source: pattern, names: splitPath(pattern, true)}
		if slices.Contains(g.names, name{text: ".."}) {
			return nil, errors.New("paths are judged with .. resolved, so it could never match; outside the workspace, start with / or ~/")
		}
		g.Plain = !slices.ContainsFunc(g.names, func(n name) bool { return n.kind != literal })
		if isFolder := strings.HasSuffix(pattern, "/") || len(g.names) == 0; isFolder || g.names[len(g.names)-1].kind == literal {
			g.names, g.impliedTail = append(g.names, name{"**", anyDepth}), !isFolder
		}
		g.fixed = slices.IndexFunc(g.names, func(n name) bool { return n.kind != literal })
		if !g.impliedTail {
			g.contents = knownFolder(g.names[:g.fixed])
		}
		globs[i] = g
	}
	return globs, nil
}

func hasWindowsSeparator(pattern string) bool {
	_, escaped, found := strings.Cut(pattern, `\`)
	return found && !strings.Contains(pattern, "/") && (strings.HasPrefix(escaped, "**") || strings.IndexAny(escaped, metacharacters+"{}!, ") != 0)
}

// startsAnywhere reports whether the glob starts in no particular folder, as **/.env does.
func (g *Pattern) startsAnywhere() bool { return !g.names[0].selective() }

// NameAnywhere returns, as a glob in lower case, the last name that a glob such as **/.env spells out. It is "" if the glob starts in a particular folder.
func (g *Pattern) NameAnywhere() string {
	for _, text := range slices.Backward(strings.Split(g.Source, "/")) {
		if g.startsAnywhere() && text != "" && parseName(text).selective() {
			return strings.ToLower(text)
		}
	}
	return ""
}

// WorkspacePath returns the file or folder of the workspace at which the glob's wildcards start, or "" if it has none.
func (g *Pattern) WorkspacePath() string {
	if g.names[0].isRoot() {
		return ""
	}
	texts := make([]string, g.fixed)
	for i := range texts {
		texts[i] = g.names[i].text
	}
	return strings.Join(texts, "/")
}

// splitPath returns the names of a path, or of a glob.
func splitPath(path string, isGlob bool) []name {
	names := make([]name, 0, strings.Count(path, "/")+2)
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
