package evidence_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/charter-governance/charter/server/model"
)

func fixtures(tb testing.TB) map[string]string {
	names, err := filepath.Glob("testdata/output/*.txt")
	if err != nil || len(names) == 0 {
		tb.Fatal("no fixtures", err)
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

// With no exit code, and behind make, the output alone must tell how a run ended.
func TestRealOutput(t *testing.T) {
	t.Parallel()
	for name, output := range fixtures(t) {
		for _, newline := range []string{"\n", "\r\n"} {
			output := strings.ReplaceAll(output, "\n", newline)
			s := newSession(t, constitution(), editGo, sh("make test", 0, output).noExitCode())
			got := s.history[3].Result.Facts.Runs[0]
			var right bool
			switch _, kind, _ := strings.Cut(name, "-"); kind {
			case "pass", "colour", "json":
				right = got.Status == model.RunPassed && got.Passed == 3 && got.Skipped == 1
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
				t.Errorf("%s: got %+v", name, got)
			}
			if verdict := s.verify(report(output)); (verdict.Outcome == model.Accepted) != (got.Status == model.RunPassed) {
				t.Errorf("%s, pasted whole: got %+v", name, verdict)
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
