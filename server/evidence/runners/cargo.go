package runners

import (
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

var cargo = Runner{
	Name: "cargo", Language: "rust", suffixes: ".rs", programs: "cargo",
	valued:  `-p --package --test --bin --example --features -F --target --target-dir --manifest-path -j --jobs --profile --exclude --skip --test-threads --color -E`,
	filters: `-p --package --test --bin --example --lib --doc --exclude --skip --ignored -E`, idle: `--no-run --list`,
	selects: func(l *commandLine) bool {
		l.operands = slices.DeleteFunc(l.operands, func(word string) bool { return strings.HasPrefix(word, "+") })
		return l.take("test t") || l.take("nextest") && l.take("run")
	},
	// Its operands are parts of test names.
	whole:  func(string) bool { return false },
	reader: readCargo,
}

func readCargo(t *Tally) func(string) bool {
	return func(line string) bool {
		switch {
		case strings.HasPrefix(line, "Summary [") && strings.Contains(line, " run: "):
			// nextest's summary takes in the results that its failed tests printed.
			*t = Tally{Broken: t.Red(), Passed: t.Passed}
			t.add(readCounts(line))
		case model.HasAnyPrefix(line, "test result: ok.", "test result: FAILED."):
			t.add(readCounts(line))
			t.Broken = t.Broken || strings.Contains(line, "FAILED")
		case model.HasAnyPrefix(line, "error: test failed", "error: test run failed", "error: doctest failed", "error: could not compile"),
			strings.HasPrefix(line, "error: ") && model.ContainsAny(line, " target failed", " targets failed"):
			t.Broken = true
		case strings.HasPrefix(line, "test ") && strings.Contains(line, " ... ignored"):
			name := firstWord(line[len("test "):])
			t.nameSkipped(name[strings.LastIndexByte(name, ':')+1:])
		default:
			return false
		}
		return true
	}
}
