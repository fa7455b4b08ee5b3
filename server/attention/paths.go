package attention

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/charter-governance/charter/server/glob"
)

// maxNamedPaths bounds the work that a pasted file listing can cause.
const maxNamedPaths = 256

type pathKind uint8

const (
	filePath pathKind = iota
	folderPath
	// fileName is a file whose folder is not known.
	fileName
)

// taskPath is a path that a task gives or names, relative to the workspace root.
type taskPath struct {
	name string
	kind pathKind
	// doubtful is set on what may be mere words, as "client/server". It can bring a rule but never exclude one.
	doubtful bool
}

// mayMatch reports whether a glob could cover the file or folder, were more known of it.
func (p taskPath) mayMatch(g *pathScope) bool {
	if p.kind == folderPath {
		return g.base == "" || glob.Within(p.name, g.base)
	}
	last := path.Base(g.pattern)
	return glob.Match(last, p.name) || g.base == g.pattern && path.Ext(last) == ""
}

// taskPaths returns the paths that a request gives, then those that its task names.
func (s *Scopes) taskPaths(r Request) []taskPath {
	if len(s.keyed)+len(s.unkeyed) == 0 {
		return nil
	}
	root := cleanPath(r.WorkspaceRoot)
	var paths, named []taskPath
	for _, given := range r.Paths {
		name, inside := relativeTo(root, cleanPath(given))
		switch {
		case inside && s.isFolder(given, name):
			paths = append(paths, taskPath{name: name, kind: folderPath})
		case inside:
			paths = append(paths, taskPath{name: name})
		case r.WorkspaceRoot == "" && path.Ext(name) != "" && name != ".":
			paths = append(paths, taskPath{name: path.Base(name), kind: fileName})
			paths = append(paths, s.guessRelative(name)...)
		}
	}
	isBoundary := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("\"'`<>,;|=“”‘’«»", r) }
	for word := range strings.FieldsFuncSeq(bothEnds(r.Task), isBoundary) {
		if p, ok := s.namedPath(word, root); ok && len(named) < maxNamedPaths && !slices.Contains(named, p) {
			named = append(named, p)
		}
	}
	return append(paths, named...)
}

// guessRelative reads an absolute path whose workspace is not known from each folder in it that some rule's glob starts with.
func (s *Scopes) guessRelative(name string) []taskPath {
	var guesses []taskPath
	for _, tail, more := strings.Cut(name, "/"); more && !glob.Within(name, ".."); _, tail, more = strings.Cut(tail, "/") {
		if first, _, _ := strings.Cut(tail, "/"); len(s.anchored[first]) > 0 {
			guesses = append(guesses, taskPath{name: tail, doubtful: true})
		}
	}
	return guesses
}

func (s *Scopes) isFolder(written, name string) bool {
	return strings.HasSuffix(written, "/") || path.Ext(name) == "" && !isBareFile(path.Base(name)) ||
		slices.ContainsFunc(s.anchored[name], func(g *pathScope) bool { return g.pattern != name })
}

// namedPath decides whether a word of a task is a path in the workspace.
func (s *Scopes) namedPath(word, root string) (taskPath, bool) {
	if !strings.ContainsAny(word, `./\`) && !isBareFile(word) || strings.Contains(word, "://") {
		return taskPath{}, false
	}
	word = trimMention(word)
	name, inside := relativeTo(root, cleanPath(word))
	first, _, nested := strings.Cut(name, "/")
	base := path.Base(name)
	if !inside || isProduct(base) && (!nested || len(s.anchored[first]) == 0 && !isSourceFolder(first)) || strings.ContainsAny(first, "@:") {
		return taskPath{}, false
	}
	ext := path.Ext(base)
	isFile := isBareFile(base) || ext != "" && (isExtension(strings.ToLower(ext[1:])) || len(s.keyed[ext])+len(s.keyed[base]) > 0)
	rooted := name != strings.TrimSuffix(word, "/") && !strings.Contains(word, `\`)
	switch ours := rooted || len(s.anchored[first]) > 0; {
	case !ours && nested && strings.IndexByte(first, '.') > 0: // A host, as in an import path.
		return taskPath{}, false
	case isFile && (nested || rooted):
		return taskPath{name: name}, true
	case isFile:
		return taskPath{name: name, kind: fileName, doubtful: base == ext && !isBareFile(base)}, true
	case rooted || strings.HasSuffix(word, "/") || nested && isSourceFolder(first):
		return taskPath{name: name, kind: folderPath}, true
	}
	return taskPath{name: name, kind: folderPath, doubtful: true}, nested
}

// trimMention strips what prose puts round a path: brackets, emphasis, a link's text, a line number.
func trimMention(word string) string {
	if _, target, isLink := strings.Cut(word, "]("); isLink {
		word = target
	}
	if strings.HasPrefix(word, "**") && strings.HasSuffix(strings.TrimRight(word, ".:!?"), "**") {
		word = word[2:]
	}
	word = strings.TrimLeft(word, "([{@")
	if i := strings.IndexAny(word[min(len(word), len("C:")):], ":#"); i >= 0 {
		word = word[:i+len("C:")]
	}
	return strings.TrimRight(word, ".!?)]}*")
}

// isProduct tells Node.js from index.js.
func isProduct(name string) bool {
	stem, ext, _ := strings.Cut(strings.ToLower(name), ".")
	return ext == "js" && isScriptProduct(stem)
}

func cleanPath(name string) string { return path.Clean(strings.ReplaceAll(name, `\`, "/")) }

// relativeTo makes a clean path relative to the workspace root, and reports whether it lies below it.
func relativeTo(root, name string) (string, bool) {
	absolute := name[0] == '/' || len(name) > 2 && name[1:3] == ":/"
	if !absolute {
		return name, inWorkspace(name)
	}
	relative, found := strings.CutPrefix(name, strings.TrimSuffix(root, "/")+"/")
	return relative, found && relative != ""
}
