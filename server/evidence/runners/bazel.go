package runners

import (
	"strings"

	"github.com/charter-governance/charter/server/model"
)

var bazel = Runner{
	Name: "bazel", FailsWhenEmpty: true, programs: "bazel bazelisk",
	valued:  `-c --compilation_mode -j --jobs --config --define --platforms --test_output --test_summary --test_filter --test_arg --test_env --test_timeout --test_tag_filters --test_size_filters --test_lang_filters --runs_per_test --output_base`,
	filters: `--test_filter --test_tag_filters --test_size_filters --test_lang_filters --test_timeout_filters`, idle: `--nobuild`,
	selects: selectBazel,
	whole:   func(target string) bool { return target == "..." },
	reader:  readBazel,
}

// selectBazel turns labels into the folders of their packages: //calc:all is calc.
func selectBazel(l *commandLine) bool {
	if !l.take("test coverage") {
		return false
	}
	for i, label := range l.operands {
		folder, name, _ := strings.Cut(strings.TrimPrefix(label, "//"), ":")
		if l.operands[i] = folder; folder == "" {
			l.operands[i] = ":" + name
		} else if name != "" && !listed("all * all-targets", name) {
			l.filters = append(l.filters, ":"+name)
		}
	}
	for _, option := range l.options {
		if strings.HasPrefix(option.Name, "-//") {
			l.filters = append(l.filters, option.Name)
		}
	}
	return true
}

var bazelSummary = model.LazyRegexp(`^Executed \d+ out of \d+ tests?: (.*)`)

func readBazel(t *Tally) func(string) bool {
	return func(line string) bool {
		switch {
		case strings.HasPrefix(line, "Executed ") && bazelSummary().MatchString(line):
			// It counts test targets, and a cached one as passed: "2 tests pass and 1 fails locally".
			c := countsBefore(bazelSummary().FindStringSubmatch(line)[1])
			t.add(c.of("test tests"), c.of("fail fails"), c.of("was were"))
		case model.HasAnyPrefix(line, "FAILED: Build did NOT complete", "ERROR: Build did NOT complete", "All tests passed but there were other errors"):
			t.Broken = true
		case strings.HasPrefix(line, "ERROR: No test targets were found"):
			t.Summaries++
		default:
			return false
		}
		return true
	}
}
