package shell

import (
	"cmp"
	"path"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// followFilter passes on the names in its input as guesses.
func followFilter(c *call) {
	c.apply(c.use(), c.files())
	if in := c.frame.stdin; in != nil && len(in.names) <= MaxExpansion {
		c.frame.stdout.list(in.names, in.except)
	} else {
		c.frame.stdout.list(nil, nil)
	}
}

// kindGlobs are the file kinds of rg -t whose suffix is not their name.
var kindGlobs = map[string]string{"python": "py", "rust": "rs", "ruby": "rb", "markdown": "md", "yaml": "y*ml", "ts": "{ts,tsx,mts,cts}", "js": "{js,jsx,mjs,cjs,vue}"}

func kindGlob(kind string) string { return "*." + cmp.Or(kindGlobs[kind], kind) }

func followGrep(c *call) {
	files := c.files()
	if c.has("--files") {
		files = c.rest()
	}
	if len(files) == 0 && (!c.isRecursive() || (c.spec.recursive == always && c.frame.stdin != nil)) {
		c.filterLines()
		return
	}
	var filters, except []string
	for _, o := range c.options {
		glob, negated := strings.CutPrefix(o.value.text, "!")
		switch {
		case negated && listed("-g --glob --iglob", o.name), o.name == "--exclude-dir", o.name == "--exclude" && looksLikeFile(glob):
			except = append(except, path.Join("**", strings.TrimSuffix(glob, "/**")))
		case listed("--include -g --glob --iglob", o.name):
			filters = append(filters, glob)
		case listed("-t --type", o.name):
			filters = append(filters, kindGlob(glob))
		}
	}
	if len(files) == 0 {
		files = []word{dot}
	}
	if !c.has("--files") {
		c.noteSearch(filters)
		read := c.withOrigin(model.Target{Recursive: c.isRecursive(), Except: c.exceptions(c.dir, except)})
		for _, file := range files {
			if file.text != "-" {
				c.touch(&c.Reads, c.dir, file, read)
			}
			for _, filter := range filters {
				if c.isRecursive() && namesFiles(filter) {
					c.read(c.concat(file, word{text: "/**/" + filter, glob: true}), false)
				}
			}
		}
	}
	var names []string
	switch {
	case c.frame.stdout == nil:
	case c.isRecursive():
		names = c.filesBelow(files, filters)
	case c.has("-l -L --files-with-matches --files-without-match"):
		names = entries(files, true)
	}
	c.frame.stdout.list(names, except)
}

// namesFiles reports whether a search's filter picks files by their name, as .env* does, and not just by their language.
func namesFiles(filter string) bool {
	return filter != "" && !strings.ContainsAny(filter, "!/{") && (filter[0] != '*' || strings.Contains(filter, ".env"))
}

// filterLines narrows a list of names by a plain pattern, as in grep '\.go$' or grep -v vendor.
func (c *call) filterLines() {
	in := c.frame.stdin
	if in == nil || len(c.operands) != 1 || len(in.pieces) > 0 || len(in.names) > MaxExpansion {
		c.printOutput()
		c.frame.stdout.copyFrom(in)
		return
	}
	pattern := c.operands[0].text
	text := strings.NewReplacer(`\.`, ".", "^./", "", "^", "", "$", "").Replace(pattern)
	names, except := in.names, in.except
	switch {
	case strings.ContainsAny(text, `\[(|*+?`):
	case c.has("-v --invert-match") && (strings.HasSuffix(pattern, "$") || c.has("-x --line-regexp")): // Drops a name, and not what is below it.
	case c.has("-v --invert-match"):
		except = append(except[:len(except):len(except)], "**/*"+strings.Trim(strings.TrimPrefix(text, "./"), "/")+"*")
	case strings.HasSuffix(pattern, "$") && !strings.Contains(text, "/"):
		names = make([]string, len(in.names))
		for i, name := range in.names {
			if names[i] = name; strings.HasSuffix(name, "*") {
				names[i] += text
			}
		}
	case strings.Contains(text, "/") || (len(names) == 0 && strings.HasPrefix(pattern, "^")):
		names = []string{strings.TrimPrefix(text, "/") + "*"}
	}
	c.frame.stdout.list(names, except)
}

func followSed(c *call) {
	// BSD sed takes the backup suffix as a word of its own.
	if suffix, ok := c.valueOf("-i -I"); ok && suffix.text == "" && len(c.operands) > 1 && (c.operands[0].text == "" || listed(".bak .orig", c.operands[0].text)) {
		c.operands = c.operands[1:]
	}
	scripts := c.scripts("-e --expression")
	var edit sedEdit
	for _, script := range scripts {
		edit.read(script.text)
	}
	for _, file := range edit.outputs {
		c.write(word{text: file}, model.Target{})
	}
	if c.use() != edits {
		followFilter(c)
		return
	}
	c.editFiles(c.files(), &edit)
}

func (c *call) editFiles(files []word, edit *sedEdit) {
	t := model.Target{Edits: true, Text: strings.Join(edit.added, "\n"), OldText: strings.Join(edit.removed, "\n")}
	for _, file := range files {
		c.load(file)
		c.write(file, t)
	}
}

// sedEdit is what a sed script adds, what it removes, and the files of its w commands.
type sedEdit struct{ added, removed, outputs []string }

func (e *sedEdit) read(script string) {
	for script != "" {
		var address string
		command, rest := script[0], script[1:]
		if command == '/' {
			address, rest = delimited(rest, '/')
			if strings.HasPrefix(strings.TrimLeft(rest, " "), "d") {
				e.removed = append(e.removed, address)
			}
		}
		switch {
		case (command == 's' || command == 'y') && rest != "":
			var old, with string
			separator := rest[0]
			old, rest = delimited(rest[1:], separator)
			with, rest = delimited(rest, separator)
			e.removed, e.added = append(e.removed, old), append(e.added, strings.ReplaceAll(with, `\n`, "\n"))
			rest = strings.TrimLeft(rest, "gpiImMe0123456789")
		case command == 'a' || command == 'i' || command == 'c':
			var text string
			text, rest = delimited(rest, '\n')
			e.added = append(e.added, strings.NewReplacer("\\\n", "\n", `\n`, "\n").Replace(strings.TrimLeft(text, "\\\n ")))
		case command == 'w' || command == 'W':
			var file string
			file, rest, _ = strings.Cut(rest, "\n")
			e.outputs = append(e.outputs, strings.TrimSpace(file))
		case strings.IndexByte("rR#:btT$", command) >= 0 && (command != '$' || len(rest) > 1 && !strings.ContainsAny(rest[:1], "aicdps !{,")):
			// A file name, a label or an unknown variable holds no command.
			rest = rest[min(len(rest), strings.IndexAny(rest+"\n", ";\n")):]
		}
		script = rest
	}
}

// delimited cuts text at the first separator that no backslash escapes.
func delimited(text string, separator byte) (before, after string) {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case separator:
			return text[:i], text[i+1:]
		}
	}
	return text, ""
}

var awkRedirect = model.LazyRegexp(`print[^;{}]*?(>>?)\s*"([^"]+)"`)

func followAwk(c *call) {
	if library, _ := c.valueOf("-i --include"); library.text == "inplace" {
		c.apply(edits, c.files())
	} else {
		followFilter(c)
	}
	if len(c.operands) == 0 || c.has(c.spec.script) {
		return
	}
	for _, found := range awkRedirect().FindAllStringSubmatch(c.operands[0].text, MaxExpansion) {
		c.write(word{text: found[2]}, model.Target{Appends: found[1] == ">>"})
	}
	if strings.Contains(c.operands[0].text, "system(") {
		c.markOpaque()
		c.scanCode(c.operands[0].text, nil)
	}
}

func followYq(c *call) {
	if len(c.rest()) == 1 && c.use() == edits { // The expression may be left out.
		c.apply(edits, c.rest())
	}
	c.standard()
}
