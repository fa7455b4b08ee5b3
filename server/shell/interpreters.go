package shell

import "strings"

func interpreters() []program {
	inPlace := []mode{{"-i", edits}}
	return []program{
		{names: "python pypy py", runs: runsCode, stops: true, valued: "-m -W -X", code: "-c"},
		{names: "node nodejs tsx ts-node", runs: runsCode, valued: "-r --require --import --loader --test-name-pattern --test-reporter", code: "-e -p --eval --print"},
		{names: "perl", runs: runsCode, attached: "-i -I -M -m -F -x -C", code: "-e -E", modes: inPlace},
		{names: "ruby", runs: runsCode, attached: "-i -F", valued: "-r -I", code: "-e", modes: inPlace},
		{names: "php", runs: runsCode, valued: "-d", code: "-r"},
		{names: "Rscript lua julia", runs: runsCode, code: "-e"},
		{names: "deno", subcommands: []program{formatter("fmt", "", "--check"), {names: "eval", follow: func(c *call) {
			c.markOpaque()
			c.scanCode(c.joinWords(c.rest(), " ").text, nil)
		}}}},
	}
}

func (c *call) runInterpreter() {
	rest := c.rest()
	if module, ok := c.valueOf("-m"); ok && c.spec.stops {
		c.out = c.start(append([]word{module}, rest...), c.frame)
		return
	}
	c.markOpaque()
	var code string
	switch inline := c.valuesOf(c.spec.code); {
	case len(inline) > 0:
		code = c.joinWords(inline, "\n").text
		c.noteSubstitutionRun(inline[0])
		if code == "-e" && len(rest) > 0 { // node -p -e CODE
			code, rest = rest[0].text, rest[1:]
		}
	case len(rest) == 0 || rest[0].text == "-":
		code, _ = c.spelled(c.frame.stdin)
		c.noteOutputRun(c.frame.stdin)
		rest = rest[min(1, len(rest)):]
	case rest[0].text == processFile:
		code, _ = c.spelled(c.process)
		c.noteOutputRun(c.process)
	default:
		c.read(rest[0], false)
		code, _ = c.spelled(c.contents(c.dir, rest[0]))
		rest = rest[1:]
	}
	if c.use() == edits {
		var edit sedEdit
		if strings.HasPrefix(code, "s") {
			edit.read(code[:strings.IndexByte(code+"\n", '\n')])
		}
		c.editFiles(rest, &edit)
	} else if c.has("-n -p") && len(c.spec.modes) > 0 {
		c.apply(reads, rest)
	}
	c.scanCode(code, rest)
}
