package runners

import (
	"github.com/charter-governance/charter/server/model"
)

var mocha = Runner{
	Name: "mocha", Language: LangJS, programs: "mocha",
	valued: jsValued + " -r", filters: jsFilters, idle: jsIdle, reader: readMocha,
}

var mochaLine = model.LazyRegexp(`^\d+ (?:passing \(\d+\w+\)|failing|pending)$`)

func readMocha(t *Tally) func(string) bool {
	return func(line string) bool {
		if !startsWithDigit(line) || !mochaLine().MatchString(line) {
			return false
		}
		if passed, failed, skipped := readCounts(line); skipped > 0 {
			t.Skipped += skipped
		} else {
			t.add(passed, failed, 0)
		}
		return true
	}
}
