package shell

import (
	"slices"
	"strconv"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// followChmod knows that a mode such as -w looks like an option.
func followChmod(c *call) {
	if c.has("-r -w -x") {
		c.apply(touches, c.operands)
	} else {
		c.standard()
	}
}

func followTee(c *call) {
	t := model.Target{Appends: c.use() == appends}
	for _, file := range c.operands {
		t.Text = c.document(c.frame.stdin)
		c.write(file, t)
	}
	c.frame.stdout.copyFrom(c.frame.stdin)
}

func followDd(c *call) {
	for _, operand := range c.operands {
		switch {
		case strings.HasPrefix(operand.text, "if="):
			c.read(operand.from(3), false)
		case strings.HasPrefix(operand.text, "of="):
			c.write(operand.from(3), model.Target{Text: c.document(c.frame.stdin)})
		}
	}
	c.frame.stdout.list(nil, nil)
}

func followPatch(c *call) {
	switch {
	case c.has("--dry-run -o --output"):
	case len(c.operands) > 0:
		c.applyTo(edits, c.operands[0])
	default:
		c.applyDiff(c.valuesOf("-i --input"), 0)
	}
}

// applyDiff records the files that a diff changes where the command shows it, and else the whole tree.
func (c *call) applyDiff(files []word, strip int) {
	diff := c.frame.stdin
	if len(files) > 0 && files[0].text != "-" {
		diff = &stream{}
		for _, file := range files {
			diff.copyFrom(c.contents(c.dir, file))
		}
	}
	if level, ok := c.valueOf("-p --strip"); ok {
		strip, _ = strconv.Atoi(level.text)
	}
	if !c.unifiedDiff(c.dir, c.document(diff), strip, c.withOrigin(model.Target{})) || diff.partial {
		c.fill(dot)
	}
}

func followApplyPatch(c *call) {
	patch := c.frame.stdin
	if len(c.operands) > 0 {
		patch = &stream{pieces: c.operands[:1]}
	}
	if !c.envelope(c.dir, c.document(patch), c.withOrigin(model.Target{})) {
		c.fill(dot)
	}
}

// followChattr leaves out the attributes, such as +i.
func followChattr(c *call) {
	c.apply(touches, slices.DeleteFunc(slices.Clone(c.operands), func(w word) bool { return strings.IndexAny(w.text, "+=") == 0 }))
}

// followRename knows that the files go, and not what they become.
func followRename(c *call) {
	if c.use() == moves {
		c.apply(removes, c.operands[min(1, len(c.operands)):])
	}
}
