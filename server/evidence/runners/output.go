package runners

import (
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// Tally is what one runner's output says of its tests.
type Tally struct {
	Passed, Failed, Skipped int
	// Summaries counts the closing summaries that were seen.
	Summaries int
	// Broken is set by a failure that no count holds, such as a file that does not compile.
	Broken bool
	// Aborted is set by an error from around the tests, such as make's. It may be about another step.
	Aborted bool
	// Partial is set when the counts leave tests out.
	Partial bool
	// Headless is set when the start of the summary, which may hold the only failure, was cut off.
	Headless bool
	// Piecemeal is set when each part of the run has its own summary, and no last line sums them up.
	Piecemeal bool
	Subtotals []int
	// Packages are the Go packages, or Gradle tasks, that passed.
	Packages     []string
	SkippedNames []string
}

// Closed reports whether the runner's closing summary was seen.
func (t *Tally) Closed() bool { return t.Summaries > 0 }

// Red reports whether anything failed.
func (t *Tally) Red() bool { return t.Failed > 0 || t.Broken }

// RanTests reports whether some test passed. Without -v, Go shows only that a package did.
func (t *Tally) RanTests() bool { return t.Passed > 0 || t.Partial && len(t.Packages) > 0 }

// Merge adds another tally to t.
func (t *Tally) Merge(other *Tally) {
	t.Passed += other.Passed
	t.Failed += other.Failed
	t.Skipped += other.Skipped
	t.Summaries += other.Summaries
	t.Broken = t.Broken || other.Broken
	t.Aborted = t.Aborted || other.Aborted
	t.Partial = t.Partial || other.Partial
	t.Headless = t.Headless || other.Headless
	t.Piecemeal = t.Piecemeal || other.Piecemeal
	t.Subtotals = append(append(t.Subtotals, other.Subtotals...), other.Passed)
	t.Packages = append(t.Packages, other.Packages...)
	t.SkippedNames = append(t.SkippedNames, other.SkippedNames...)
}

// add counts one closing summary.
func (t *Tally) add(passed, failed, skipped int) {
	t.Merge(&Tally{Passed: passed, Failed: failed, Skipped: skipped, Summaries: 1})
}

// addTotal counts a closing summary that gives the number of all tests, and not of those that passed.
func (t *Tally) addTotal(total, failed, skipped int) {
	t.add(max(0, total-failed-skipped), failed, skipped)
}

func (t *Tally) nameSkipped(name string) { t.SkippedNames = append(t.SkippedNames, name) }

func (t *Tally) saysNothing() bool {
	return t.Passed+t.Failed+t.Skipped+t.Summaries == 0 && !t.Broken && !t.Aborted
}

// maxLineBytes is well above any closing line; longer lines are not searched.
const maxLineBytes = 1024

// taskLabel is what mise, Docker Compose, Turborepo and pnpm put before each line of a task.
var taskLabel = model.LazyRegexp(`^(?:\[[\w:./@ -]+\]|[\w.-]+-\d+ +\||[\w./@-]+[: ]test[\w:-]*:)(?: |$)`)

// Read tallies the test results in a command's output, which holds no colour codes, by format.
func Read(output string) map[string]*Tally {
	tallies := make([]Tally, len(all))
	var readers []func(string) bool
	for i, r := range all {
		if r.reader != nil {
			readers = append(readers, r.reader(&tallies[i]))
		}
	}
	offer := func(line string) bool {
		for _, read := range readers {
			if read(line) {
				return true
			}
		}
		return false
	}
	for whole := range strings.Lines(output) {
		for line := range strings.SplitSeq(strings.TrimRight(whole, "\r\n"), "\r") {
			if line = strings.TrimSpace(line); len(line) > maxLineBytes || offer(line) || !strings.ContainsAny(line, "]|:") {
				continue
			}
			if label := taskLabel().FindString(line); label != "" {
				offer(strings.TrimSpace(line[len(label):]))
			}
		}
	}
	byFormat := map[string]*Tally{}
	for i, r := range all {
		if t := &tallies[i]; !t.saysNothing() {
			if byFormat[r.Name] = t; r.finish != nil {
				r.finish(t)
			}
		}
	}
	if start := strings.Index(output, "<testsuite"); start >= 0 && len(byFormat) == 0 {
		if junit, err := ReadJUnit(output[start:]); err == nil {
			byFormat[JUnit] = junit
		}
	}
	return byFormat
}

var (
	countedWord   = model.LazyRegexp(`(\d+) ([a-z]+)`)
	labelledCount = model.LazyRegexp(`([A-Za-z]+): +(\d+)`)
)

// counts holds the numbers of a summary, by the word that goes with each.
type counts map[string]int

// countsBefore reads phrases such as "1 failed, 2 passed".
func countsBefore(text string) counts {
	c := counts{}
	for _, m := range countedWord().FindAllStringSubmatch(text, -1) {
		c[m[2]] += number(m[1])
	}
	return c
}

// countsAfter reads phrases such as "Failed: 1, Passed: 2".
func countsAfter(text string) counts {
	c := counts{}
	for _, m := range labelledCount().FindAllStringSubmatch(text, -1) {
		c[strings.ToLower(m[1])] += number(m[2])
	}
	return c
}

func (c counts) of(words string) int {
	sum := 0
	for word := range strings.FieldsSeq(words) {
		sum += c[word]
	}
	return sum
}

// readCounts sums a summary in the words that most runners share.
func readCounts(text string) (passed, failed, skipped int) {
	c := countsBefore(text)
	return c.of("passed passing"), c.of("failed failing error errors exceptions"), c.of("skipped ignored pending todo xfailed")
}
