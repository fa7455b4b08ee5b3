package runners

import (
	"strings"

	"github.com/charter-governance/charter/server/model"
)

var swift = Runner{
	Name: "swift", Language: "swift", suffixes: ".swift", programs: "swift",
	valued:  `--filter --skip -s --specifier -c --configuration --package-path --scratch-path --build-path --num-workers --xunit-output -j --jobs --sanitize`,
	filters: `--filter --skip -s --specifier --disable-xctest --disable-swift-testing`, idle: `-l --list-tests --show-codecov-path`, chdir: "--package-path",
	selects: func(l *commandLine) bool { return l.take("test") && !l.take("list last") },
	reader:  readSwift,
}

var (
	xctestCounts        = model.LazyRegexp(`^Executed (\d+) tests?, with (?:(\d+) tests? skipped and )?(\d+) failures?`)
	swiftTestingSummary = model.LazyRegexp(`^\S* *Test run with (\d+) tests?(?: in \d+ suites?)? (passed|failed) after`)
	swiftTestingOutcome = model.LazyRegexp(`^\S* *Test (".*"|\S+) (skipped|failed after)`)
)

// readSwift reads XCTest and Swift Testing, which run one after the other.
func readSwift(t *Tally) func(string) bool {
	// outermost is set when the next counts are those of the suite that holds all others.
	outermost := false
	var failed, skipped int
	return func(line string) bool {
		switch {
		case strings.HasPrefix(line, "Test Suite '"):
			outermost = model.HasAnyPrefix(line, "Test Suite 'All tests'", "Test Suite 'Selected tests'")
			t.Broken = t.Broken || strings.Contains(line, "' failed at ")
		case strings.HasPrefix(line, "Executed ") && xctestCounts().MatchString(line):
			m := xctestCounts().FindStringSubmatch(line)
			if t.Broken = t.Broken || number(m[3]) > 0; outermost {
				t.addTotal(number(m[1]), number(m[3]), number(m[2]))
			}
		case strings.Contains(line, "Test run with ") && swiftTestingSummary().MatchString(line):
			m := swiftTestingSummary().FindStringSubmatch(line)
			t.addTotal(number(m[1]), failed, skipped)
			t.Broken, failed, skipped = t.Broken || m[2] == "failed", 0, 0
			// XCTest's summary came before, and may have been cut off.
			t.Piecemeal = t.Piecemeal || !outermost
		case model.ContainsAny(line, " skipped", " failed after") && swiftTestingOutcome().MatchString(line):
			if m := swiftTestingOutcome().FindStringSubmatch(line); m[2] == "skipped" {
				skipped++
				t.nameSkipped(strings.Trim(m[1], `"()`))
			} else {
				failed++
			}
		case line == "error: fatalError" || strings.HasPrefix(line, "error: Exited with "):
			t.Broken = true
		default:
			return false
		}
		return true
	}
}
