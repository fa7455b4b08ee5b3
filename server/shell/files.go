package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/charter-governance/charter/server/model"
)

// touch records the target or targets that a word names.
func (a *analyzer) touch(list *[]model.Target, cwd string, file word, t model.Target) {
	if file.open == nil {
		if file.glob && t.Certainty == model.Exact {
			t.Certainty = model.Pattern
		}
		if t.Certainty == model.Exact && strings.Contains(cwd, "*") {
			t.Certainty = model.Possible
		}
		if file.text != "" && a.spend(wordCost+len(cwd)) {
			full := a.space.join(cwd, slashed(file.text))
			a.add(list, full, t)
			a.followLinks(list, full, t)
		}
		return
	}
	if !a.spend(file.size()) {
		return
	}
	t.Except = append(slices.Clip(t.Except), a.exceptions(cwd, file.open.except)...)
	if t.Certainty <= model.Pattern {
		if t.Certainty = model.Possible; file.open.sure {
			t.Certainty = model.Pattern
		}
	}
	for _, guess := range file.open.guesses {
		if guess != "" && a.spend(wordCost+len(cwd)) {
			a.add(list, a.space.join(cwd, guess), t)
		}
		// Within a subfolder, a name that is not known is likely to lie in it.
		if dir, inside := below(a.space.root, cwd); inside && dir != "." && a.place == nil && strings.HasPrefix(guess, hole) && !strings.Contains(guess, "/") {
			a.add(list, cwd+"/"+guess, t)
		}
	}
}

// exceptions returns globs in the form of Target.Except.
func (a *analyzer) exceptions(cwd string, globs []string) []string {
	var except []string
	for _, glob := range globs {
		if a.spend(wordCost+len(cwd)) && withinBraceLimit(glob) == glob {
			except = append(except, a.space.relative(a.space.join(cwd, glob)))
		}
	}
	return except
}

// symlink is a link that the command itself makes, between two full paths.
type symlink struct{ name, target string }

// followLinks records what a path reaches through those links. Removing a link leaves its target alone.
func (a *analyzer) followLinks(list *[]model.Target, full string, t model.Target) {
	for _, l := range a.links {
		if rest, through := below(l.name, full); a.spend(wordCost/8) && through && (rest != "." || !t.Removes) {
			a.add(list, path.Join(l.target, rest), t)
		}
	}
}

func (c *call) withOrigin(t model.Target) model.Target {
	t.Invocation, t.Line = c.index, c.line
	return t
}

func (c *call) read(file word, recursive bool) {
	if file.text != "-" {
		c.touch(&c.Reads, c.dir, file, c.withOrigin(model.Target{Recursive: recursive}))
	}
}

// load records a file that the program uses itself, and neither shows nor copies.
func (c *call) load(file word) {
	if file.text != "-" {
		c.touch(&c.Reads, c.dir, file, c.withOrigin(model.Target{Loads: true}))
	}
}

func (c *call) write(file word, t model.Target) {
	if file.text != "-" {
		c.touch(&c.Writes, c.dir, file, c.withOrigin(t))
	}
}

// fill records that the program writes files of its own choosing below a folder.
func (c *call) fill(dir word) {
	c.write(dir, model.Target{Certainty: model.WholeTree, Recursive: true})
}

func (c *call) writeUnknown() {
	c.record(&c.Writes, c.withOrigin(model.Target{Certainty: model.Unknown}))
}

var dot = word{text: "."}

// optionFiles records the files that options name.
func (c *call) optionFiles() {
	for _, o := range c.options[c.globals:] {
		switch {
		case listed(c.spec.reads, o.name):
			c.read(o.value, false)
		case listed(c.spec.loads, o.name):
			c.load(o.value)
		case listed(c.spec.writes, o.name):
			c.write(o.value, model.Target{})
		case listed(c.spec.fills, o.name):
			c.fill(o.value)
		}
	}
}

func (c *call) isRecursive() bool { return c.spec.recursive == always || c.has(c.spec.recursive) }

// apply records a use of some operands.
func (c *call) apply(does use, files []word) {
	if len(files) == 0 && c.spec.here {
		files = []word{dot}
	}
	switch does {
	case opaque, nothing:
	case rewrites:
		c.fill(dot)
	case copies, moves, links:
		c.transfer(does, files)
	case converts:
		if n := len(files) - 1; n > 0 {
			c.write(files[n], model.Target{})
			files = files[:n]
		}
		c.apply(reads, files)
	case packs:
		if len(files) > 0 {
			c.write(files[0], model.Target{})
			c.apply(reads, files[1:])
		}
	default:
		for _, file := range files {
			c.applyTo(does, file)
		}
	}
}

func (c *call) applyTo(does use, file word) {
	recursive := c.isRecursive()
	switch does {
	case reads, inspects:
		c.read(file, recursive)
	case creates:
		c.write(file, model.Target{Recursive: recursive})
	case appends, touches:
		c.write(file, model.Target{Recursive: recursive, Appends: true})
	case edits:
		c.load(file)
		c.write(file, model.Target{Recursive: recursive, Edits: true})
	case removes:
		c.write(file, model.Target{Recursive: recursive, Removes: true})
	case deletes:
		c.delete(file, recursive)
	case replaces:
		c.read(file, recursive)
		c.write(file, model.Target{Recursive: recursive, Removes: true})
	case formats:
		c.format(file)
	default:
	}
}

