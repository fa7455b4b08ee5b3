package attention

import (
	"path"
	"regexp"
	"strings"

	"github.com/charter-governance/charter/server/glob"
)

// pathScope is one alternative of one of a rule's paths.
type pathScope struct {
	rule int32
	// source is the path as the rule wrote it.
	source, pattern string
	// base is the literal folder that every match lies in, or "" if there is none.
	base string
}

func newPathScopes(rule int32, source string) []*pathScope {
	var globs []*pathScope
	for _, pattern := range readings(strings.TrimPrefix(source, "!")) {
		pattern = strings.TrimPrefix(strings.TrimPrefix(pattern, "./"), "/")
		if strings.HasSuffix(pattern, "/") {
			pattern += "**"
		}
		base := pattern
		if i := strings.IndexAny(pattern, glob.Syntax); i >= 0 {
			base = pattern[:max(strings.LastIndexByte(pattern[:i], '/'), 0)]
		}
		globs = append(globs, &pathScope{rule: rule, source: source, pattern: pattern, base: base})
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
	patterns, ok := glob.ExpandBraces(source) // So that *.{ts,tsx} is indexed by each extension.
	if !ok {
		patterns = []string{source}
	}
	if literal := routeFolder.ReplaceAllStringFunc(source, brackets.Replace); literal != source {
		patterns = append(patterns, literal)
	}
	return patterns
}

// keys returns segments and extensions, each of which every matching path has.
func (g *pathScope) keys() []string {
	if strings.ContainsAny(g.pattern, `{\[`) {
		if g.base == "" {
			return nil
		}
		return strings.Split(g.base, "/")
	}
	var keys []string
	for segment := range strings.SplitSeq(g.pattern, "/") {
		if !strings.ContainsAny(segment, glob.Syntax) {
			keys = append(keys, segment)
		}
	}
	if ext := path.Ext(g.pattern); ext != "" && g.base != g.pattern && !strings.ContainsAny(ext, glob.Syntax) {
		keys = append(keys, ext)
	}
	return keys
}

// matches reports whether the glob covers a path. A glob with no wildcard also covers all below it.
func (g *pathScope) matches(name string) bool {
	if g.base == g.pattern {
		return glob.Within(name, g.base)
	}
	return (g.base == "" || glob.Within(name, g.base)) && glob.Match(g.pattern, name)
}

// anchoredAt reports whether the glob is about a folder: it names that folder or one inside it,
// or reaches down into it from one above.
func (g *pathScope) anchoredAt(folder string) bool {
	return g.base != "" && (glob.Within(g.base, folder) || glob.Within(folder, g.base) && strings.HasPrefix(g.pattern[len(g.base):], "/**"))
}

func (g *pathScope) universal() bool { return strings.Trim(g.pattern, "*/.") == "" }
