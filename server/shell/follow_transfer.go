package shell

import (
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

func followZip(c *call) {
	c.standard()
	if c.has("-m --move") && len(c.operands) > 0 {
		c.apply(removes, c.operands[1:])
	}
}

// The options of curl whose value may be @FILE, and those that take NAME@FILE too.
const (
	curlData      = "-d -H --data --data-ascii --data-binary --json --header"
	curlNamedData = "-F --form --data-urlencode --url-query --variable"
)

func followTar(c *call) {
	if len(c.words) > 0 && !strings.HasPrefix(c.words[0].text, "-") { // tar xzf a.tgz
		var words []word
		rest := c.words[1:]
		for _, letter := range c.words[0].text[:min(len(c.words[0].text), MaxNesting)] {
			words = append(words, word{text: "-" + string(letter)})
			if c.spec.takesValue("-"+string(letter)) && len(rest) > 0 {
				words, rest = append(words, rest[0]), rest[1:]
			}
		}
		c.arguments = parseArguments(c.spec, append(words, rest...))
	}
	c.frame.stdout.list(nil, nil)
	archive, _ := c.valueOf("-f --file")
	packing := c.has("-c -r -u --create --append --update --delete")
	if packing {
		c.write(archive, model.Target{})
	} else {
		c.read(archive, false)
	}
	for _, dir := range c.valuesOf("-C --directory --one-top-level") {
		c.dir = c.enter(c.dir, dir)
	}
	switch {
	case packing:
		for _, file := range c.operands {
			if c.read(file, true); c.has("--remove-files") {
				c.write(file, model.Target{Recursive: true, Removes: true})
			}
		}
	case c.has("-x --extract --get") && !c.has("-O --to-stdout"):
		c.extract(c.operands)
	}
}

// extract records the members of an archive landing in the call's folder: all, if none is named.
func (c *call) extract(members []word) {
	if len(members) == 0 || c.has("--strip-components --transform -j") {
		c.fill(dot)
		return
	}
	for _, member := range members {
		member.glob = hasGlob(member.text)
		c.write(member, model.Target{Recursive: !looksLikeFile(member.text)})
	}
}

func followUnzip(c *call) {
	c.frame.stdout.list(nil, nil)
	rest := c.rest()
	if left, ok := c.valueOf("-x"); ok && c.verbs == 0 { // Every name after -x is left out.
		rest = slices.DeleteFunc(slices.Clone(rest), func(w word) bool { return w.span.Start > left.span.Start })
	}
	if len(rest) == 0 {
		return
	}
	c.read(rest[0], false)
	if dir, ok := c.valueOf("-d -o"); ok && c.verbs > 0 {
		c.dir = c.enter(c.dir, dir)
	} else if dir, ok := c.valueOf("-d"); ok {
		c.dir = c.enter(c.dir, dir)
	}
	if c.verbs > 0 || !c.has("-l -p -c -t -v -z -Z") {
		c.extract(rest[1:])
	}
}

func isRemote(w word) bool {
	host, _, found := strings.Cut(w.text, ":")
	return found && !strings.ContainsAny(host, "/{")
}

// followRsync knows that a source ending in a slash stands for what it holds.
func followRsync(c *call) {
	c.frame.stdout.list(nil, nil)
	files := c.rest()
	last := len(files) - 1
	if last < 1 || c.use() == nothing {
		return
	}
	dest := files[last]
	for _, source := range files[:last] {
		whole := c.isRecursive() && !looksLikeFile(source.text)
		if isRemote(source) {
			source = source.from(strings.IndexByte(source.text, ':') + 1)
		} else if c.read(source, whole); c.use() == moves || c.has("--remove-source-files") {
			c.write(source, model.Target{Recursive: whole, Removes: true})
		}
		contents := strings.HasSuffix(source.text, "/") && c.Invocations[c.index].Program == "rsync"
		switch {
		case isRemote(dest):
		case contents && c.has("--delete --delete-before --delete-after --delete-during"):
			var kept []string
			for _, name := range c.valuesOf("--exclude") {
				kept = append(kept, path.Join(dest.text, "**", name.text))
			}
			c.write(guessed(dest.text, dest.values(), kept), model.Target{Recursive: true, Removes: true, Deletes: true})
			c.fill(dest)
		case contents:
			c.fill(dest)
		default:
			c.recordDestination(source, dest, last > 1 || namesFolder(dest), whole)
		}
	}
}

func remoteName(url word) word {
	url.glob = false
	return url.mapped(func(text string) string {
		text, _, _ = strings.Cut(text, "?")
		return path.Base(text)
	})
}

func followCurl(c *call) {
	c.frame.stdout.list(nil, nil)
	for _, data := range c.valuesOf(curlData) {
		if at := strings.IndexByte(data.text, '@'); at == 0 || (at > 0 && data.text[at-1] == '=') {
			c.read(data.from(at+1), false)
		}
	}
	c.readFields(c.valuesOf(curlNamedData))
	if dir, ok := c.valueOf("--output-dir"); ok {
		c.dir = c.enter(c.dir, dir)
	}
	c.apply(creates, c.valuesOf("-o --output"))
	for _, url := range slices.Concat(c.operands, c.valuesOf("--url")) {
		if strings.HasPrefix(url.text, "file://") {
			c.read(url.from(len("file://")), false)
		}
		if c.has("-O --remote-name --remote-name-all") {
			c.write(remoteName(url), model.Target{})
		}
	}
}

// fieldFile fits what comes before the file in @FILE, NAME@FILE, NAME=@FILE, NAME:=@FILE, NAME:@FILE and NAME=<FILE.
var fieldFile = model.LazyRegexp(`^[^=:@]*(?::?=?@|=<)`)

// readFields reads the files that a request's fields name, without a trailing ;type=.
func (c *call) readFields(fields []word) {
	bare := func(name string) string {
		name, _, _ = strings.Cut(name, ";")
		return name
	}
	for _, field := range fields {
		prefix := fieldFile().FindString(field.text)
		if prefix == "" {
			continue
		}
		file := field.from(len(prefix))
		if file.open != nil {
			file = file.mapped(bare)
		} else {
			file.text = bare(file.text)
		}
		c.read(file, false)
	}
}

func followHTTPie(c *call) {
	c.frame.stdout.list(nil, nil)
	if len(c.operands) > 1 { // The first is the method or the URL.
		c.readFields(c.operands[1:])
	}
}

func followWget(c *call) {
	c.frame.stdout.list(nil, nil)
	if c.has("-O --output-document --spider") {
		return
	}
	if dir, ok := c.valueOf("-P --directory-prefix"); ok {
		c.dir = c.enter(c.dir, dir)
	}
	if c.has("-r -m -i --recursive --mirror --input-file") {
		c.fill(dot)
		return
	}
	for _, url := range c.operands {
		c.write(remoteName(url), model.Target{})
	}
}
