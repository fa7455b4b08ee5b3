package skills

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/charter-governance/charter/server/model"
)

// A script may take its functions from another file of the skill. Review puts those that it calls in the
// place of the line that loads them, and then no longer asks them to run checks of their own.

const (
	// maxLibraries bounds the files that one script is read together with.
	maxLibraries = 8
	// maxBorrowedBytes bounds what it takes from each, which is then reviewed twice. Past that, each file is read alone.
	maxBorrowedBytes = 8 << 10
)

// A piece is one statement at the top of a file. function is its name, if it defines one.
type piece struct{ function, text string }

// A libraryUse is what scripts have taken from a file.
type libraryUse struct {
	pieces    []piece
	borrowed  []string
	borrowers []*textFile
}

// A load is a line's statement that loads a library.
type load struct {
	library *textFile
	// qualifier is the name that the script puts before the library's functions, and rest what is left of the line.
	qualifier, rest string
}

var (
	sourceStatement = model.LazyRegexp(`^\s*(?:\.|source) +((?:\$\((?:[^()]|\([^()]*\))*\)|[^\s;&|])+)`)
	pythonImport    = model.LazyRegexp(`^from \.?(\w+) import |^import (\w+)(?: as (\w+))?\s*(?:$|[#;])`)
	scriptImport    = model.LazyRegexp(`^(?:import .* from |(?:const|let|var) (?:(\w+)|\{.*\}) = require\()['"]\./([\w-]+)(?:\.[cm]?[jt]s)?['"]`)
	qualifiedCall   = model.LazyRegexp(`[\w./]+\(`)
	// programFunction fits the first line of a function in Python or JavaScript.
	programFunction = model.LazyRegexp(`^(?:export )?(?:async )?(?:def|function) (\w+)|^(?:export )?(?:const|let|var) (\w+) = (?:async )?(?:function\b|\([^()]*\) =>|\w+ =>)`)
)

// withLibraries returns a script with the pieces that it needs of the files that it loads. lines gives the script's own line for each of the result.
func (w *commandWalk) withLibraries(script *textFile) (text string, lines []int) {
	if text = script.blocks[0].text; len(w.calling) == 1 {
		text = w.ownPart(script)
	}
	unread := w.librariesOf(script)
	if len(unread) == 0 || !w.spend(16*len(text)+lineCost*strings.Count(text, "\n")/4) {
		return text, nil
	}
	var all, qualifiers []string
	for i, line := range strings.Split(text, "\n") {
		parts := []string{line}
		if l := w.loadOn(line, script); slices.Contains(unread, l.library) {
			unread = slices.DeleteFunc(unread, func(file *textFile) bool { return file == l.library })
			if borrowed, fits := w.borrow(l.library, script, text); fits {
				parts = strings.Split(borrowed+l.rest, "\n")
			}
			qualifiers = append(qualifiers, l.qualifier)
		}
		all, lines = append(all, parts...), append(lines, slices.Repeat([]int{i + 1}, len(parts))...)
	}
	return qualifiedCall().ReplaceAllStringFunc(strings.Join(all, "\n"), func(call string) string {
		if qualifier, name, found := strings.Cut(call, "."); found && qualifier != "" && slices.Contains(qualifiers, qualifier) {
			return name
		}
		return call
	}), lines
}

func (w *commandWalk) librariesOf(script *textFile) (libraries []*textFile) {
	for _, b := range script.blocks {
		w.spend(len(b.text) / 4)
		for line := range strings.Lines(b.text) {
			if l := w.loadOn(line, script); l.library != nil && len(libraries) < maxLibraries && !slices.Contains(libraries, l.library) {
				libraries = append(libraries, l.library)
			}
		}
	}
	return libraries
}

func (w *commandWalk) loadOn(line string, script *textFile) load {
	if !model.HasAnyPrefix(strings.TrimLeft(line, " \t"), ". ", "source ", "from ", "import ", "const ", "let ", "var ") || !w.spend(32*len(line)) {
		return load{}
	}
	var files []*textFile
	l := load{rest: line}
	named := func(module string, suffixes ...string) {
		for _, suffix := range suffixes {
			files = append(files, w.filesAt(path.Join(path.Dir(script.path), module+suffix))...)
		}
	}
	if match := sourceStatement().FindStringSubmatch(line); match != nil && isShell(script.language) {
		files, l.rest = w.namedIn(match[1]), "true"+line[len(match[0]):]
	} else if match := pythonImport().FindStringSubmatch(line); match != nil && script.language == python {
		named(match[1]+match[2], ".py")
		l.qualifier = cmp.Or(match[3], match[2])
	} else if match := scriptImport().FindStringSubmatch(line); match != nil && script.language == javascript {
		named(match[2], ".js", ".mjs", ".cjs", ".ts")
		l.qualifier = match[1]
	}
	if len(files) == 1 && files[0] != script && sameLanguage(files[0], script) {
		l.library = files[0]
	}
	return l
}

func sameLanguage(a, b *textFile) bool {
	return a.language == b.language || isShell(a.language) && isShell(b.language)
}

// borrow returns what loading a library runs, and the functions of it that a script's text calls.
func (w *commandWalk) borrow(library, script *textFile, text string) (borrowed string, fits bool) {
	pieces := slices.DeleteFunc(slices.Clone(w.piecesOf(library)), func(p piece) bool {
		return model.HasAnyPrefix(p.text, "if __name__", "if (require.main", "module.exports")
	})
	var taken strings.Builder
	var functions []string
	for i, needed := range w.reached(pieces, text, func(p piece) bool { return p.function == "" }) {
		if needed {
			taken.WriteString(pieces[i].text)
			functions = append(functions, pieces[i].function)
		}
	}
	if taken.Len() > maxBorrowedBytes {
		return "", false
	}
	known := w.libraries[library]
	known.borrowed, known.borrowers = append(known.borrowed, functions...), append(known.borrowers, script)
	return taken.String(), true
}

// ownPart returns a file's text, with blank lines for the functions that only other scripts call.
func (w *commandWalk) ownPart(file *textFile) string {
	known, name := w.libraries[file], strings.TrimSuffix(path.Base(file.path), path.Ext(file.path))
	// A script may load it in a way that review does not follow.
	mayCallUnseen := func(other *textFile) bool {
		return other != file && sameLanguage(other, file) && !slices.Contains(known.borrowers, other) &&
			w.spend(len(other.blocks[0].text)/4) && strings.Contains(other.blocks[0].text, name)
	}
	if known == nil || len(known.borrowers) == 0 || slices.ContainsFunc(w.folder.files, mayCallUnseen) {
		return file.blocks[0].text
	}
	needed := w.reached(known.pieces, "", func(p piece) bool {
		return !strings.HasPrefix(p.text, "module.exports") && (p.function == "" || !w.spend(len(known.borrowed)) || !slices.Contains(known.borrowed, p.function))
	})
	var text strings.Builder
	for i, p := range known.pieces {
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
	if known := w.libraries[file]; known != nil {
		return known.pieces
	}
	defer func() { w.libraries[file] = &libraryUse{pieces: pieces} }()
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
