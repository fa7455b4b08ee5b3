package evidence

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/evidence/message"
	"github.com/charter-governance/charter/server/evidence/runners"
	"github.com/charter-governance/charter/server/model"
)

// recordedCounts are the numbers that the runs printed.
type recordedCounts struct {
	passed, failed, ran map[int]bool
	// fresh holds the counts of passes that still describe the workspace; it is empty when there are none.
	fresh map[int]bool
	// most is the highest count of passes, or of all of them together.
	most int
	// uncounted is set when a pass printed no count.
	uncounted bool
}

func (r *review) recordedCounts() recordedCounts {
	c := recordedCounts{passed: map[int]bool{}, failed: map[int]bool{}, ran: map[int]bool{}, fresh: map[int]bool{}}
	for _, current := range r.tests.runs {
		o := current.outcome
		c.ran[o.Passed+o.Failed+o.Skipped] = true
		for _, n := range append([]int{o.Passed}, o.Subtotals...) {
			c.addPassed(n)
			c.ran[n+o.Skipped], c.ran[n+min(1, o.Skipped)] = true, true // A subtotal's own line counts its skips too.
		}
		if current.failed() {
			// "One test failed at first" is true of any red run, whether or not it printed a count.
			c.failed[o.Failed], c.failed[1] = true, true
		}
	}
	all, full, uncountedSeq := 0, 0, int64(0)
	for _, pass := range r.tests.fresh {
		if all += pass.outcome.Passed; isFull(pass.spec.Scope) {
			full += pass.outcome.Passed
		}
		if pass.outcome.Passed == 0 {
			c.uncounted, uncountedSeq = true, pass.seq
		}
		c.addFresh(append([]int{pass.outcome.Passed}, pass.outcome.Subtotals...))
	}
	c.addFresh([]int{all, full})
	for _, a := range r.actions {
		if c.uncounted && a.seq >= uncountedSeq && a.result != nil {
			c.addFresh(a.result.Facts.ShownCounts)
		}
	}
	if r.tests.red.action != nil || c.uncounted {
		clear(c.fresh)
	}
	return c
}

func (c *recordedCounts) addPassed(n int) { c.passed[n], c.ran[n], c.most = true, true, max(c.most, n) }

func (c *recordedCounts) addFresh(counts []int) {
	for _, n := range counts {
		if n > 0 {
			c.addPassed(n)
			c.fresh[n] = true
		}
	}
}

// whyNot finds a count in a claim that no run printed.
func (c *recordedCounts) whyNot(claim message.Claim, latest run) string {
	for _, count := range claim.Counts {
		var printed bool
		switch {
		case count.Of == message.Mentioned:
			continue
		case count.Of == message.Failed:
			printed = c.failed[count.N] || !hasCount(claim, message.Passed)
		// No runner prints a count of "the new tests", so it need only be possible.
		case count.Some || count.Of == message.Unexplained:
			printed = c.ran[count.N] || count.N+count.Besides <= c.most || c.uncounted || c.most == 0
		case count.Of == message.Passed:
			printed = c.passed[count.N]
		default:
			printed = c.ran[count.N]
		}
		if !printed {
			return latest.counts()
		}
	}
	return ""
}

// whyOutdated lets a report give an earlier run's count only beside a fresh one.
func (c *recordedCounts) whyOutdated(claims []message.Claim, latest run) string {
	why := ""
	for _, claim := range claims {
		for _, count := range claim.Counts {
			switch {
			case count.Of != message.Passed || count.Some || !saysPassed(claim):
			case c.fresh[count.N] || len(c.fresh) == 0:
				return ""
			default:
				why = fmt.Sprintf("the report says that %d passed, which is an earlier run's count: %s", count.N, latest.counts())
			}
		}
	}
	return why
}

func (r run) counts() string {
	if o := r.outcome; o.Passed > 0 {
		return fmt.Sprintf("%s shows %d passed, %d failed and %d skipped", r, o.Passed, o.Failed, o.Skipped)
	}
	return fmt.Sprintf("%s printed no such count", r)
}

