package runners

import (
	"strings"
)

// sympy is only a format. Its command, bin/test, is read as a script.
var sympy = Runner{
	Name: "sympy", Language: LangPython,
	reader: func(t *Tally) func(string) bool {
		return func(line string) bool {
			closes := strings.Contains(line, "tests finished: ") && strings.Contains(line, " seconds")
			if closes {
				t.add(readCounts(line))
			}
			return closes
		}
	},
}
