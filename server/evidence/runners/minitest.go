package runners

import (
	"path"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// minitest also stands for Rails' runner. Under rake it is read as a task.
var minitest = Runner{
	Name: "minitest", Language: langRuby, programs: "ruby rails minitest",
	valued: `-I -r -n --name -i --include -e --exclude -s --seed`, filters: `-n --name -i --include -e --exclude`, idle: "-c",
	selects: selectMinitest, reader: readMinitest,
}

func selectMinitest(l *commandLine) bool {
	switch {
	case l.program == "minitest":
		return true
	case l.program == "ruby" && !l.take("bin/rails"):
		if len(l.operands) == 0 {
			return false
		}
		name := path.Base(l.operands[0])
		return strings.HasSuffix(name, "_test.rb") || strings.HasPrefix(name, "test_")
	case len(l.operands) > 0 && strings.HasPrefix(l.operands[0], "test:") && !strings.HasSuffix(l.operands[0], "prepare"):
		l.Scope.Suite, l.operands = l.operands[0], l.operands[1:]
		return true
	default:
		return l.take("test t")
	}
}

var minitestSummary = model.LazyRegexp(`^\d+ (?:runs|tests), \d+ assertions, \d+ failures, \d+ errors, \d+ skips`)

func readMinitest(t *Tally) func(string) bool {
	return func(line string) bool {
		switch {
		case startsWithDigit(line) && minitestSummary().MatchString(line):
			c := countsBefore(line)
			t.addTotal(c.of("runs tests"), c.of("failures errors"), c["skips"])
		case strings.HasSuffix(line, " s = S"):
			_, name, _ := strings.Cut(firstWord(line), "#")
			t.nameSkipped(name)
		default:
			return false
		}
		return true
	}
}
