package runners

import (
	"github.com/charter-governance/charter/server/model"
)

var ctest = Runner{
	Name: "ctest", programs: "ctest",
	valued:  `--test-dir --preset -C --build-config -j --parallel --timeout --repeat -O --output-log --output-junit -R --tests-regex -E --exclude-regex -L --label-regex -LE --label-exclude -I`,
	filters: `-R --tests-regex -E --exclude-regex -L --label-regex -LE --label-exclude -I --rerun-failed`, idle: `-N --show-only --print-labels --list-presets`,
	selects: func(l *commandLine) bool {
		l.operands, l.Scope.OutOfTree = nil, true
		return true
	},
	reader: readCTest,
}

var (
	ctestSummary = model.LazyRegexp(`^\d+% tests passed(?:, (\d+) tests? failed)? out of (\d+)$`)
	ctestNotRun  = model.LazyRegexp(`^\d+ - (.+) \((Skipped|Disabled)\)`)
)

func readCTest(t *Tally) func(string) bool {
	return func(line string) bool {
		switch {
		case line == "No tests were found!!!":
			t.Summaries++
		case line == "Errors while running CTest" || line == "The following tests FAILED:":
			t.Broken = true
		case startsWithDigit(line) && ctestSummary().MatchString(line):
			m := ctestSummary().FindStringSubmatch(line)
			t.addTotal(number(m[2]), number(m[1]), 0)
		case startsWithDigit(line) && ctestNotRun().MatchString(line):
			// The summary above counts a skipped test as passed, and leaves a disabled one out.
			m := ctestNotRun().FindStringSubmatch(line)
			if t.Skipped++; m[2] == "Skipped" {
				t.Passed = max(0, t.Passed-1)
			}
			t.nameSkipped(m[1])
		default:
			return false
		}
		return true
	}
}
