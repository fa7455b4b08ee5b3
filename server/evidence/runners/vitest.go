package runners

import (
	"strings"

	"github.com/charter-governance/charter/server/model"
)

var vitest = Runner{
	Name: "vitest", Language: LangJS, programs: "vitest",
	valued: jsValued, filters: jsFilters, idle: jsIdle, chdir: "--root --dir",
	selects: func(l *commandLine) bool {
		l.take("run watch")
		return !l.take("list bench init")
	},
	reader: readVitest,
}

var vitestLine = model.LazyRegexp(`^(?:Tests|Test Files|Errors)\s+(?:no tests|\d+ (?:passed|failed|skipped|todo|errors?)\b)`)

func readVitest(t *Tally) func(string) bool {
	summary := fileSummary{Tally: t}
	return func(line string) bool {
		switch {
		case strings.HasPrefix(line, "Tests ") && vitestLine().MatchString(line), strings.HasPrefix(line, "No test files found"):
			summary.tests(line)
		case model.HasAnyPrefix(line, "Test Files ", "Errors ") && vitestLine().MatchString(line):
			summary.files(line)
		default:
			return false
		}
		return true
	}
}
