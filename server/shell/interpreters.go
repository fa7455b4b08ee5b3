package shell

import "strings"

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

func followDenoEval(c *call) {
	c.markOpaque()
	c.scanCode(c.joinWords(c.rest(), " ").text, nil)
}
