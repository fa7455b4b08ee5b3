package attention

import (
	"path"
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	globSyntax = `*?[]{}\`
	// maxAlternatives bounds brace expansion; a glob with more is matched as it stands.
	maxAlternatives = 64
)

// glob is one alternative of one of a rule's paths.
type glob struct {
	rule int32
	// source is the path as the rule wrote it.
	source, pattern string
	// base is the literal folder that every match lies in, or "" if there is none.
	base string
}

func newGlobs(rule int32, source string) []*glob {
	var globs []*glob
	for _, pattern := range readings(strings.TrimPrefix(source, "!")) {
		pattern = strings.TrimPrefix(strings.TrimPrefix(pattern, "./"), "/")
		if strings.HasSuffix(pattern, "/") {
			pattern += "**"
		}
		base := pattern
		if i := strings.IndexAny(pattern, globSyntax); i >= 0 {
			base = pattern[:max(strings.LastIndexByte(pattern[:i], '/'), 0)]
		}
		globs = append(globs, &glob{rule: rule, source: source, pattern: pattern, base: base})
	}
	return globs
}

var (
	windowsGlob = regexp.MustCompile(`\\\*[*.]|\*\*\\`)
	// routeFolder is a name such as [slug] or [...path], which web frameworks give to folders and files.
	routeFolder = regexp.MustCompile(`/\[+(\.\.\.)?\w+\]+`)
	brackets    = strings.NewReplacer("[", `\[`, "]", `\]`)
)

// readings returns the patterns that a glob's author meant, where a strict reading would match nothing of the kind.
func readings(source string) []string {
	if windowsGlob.MatchString(source) {
		source = strings.ReplaceAll(source, `\`, "/")
	}
	source = strings.ReplaceAll(strings.ReplaceAll(source, "**.", "**/*."), ", ", ",")
	patterns := expandBraces(source)
	if literal := routeFolder.ReplaceAllStringFunc(source, brackets.Replace); literal != source {
		patterns = append(patterns, literal)
	}
	return patterns
}

// expandBraces turns "*.{ts,tsx}" into globs that can each be indexed by their extension.
func expandBraces(pattern string) []string {
	if strings.ContainsAny(pattern, `\[`) {
		return []string{pattern}
	}
	var done []string
	for todo := []string{pattern}; len(todo) > 0; todo = todo[1:] {
		if len(done)+len(todo) > maxAlternatives {
			return []string{pattern}
		}
		head, tail, closed := strings.Cut(todo[0], "}")
		open := strings.LastIndexByte(head, '{')
		if !closed || open < 0 {
			done = append(done, todo[0])
			continue
		}
		for alternative := range strings.SplitSeq(head[open+1:], ",") {
			todo = append(todo, head[:open]+alternative+tail)
		}
	}
	return done
}

// keys returns segments and extensions, each of which every matching path has.
func (g *glob) keys() []string {
	if strings.ContainsAny(g.pattern, `{\[`) {
		if g.base == "" {
			return nil
		}
		return strings.Split(g.base, "/")
	}
	var keys []string
	for segment := range strings.SplitSeq(g.pattern, "/") {
		if !strings.ContainsAny(segment, globSyntax) {
			keys = append(keys, segment)
		}
	}
	if ext := path.Ext(g.pattern); ext != "" && g.base != g.pattern && !strings.ContainsAny(ext, globSyntax) {
		keys = append(keys, ext)
	}
	return keys
}

// matches reports whether the glob covers a path. A glob with no wildcard also covers all below it.
func (g *glob) matches(name string) bool {
	if g.base == g.pattern {
		return within(name, g.base)
	}
	return (g.base == "" || within(name, g.base)) && doublestar.MatchUnvalidated(g.pattern, name)
}

// anchoredAt reports whether the glob is about a folder: it names that folder or one inside it,
// or reaches down into it from one above.
func (g *glob) anchoredAt(folder string) bool {
	return g.base != "" && (within(g.base, folder) || within(folder, g.base) && strings.HasPrefix(g.pattern[len(g.base):], "/**"))
}

func (g *glob) universal() bool { return strings.Trim(g.pattern, "*/.") == "" }

// within reports whether name is folder or lies below it.
func within(name, folder string) bool {
	return strings.HasPrefix(name, folder) && (len(name) == len(folder) || name[len(folder)] == '/')
}
