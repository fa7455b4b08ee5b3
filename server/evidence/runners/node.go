package runners

import (
	"github.com/charter-governance/charter/server/model"
)

var node = Runner{
	Name: "node", Language: LangJS, programs: "node tsx",
	valued:  `--test-name-pattern --test-skip-pattern --test-reporter --test-reporter-destination --test-concurrency --test-shard --import --require -r --loader`,
	filters: `--test-name-pattern --test-skip-pattern --test-only --test-shard`,
	selects: func(l *commandLine) bool { return l.has("--test") },
	reader:  readNode,
}

var nodeCount = model.LazyRegexp(`^(?:#|ℹ) (pass|fail|cancelled|skipped|todo) (\d+)$`)

func readNode(t *Tally) func(string) bool {
	return func(line string) bool {
		if !model.HasAnyPrefix(line, "# ", "ℹ ") || !nodeCount().MatchString(line) {
			return false
		}
		m := nodeCount().FindStringSubmatch(line)
		switch n := number(m[2]); m[1] {
		case "pass":
			t.Merge(&Tally{Passed: n})
		case "fail":
			t.add(0, n, 0)
		case "cancelled":
			t.Failed += n
		default:
			t.Skipped += n
		}
		return true
	}
}
