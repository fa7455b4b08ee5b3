package runners

import (
	"encoding/json"
	"path"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

var golang = Runner{
	Name: "go", Language: LangGo, FailureLine: "FAIL", suffixes: ".go", programs: "go richgo gotestsum",
	valued:  `-C -run -skip -bench -benchtime -count -cpu -timeout -tags -p -parallel -coverprofile -covermode -coverpkg -cpuprofile -memprofile -o -ldflags -gcflags -mod -vet -exec -list -fuzz -fuzztime -shuffle -f -format -junitfile -jsonfile`,
	filters: `-run -skip -test.run -test.skip`, idle: `-c -list -n -exec`, chdir: `-C`, variables: "GOFLAGS",
	split:   func(arg string) (string, string, bool) { return splitAtEquals("-" + strings.TrimLeft(arg, "-")) },
	selects: selectGo,
	whole:   func(target string) bool { return target == "..." || target == "all" },
	reader:  readGo,
	finish:  func(t *Tally) { t.Partial = t.Passed+t.Skipped == 0 },
}

func selectGo(l *commandLine) bool {
	if l.program != "gotestsum" && !l.take("test") {
		return false
	}
	if count, _ := l.value("-count"); count == "0" {
		l.Idle = "-count"
	}
	if len(l.operands) == 0 || len(l.operands) == 1 && path.Clean(l.operands[0]) == "." {
		l.operands, l.Scope.Shallow = nil, true
	}
	return true
}

var (
	goPackage = model.LazyRegexp(`^(ok|FAIL|\?)\s+(\S+)\s+(\d+\.\d+s|\(cached\)|\[[a-z ]+\])(.*)$`)
	gotestsum = model.LazyRegexp(`^DONE (\d+) tests?(?:, (\d+) skipped)?(?:, (\d+) failures?)?(?:, (\d+) errors?)? in `)
)

func readGo(t *Tally) func(string) bool {
	// The first subtotal counts the tests that passed, less subtests.
	t.Subtotals = []int{0}
	return func(line string) bool {
		if model.HasAnyPrefix(line, `{"Time":`, `{"Action":`) {
			var event struct{ Output string }
			if json.Unmarshal([]byte(line), &event) == nil {
				line = strings.TrimSpace(event.Output)
			}
		}
		switch {
		case strings.HasPrefix(line, "--- PASS: "):
			if t.Passed++; !strings.Contains(line, "/") {
				t.Subtotals[0]++
			}
		case strings.HasPrefix(line, "--- FAIL: "):
			t.Failed++
		case strings.HasPrefix(line, "--- SKIP: "):
			t.Skipped++
			t.nameSkipped(firstWord(line[len("--- SKIP: "):]))
		case line == "FAIL":
			t.Broken = true
		case model.HasAnyPrefix(line, "go: cannot ", "go: go.mod ", "go: error", "go: updates to go.mod", "no packages to test", "pattern ./"):
			t.Aborted = true
		case strings.HasPrefix(line, "DONE ") && gotestsum().MatchString(line):
			m := gotestsum().FindStringSubmatch(line)
			t.addTotal(number(m[1]), number(m[3])+number(m[4]), number(m[2]))
		case model.HasAnyPrefix(line, "ok ", "ok\t", "FAIL", "?") && goPackage().MatchString(line):
			m := goPackage().FindStringSubmatch(line)
			t.Summaries++
			t.Broken = t.Broken || m[1] == "FAIL"
			if m[1] == "ok" && !strings.Contains(line, "[no test") {
				t.Packages = append(t.Packages, m[2])
			}
		default:
			return false
		}
		return true
	}
}
