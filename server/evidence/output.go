package evidence

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// tally is what one runner's output says of its tests.
type tally struct {
	passed, failed, skipped int
	// closed is set once the runner's closing summary has been seen.
	closed bool
	// broken is set by a failure that no count holds, such as a file that does not compile.
	broken bool
	// partial is set when the counts leave tests out.
	partial bool
	// headless is set when the line on test files, which may hold the only failure, was cut off.
	headless  bool
	subtotals []int
	// packages are the Go packages that passed.
	packages []string
}

func (t *tally) red() bool { return t.failed > 0 || t.broken }

// ranTests reports whether some test passed. Without -v, Go shows only that a package did.
func (t *tally) ranTests() bool { return t.passed > 0 || t.partial && len(t.packages) > 0 }

func (t *tally) merge(other *tally) {
	t.passed += other.passed
	t.failed += other.failed
	t.skipped += other.skipped
	t.closed = t.closed || other.closed
	t.broken = t.broken || other.broken
	t.partial = t.partial || other.partial
	t.headless = t.headless || other.headless
	t.subtotals = append(append(t.subtotals, other.subtotals...), other.passed)
	t.packages = append(t.packages, other.packages...)
}

// add counts one closing summary.
func (t *tally) add(passed, failed, skipped int) {
	t.merge(&tally{passed: passed, failed: failed, skipped: skipped, closed: true})
}

// transcript reads output a line at a time, keeping a tally for each format that it meets.
type transcript struct {
	tallies map[string]*tally
	// unittestRan is the count of the "Ran N tests" line that awaits its verdict, or -1.
	unittestRan int
	// goTopLevel counts the Go tests that passed, less subtests.
	goTopLevel int
	// sawTestFiles is set once jest or vitest has summed up its files.
	sawTestFiles bool
	// pytestNested is set inside a test's captured output, where a summary is not the run's own.
	pytestNested bool
	pytestLast   *tally
}

// maxSummaryBytes is well above any closing line; longer lines are not searched.
const maxSummaryBytes = 1024

// readOutput tallies the test results in a command's output, by format.
func readOutput(output string) map[string]*tally {
	t := transcript{tallies: map[string]*tally{}, unittestRan: -1}
	for line := range strings.FieldsFuncSeq(output, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if len(line) <= maxSummaryBytes {
			t.read(stripColour(line))
		}
	}
	t.endPytest()
	if goTests := t.tallies[runGo]; goTests != nil {
		goTests.partial = goTests.passed+goTests.skipped == 0
		goTests.subtotals = append(goTests.subtotals, t.goTopLevel)
	}
	if start := strings.Index(output, "<testsuite"); start >= 0 && len(t.tallies) == 0 {
		if junit, err := readJUnit(output[start:]); err == nil {
			t.tallies[runJUnit] = junit
		}
	}
	return t.tallies
}

func (t *transcript) of(format string) *tally {
	if t.tallies[format] == nil {
		t.tallies[format] = &tally{}
	}
	return t.tallies[format]
}

func (t *transcript) read(raw string) {
	line := strings.TrimSpace(raw)
	_ = line == "" || t.readCargo(line) || t.readGo(line) || t.readUnittest(line) || t.readJS(line) ||
		t.readNode(line) || t.readJVM(line) || t.readPytest(line)
}

var (
	goPackage = model.LazyRegexp(`^(ok|FAIL|\?)\s+(\S+)\s+(\d+\.\d+s|\(cached\)|\[[a-z ]+\])(.*)$`)
	gotestsum = model.LazyRegexp(`^DONE (\d+) tests?(?:, (\d+) skipped)?(?:, (\d+) failures?)?(?:, (\d+) errors?)? in `)
)

