package evidence_test

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/charter-governance/charter/server/evidence"
	"github.com/charter-governance/charter/server/mask"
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
		kept := evidence.Redact(action, &before)
		if after := shell.Analyze(context.Background(), kept, root, nil); strings.Contains(kept.Command, secret) || !slices.Equal(outline(before), outline(after)) {
			t.Errorf("%q is stored as %q, with effects %q", command, kept.Command, outline(after))
		}
	}
}

func TestMaskLeavesOrdinaryText(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"go test ./token/... -run TestPassword", "git clone git@example.com:a/b", "TOKEN=$TOKEN make", "max_tokens=5",
		"TOKEN_FILE=a.txt", "task-runner-for-the-whole-fleet-2", "npm i @scope/pkg@1.2",
	} {
		if got := mask.Secrets(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestRedactArguments(t *testing.T) {
	t.Parallel()
	action := model.Action{Tool: "send", Arguments: map[string]any{
		"amount": 12.5, "auth": map[string]any{"apiKey": secret}, "body": "a\x00b",
		"edits": []any{map[string]any{"new_string": secret}}, "rows": slices.Repeat([]any{strings.Repeat("é", 9000)}, 100),
	}}
	kept := evidence.Redact(action, &model.Effects{})
	data, err := json.Marshal(kept)
	if err != nil {
		t.Fatal(err)
	}
	if text := string(data); strings.Contains(text, secret) || strings.Contains(text, `\u0000`) || len(text) > 40<<10 || kept.Arguments["amount"] != 12.5 {
		t.Errorf("stored %d bytes (%v): %.300s", len(data), err, data)
	}
	if action.Arguments["auth"].(map[string]any)["apiKey"] != secret {
		t.Error("the caller's arguments were changed")
	}
}

func TestExcerptHoldsNoFileContents(t *testing.T) {
	t.Parallel()
	for command, kept := range map[string]bool{
		"cat a.go": false, "sed -n 1,5p a.go": false, "nl -ba a.go | head": false, "git diff": false, "git -C x show HEAD:a": false,
		"git log -p": false, "grep -rn x .": false, "cat a.go && go test ./...": false, "find . -name a | xargs cat": false,
		"go test ./... | tail -5": true, "go test ./... > t.log; tail t.log": true, "git status": true, "ls": true,
	} {
		if got := evidence.Excerpt(newSession(t, constitution(), do(command)).history[0].Decision, "text"); (got != "") != kept {
			t.Errorf("%s: stored %q", command, got)
		}
	}
	for _, s := range []step{read("a.go", ""), editGo} {
		if got := evidence.Excerpt(newSession(t, constitution(), s).history[0].Decision, "text"); got != "" {
			t.Errorf("%s: stored %q", s.action.Tool, got)
		}
	}
}

func FuzzExcerpt(f *testing.F) {
	f.Add("é\x00\xff\x1b[0m", uint16(9000))
	f.Add("x", uint16(2030))
	f.Fuzz(func(t *testing.T, text string, times uint16) {
		filler := strings.Repeat(text[:min(len(text), 16)], int(times))
		got := evidence.Excerpt(&model.Decision{}, filler+"\n\nghp_"+secret+"\n"+filler+"\n\nthe end")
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
				evidence.Redact(s.action, &effects)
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
