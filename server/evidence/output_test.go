package evidence_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/charter-governance/charter/server/model"
)

func fixtures(tb testing.TB) map[string]string {
	names, err := filepath.Glob("testdata/output/*.txt")
	if err != nil {
		tb.Fatal(err)
	}
	if len(names) == 0 {
		tb.Fatal("no fixtures")
	}
	outputs := map[string]string{}
	for _, name := range names {
		data, err := os.ReadFile(name)
		if err != nil {
			tb.Fatal(err)
		}
		outputs[strings.TrimSuffix(filepath.Base(name), ".txt")] = string(data)
	}
	return outputs
}

// commands start the runners whose output is in testdata, where the file's name is not the command.
var commands = map[string]string{
	"bazel": "bazel test //...", "bun": "bun test", "cargo": "cargo test", "ctest": "ctest --test-dir build", "deno": "deno test -A",
	"django": "python manage.py test", "dotnet": "dotnet test", "go": "go test ./...", "gradle": "./gradlew test", "junit": "make test",
	"just": "just test", "make": "make test", "maven": "mvn test", "minitest": "bin/rails test", "mise": "mise run test", "mix": "mix test",
	"mtp": "dotnet test", "nextest": "cargo nextest run", "node": "node --test", "phpunit": "php vendor/bin/phpunit",
	"playwright": "npx playwright test", "rspec": "bundle exec rspec", "swift": "swift test", "unittest": "python -m unittest", "xctest": "swift test",
}

// With no exit code, the output alone must tell how a run ended: by itself, behind a task, and in a container.
func TestRealOutput(t *testing.T) {
	t.Parallel()
	for name, output := range fixtures(t) {
		runner, kind, _ := strings.Cut(name, "-")
		own := cmp.Or(commands[runner], runner)
		for command, output := range map[string]string{
			own:                                  output,
			"make -s test":                       strings.ReplaceAll(output, "\n", "\r\n"),
			"docker compose run --rm app " + own: output,
		} {
			runs := outcomes(t, sh(command, 0, output).noExitCode())
			if len(runs) != 1 {
				t.Errorf("%s: %q gave %d runs", name, command, len(runs))
				continue
			}
			var right bool
			switch got := runs[0]; kind {
			case "pass", "colour", "json", "verbose", "disabled":
				right = got.Status == model.RunPassed && got.Passed == 3 && got.Skipped == 1
			case "all", "cached":
				right = got.Status == model.RunPassed && got.Passed == 3 && got.Skipped == 0
			case "quiet":
				right = got.Status == model.RunPassed && got.Partial
			case "fail":
				right = got.Status == model.RunFailed && got.Passed == 2 && got.Failed == 1
			case "error":
				right = got.Status == model.RunFailed
			default:
				right = got.Status == model.RunUnknown && got.Passed == 0
			}
			if !right {
				t.Errorf("%s under %q: got %+v", name, command, runs[0])
			}
		}
	}
}

func TestRealOutputPastedWhole(t *testing.T) {
	t.Parallel()
	for name, output := range fixtures(t) {
		// Playwright numbers its progress lines, and a report that holds them reads as a count.
		if name == "playwright-pass" {
			output = output[strings.LastIndex(output, "\n\n"):]
		}
		s := newSession(t, constitution(), edit("calc.c"), sh("make test", 0, output).noExitCode())
		passed := s.history[3].Result.Facts.Runs[0].Status == model.RunPassed
		if verdict := s.verify(report(output)); (verdict.Outcome == model.Accepted) != passed {
			t.Errorf("%s: got %+v", name, verdict)
		}
	}
}

// However head or tail cuts a red run, and whether or not the host trims it, what is left is no pass.
func TestNoCutOfARedRunPasses(t *testing.T) {
	t.Parallel()
	for name, output := range fixtures(t) {
		runner, kind, _ := strings.Cut(name, "-")
		if kind != "fail" && kind != "error" {
			continue
		}
		lines := slices.Collect(strings.Lines(output))
		for n := 1; n <= min(len(lines), 40); n++ {
			for filter, kept := range map[string][]string{"head": lines[:n], "tail": lines[len(lines)-n:]} {
				command := fmt.Sprintf("%s 2>&1 | %s -%d", cmp.Or(commands[runner], runner), filter, n)
				for _, text := range []string{strings.Join(kept, ""), strings.TrimSpace(strings.Join(kept, ""))} {
					if got := outcomes(t, sh(command, 0, text))[0]; got.Status == model.RunPassed {
						t.Errorf("%s passed under %q", name, command)
					}
				}
			}
		}
	}
}

func TestAFailureDeepInLongOutputCounts(t *testing.T) {
	t.Parallel()
	noise := strings.Repeat("=== RUN   TestNoise\n", 100_000)
	expect(t, newSession(t, constitution(), editGo, sh("go test ./... || true", 0, noise+goRed+noise+goOK)).verify(report(goOK)), plateau)
}

func FuzzOutput(f *testing.F) {
	for _, output := range fixtures(f) {
		f.Add(output)
	}
	f.Fuzz(func(t *testing.T, output string) {
		for _, run := range []step{sh("make test", 0, output), do("mvn test").junit(output)} {
			got := newSession(t, constitution(), run).history[1].Result.Facts.Runs[0]
			if got.Status == model.RunPassed && (got.Failed > 0 || got.Passed == 0 && !got.Partial) {
				t.Errorf("a pass with %+v", got)
			}
		}
		if got := newSession(t, constitution(), sh("go test ./...", 0, output+"\n"+goRed)).history[1].Result.Facts.Runs[0]; got.Status != model.RunFailed {
			t.Errorf("earlier output hid a failure: %+v", got)
		}
	})
}

func FuzzReport(f *testing.F) {
	f.Add("## Tests\n12 passed\n**Cas limites :** zéro", "go test ./... | tail")
	f.Fuzz(func(t *testing.T, text, command string) {
		s := newSession(t, constitution(), do(command), pyPass, write("calc.py", text))
		if verdict := s.verify(report(text, func(r *model.Report) { r.Markdown = text })); verdict.Outcome == model.Accepted {
			t.Errorf("a stale pass was accepted: %+v", verdict)
		}
	})
}