func (t *transcript) readGo(line string) bool {
	switch {
	case strings.HasPrefix(line, `{"Time":`) || strings.HasPrefix(line, `{"Action":`):
		var event struct{ Output string }
		if json.Unmarshal([]byte(line), &event) == nil && !strings.HasPrefix(event.Output, "{") {
			t.read(event.Output)
		}
	case strings.HasPrefix(line, "--- PASS: "):
		t.of(runGo).passed++
		if !strings.Contains(line, "/") {
			t.goTopLevel++
		}
	case strings.HasPrefix(line, "--- FAIL: "):
		t.of(runGo).failed++
	case strings.HasPrefix(line, "--- SKIP: "):
		t.of(runGo).skipped++
	case line == "FAIL":
		t.of(runGo).broken = true
	case strings.HasPrefix(line, "DONE "):
		m := gotestsum().FindStringSubmatch(line)
		if m == nil {
			return false
		}
		failed := number(m[3]) + number(m[4])
		t.of(runGo).add(max(0, number(m[1])-number(m[2])-failed), failed, number(m[2]))
	case hasAnyPrefix(line, "ok ", "ok\t", "FAIL", "?"):
		m := goPackage().FindStringSubmatch(line)
		if m == nil {
			return false
		}
		goTests := t.of(runGo)
		goTests.closed = true
		goTests.broken = goTests.broken || m[1] == "FAIL"
		if m[1] == "ok" && !strings.Contains(line, "[no test") {
			goTests.packages = append(goTests.packages, m[2])
		}
	default:
		return false
	}
	return true
}

var countedWord = model.LazyRegexp(`(\d+) ([a-z]+)`)

// readCounts sums phrases such as "1 failed, 2 passed", which most runners share.
func readCounts(text string) (passed, failed, skipped int) {
	for _, m := range countedWord().FindAllStringSubmatch(text, -1) {
		switch n := number(m[1]); m[2] {
		case "passed", "passing":
			passed += n
		case "failed", "failing", "error", "errors", "exceptions":
			failed += n
		case "skipped", "ignored", "pending", "todo", "xfailed":
			skipped += n
		}
	}
	return passed, failed, skipped
}

func (t *transcript) readCargo(line string) bool {
	switch {
	case strings.HasPrefix(line, "Summary [") && strings.Contains(line, " run: "):
		// nextest's summary takes in the results that its failed tests printed.
		*t.of(runCargo) = tally{broken: t.of(runCargo).red(), passed: t.of(runCargo).passed}
		t.of(runCargo).add(readCounts(line))
	case hasAnyPrefix(line, "test result: ok.", "test result: FAILED."):
		t.of(runCargo).add(readCounts(line))
		t.of(runCargo).broken = t.of(runCargo).broken || strings.Contains(line, "FAILED")
	case hasAnyPrefix(line, "error: test failed", "error: test run failed", "error: doctest failed", "error: could not compile"),
		strings.HasPrefix(line, "error: ") && containsAny(line, " target failed", " targets failed"):
		t.of(runCargo).broken = true
	default:
		return false
	}
	return true
}

var (
	unittestRan     = model.LazyRegexp(`^Ran (\d+) tests? in \d`)
	unittestVerdict = model.LazyRegexp(`^(OK|FAILED|NO TESTS RAN)(?: \((.*)\))?$`)
)

func (t *transcript) readUnittest(line string) bool {
	if strings.HasPrefix(line, "Ran ") {
		if m := unittestRan().FindStringSubmatch(line); m != nil {
			t.unittestRan = number(m[1])
			return true
		}
	}
	if !hasAnyPrefix(line, "OK", "FAILED", "NO TESTS") {
		return false
	}
	m := unittestVerdict().FindStringSubmatch(line)
	if m == nil || t.unittestRan < 0 && !hasAnyPrefix(line, "FAILED (failures=", "FAILED (errors=") {
		return false
	}
	var failed, skipped int
	for count := range strings.SplitSeq(m[2], ", ") {
		switch name, digits, _ := strings.Cut(count, "="); name {
		case "failures", "errors", "unexpected successes":
			failed += number(digits)
		case "skipped", "expected failures":
			skipped += number(digits)
		}
	}
	tests := t.of(runUnittest)
	tests.add(max(0, t.unittestRan-failed-skipped), failed, skipped)
	tests.broken = tests.broken || m[1] == "FAILED"
	t.unittestRan = -1
	return true
}

