package shell

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

func builtins() []program {
	return []program{
		{names: "cd", does: nothing, follow: followCd},
		{names: "pushd", does: nothing, follow: func(c *call) {
			c.spend(len(c.dirs) * wordCost / 4)
			c.dirs = append(slices.Clip(c.dirs), c.cwd)
			followCd(c)
		}},
		{names: "popd", does: nothing, follow: followPopd},
		{names: "pwd", does: nothing, follow: func(c *call) { c.printLine(pathWord(c.dir, "$PWD")) }},
		{names: "true :", does: nothing, follow: func(c *call) { c.out.failed = route{} }},
		{names: "false", does: nothing, follow: func(c *call) { c.out.ok = route{} }},
		{names: "exit", does: nothing, follow: func(c *call) { c.leave(&c.exits, c.statusGiven()) }},
		{names: "return", does: nothing, follow: followReturn},
		{names: "break continue", does: nothing, follow: func(c *call) { c.leave(&c.breaks, outcome{ok: c.here}) }},
		{names: "test [", does: nothing, follow: followTest},
		{names: "set", does: nothing, follow: followSet},
		{names: "shift", does: nothing, follow: followShift},
		{names: "unset", does: nothing, follow: followUnset},
		{names: "read", does: nothing, valued: "-a -d -i -n -N -p -t -u", follow: followRead},
		{names: "mapfile readarray", does: nothing, valued: "-d -n -O -s -u -C -c", follow: followRead},
		{names: "echo", does: nothing, stops: true, follow: followEcho},
		{names: "printf", does: nothing, stops: true, valued: "-v", follow: followPrintf},
		{names: "eval", does: nothing, stops: true, follow: followEval},
		{names: "source .", does: nothing, stops: true, follow: followSource},
		{names: "trap", does: nothing, stops: true, follow: followTrap},
		{names: "dirname", does: nothing, follow: func(c *call) { c.printEach(path.Dir) }},
		{names: "basename", does: nothing, valued: "-s", follow: followBasename},
		{names: "realpath readlink", does: nothing, valued: "--relative-to", follow: func(c *call) {
			c.printEach(func(name string) string { return c.space.join(c.dir, name) })
		}},
		{names: "which", does: nothing, follow: func(c *call) { c.printEach(func(name string) string { return "/usr/bin/" + name }) }},
		{names: "mktemp", does: nothing, valued: "-p --suffix", follow: followMktemp},
		{names: "getopts", does: nothing, stops: true, follow: followGetopts},
		{names: "alias", does: nothing, follow: followAlias},
	}
}

func (c *call) printLine(w word) {
	if c.frame.stdout != nil {
		c.frame.stdout.print(c.concat(w, word{text: "\n"}))
	}
}

func (c *call) printEach(change func(string) string) {
	for _, operand := range c.operands {
		c.printLine(operand.mapped(func(name string) string {
			if name == hole || !c.spend(len(c.dir)) {
				return hole
			}
			return change(name)
		}))
	}
}

func followBasename(c *call) {
	suffix := ""
	if len(c.operands) == 2 && len(c.options) == 0 {
		suffix, c.operands = c.operands[1].text, c.operands[:1]
	}
	c.printEach(func(name string) string { return strings.TrimSuffix(path.Base(name), suffix) })
}

func followMktemp(c *call) {
	name := word{text: "/tmp/tmp.XXXXXX"}
	if dir, ok := c.valueOf("-p --tmpdir"); ok && dir.text != "" {
		name = c.concat(dir, word{text: "/tmp.XXXXXX"})
	} else if len(c.operands) > 0 && !c.has("-t --tmpdir") {
		name = c.operands[0]
	}
	c.write(name, model.Target{})
	c.printLine(name)
}

func followCd(c *call) {
	next := c.space.join(c.cwd, "~")
	switch {
	case len(c.operands) == 0:
	case c.operands[0].text != "-":
		next = c.enter(c.cwd, c.operands[0])
	case c.previousCwd == "":
		next = hole
	default:
		next = c.previousCwd
	}
	c.previousCwd, c.cwd = c.cwd, next
}

func followPopd(c *call) {
	if last := len(c.dirs) - 1; last >= 0 {
		c.previousCwd, c.cwd, c.dirs = c.cwd, c.dirs[last], c.dirs[:last]
	}
}

// statusGiven returns the status that exit or return hands on.
func (c *call) statusGiven() outcome {
	if len(c.words) == 0 {
		return c.last
	}
	switch status := c.words[0]; {
	case status.open != nil:
		return compareStatus(status, "-eq", word{text: "0"}, c.here)
	case status.text == "0":
		return outcome{ok: c.here}
	}
	return outcome{failed: c.here}
}

func followReturn(c *call) { c.leave(&c.returns, c.statusGiven()) }

func followTest(c *call) {
	if n := len(c.words); n == 3 || (n == 4 && c.words[3].text == "]") {
		c.out = compareStatus(c.words[0], c.words[1].text, c.words[2], c.here)
	}
	if c.src.file != nil {
		words := c.words
		if n := len(words); n > 0 && words[n-1].text == "]" {
			words = words[:n-1]
		}
		c.out = c.decideTest(words).narrow(c.out)
	}
}

func followSet(c *call) {
	c.out.failed = route{}
	c.setOptions(c.words)
	if c.dashes >= 0 {
		c.params, c.paramsKnown = c.operands[c.dashes:], true
	}
}

