package constitution

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/frontmatter"
)

// maxImportDepth is how many @imports may follow one from another.
const maxImportDepth = 4

var (
	codeSpan   = regexp.MustCompile("`+[^`]*`+")
	importWord = regexp.MustCompile(`(?:^|[\s(*_])@((?:\\ |[^\s\\])+)`)
)

// atImport is an "@path" in a rule's text.
type atImport struct {
	written string
	// file is the path below the include root; empty when the path leaves the root.
	file string
}

// atImports lists what may be imports in the text of a file. Only a look at the files can tell
// "@docs/style" from "@types/node".
func atImports(file, text string) []atImport {
	var imports []atImport
	for _, line := range proseLines(text) {
		if !strings.Contains(line, "@") {
			continue
		}
		for _, m := range importWord.FindAllStringSubmatch(codeSpan.ReplaceAllString(line, " "), -1) {
			written, _, _ := strings.Cut(strings.ReplaceAll(m[1], `\ `, " "), "#")
			written = strings.TrimRight(written, `.,;:!?)*_"'`)
			target := path.Join(path.Dir(file), written)
			if path.IsAbs(written) || strings.HasPrefix(written, "~") || !fs.ValidPath(target) {
				target = ""
			}
			imports = append(imports, atImport{written: written, file: target})
		}
	}
	return imports
}

func (l *layer) hasImports(file string) bool {
	root, source := splitIncluded(file)
	return slices.ContainsFunc(atImports(source, string(l.files[file])), func(imp atImport) bool { return l.has(root + "/" + imp.file) })
}

// importedText returns the text of the files that a rule imports, each once and under its name.
func (l *layer) importedText(file, body string) string {
	root, source := splitIncluded(file)
	var out strings.Builder
	seen := map[string]bool{source: true}
	type importer struct {
		source, text string
		depth        int
	}
	for queue := []importer{{source: source, text: body}}; len(queue) > 0; queue = queue[1:] {
		from := queue[0]
		for _, imp := range atImports(from.source, from.text) {
			if seen[imp.file] {
				continue
			}
			text, cause := l.readImport(root, imp, from.depth)
			if cause != "" {
				l.warnf(l.at(root+"/"+from.source, 0), "@%.200s is not imported: %s", imp.written, cause)
			}
			seen[imp.file] = imp.file != ""
			if text == "" {
				continue
			}
			queue = append(queue, importer{source: imp.file, text: text, depth: from.depth + 1})
			if !l.deliveredWith(root+"/"+imp.file, source) {
				out.WriteString("\n\nFrom " + imp.file + ":\n\n" + text)
			}
		}
	}
	return out.String()
}

// readImport returns an import's text, or the cause for which a plain import has none.
func (l *layer) readImport(root string, imp atImport, depth int) (text, cause string) {
	file := root + "/" + imp.file
	switch {
	case !l.has(file) && !hasSuffixFold(imp.written, ".md"):
		return "", ""
	case imp.file == "":
		return "", "it is outside the include root"
	case depth >= maxImportDepth:
		return "", "imports go at most four deep"
	case !l.has(file):
		return "", "there is no such file, or it is private"
	}
	l.used[file], l.imported[file] = true, true
	if l.importedBytes += len(l.files[file]); l.importedBytes > MaxRevisionBytes {
		return "", "imports add up to more than a revision may hold"
	}
	doc, err := frontmatter.Read(l.files[file])
	if err != nil {
		return "", err.Error()
	}
	return trimBody(doc.Body), ""
}

// deliveredWith reports whether an imported file is a rule of its own that applies wherever its
// importer does, as the AGENTS.md beside a CLAUDE.md is.
func (l *layer) deliveredWith(file, importer string) bool {
	f := formatOf(shown(file))
	if f == nil || f.scopeKey != "" || l.supersedes(file) != "" {
		return false
	}
	its, _ := f.scopeOf(shown(file))
	ours, _ := formatOf(importer).scopeOf(importer)
	return its == "" || its == ours || under(ours, its)
}
