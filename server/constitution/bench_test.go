package constitution_test

import (
	"context"
	"fmt"
	"runtime"
	"testing"

	"github.com/charter-governance/charter/server/attention"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/evidence"
	"github.com/charter-governance/charter/server/mask"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

const benchRules = 650

// benchFolder has short rules, of which half forbid a command and half a write.
func benchFolder() []model.File {
	files := minimal.files()
	for i := range benchRules / 2 {
		command := fmt.Sprintf("command: {program: tool%d, subcommand: deploy%d, flags: [--force]}", i/5, i%5)
		write := fmt.Sprintf(`write: ["service%d/vendor%d/**"]`, i/5, i%5)
		for kind, enforce := range map[string]string{"commands": command, "writes": write} {
			text := fmt.Appendf(nil, "---\ndescription: Never do the thing numbered %d\nenforce:\n  - %s\n---\nAsk a maintainer to do the thing numbered %[1]d.\n", i, enforce)
			files = append(files, model.File{Path: fmt.Sprintf("rules/%s/r%d.md", kind, i), Data: text})
		}
	}
	return model.SortFiles(files)
}

// compiled is what a server holds of a revision in order to check actions.
type compiled struct {
	*constitution.Revision
	gate   *evidence.Gate
	scopes *attention.Scopes
}

func compileFolder(b *testing.B, files []model.File) compiled {
	b.Helper()
	revision, problems := constitution.Build(nil, files)
	if revision == nil {
		b.Fatal(lines(problems))
	}
	return compiled{revision, evidence.NewGate(revision.Constitution), attention.NewScopes(revision.Constitution)}
}

func BenchmarkRevisionSize(b *testing.B) {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // The first only ages what pools hold.
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	files := benchFolder()
	var held compiled
	b.ReportAllocs()
	for b.Loop() {
		held = compileFolder(b, files)
	}
	with := heap()
	runtime.KeepAlive(held)
	b.ReportMetric((with-heap())/benchRules, "retained-B/rule")
	runtime.KeepAlive(files)
}

// BenchmarkEvaluation does all that a check does between reading its request and recording its decision.
func BenchmarkEvaluation(b *testing.B) {
	bash := func(command string) model.Action { return model.Action{Tool: model.ToolBash, Command: command} }
	write := func(path string) model.Action {
		return model.Action{Tool: model.ToolWrite, Path: path, Content: "package unit\n\nfunc Answer() int { return 42 }\n"}
	}
	commands := []model.Action{
		bash("tool7 deploy2 --force ./pkg/unit1"), bash("tool8 deploy1 --quiet ./pkg/unit2"), bash("tool9 deploy0 --dry-run ./pkg/unit3"),
		bash("tool21 deploy3 --verbose ./pkg/unit4"), bash("tool40 deploy4 --quiet ./pkg/unit5"), bash("git diff --stat ./pkg/unit6"),
		bash("go test -race ./pkg/unit7"), bash("npm run --silent ./pkg/unit8"), bash("make lint -j4 ./pkg/unit9"), bash("docker build --pull ./pkg/unit10"),
	}
	writes := []model.Action{write("service7/vendor2/unit1/file1.go")}
	for i := range 9 {
		writes = append(writes, write(fmt.Sprintf("%s/api/unit%d/file%[2]d.go", []string{"src", "service12"}[i%2], i)))
	}
	scripts := []model.Action{
		bash(`git commit -m "Fix the build" && tool7 deploy2 --force`), bash("cd api && go test ./... 2>&1 | tail -20"), bash("rm -rf build/*.o"),
		bash(`grep -rn "func main" cmd | head`), bash("sed -i 's/a/b/' docs/README.md"), bash("echo $HOME > /tmp/out"),
	}
	held, session := compileFolder(b, benchFolder()), model.SessionInfo{WorkspaceRoot: "/repo"}
	for name, actions := range map[string][]model.Action{"commands": commands, "writes": writes, "scripts": scripts} {
		b.Run(name, func(b *testing.B) {
			var effects model.Effects
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				action := actions[i%len(actions)]
				effects = shell.Analyze(context.Background(), action, session.WorkspaceRoot, nil)
				verdict := held.Policy.Judge(action, &effects, session)
				held.gate.Observe(action, &effects, session.WorkspaceRoot)
				held.scopes.Touched(&effects)
				evidence.Redact(action, &effects, nil)
				for _, violation := range verdict.Violations {
					mask.Secrets(violation.Message)
				}
				if verdict.Effect.Permits() == (i%len(actions) == 0) {
					b.Fatalf("wrong verdict on %v", action)
				}
			}
		})
	}
}