// setOptions reads the options of set, or of a shell.
func (a *analyzer) setOptions(words []word) {
	for i := 0; i < len(words); i++ {
		text := words[i].text
		if text == "--" || text == "" || (text[0] != '-' && text[0] != '+') {
			return
		}
		on, name := text[0] == '-', ""
		if strings.HasPrefix(text, "--") {
			continue
		}
		if strings.Contains(text, "o") && i+1 < len(words) {
			i++
			name = words[i].text
		}
		if strings.Contains(text, "e") || name == "errexit" {
			a.errexit = on
		}
		if strings.Contains(text, "a") || name == "allexport" {
			a.allexport = on
		}
		if name == "pipefail" {
			a.pipefail = on
		}
	}
}

func followShift(c *call) {
	n := 1
	if len(c.operands) > 0 {
		n, _ = strconv.Atoi(c.operands[0].text)
	}
	c.params = c.params[min(max(n, 0), len(c.params)):]
}

func followUnset(c *call) {
	for _, name := range c.operands {
		c.set(variable{name: name.text})
	}
}

func followRead(c *call) {
	names := append(c.valuesOf("-a"), c.operands...)
	separators := "\n"
	if len(names) > 1 {
		separators = " \t\n"
	}
	for _, name := range names {
		spelling := "$" + name.text
		c.set(variable{name: name.text, values: []word{anyOf(spelling, c.items(c.frame.stdin, spelling, separators)...)}})
	}
}

func followEcho(c *call) {
	c.out.failed = route{}
	if c.frame.stdout == nil {
		return
	}
	words, escapes, end := c.words, false, "\n"
	for len(words) > 0 && len(words[0].text) > 1 && words[0].text[0] == '-' && strings.Trim(words[0].text[1:], "neE") == "" {
		escapes = escapes || strings.Contains(words[0].text, "e")
		if strings.Contains(words[0].text, "n") {
			end = ""
		}
		words = words[1:]
	}
	text := c.joinWords(words, " ")
	if escapes {
		text.text = decodeEscapes(text.text)
	}
	c.frame.stdout.print(c.concat(text, word{text: end}))
}

func followPrintf(c *call) {
	c.out.failed = route{}
	name, assigns := c.valueOf("-v")
	if len(c.operands) == 0 || (c.frame.stdout == nil && !assigns) {
		return
	}
	format, args := decodeEscapes(c.operands[0].text), c.operands[1:]
	var pieces []word
	for more := true; more && c.spend(len(format)+4*wordCost*(1+strings.Count(format, "%"))); {
		before := len(args)
		pieces, args = appendFormatted(pieces, format, args)
		more = len(args) > 0 && len(args) < before
	}
	text := c.joinWords(pieces, "")
	text.span = cover(c.operands[0].span, c.operands[len(c.operands)-1].span)
	if c.operands[0].open != nil {
		text.open = anything
	}
	if assigns {
		c.set(variable{name: name.text, values: []word{text}})
	} else {
		c.frame.stdout.print(text)
	}
}

// appendFormatted fills a printf format once, without padding, and returns the arguments left.
func appendFormatted(pieces []word, format string, args []word) (_, left []word) {
	for {
		before, verb, found := strings.Cut(format, "%")
		pieces = append(pieces, word{text: before})
		if verb = strings.TrimLeft(verb, "-+ #.0123456789"); !found || verb == "" {
			return pieces, args
		}
		if verb[0] == '%' {
			pieces = append(pieces, word{text: "%"})
		} else if len(args) > 0 {
			pieces, args = append(pieces, args[0]), args[1:]
		}
		format = verb[1:]
	}
}

func followEval(c *call) { c.out = c.evaluate(c.joinWords(c.operands, " "), c.frame) }

// evaluate follows a word as shell text. Where it is unresolved, its text still spells the unknown parts.
func (c *call) evaluate(script word, f frame) outcome {
	if script.open != nil {
		if strings.HasPrefix(script.text, "$") || strings.HasPrefix(script.text, "`") {
			c.writeUnknown()
		}
		c.noteSubstitutionRun(script)
		c.noteTypedCode(script)
		if hints := script.hints(); len(hints) > 0 && !slices.ContainsFunc(script.open.guesses, func(g string) bool { return strings.Contains(g, hole) }) {
			var out outcome
			for _, hint := range hints {
				out = out.or(c.innerScript(hint, script.span, outcome{ok: c.here}, f.maybe()))
			}
			return out
		}
		if strings.HasPrefix(script.text, "$(") && strings.HasSuffix(script.text, ")") {
			c.followPrintedFile()
			return c.out // Its substitution has been followed already.
		}
	}
	return c.innerScript(script.text, script.span, outcome{ok: c.here}, f)
}

func followSource(c *call) {
	if len(c.operands) == 0 {
		return
	}
	c.load(c.operands[0])
	script := c.contents(c.dir, c.operands[0])
	if c.operands[0].text == "/dev/stdin" && c.frame.stdin != nil {
		script = c.frame.stdin
	} else if c.operands[0].text == processFile {
		script = c.process
	}
	c.noteOutputRun(script)
	fromDisk := c.followSourcedFile(c.operands[0], c.operands[1:])
	if text, origin := c.spelled(script); text != "" {
		c.out = c.innerScript(text, origin, outcome{ok: c.here}, c.frame)
	} else if !fromDisk {
		c.markOpaque()
	}
}

// followTrap follows the handler where it is set, as something that may run.
func followTrap(c *call) {
	if len(c.operands) > 1 && c.operands[0].text != "-" {
		c.subshell(func() outcome { return c.evaluate(c.operands[0], c.frame.maybe()) })
	}
}
