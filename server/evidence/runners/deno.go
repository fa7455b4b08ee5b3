package runners

import (
	"strings"

	"github.com/charter-governance/charter/server/model"
)

var deno = Runner{
	Name: "deno", Language: LangJS, programs: "deno",
	valued:  `-c --config --filter --import-map --reporter --junit-path --seed --location --cert`,
	filters: `--filter --ignore`, idle: `--no-run`,
	selects: subcommand("test"), reader: readDeno,
}

var (
	denoSummary = model.LazyRegexp(`^(?:ok|FAILED) \| \d+ passed`)
	denoSteps   = model.LazyRegexp(`\(\d+ steps?\)`)
)

func readDeno(t *Tally) func(string) bool {
	return func(line string) bool {
		switch {
		case model.HasAnyPrefix(line, "ok | ", "FAILED | ") && denoSummary().MatchString(line):
			t.add(readCounts(denoSteps().ReplaceAllString(line, "")))
			t.Broken = t.Broken || line[0] == 'F'
		case model.HasAnyPrefix(line, "error: Test failed", "error: Type checking failed"):
			t.Broken = true
		case strings.Contains(line, " ... ignored ("):
			name, _, _ := strings.Cut(line, " ... ")
			t.nameSkipped(name)
		default:
			return false
		}
		return true
	}
}
