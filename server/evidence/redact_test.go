package evidence_test

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/charter-governance/charter/server/evidence"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

const secret = "Zq81mXv0Lr52TnWc7Ya4"

func outline(effects model.Effects) []string {
	lines := []string{effects.Unparsed}
	for _, inv := range effects.Invocations {
		lines = append(lines, inv.Program)
	}
	for _, target := range effects.Writes {
		lines = append(lines, target.Path)
	}
	return lines
}

func TestRedactKeepsEffects(t *testing.T) {
	t.Parallel()
	for _, command := range []string{
		"GITHUB_TOKEN=ghp_@@ gh pr list > prs.txt",
		"export DB_PASSWORD='two @@ words'; rm a",
		`curl -H "Authorization: Bearer @@" -o out.json localhost`,
		`curl -u admin:@@ -d '{"api_key": "@@"}' localhost`,
		`curl -d "{\"password\":\"@@\"}" localhost`,
		"psql postgres://app:@@" + "@localhost/db",
		"deploy --token @@ && mysql -p@@",
		"charter-client charter_@@ sk-ant-@@",
		"cat > a.txt <<'EOF'\n@@\nEOF\nrm b",
		"cat <<-EOF | tee a.txt\n\t@@\n\tEOF\nrm b",
		"bash -c 'cat > a.txt <<EOF\n@@\nEOF'",
		`echo "@@" > a.txt; printf '%s\n' '@@' >> b.txt`,
		"echo '-----BEGIN PRIVATE KEY-----\n@@\n-----END PRIVATE KEY-----' | ssh-add -",
		`grep "token=" a > "b"`,
	} {
		action := model.Action{Tool: model.ToolBash, Command: strings.ReplaceAll(command, "@@", secret)}
		before := shell.Analyze(context.Background(), action, root, nil)
		kept := evidence.Redact(action, &before, nil)
		if after := shell.Analyze(context.Background(), kept, root, nil); strings.Contains(kept.Command, secret) || !slices.Equal(outline(before), outline(after)) {
			t.Errorf("%q is stored as %q, with effects %q", command, kept.Command, outline(after))
		}
	}
}

func TestRedactArguments(t *testing.T) {
	t.Parallel()
	action := model.Action{Tool: "send", Arguments: map[string]any{
		"amount": 12.5, "auth": map[string]any{"apiKey": secret}, "body": "a\x00b",
		"argv": []any{"docker", "login", "-p", secret}, "cookies": map[string]any{"sid": secret}, "d": []any{[]any{"X-Api-Key", secret}},
		"db": []any{map[string]any{"name": "DB_PASS", "value": secret}}, "password": 90210471.0,
		"edits": []any{map[string]any{"new_string": secret}}, "rows": slices.Repeat([]any{strings.Repeat("é", 9000)}, 100),
	}}
	kept := evidence.Redact(action, &model.Effects{}, nil)
	data, err := json.Marshal(kept)
	if err != nil {
		t.Fatal(err)
	}
	if text := string(data); strings.Contains(text, secret) || strings.Contains(text, "90210471") || !strings.Contains(text, "DB_PASS") || strings.Contains(text, `\u0000`) || len(text) > 40<<10 || kept.Arguments["amount"] != 12.5 {
		t.Errorf("stored %d bytes (%v): %.300s", len(data), err, data)
	}
	if action.Arguments["auth"].(map[string]any)["apiKey"] != secret {
		t.Error("the caller's arguments were changed")
	}
}

