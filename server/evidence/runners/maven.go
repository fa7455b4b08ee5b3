package runners

import (
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

var maven = Runner{
	Name: "maven", Language: LangJVM, suffixes: ".java .kt .scala .groovy", programs: "mvn mvnw",
	valued:  `-pl --projects -f --file -P -s --settings -T -rf`,
	filters: `-Dtest -Dit.test -Dgroups -DexcludedGroups -pl --projects -rf`, idle: `-DskipTests -Dmaven.test.skip`,
	selects: selectMaven, reader: readMaven,
}

func selectMaven(l *commandLine) bool {
	phases := l.operands
	l.operands = nil
	l.Silent, l.Lenient = l.has("-q --quiet"), l.has("-fn --fail-never -Dmaven.test.failure.ignore")
	return slices.ContainsFunc(phases, func(phase string) bool {
		return listed("test verify package install integration-test surefire:test", phase)
	})
}

var mavenCounts = model.LazyRegexp(`^(?:\[\w+\] )?Tests run: (\d+), Failures: (\d+), Errors: (\d+), Skipped: (\d+)(.*)$`)

func readMaven(t *Tally) func(string) bool {
	return func(line string) bool {
		switch {
		case strings.Contains(line, "Tests run: ") && mavenCounts().MatchString(line):
			m := mavenCounts().FindStringSubmatch(line)
			if total, failed, skipped := number(m[1]), number(m[2])+number(m[3]), number(m[4]); strings.Contains(m[5], "Time elapsed") {
				t.Subtotals = append(t.Subtotals, max(0, total-failed-skipped)) // One class; its module's total follows.
			} else {
				t.addTotal(total, failed, skipped)
			}
		case strings.HasSuffix(line, "BUILD FAILURE"):
			t.Broken = true
		case strings.HasSuffix(line, "] No tests to run.") || strings.HasSuffix(line, "] Tests are skipped."):
			t.Summaries++
		default:
			return false
		}
		return true
	}
}
