package runners

import (
	"slices"
	"strings"
)

// Script names a script that is named like a test. It counts only if its output shows a runner.
const Script = "script"

var script = Runner{
	Name: Script, programs: "test",
	selects: func(l *commandLine) bool {
		if l.program != "test" {
			l.operands = []string{l.path}
			return true
		}
		// A project's bin/test, as opposed to the shell's own, which is given an operator.
		return len(l.options) == 0 && !slices.ContainsFunc(l.operands, func(word string) bool { return !strings.Contains(word, "/") })
	},
}

func isTestScript(program string) bool {
	stem, ok := strings.CutSuffix(program, ".py")
	return ok && (strings.HasPrefix(stem, "test") || strings.HasSuffix(stem, "_test"))
}