func TestWhoseOutputIsKept(t *testing.T) {
	t.Parallel()
	const files, other, checks = 0, 1, 2
	steps := map[*step]int{new(read("a.go", "")): files, &editGo: files, {action: model.Action{Tool: "get_customer"}}: other}
	for command, shows := range map[string]int{
		"cat a.go": files, "sed -n 1,5p a.go": files, "nl -ba a.go | head": files, "git diff": files, "git -C x show HEAD:a": files,
		"git log -p": files, "grep -rn x .": files, "cat a.go && go test ./...": files, "find . -name a | xargs cat": files,
		"git status": other, "ls": other, "printenv API_TOKEN": other, "printenv X; go test ./...": other, "go test ./... && env": other,
		"echo $X; go test ./...": other, `X=1; echo "$X"; go test ./...`: other, "printenv X >&2; go test ./...": other, "export; go test ./...": other,
		"set -x; go test ./...": other, "go test ./... | xargs printenv": other, "bash -c 'psql -l; go test ./...'": other,
		"printenv X > /dev/stderr; go test ./...": other, "declare -p X; go test ./...": other, "bash dump.sh; go test ./...": other,
		"go test ./... | tail -5": checks, "go test ./... > t.log; tail t.log": checks, "cd a && timeout 60 go test ./... 2>&1 | grep -v '^ok'": checks,
		`set -e; export A=1; echo start; go test ./...; echo "exit $?"`: checks, "bash -c 'go test ./...'": checks, "uv run pytest": checks,
		"go test $(go list ./...)": checks, "make test": checks, "env CI=1 npm test": checks,
	} {
		steps[new(do(command))] = shows
	}
	for setting, least := range map[model.KeptOutput]int{"": checks, model.KeepCheckOutput: checks, model.KeepAllOutput: other, model.KeepNoOutput: checks + 1} {
		c := constitution()
		c.Privacy.Output = setting
		for step, shows := range steps {
			s := newSession(t, c, *step)
			if got := s.gate.Excerpt(s.history[0].Decision, "text"); (got != "") != (shows >= least) {
				t.Errorf("with output %q, %s %s: stored %q", setting, step.action.Tool, step.action.Command, got)
			}
		}
	}
}

func TestFactsHoldNoSecret(t *testing.T) {
	t.Parallel()
	c := constitution()
	c.Privacy.MaskPatterns = []string{"ACME-[0-9A-Za-z]+"}
	for _, command := range []string{
		"go test ./... -args --password 'two @@'", "TOKEN=@@; go test ./... -run $TOKEN", "go test ./ACME-@@/...", "touch ACME-@@.go",
		"./e2e --token 'two @@'", "touch ghp_@@.txt", "cat ACME-@@; go test ./...",
	} {
		facts := newSession(t, c, do(strings.ReplaceAll(command, "@@", secret))).history[0].Decision.Facts
		if data, _ := json.Marshal(facts); strings.Contains(string(data), secret) || len(facts.Runs)+len(facts.Writes)+len(facts.UnknownRunner) == 0 {
			t.Errorf("%s: stored %s", command, data)
		}
	}
}

func FuzzExcerpt(f *testing.F) {
	f.Add("é\x00\xff\x1b[0m", uint16(9000))
	f.Add("x", uint16(2030))
	f.Fuzz(func(t *testing.T, text string, times uint16) {
		filler := strings.Repeat(text[:min(len(text), 16)], int(times))
		got := evidence.Ends(nil, filler+"\n\nghp_"+secret+"\n"+filler+"\n\nthe end")
		if !utf8.ValidString(got) || strings.Contains(got, "\x00") || len(got) > 9<<10 || strings.Contains(got, "ghp_"+secret[:8]) {
			t.Errorf("stored %d bytes: %.200q", len(got), got)
		}
	})
}

func BenchmarkObserveAndRedact(b *testing.B) {
	gate := evidence.NewGate(constitution())
	for name, s := range map[string]step{"command": do("git status --short && ls src"), "edit": editGo, "tests": goPass} {
		effects := shell.Analyze(context.Background(), s.action, root, nil)
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				gate.Observe(s.action, &effects, root)
				evidence.Redact(s.action, &effects, nil)
			}
		})
	}
}

func BenchmarkAssess(b *testing.B) {
	s := newSession(b, constitution(), pyPass)
	result := model.Result{Output: strings.Repeat("tests/test_calc.py::test_divide PASSED [ 50%]\n", 100_000) + pyOK}
	b.SetBytes(int64(len(result.Output)))
	for b.Loop() {
		s.gate.Assess(s.history[0].Decision, result)
	}
}
