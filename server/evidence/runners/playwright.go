package runners

import (
	"strings"

	"github.com/charter-governance/charter/server/model"
)

var playwright = Runner{
	Name: "playwright", Language: LangJS, FailsWhenEmpty: true, EndToEnd: true, programs: "playwright pnpm yarn",
	valued:  `-c --config -g --grep --grep-invert --project --reporter -j --workers --retries --repeat-each --shard --timeout --global-timeout --max-failures --output --trace --browser`,
	filters: `-g --grep --grep-invert --project --shard --last-failed --only-changed`, idle: `--list --ui`,
	selects: func(l *commandLine) bool {
		return (l.program == "playwright" || l.take("playwright")) && l.take("test")
	},
	reader: readPlaywright,
}

var playwrightCount = model.LazyRegexp(`^\d+ (?:passed \([\d.]+\w+\)|failed|flaky|skipped|interrupted|did not run)$`)

func readPlaywright(t *Tally) func(string) bool {
	// The summary follows an empty line, and lists its failures first.
	sawStart := false
	return func(line string) bool {
		switch {
		case line == "" || strings.HasPrefix(line, "Running ") && strings.Contains(line, " worker"):
			sawStart = true
			return false
		case startsWithDigit(line) && strings.Contains(line, " not a part of any test"):
			t.Broken = true
		case startsWithDigit(line) && playwrightCount().MatchString(line):
			c := countsBefore(line)
			t.Merge(&Tally{Passed: c.of("passed flaky"), Failed: c.of("failed interrupted"), Skipped: c.of("skipped did")})
			if c["passed"] > 0 {
				t.Summaries, t.Headless = t.Summaries+1, t.Headless || !sawStart
			}
		case line == "Error: No tests found":
			t.Summaries++
		default:
			return false
		}
		return true
	}
}
