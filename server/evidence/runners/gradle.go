package runners

import (
	"strings"

	"github.com/charter-governance/charter/server/model"
)

var gradle = Runner{
	Name: "gradle", Language: LangJVM, programs: "gradle gradlew",
	valued: `--tests -p --project-dir -x --exclude-task --console`, filters: `--tests`, idle: `-m --dry-run`, chdir: `-p --project-dir`,
	selects: selectGradle, reader: readGradle,
}

func selectGradle(l *commandLine) (ok bool) {
	tasks := l.operands
	l.operands, l.Silent = nil, l.has("-q --quiet")
	for _, word := range tasks {
		switch name := word[strings.LastIndexByte(word, ':')+1:]; {
		case listed("test tests check build", name):
			ok = true
			if module := strings.Trim(strings.TrimSuffix(word, name), ":"); module != "" {
				l.operands = append(l.operands, strings.ReplaceAll(module, ":", "/"))
			}
		case isTestTask(word) || strings.HasSuffix(name, "Test"):
			l.Scope.Suite, ok = word, true
		}
	}
	for _, option := range l.options {
		if listed("-x --exclude-task", option.Name) && listed("test check", strings.TrimPrefix(option.Value, ":")) {
			l.Idle = option.Name + " " + option.Value
		}
	}
	return ok
}

var (
	gradleCounts = model.LazyRegexp(`^(\d+) tests? completed(?:, (\d+) failed)?(?:, (\d+) skipped)?$`)
	gradleTest   = model.LazyRegexp(`^\S.* > .* (PASSED|SKIPPED)$`)
	gradleTask   = model.LazyRegexp(`^> Task \S*:(?:test|\w+Test)$`)
)

func readGradle(t *Tally) func(string) bool {
	return func(line string) bool {
		switch {
		case strings.HasPrefix(line, "BUILD FAILED"):
			t.Broken = true
		case strings.HasPrefix(line, "BUILD SUCCESSFUL"):
			t.Summaries, t.Partial = t.Summaries+1, t.Passed+t.Skipped == 0
		case strings.HasPrefix(line, "> Task ") && gradleTask().MatchString(line):
			// Gradle gives no counts on success. A test task with no label such as NO-SOURCE did run.
			t.Packages = append(t.Packages, line)
		case startsWithDigit(line) && gradleCounts().MatchString(line):
			m := gradleCounts().FindStringSubmatch(line)
			t.Failed += number(m[2])
			t.Passed, t.Skipped = max(t.Passed, number(m[1])-number(m[2])-number(m[3])), max(t.Skipped, number(m[3]))
		case strings.Contains(line, " > ") && !strings.HasPrefix(line, ">") && gradleTest().MatchString(line):
			if strings.HasSuffix(line, "PASSED") {
				t.Passed++
			} else {
				t.Skipped++
			}
		default:
			return false
		}
		return true
	}
}