// delete records an operand of rm or its kin.
func (c *call) delete(file word, recursive bool) {
	t := model.Target{Recursive: recursive, Removes: true, Deletes: true}
	if spelling := c.command[file.span.Start:file.span.End]; file.text == "~" && listed(`'~' "~" \~`, spelling) {
		file.text = "./~" // Quoted, it is the folder that a careless script made.
	}
	c.write(file, t)
	if mayBeRoot(file) && c.place == nil {
		t.Certainty = model.Possible
		c.write(word{text: "/"}, t)
	}
}

// mayBeRoot reports whether a word is "$DIR/" or "$DIR/*" for a variable that the command never set.
// If the variable turns out empty, that is the whole disk.
func mayBeRoot(file word) bool {
	if file.open == nil || len(file.open.guesses) != 1 || strings.TrimSuffix(file.open.guesses[0], "*") != hole+"/" {
		return false
	}
	name, _, _ := strings.Cut(file.text, "/")
	return syntax.ValidName(strings.Trim(name, "${}")) && name == strings.ToUpper(name)
}

// format records a formatter's operand. It expands globs itself, and picks files by their kind.
func (c *call) format(file word) {
	for _, name := range file.values() {
		head, rest, _ := strings.Cut(strings.TrimSuffix(name, "..."), "{")
		choices, tail, _ := strings.Cut(rest, "}")
		for choice := range strings.SplitSeq(choices, ",") {
			if c.spend(len(name)) {
				c.formatPath(head + choice + tail)
			}
		}
	}
}

func (c *call) formatPath(name string) {
	switch wild := strings.IndexAny(name, "*?{"+hole); {
	case wild >= 0:
		c.fill(word{text: path.Dir(name[:wild] + "x")})
	case looksLikeFile(name):
		c.write(word{text: name}, model.Target{Edits: true})
	default:
		c.fill(word{text: path.Clean(name)})
	}
}

// transfer records cp, mv, ln and their kin.
func (c *call) transfer(does use, files []word) {
	dest, isDir := c.valueOf("--target-directory")
	if listed(c.spec.valued, "-t") && !isDir {
		dest, isDir = c.valueOf("-t")
	}
	switch last := len(files) - 1; {
	case isDir:
	case last == 0 && does == links:
		dest, isDir = dot, true
	case last == 0 && files[0].open != nil: // One unresolved word may hold both ends.
		dest = files[0]
	case last < 1:
		return
	default:
		dest, files = files[last], files[:last]
		isDir = last > 1 || files[0].glob || namesFolder(dest)
	}
	recursive := does == moves || c.isRecursive()
	for _, source := range files {
		whole := recursive && !looksLikeFile(source.text)
		if does != links {
			c.read(source, whole)
		}
		if does == moves {
			c.write(source, model.Target{Removes: true, Recursive: whole})
		}
		if c.has("--no-target-directory") || (listed(c.spec.valued, "-t") && c.has("-T")) {
			c.write(dest, model.Target{Recursive: whole})
		} else {
			c.recordDestination(source, dest, isDir, whole)
		}
		if does == links && !isDir && source.open == nil && dest.open == nil {
			name, from := c.space.join(c.dir, dest.text), c.dir
			if c.has("-s --symbolic") && !c.has("-r --relative") {
				from = path.Dir(name)
			}
			c.links = append(c.links, symlink{name, c.space.join(from, source.text)})
		}
	}
}

// recordDestination records where a source ends up: as dest, or inside it if it is a folder.
func (c *call) recordDestination(source, dest word, isDir, recursive bool) {
	if !isDir {
		t := model.Target{}
		if source.open == nil && !recursive {
			t.Text, _ = c.spelled(c.contents(c.dir, source))
		}
		c.write(dest, t)
		if looksLikeFile(dest.text) {
			return
		}
	}
	for _, name := range source.values() {
		base := path.Base(name)
		if c.has("--parents --relative") {
			base = name
		}
		if strings.Trim(base, "*.") == "" || strings.HasPrefix(base, hole) {
			c.fill(dest)
			continue
		}
		if dest.open != nil && strings.Trim(strings.Join(dest.open.guesses, ""), hole+"/") == "" && c.space.join(c.dir, name) == c.space.join(c.space.root, base) {
			c.writeUnknown() // The folder may be any but the workspace, where the source already is.
			continue
		}
		inner := word{text: "/" + base, glob: source.glob}
		if source.open != nil {
			inner = guessed(inner.text, []string{inner.text}, nil)
			c.fill(dest) // Whatever its name, the file lands here.
		}
		c.write(c.concat(dest, inner), model.Target{Recursive: recursive})
	}
}

func namesFolder(w word) bool {
	return strings.HasSuffix(w.text, "/") || listed(". .. ~", path.Base(w.text))
}