var (
	vitestLine = model.LazyRegexp(`^(?:Tests|Test Files|Errors)\s+(?:no tests|\d+ (?:passed|failed|skipped|todo|errors?)\b)`)
	mochaLine  = model.LazyRegexp(`^\d+ (?:passing \(\d+\w+\)|failing|pending)$`)
)

func (t *transcript) readJS(line string) bool {
	format, tests := runJest, strings.HasPrefix(line, "Tests")
	switch {
	case hasAnyPrefix(line, "Tests:", "Test Suites:") && strings.HasSuffix(line, " total"):
	case hasAnyPrefix(line, "Tests ", "Test Files ", "Errors ") && vitestLine().MatchString(line):
		format = runVitest
	case strings.HasPrefix(line, "No tests found"):
		tests = true
	case strings.HasPrefix(line, "No test files found"):
		format, tests = runVitest, true
	case line[0] >= '0' && line[0] <= '9' && strings.Contains(line, "ing") && mochaLine().MatchString(line):
		format, tests = runMocha, true
	case strings.HasPrefix(line, "Jest: ") && strings.Contains(line, "threshold"):
		t.of(runJest).broken = true
		return true
	default:
		return false
	}
	passed, failed, skipped := readCounts(line)
	if js := t.of(format); tests {
		js.headless = format != runMocha && !t.sawTestFiles
		js.add(passed, failed, skipped)
	} else {
		// A file can fail with no failed test.
		js.broken = js.broken || failed > 0
		t.sawTestFiles = true
	}
	return true
}

var nodeCount = model.LazyRegexp(`^(?:#|ℹ) (pass|fail|cancelled|skipped|todo) (\d+)$`)

func (t *transcript) readNode(line string) bool {
	if !hasAnyPrefix(line, "# ", "ℹ ") {
		return false
	}
	m := nodeCount().FindStringSubmatch(line)
	if m == nil {
		return false
	}
	switch node, n := t.of(runNode), number(m[2]); m[1] {
	case "pass":
		node.merge(&tally{passed: n})
	case "fail":
		node.add(0, n, 0)
	case "cancelled":
		node.failed += n
	default:
		node.skipped += n
	}
	return true
}

var (
	mavenCounts  = model.LazyRegexp(`^(?:\[\w+\] )?Tests run: (\d+), Failures: (\d+), Errors: (\d+), Skipped: (\d+)(.*)$`)
	gradleCounts = model.LazyRegexp(`^(\d+) tests? completed(?:, (\d+) failed)?(?:, (\d+) skipped)?$`)
	gradleTest   = model.LazyRegexp(`^\S.* > .* (PASSED|SKIPPED)$`)
	gradleTask   = model.LazyRegexp(`^> Task \S*:(?:test|\w+Test)$`)
)

func (t *transcript) readJVM(line string) bool {
	switch {
	case strings.Contains(line, "Tests run: "):
		m := mavenCounts().FindStringSubmatch(line)
		if m == nil {
			return false
		}
		maven, failed, skipped := t.of(runMaven), number(m[2])+number(m[3]), number(m[4])
		if passed := max(0, number(m[1])-failed-skipped); strings.Contains(m[5], "Time elapsed") {
			maven.subtotals = append(maven.subtotals, passed) // One class; its module's total follows.
		} else {
			maven.add(passed, failed, skipped)
		}
	case strings.HasSuffix(line, "BUILD FAILURE"):
		t.of(runMaven).broken = true
	case strings.HasSuffix(line, "] No tests to run.") || strings.HasSuffix(line, "] Tests are skipped."):
		t.of(runMaven).closed = true
	case strings.HasPrefix(line, "BUILD FAILED"):
		t.of(runGradle).broken = true
	case strings.HasPrefix(line, "BUILD SUCCESSFUL"):
		gradle := t.of(runGradle)
		gradle.closed, gradle.partial = true, gradle.passed+gradle.skipped == 0
	case strings.HasPrefix(line, "> Task ") && gradleTask().MatchString(line):
		// Gradle gives no counts on success. A test task with no label such as NO-SOURCE did run.
		t.of(runGradle).packages = append(t.of(runGradle).packages, line)
	case strings.Contains(line, " completed") && gradleCounts().MatchString(line):
		m, gradle := gradleCounts().FindStringSubmatch(line), t.of(runGradle)
		gradle.failed += number(m[2])
		gradle.passed, gradle.skipped = max(gradle.passed, number(m[1])-number(m[2])-number(m[3])), max(gradle.skipped, number(m[3]))
	case strings.Contains(line, " > ") && !strings.HasPrefix(line, ">") && gradleTest().MatchString(line):
		if strings.HasSuffix(line, "PASSED") {
			t.of(runGradle).passed++
		} else {
			t.of(runGradle).skipped++
		}
	default:
		return false
	}
	return true
}

