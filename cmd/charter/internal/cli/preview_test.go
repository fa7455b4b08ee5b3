package cli

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/charter-governance/charter/client/hook"
	"github.com/charter-governance/charter/cmd/charter/internal/preview"
)

func TestProgressIsOneLineOnATerminalAndSparseElsewhere(t *testing.T) {
	t.Parallel()
	const line, erase = "Reading 1 transcript: 25% of 8 MB", "\r\x1b[K"
	for inPlace, want := range map[bool]string{true: erase + line + erase + line + erase, false: line + "\n"} {
		var shown strings.Builder
		ticks := make(chan time.Time)
		p := showProgress(&shown, inPlace, ticks)
		p.addFile()
		p.total.Add(8_000_000)
		p.addBytes(2_000_000)
		ticks <- time.Time{}
		ticks <- time.Time{}
		p.stop()
		assert.Equal(t, want, shown.String())
	}
}

func TestABusyPreviewFitsAScreenAndNamesEveryRule(t *testing.T) {
	t.Parallel()
	groups := func(prefix string, n int) (all []*preview.Group) {
		long := preview.Example{Project: "/home/dev/shop", Text: strings.Repeat("word\n", 200)}
		for i := range n {
			all = append(all, &preview.Group{ID: fmt.Sprint(prefix, i), Effect: "deny", Count: 3, Examples: []preview.Example{long, long, long}})
		}
		return all
	}
	report := &preview.Report{Sessions: map[hook.Host]int{hook.Codex: 1}, Rules: groups("rule-", 12), FailureModes: groups("mode-", 6)}
	var shown strings.Builder
	(&previewRequest{}).print(&printer{stdout: &shown}, report)
	lines := strings.Split(strings.TrimSpace(shown.String()), "\n")
	assert.LessOrEqual(t, len(lines), 25)
	for _, line := range lines {
		assert.LessOrEqual(t, len([]rune(line)), previewWidth, line)
	}
	for _, group := range append(report.Rules, report.FailureModes...) {
		assert.Contains(t, shown.String(), group.ID+" ")
	}
	assert.Contains(t, lines[len(lines)-1], "charter install codex")
}
