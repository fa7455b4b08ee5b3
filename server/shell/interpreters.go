package shell

import "strings"

func (c *call) runInterpreter() {
	rest := c.rest()
	if module, ok := c.valueOf("-m"); ok && c.spec.stops {
		c.followModule(module)
		c.out = c.start(append([]word{module}, rest...), c.frame)
		return
	}
	c.markOpaque()
	var code string
	switch inline := c.valuesOf(c.spec.code); {
	case len(inline) > 0:
		code = c.joinWords(inline, "\n").text
		c.noteSubstitutionRun(inline[0])
		c.noteTypedCode(inline[0])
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
		if listed(scannedLanguages+" coverage", Unversioned(c.Invocations[c.index].Program)) && !c.followed && !c.has("--check") {
			c.followCodeFile(c.scriptNamed(rest[0]))
		}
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

// followCodeOperand follows a subcommand that runs the file which it is given, as deno run does.
func followCodeOperand(c *call) {
	c.markOpaque()
	if rest := c.rest(); len(rest) > 0 && !c.followed && looksLikeFile(rest[0].text) {
		c.followCodeFile(c.scriptNamed(rest[0]))
	}
}

func followDenoEval(c *call) {
	c.markOpaque()
	c.scanCode(c.joinWords(c.rest(), " ").text, nil)
}
