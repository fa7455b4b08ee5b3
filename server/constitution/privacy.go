package constitution

import (
	"cmp"
	"slices"

	"github.com/charter-governance/charter/server/mask"
	"github.com/charter-governance/charter/server/model"
)

// maxMaskPatterns bounds what a layer adds to the cost of every check.
const maxMaskPatterns = 50

// keptOutputs goes from the least output to the most.
var keptOutputs = []string{string(model.KeepNoOutput), string(model.KeepCheckOutput), string(model.KeepAllOutput)}

func (c *config) readPrivacy(v value) {
	v.read(fields{
		"mask":   c.readMaskPatterns,
		"output": func(v value) { c.keptOutput = setAt(v, model.KeptOutput(v.oneOf(keptOutputs...))) },
	})
}

// readMaskPatterns does not split a value at commas, which a pattern may hold.
func (c *config) readMaskPatterns(list value) {
	items := list.items()
	if len(items) > maxMaskPatterns {
		list.errorf("has %d patterns, and the limit is %d", len(items), maxMaskPatterns)
		return
	}
	for _, item := range items {
		pattern := item.text()
		if pattern == "" {
			continue
		}
		if err := mask.CheckPattern(pattern); err != nil {
			item.errorf("%.80q cannot be used: %.200v", pattern, err)
			continue
		}
		c.maskPatterns = append(c.maskPatterns, pattern)
	}
}

func (b *builder) mergePrivacy() {
	org, fleet := b.org.config.keptOutput, b.fleet.config.keptOutput
	if org.value != "" && slices.Index(keptOutputs, string(fleet.value)) > slices.Index(keptOutputs, string(org.value)) {
		b.errorf(fleet.at, "output: the organisation sets %s, and a fleet cannot keep more", org.value)
	}
	b.out.Privacy = model.Privacy{
		MaskPatterns: unique(slices.Concat(b.org.config.maskPatterns, b.fleet.config.maskPatterns)),
		Output:       cmp.Or(fleet.value, org.value),
	}
}
