package runners

import (
	"strings"

	"github.com/charter-governance/charter/server/model"
)

var phpunit = Runner{
	Name: "phpunit", Language: "php", suffixes: ".php", programs: "phpunit simple-phpunit paratest pest artisan",
	valued:  `-c --configuration -d --bootstrap --filter --exclude-filter --testsuite --exclude-testsuite --group --exclude-group --log-junit --coverage-html --coverage-clover --order-by -p --processes`,
	filters: `--filter --exclude-filter --testsuite --exclude-testsuite --group --exclude-group`,
	idle:    `--list-tests --list-suites --list-groups --list-test-files --generate-configuration --migrate-configuration`,
	selects: func(l *commandLine) bool { return l.program != "artisan" || l.take("test") },
	reader:  readPHPUnit,
}

var (
	phpunitOK     = model.LazyRegexp(`^OK \((\d+) tests?, \d+ assertions?\)$`)
	phpunitCounts = model.LazyRegexp(`^Tests: \d+, Assertions: \d+`)
	// pestCounts is the summary of Pest and of Laravel's artisan test.
	pestCounts = model.LazyRegexp(`^Tests: +\d+ [a-z].*\(\d+ assertions?\)$`)
)

func readPHPUnit(t *Tally) func(string) bool {
	return func(line string) bool {
		switch {
		case strings.HasPrefix(line, "OK (") && phpunitOK().MatchString(line):
			t.add(number(phpunitOK().FindStringSubmatch(line)[1]), 0, 0)
		case strings.HasPrefix(line, "Tests: ") && phpunitCounts().MatchString(line):
			c := countsAfter(line)
			t.addTotal(c["tests"], c.of("failures errors"), c.of("skipped incomplete"))
		case strings.HasPrefix(line, "Tests: ") && pestCounts().MatchString(line):
			t.add(readCounts(line))
		case line == "FAILURES!" || line == "ERRORS!" || strings.HasPrefix(line, "PHP Fatal error: "):
			t.Broken = true
		case line == "No tests executed!":
			t.Summaries++
		default:
			return false
		}
		return true
	}
}