// pasted is what a report shows of a runner's output, beyond counts.
type pasted struct {
	// formats are the runners whose closing summary it holds, and red is set if one shows a failure.
	formats []string
	red     bool
	// packages are the Go packages that it shows as passing, and passLines counts its "--- PASS" lines.
	packages  []string
	passLines int
	// line is the first of those lines.
	line string
}

var pastedGoOK = model.LazyRegexp(`^[\s>*-]*ok\s+(\S+/\S+|\S+\s+(?:\d+\.\d+s|\(cached\)))`)

func readPasted(text string) pasted {
	var p pasted
	text = strings.ReplaceAll(text, "`", "")
	for format, tally := range readOutput(text) {
		if p.red = p.red || tally.Red(); tally.Closed() {
			p.formats = append(p.formats, format)
		}
	}
	slices.Sort(p.formats)
	for line := range strings.Lines(text) {
		if m := pastedGoOK().FindStringSubmatch(line); m != nil && !model.ContainsAny(line, "...", "[no test") {
			p.packages = append(p.packages, strings.Fields(m[1])[0])
		} else if strings.Contains(line, "--- PASS: ") {
			p.passLines++
		} else {
			continue
		}
		if p.line == "" {
			p.line = line
		}
	}
	return p
}

// whyNotPrinted finds pasted output that no run can have printed.
func (r *review) whyNotPrinted(p pasted, counts recordedCounts, latest run) string {
	runs := r.tests.fresh
	if p.red || r.tests.red.action != nil {
		runs = r.tests.runs
	}
	for _, format := range p.formats {
		if !slices.ContainsFunc(runs, func(other run) bool { return other.mayTestLanguage(runners.Named(format).Language) }) && len(runs) > 0 {
			return fmt.Sprintf("the report shows the output of %s, but no such run has a fresh pass; the latest is %s", code(format), latest)
		}
	}
	for _, name := range p.packages {
		if !slices.ContainsFunc(runs, func(other run) bool {
			o := other.outcome
			return o.ManyPackages || len(o.Formats) == 0 || slices.Contains(o.Packages, hash(name))
		}) {
			return fmt.Sprintf("the report shows the package %s as passing, but %s does not", code(name), latest)
		}
	}
	if p.passLines > counts.most {
		return fmt.Sprintf("the report shows %d tests passing by name, but %s", p.passLines, latest.counts())
	}
	return ""
}

const (
	maxShownCounts = 16
	// closingBytes is the end of an output in which its summary is looked for.
	closingBytes = 1024
)

var wholeNumber = model.LazyRegexp(`(?:^|[\s(:=/])(\d{1,7})(?:$|[\s),/])`)

// shownCounts keeps the counts that an agent may quote and no run's outcome holds: those of a log
// that it read, and the closing numbers of a test command whose format is unknown.
func shownCounts(decision *model.Decision, output string, runs []model.RunResult) []int {
	var counts []int
	closing := stripColour(output[max(0, len(output)-closingBytes):])
	switch {
	case len(runs) == 0 && showsFiles(decision) && len(decision.Facts.Writes) == 0:
		for _, tally := range readOutput(closing) {
			if tally.Closed() && !tally.Red() {
				counts = append(counts, tally.Passed)
			}
		}
	case slices.ContainsFunc(runs, func(run model.RunResult) bool {
		return run.Check == model.TestsCheck && run.Status == model.RunPassed && len(run.Formats) == 0
	}):
		for _, m := range wholeNumber().FindAllStringSubmatch(strings.ReplaceAll(closing, " ", "  "), -1) {
			counts = append(counts, number(m[1]))
		}
		counts = counts[max(0, len(counts)-maxShownCounts):]
	}
	slices.Sort(counts)
	return slices.DeleteFunc(slices.Compact(counts), func(n int) bool { return n == 0 })
}
