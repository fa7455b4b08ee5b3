package runners

import (
	"strings"

	"github.com/charter-governance/charter/server/model"
)

var bun = Runner{
	Name: "bun", Language: LangJS, programs: "bun",
	valued:  `-t --test-name-pattern --timeout --preload -r --rerun-each --reporter --reporter-outfile --coverage-reporter --coverage-dir --cwd --env-file --seed --max-concurrency`,
	filters: `-t --test-name-pattern --only --changed --shard`, chdir: "--cwd",
	selects: subcommand("test"), reader: readBun,
}

var bunCount = model.LazyRegexp(`^\d+ (?:pass|fail|skip|todo)$`)

func readBun(t *Tally) func(string) bool {
	return func(line string) bool {
		switch {
		case startsWithDigit(line) && bunCount().MatchString(line):
			// The line on failures is always there, below the other counts.
			if c := countsBefore(line); strings.HasSuffix(line, "fail") {
				t.add(0, c["fail"], 0)
			} else {
				t.Merge(&Tally{Passed: c["pass"], Skipped: c.of("skip todo")})
			}
		case line == "# Unhandled error between tests", t.Closed() && startsWithDigit(line) && listed("error errors", strings.TrimLeft(line, "0123456789 ")):
			t.Broken = true
		case strings.HasPrefix(line, "error: regex ") && strings.Contains(line, " matched 0 tests"):
			t.Summaries++
		case strings.HasPrefix(line, "(skip) "):
			t.nameSkipped(line[len("(skip) "):])
		default:
			return false
		}
		return true
	}
}
