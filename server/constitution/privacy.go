package constitution

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/charter-governance/charter/server/mask"
	"github.com/charter-governance/charter/server/model"
)

// maxMaskPatterns bounds what a layer adds to the cost of every check.
const maxMaskPatterns = 50

// keptOutputs goes from the least output to the most.
var keptOutputs = []string{string(model.KeepNoOutput), string(model.KeepCheckOutput), string(model.KeepAllOutput)}

func (c *config) readPrivacy(v value) {
	v.read(fields{
		"mask":      c.readMaskPatterns,
		"retention": c.readRetention,
		"output":    func(v value) { c.keptOutput = setAt(v, model.KeptOutput(v.oneOf(keptOutputs...))) },
	})
}

const maxRetentionDays = 36500

func (c *config) readRetention(v value) {
	text := strings.ReplaceAll(v.node.Value, " ", "")
	age, _ := time.ParseDuration(text) // What is no duration gives zero.
	if days, err := strconv.Atoi(strings.TrimSuffix(text, "d")); err == nil && strings.HasSuffix(text, "d") && days > 0 && days <= maxRetentionDays {
		age = time.Duration(days) * model.Day
	}
	if age < time.Millisecond {
		v.errorf("expected an age such as 90d or 12h; leave the key out to keep text")
		return
	}
	if age < time.Hour {
		v.report.warnf(v.at(), "retention: text is erased for good after only %s; m is minutes, and d is days", age)
	}
	c.retention = setAt(v, age)
}

// shorterRetention warns of what cannot be undone by the next publish.
func shorterRetention(before, after model.Privacy) (reasons []string) {
	if after.Retention != 0 && (before.Retention == 0 || after.Retention < before.Retention) {
		reasons = append(reasons, fmt.Sprintf("text older than %s is erased from the record, for good", after.RetentionText()))
	}
	return reasons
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
	tighten(b.report, &b.out.Privacy.Retention, "retention", b.org.config.retention, b.fleet.config.retention, "raise")
}
