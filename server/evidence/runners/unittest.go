package runners

import (
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// unittest also stands for Django's runner, which is built on it.
var unittest = Runner{
	Name: "unittest", Language: LangPython, programs: "unittest runtests.py manage.py django-admin django",
	valued:  `-k -s --start-directory -p --pattern -t --top-level-directory --settings --parallel --verbosity --tag --exclude-tag --testrunner --pythonpath --durations`,
	filters: `-k --tag --exclude-tag`,
	selects: selectUnittest, reader: readUnittest,
}

func selectUnittest(l *commandLine) bool {
	switch l.program {
	case "unittest":
		l.take("discover")
	case "runtests.py":
		l.Silent, l.Source = true, l.program
	default:
		if !l.take("test") {
			return false
		}
	}
	if dir, ok := l.value("-s --start-directory"); ok {
		l.operands = append(l.operands, dir)
	}
	if pattern, ok := l.value("-p --pattern"); ok && !strings.Contains(pattern, "*") {
		l.filters = append(l.filters, "-p "+pattern)
	}
	return true
}

var (
	unittestRan     = model.LazyRegexp(`^Ran (\d+) tests? in \d`)
	unittestVerdict = model.LazyRegexp(`^(OK|FAILED|NO TESTS RAN)(?: \((.*)\))?$`)
)

func readUnittest(t *Tally) func(string) bool {
	// ran is the count of the "Ran N tests" line that awaits its verdict, or -1.
	ran := -1
	return func(line string) bool {
		switch {
		case strings.HasPrefix(line, "Ran ") && unittestRan().MatchString(line):
			ran = number(unittestRan().FindStringSubmatch(line)[1])
			return true
		case strings.Contains(line, ") ... skipped "):
			t.nameSkipped(firstWord(line))
			return true
		case !model.HasAnyPrefix(line, "OK", "FAILED", "NO TESTS"):
			return false
		}
		m := unittestVerdict().FindStringSubmatch(line)
		if m == nil || ran < 0 && !model.HasAnyPrefix(line, "FAILED (failures=", "FAILED (errors=") {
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
		t.addTotal(ran, failed, skipped)
		t.Broken, ran = t.Broken || m[1] == "FAILED", -1
		return true
	}
}
