package runners

import (
	"strings"

	"github.com/charter-governance/charter/server/model"
)

var mix = Runner{
	Name: "mix", Language: "elixir", suffixes: ".ex .exs .heex", programs: "mix",
	valued:  `--only --exclude --include --seed --max-cases --max-failures --timeout --partitions --formatter --slowest`,
	filters: `--only --exclude --failed --stale --partitions`,
	selects: subcommand("test"), reader: readMix,
}

var mixSummary = model.LazyRegexp(`^(?:\d+ (?:doctests?|propert(?:y|ies)|tests?|features?), )+\d+ failures?(?:, \d+ (?:excluded|invalid|skipped))*(?: \(\d+ excluded\))?$`)

func readMix(t *Tally) func(string) bool {
	return func(line string) bool {
		switch {
		case startsWithDigit(line) && mixSummary().MatchString(line):
			// Excluded tests are part of the total, unless they are given in brackets.
			counted, _, _ := strings.Cut(line, " (")
			c := countsBefore(counted)
			total := c.of("doctest doctests property properties test tests feature features") - c["excluded"]
			t.addTotal(total, c.of("failure failures invalid"), c["skipped"])
		case strings.HasPrefix(line, "== Compilation error in file "):
			t.Broken = true
		default:
			return false
		}
		return true
	}
}
