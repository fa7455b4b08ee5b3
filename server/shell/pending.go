package shell

func textPrograms() []program {
	return []program{
		{names: "cat", does: reads, prints: printsInput},
		{names: "head tail", does: reads, valued: "-n -c", prints: printsLines},
		{names: "sed", does: reads, lead: 1, script: "-e -f", attached: "-i", modes: []mode{{"-i --in-place", edits}}},
		{names: "perl", does: reads, lead: 1, script: "-e", attached: "-i", modes: []mode{{"-i", edits}}},
	}
}
func transferPrograms() []program { return nil }
func interpreters() []program {
	return []program{{names: "python", runs: runsCode, stops: true, valued: "-m -W -X", code: "-c"}}
}
func formatters() []program { return nil }
func buildTools() []program { return nil }
func followFind(c *call)    { c.markOpaque() }
func followFd(c *call)      { c.markOpaque() }

func (c *call) scanCode(string, []word) {}

func (c *call) runInterpreter() {
	if module, ok := c.valueOf("-m"); ok {
		c.out = c.start(append([]word{module}, c.operands...), c.frame)
		return
	}
	c.markOpaque()
}
