package runners

import (
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// Task names a make target or the like. Only its output tells which runner it starts.
const Task = "task"

const (
	taskRunners = "make gmake just task mise rake composer hatch pdm poe pixi"
	testScripts = "test.sh tests.sh run_tests.sh run-tests.sh runtests.sh run_tests.py"
)

var task = Runner{
	Name: Task, programs: taskRunners + " " + testScripts,
	valued:  `-C --directory --cd -f --file --justfile`,
	filters: `TEST TESTS SPEC`, idle: `-n --dry-run --just-print --list -l --show --summary --touch --question`, chdir: `-C --directory --cd`,
	selects: selectTask, reader: readTask,
}

var taskFiles = map[string]string{"make": "Makefile", "gmake": "Makefile", "just": "justfile", "rake": "Rakefile"}

var selectorVariable = model.LazyRegexp(`(?i)^(?:tests?|spec|t|k|run|pkgs?|packages?|files?|filter|pattern|only|test_?(?:name|files?|path|case|run|filter|opts))=.|=.*(?:-run|-k)\b`)

func selectTask(l *commandLine) (ok bool) {
	switch l.Source = taskFiles[l.program]; {
	case listed(testScripts, l.program):
		ok, l.Silent, l.Source = true, true, l.program
	case l.program == "mise" || l.program == "pixi" || l.program == "composer":
		// Their other subcommands take names that are no tasks.
		if l.take("run r run-script"); len(l.operands) == 0 || !isTestTask(l.operands[0]) && l.operands[0] != "check" {
			return false
		}
	}
	words := l.operands
	l.operands = nil
	for _, word := range words {
		switch name := word[strings.LastIndexByte(word, ':')+1:]; {
		case strings.Contains(word, "="):
			if selectorVariable().MatchString(word) {
				l.filters = append(l.filters, word)
			}
		case name == "check":
			ok = true
		case listed("test tests spec", name):
			ok, l.Silent = true, onlyTests(word)
		case isTestTask(word) && !strings.ContainsAny(word, "/."):
			l.Scope.Suite, ok, l.Silent = word, true, onlyTests(word)
		case ok && strings.ContainsAny(word, "/."):
			l.operands = append(l.operands, word)
		}
	}
	if name, ok := l.value("-k"); ok && l.Source != taskFiles["make"] {
		l.filters = append(l.filters, strings.TrimSpace("-k "+name))
	}
	if l.Source == taskFiles["make"] {
		l.Silent, l.Lenient = l.Silent && !l.has("-t -q"), l.has("-i --ignore-errors")
	}
	return ok
}

func isTestTask(word string) bool {
	return listed("test tests unittest", word) || model.HasAnyPrefix(word, "test:", "test-", "test_") ||
		strings.HasSuffix(word, "-test") || strings.HasSuffix(word, "-tests")
}

// NameParts splits the name of a task into its words.
func NameParts(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune(":-_.", r) })
}

// onlyTests reports whether a task that is named for tests runs them, as test-unit does and test-setup does not.
func onlyTests(name string) bool {
	const chores = `build compile setup prepare init install deps clean reset up down start stop seed migrate data db env fixtures gen generate
		update list open report watch ui debug lint format fmt style types type typecheck tsc docs image server help`
	return !slices.ContainsFunc(NameParts(name), func(part string) bool { return listed(chores, part) })
}

// TaskNames returns the tasks that an invocation gives to a task runner, a package manager or a build tool.
func TaskNames(inv *model.Invocation) []string {
	for _, r := range indexed().byProgram[inv.Program] {
		if r == &task || r == &packageScript || r == &maven || r == &gradle {
			return inv.Operands
		}
	}
	return nil
}

var taskError = model.LazyRegexp("^(?:g?make(?:\\[\\d+\\])?: (?:\\*\\*\\* |.*\\(ignored\\)$)|error: [Rr]ecipe `|ERROR task failed|task: Failed to run|rake aborted!|" +
	`npm (?:ERR!|error) |ELIFECYCLE|ERR_PNPM_|error Command failed with|error: script ".*" exited)`)

func readTask(t *Tally) func(string) bool {
	return func(line string) bool {
		failed := model.HasAnyPrefix(line, "make", "gmake", "err", "ERR", "task:", "rake ", "npm ", "ELIFE") && taskError().MatchString(line)
		t.Aborted = t.Aborted || failed
		return failed
	}
}

// IsSource reports whether a file's name is one that Command.Source may hold.
func IsSource(name string) bool {
	name = strings.ToLower(name)
	return listed(testScripts, name) || listed("makefile justfile rakefile runtests.py", name)
}