var (
	pytestSummary = model.LazyRegexp(`^=* ?(?:no tests ran|\d+ [a-z][a-z ]*(?:, \d+ [a-z][a-z ]*)*) in \d[\d.]*(?:s| seconds)(?: \([\d:]+\))? ?=*$`)
	pytestOutcome = model.LazyRegexp(`no tests ran|\d (?:passed|failed|errors?|skipped|deselected|xfailed|xpassed|warnings?)\b`)
)

func (t *transcript) readPytest(line string) bool {
	switch {
	case strings.HasPrefix(line, "---") && strings.Contains(line, " Captured "):
		t.pytestNested = true
	case strings.HasPrefix(line, "!!!") && containsAny(line, "Interrupt", "stopping after", "Exit"):
		t.of(runPytest).broken, t.of(runPytest).partial = true, true
	case hasAnyPrefix(line, "FAIL Required test coverage", "INTERNALERROR>"):
		t.of(runPytest).broken = true
	case !strings.Contains(line, " in "):
		return false
	case strings.Contains(line, "tests finished: ") && strings.Contains(line, " seconds"):
		t.of(runSympy).add(readCounts(line))
	case (line[0] == '=' || line[0] == 'n' || line[0] >= '0' && line[0] <= '9') && pytestSummary().MatchString(line) && pytestOutcome().MatchString(line):
		// Of the summaries that follow captured output, the last is the run's; but a failure always counts.
		if t.pytestLast != nil && t.pytestNested {
			t.pytestLast = &tally{broken: t.pytestLast.red()}
		}
		t.endPytest()
		t.pytestLast = &tally{closed: true}
		t.pytestLast.passed, t.pytestLast.failed, t.pytestLast.skipped = readCounts(line)
	default:
		return false
	}
	return true
}

func (t *transcript) endPytest() {
	if t.pytestLast != nil {
		t.of(runPytest).merge(t.pytestLast)
	}
}

// readJUnit counts the test cases of one or more JUnit reports. The suites' own counts only ever add a failure.
func readJUnit(report string) (*tally, error) {
	decoder := xml.NewDecoder(strings.NewReader(report))
	// The report is already text, whatever encoding it declares.
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	result := &tally{}
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) && result.closed {
			return result, nil
		}
		if err != nil {
			return nil, err
		}
		switch element, _ := token.(xml.StartElement); element.Name.Local {
		case "testsuite", "testsuites":
			result.closed = true
			result.broken = result.broken || slices.ContainsFunc(element.Attr, func(a xml.Attr) bool {
				return (a.Name.Local == "failures" || a.Name.Local == "errors") && number(a.Value) > 0
			})
		case "testcase":
			var outcome struct {
				Failure *struct{} `xml:"failure"`
				Error   *struct{} `xml:"error"`
				Skipped *struct{} `xml:"skipped"`
			}
			switch err := decoder.DecodeElement(&outcome, &element); {
			case err != nil:
				return nil, err
			case outcome.Failure != nil || outcome.Error != nil:
				result.failed++
			case outcome.Skipped != nil:
				result.skipped++
			default:
				result.passed++
			}
		}
	}
}
