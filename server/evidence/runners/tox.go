package runners

import "strings"

// tox, like nox, runs tasks. Its operands are for the runner that those start.
var tox = Runner{
	Name: Task, programs: "tox nox",
	valued: `-e -s --session -c -f -k`, filters: `-k`, idle: `-l -a --list --notest`,
	selects: func(l *commandLine) bool {
		if l.take("list l config c devenv d") {
			return false
		}
		// An environment may be a linter's.
		name, chosen := l.value("-e -s --session")
		l.Silent = !chosen || isTestTask(name) || strings.HasPrefix(name, "py") && !strings.HasPrefix(name, "pyl")
		l.take("run r run-parallel p")
		return true
	},
}
