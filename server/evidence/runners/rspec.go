package runners

import (
	"github.com/charter-governance/charter/server/model"
)

var rspec = Runner{
	Name: "rspec", Language: langRuby, suffixes: ".rb .rake .erb", programs: "rspec",
	valued:  `-e --example -E --example-matches -t --tag -P --pattern --exclude-pattern -f --format -o --out -r --require -I -O --options --order --seed --default-path`,
	filters: `-e --example -E --example-matches -t --tag -P --pattern --exclude-pattern --only-failures -n --next-failure`,
	idle:    `--dry-run --init -v`, variables: "SPEC_OPTS", reader: readRSpec,
}

var rspecSummary = model.LazyRegexp(`^\d+ examples?, \d+ failures?(?:, \d+ pending)?(?:, \d+ errors? occurred outside of examples)?$`)

func readRSpec(t *Tally) func(string) bool {
	return func(line string) bool {
		if !startsWithDigit(line) || !rspecSummary().MatchString(line) {
			return false
		}
		c := countsBefore(line)
		t.addTotal(c.of("example examples"), c.of("failure failures"), c["pending"])
		t.Broken = t.Broken || c.of("error errors") > 0
		return true
	}
}
