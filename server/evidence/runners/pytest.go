package runners

import (
	"strings"

	"github.com/charter-governance/charter/server/model"
)

var pytest = Runner{
	Name: "pytest", Language: LangPython, FailsWhenEmpty: true, suffixes: ".py", programs: "pytest py.test pytest-3",
	valued:    `-k -m -p -c -o -W -n -r --tb --maxfail --deselect --ignore --ignore-glob --rootdir --junitxml --junit-xml --cov --cov-report --cov-config --cov-fail-under --durations --timeout --color --capture --log-level --log-cli-level --basetemp --import-mode --dist --numprocesses --ds --reruns`,
	filters:   `-k -m --deselect --ignore --ignore-glob --lf --last-failed --sw --stepwise --testmon`,
	idle:      `--collect-only --collectonly --co --fixtures --markers --setup-only --setup-plan -V`,
	variables: "PYTEST_ADDOPTS", split: splitPytest, reader: readPytest,
}

func splitPytest(arg string) (option, value string, attached bool) {
	switch {
	case len(arg) > 2 && model.HasAnyPrefix(arg, "-k", "-m"):
		return arg[:2], arg[2:], true
	case strings.HasSuffix(arg, "k") && strings.Trim(arg[1:], "qvxsk") == "":
		return "-k", "", false
	default:
		return splitAtEquals(arg)
	}
}

var (
	pytestSummary = model.LazyRegexp(`^=* ?(?:no tests ran|\d+ [a-z][a-z ]*(?:, \d+ [a-z][a-z ]*)*) in \d[\d.]*(?:s| seconds)(?: \([\d:]+\))? ?=*$`)
	pytestOutcome = model.LazyRegexp(`no tests ran|\d (?:passed|failed|errors?|skipped|deselected|xfailed|xpassed|warnings?)\b`)
	pytestSkipped = model.LazyRegexp(`::(\w+)(?:\[.*\])? SKIPPED`)
)

func readPytest(t *Tally) func(string) bool {
	// nested is set once a test's captured output is shown, where a summary is not the run's own.
	var nested bool
	var last Tally
	return func(line string) bool {
		switch {
		case strings.HasPrefix(line, "---") && strings.Contains(line, " Captured "):
			nested = true
		case strings.HasPrefix(line, "!!!") && model.ContainsAny(line, "Interrupt", "stopping after", "Exit"):
			t.Broken, t.Partial = true, true
		case model.HasAnyPrefix(line, "FAIL Required test coverage", "INTERNALERROR>"):
			t.Broken = true
		case strings.Contains(line, " SKIPPED") && pytestSkipped().MatchString(line):
			t.nameSkipped(pytestSkipped().FindStringSubmatch(line)[1])
		case (model.HasAnyPrefix(line, "=", "no ") || startsWithDigit(line)) && strings.Contains(line, " in ") &&
			pytestSummary().MatchString(line) && pytestOutcome().MatchString(line):
			// Of the summaries that follow captured output, the last is the run's; but a failure always counts.
			if nested && last.Closed() {
				t.Passed, t.Failed, t.Skipped = t.Passed-last.Passed, t.Failed-last.Failed, t.Skipped-last.Skipped
				t.Summaries, t.Subtotals, t.Broken = t.Summaries-1, t.Subtotals[:len(t.Subtotals)-1], t.Broken || last.Red()
			}
			last = Tally{Summaries: 1}
			last.Passed, last.Failed, last.Skipped = readCounts(line)
			t.Merge(&last)
		default:
			return false
		}
		return true
	}
}
