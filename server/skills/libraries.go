package skills

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/charter-governance/charter/server/model"
)

// A script may take its functions from another file of the skill. Review puts those that it calls in the
// place of the line that loads them, and then no longer asks them to run checks of their own.

// maxLibraries bounds the files that one script is read together with.
const maxLibraries = 8

// A piece is one statement at the top of a file. function is its name, if it defines one.
type piece struct{ function, text string }

var (
	importLine = model.LazyRegexp(`^from \.?(\w+) import |^import (\w+)\s*$|^(?:import .* from |(?:const|let|var) (?:(\w+)|\{.*\}) = require\()['"]\./([\w-]+)(?:\.[cm]?[jt]s)?['"]`)
	// programFunction fits the first line of a function in Python or JavaScript.
	programFunction = model.LazyRegexp(`^(?:export )?(?:async )?(?:def|function) (\w+)|^(?:export )?(?:const|let|var) (\w+) = (?:async )?(?:function\b|\([^()]*\) =>|\w+ =>)`)
)

// withLibraries returns a script with the pieces that it needs of the files that it loads. lines gives the script's own line for each of the result.
func (w *commandWalk) withLibraries(script *textFile) (text string, lines []int) {
	text = w.ownPart(script)
	if len(w.librariesOf(script)) == 0 || !w.spend(16*len(text)+lineCost*strings.Count(text, "\n")/4) {
		return text, nil
	}
	var all, qualifiers []string
	loaded := 0
	for i, line := range strings.Split(text, "\n") {
		parts := []string{line}
		if library, qualifier := w.loadedBy(line, script); library != nil && loaded < maxLibraries {
			loaded, parts = loaded+1, strings.Split(w.borrow(library, text), "\n")
			if qualifier != "" {
				qualifiers = append(qualifiers, qualifier+".", "")
			}
		}
		if !w.spend(lineCost * (len(parts) - 1) / 4) {
			return text, nil
		}
		all, lines = append(all, parts...), append(lines, slices.Repeat([]int{i + 1}, len(parts))...)
	}
	return strings.NewReplacer(qualifiers...).Replace(strings.Join(all, "\n")), lines
}

func (w *commandWalk) librariesOf(script *textFile) (libraries []*textFile) {
	for _, b := range script.blocks {
		w.spend(len(b.text) / 4)
		for line := range strings.Lines(b.text) {
			if library, _ := w.loadedBy(line, script); library != nil && len(libraries) < maxLibraries {
				libraries = append(libraries, library)
			}
		}
	}
	return libraries
}

// loadedBy returns the file that a line loads, and the name that the script puts before its functions.
func (w *commandWalk) loadedBy(line string, script *textFile) (library *textFile, qualifier string) {
	var files []*textFile
	if (script.language == python || script.language == javascript) && model.HasAnyPrefix(line, "from ", "import ", "const ", "let ", "var ") && w.spend(32*len(line)) {
		if match := importLine().FindStringSubmatch(line); match != nil {
			for _, suffix := range []string{".py", ".js", ".mjs", ".cjs", ".ts"} {
				files = append(files, w.filesAt(path.Join(path.Dir(script.path), match[1]+match[2]+match[4]+suffix))...)
			}
			qualifier = match[2] + match[3]
		}
	} else if isShell(script.language) && model.HasAnyPrefix(strings.TrimLeft(line, " \t"), ". ", "source ") {
		files = w.namedIn(line)
	}
	if len(files) != 1 || files[0] == script || isShell(files[0].language) != isShell(script.language) || !isShell(script.language) && files[0].language != script.language {
		return nil, ""
	}
	return files[0], qualifier
}

// borrow returns what loading a library runs, and the functions of it that a script calls.
func (w *commandWalk) borrow(library *textFile, script string) string {
	pieces := slices.DeleteFunc(w.piecesOf(library), func(p piece) bool {
		return model.HasAnyPrefix(p.text, "if __name__", "if (require.main", "module.exports")
	})
	needed := w.reached(pieces, script, func(p piece) bool { return p.function == "" })
	var text strings.Builder
	for i, p := range pieces {
		if needed[i] {
			text.WriteString(p.text)
			w.borrowed[library] = append(w.borrowed[library], p.function)
		}
	}
	return text.String()
}

// ownPart returns a file's text, with blank lines for the functions that only other scripts call.
func (w *commandWalk) ownPart(file *textFile) string {
	if len(w.borrowed[file]) == 0 {
		return file.blocks[0].text
	}
	pieces := w.piecesOf(file)
	needed := w.reached(pieces, "", func(p piece) bool {
		return !strings.HasPrefix(p.text, "module.exports") && (p.function == "" || !slices.Contains(w.borrowed[file], p.function))
	})
	var text strings.Builder
	for i, p := range pieces {
		if !needed[i] {
			p.text = strings.Repeat("\n", strings.Count(p.text, "\n"))
		}
		text.WriteString(p.text)
	}
	return text.String()
}

// reached marks the pieces that are roots, and the functions that those or a script name, directly or through others.
func (w *commandWalk) reached(pieces []piece, script string, isRoot func(piece) bool) []bool {
	needed, texts := make([]bool, len(pieces)), []string{script}
	byName := map[string][]int{}
	for i, p := range pieces {
		if needed[i] = isRoot(p); needed[i] {
			texts = append(texts, p.text)
		}
		byName[p.function] = append(byName[p.function], i)
	}
	for ; len(texts) > 0 && w.spend(lineCost+8*len(texts[0])); texts = texts[1:] {
		for word := range strings.FieldsFuncSeq(texts[0], func(r rune) bool { return !isWordRune(r) && r != '_' && r != '-' }) {
			for _, i := range byName[word] {
				if !needed[i] {
					needed[i], texts = true, append(texts, pieces[i].text)
				}
			}
			delete(byName, word)
		}
	}
	return needed
}

// piecesOf cuts a file into pieces that add up to its text.
func (w *commandWalk) piecesOf(file *textFile) (pieces []piece) {
	text := file.blocks[0].text + "\n"
	if !w.spend(32 * len(text)) {
		return nil
	}
	// cut ends the last piece at an offset, and starts another.
	done, function := 0, ""
	cut := func(at int, next string) {
		pieces, done, function = append(pieces, piece{function, text[done:at]}), at, next
	}
	if !isShell(file.language) {
		offset := 0
		for line := range strings.Lines(text) {
			if !strings.ContainsAny(line[:1], " \t\n})]#/") {
				match := programFunction().FindStringSubmatch(line)
				cut(offset, strings.Join(match[min(1, len(match)):], ""))
			}
			offset += len(line)
		}
	} else if parsed, err := w.parse(text); err == nil {
		for _, stmt := range parsed.Stmts {
			if declared, isFunction := stmt.Cmd.(*syntax.FuncDecl); isFunction && declared.Name != nil {
				cut(int(stmt.Pos().Offset()), declared.Name.Value)
			} else {
				cut(int(stmt.Pos().Offset()), "")
			}
		}
	}
	cut(len(text), "")
	return pieces
}
