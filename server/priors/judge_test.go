package priors_test

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/glob"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/priors"
	"github.com/charter-governance/charter/server/shell"
)

func bash(command string) model.Action { return model.Action{Tool: model.ToolBash, Command: command} }

func judge(policy *priors.Policy, action model.Action) model.Verdict {
	effects := shell.Analyze(context.Background(), action, "/repo", nil)
	return policy.Judge(action, &effects, model.SessionInfo{WorkspaceRoot: "/repo", Agent: "support"})
}

func constitutionOf(entries ...model.Enforcement) *model.Constitution {
	c := &model.Constitution{Checks: []model.Check{{Name: "links", Subject: model.SubjectOperands}, {Name: "order", Subject: "id"}}}
	for i, entry := range entries {
		c.Rules = append(c.Rules, model.Rule{ID: fmt.Sprintf("r%05d", i), Body: "Ask first.", Enforce: []model.Enforcement{entry}})
	}
	return c
}

func compile(tb testing.TB, entries ...model.Enforcement) *priors.Policy {
	tb.Helper()
	policy, problems := priors.Compile(constitutionOf(entries...))
	require.Empty(tb, problems)
	return policy
}

func TestGlobs(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		glob, command string
		want          model.Effect
	}{
		{"**/.env", "cat api/.env", model.Deny}, {"**/.env", "cat .env*", model.Deny}, {"**/.env", "cat *", model.Allow},
		{"**/.env", "rm -rf build", model.Allow}, {"**/.env", "grep -r x .", model.Allow}, {"**/.env", "rm -rf .", model.Ask},
		{"**/*.pem", "rm test_*", model.Allow}, {"**/*.{pem,key}", "rm /tmp/*.key", model.Deny},
		{"db/**", "find . -name '*.sql' -delete", model.Ask}, {"db/**", "find . -name '*.pyc' -delete", model.Allow},
		{"db/**", "gofmt -w db", model.Deny}, {"db/**", "gofmt -w .", model.Allow}, {"db/**", "grep -r x .", model.Deny},
		{"db/**/*.sql", "rm -rf db", model.Deny}, {"db/**/*.sql", "rm -rf db/old", model.Ask}, {"db/**/*.sql", "rm db/a.md", model.Allow},
		{"db", "touch db/a", model.Deny}, {"./db/", "touch db/a", model.Deny}, {"Makefile", "find . -name '*.go' -delete", model.Allow},
		{"db/**", "grep -r x . --exclude-dir=db", model.Allow}, {"db/**", "grep -r x . --exclude-dir=db2", model.Deny},
		{"/repo/db/**", "touch db/a", model.Deny}, {"/**", "touch a", model.Allow}, {"/**", "touch /tmp/a", model.Deny},
	} {
		policy := compile(t, model.Enforcement{Write: []string{c.glob}}, model.Enforcement{Read: []string{c.glob}})
		assert.Equal(t, c.want, judge(policy, bash(c.command)).Effect, "%s against %s", c.command, c.glob)
	}
}

func TestTouches(t *testing.T) {
	t.Parallel()
	assert.True(t, glob.Touches("**/*.go", model.Target{Path: "src", Recursive: true}))
	assert.True(t, glob.Touches("src/**", model.Target{Path: ".", Certainty: model.WholeTree}))
	assert.True(t, glob.Touches("src/**", model.Target{Certainty: model.Unknown}))
	assert.False(t, glob.Touches("**/*.go", model.Target{Path: "src/*.md", Certainty: model.Pattern}))
}

func TestEveryRuleIsNamed(t *testing.T) {
	t.Parallel()
	policy := compile(t, model.Enforcement{Write: []string{"db/**"}, Effect: model.Warn},
		model.Enforcement{Command: &model.CommandPattern{Programs: []string{"rm"}}, Write: []string{"db/**"}, Effect: model.Halt, Message: "Stop."})
	assert.Equal(t, model.Verdict{Effect: model.Halt, Violations: []model.Violation{
		{RuleID: "r00000", Effect: model.Warn, Line: 2, Message: "This removes `db/a` (covered by `db/**`). Ask first."},
		{RuleID: "r00001", Effect: model.Halt, Line: 2, Message: "This runs `rm` and removes `db/a` (covered by `db/**`). Stop."},
	}}, judge(policy, bash("ls\nrm db/a db/b")))
	assert.Equal(t, model.Warn, judge(policy, bash("rm x && touch db/a")).Effect)
}

func TestConditions(t *testing.T) {
	t.Parallel()
	policy := compile(t, model.Enforcement{Tool: []string{"*refund"}, When: `arguments.amount > 100 && session.agent == "support"`, Effect: model.Ask},
		model.Enforcement{Tool: []string{"Bash"}, When: `effects.removes.size() > 2 || effects.commands.exists(c, "--all" in c.flags)`})
	for amount, want := range map[any]model.Effect{100.0: model.Allow, 100.5: model.Ask, "many": model.Deny} {
		assert.Equal(t, want, judge(policy, model.Action{Tool: "pay/refund", Arguments: map[string]any{"amount": amount}}).Effect, amount)
	}
	assert.Contains(t, judge(policy, model.Action{Tool: "refund"}).Violations[0].Message, "could not be evaluated")
	for command, want := range map[string]model.Effect{"rm a b": model.Allow, "rm a b c": model.Deny, "tool --all": model.Deny} {
		assert.Equal(t, want, judge(policy, bash(command)).Effect, command)
	}
}

func TestRequirements(t *testing.T) {
	t.Parallel()
	policy := compile(t, model.Enforcement{Tool: []string{"refund"}, Requires: "order"},
		model.Enforcement{Command: &model.CommandPattern{Programs: []string{"blog"}, Subcommands: []string{"publish"}}, Requires: "links"})
	verdict := judge(policy, bash(`blog publish ./a.md; blog publish "$POST"`))
	require.Equal(t, model.Allow, verdict.Effect)
	require.Len(t, verdict.Requirements, 2)
	assert.Equal(t, []string{"a.md"}, verdict.Requirements[0].Subjects)
	assert.True(t, verdict.Requirements[1].SubjectUnknown)
	assert.Equal(t, []string{"7"}, judge(policy, model.Action{Tool: "refund", Arguments: map[string]any{"id": 7.0}}).Requirements[0].Subjects)
}

func TestStrictAndLimits(t *testing.T) {
	t.Parallel()
	policy, _ := priors.Compile(&model.Constitution{Settings: model.Settings{Strict: true}})
	assert.Equal(t, model.Ask, judge(policy, bash(`rm "$FILE"`)).Effect)
	assert.Equal(t, model.Allow, judge(policy, bash("make && rm a")).Effect)
	assert.Equal(t, model.Deny, judge(policy, bash(strings.Repeat("a; ", 4<<20))).Effect)
}

func TestProblems(t *testing.T) {
	t.Parallel()
	for want, entry := range map[string]model.Enforcement{
		"at least one": {}, "left open": {Write: []string{"a/[b"}}, "negated": {Read: []string{"!a"}}, "resolved": {Write: []string{"../a"}},
		"comand": {When: `action.comand == ""`}, "true or false": {When: "action.tool"}, "does not define": {Tool: []string{"a"}, Requires: "b"},
		"could cost":    {When: "effects.reads.all(a, effects.reads.all(b, effects.reads.all(c, a + b != c)))"},
		"base name":     {Command: &model.CommandPattern{Programs: []string{"git push"}}},
		"runs commands": {Tool: []string{"Write"}, Command: &model.CommandPattern{Programs: []string{"git"}}},
	} {
		entry.At = model.Position{File: "rules/a.md", Line: 3}
		_, problems := priors.Compile(constitutionOf(entry))
		if assert.Len(t, problems, 1, want) {
			assert.Contains(t, problems[0].Message, want)
			assert.Equal(t, entry.At, problems[0].Position)
		}
	}
}

func TestExampleIsJudgedByItsOwnRule(t *testing.T) {
	t.Parallel()
	c := constitutionOf(model.Enforcement{Write: []string{"a"}, Effect: model.Halt}, model.Enforcement{Write: []string{"b"}})
	c.Rules[0].Examples = []model.RuleExample{{Action: bash("rm a"), Want: model.Deny}, {Action: bash("rm b"), Want: model.Deny}}
	policy, _ := priors.Compile(c)
	problems := policy.RunExamples()
	require.Len(t, problems, 1)
	assert.Contains(t, problems[0].Message, "`rm b` is listed under deny, but this rule gives allow")
}

func manyEntries(count int) (entries []model.Enforcement) {
	globs := []string{"area%d/**", "**/*.ext%d", "services/s%d/**/*.go", "**/secret%d/**"}
	for i := range count / 2 {
		command := &model.CommandPattern{Programs: []string{fmt.Sprint("tool", i%40)}, Subcommands: []string{fmt.Sprint("verb", i)}, Flags: []string{"--force"}}
		entries = append(entries, model.Enforcement{Command: command}, model.Enforcement{Write: []string{fmt.Sprintf(globs[i%len(globs)], i)}})
	}
	return entries
}

func BenchmarkCheck(b *testing.B) {
	actions := []model.Action{
		bash("tool3 verb3 --force"), bash("tool3 verb3 --quiet x"), bash("go test ./... 2>&1 | tail -20"), bash("rm -rf build"),
		bash("sed -i 's/a/b/' services/s2/README.md"), {Tool: "Write", Path: "src/api/a.go"}, {Tool: "Edit", Path: "/repo/services/s6/a.md"},
	}
	for _, rules := range []int{650, 6500} {
		b.Run(fmt.Sprint(rules), func(b *testing.B) {
			policy := compile(b, manyEntries(rules)...)
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if n := i % len(actions); judge(policy, actions[n]).Effect.Permits() == (n == 0) {
					b.Fatalf("wrong verdict on %v", actions[n])
				}
			}
		})
	}
}

func BenchmarkPolicySize(b *testing.B) {
	c := constitutionOf(manyEntries(650)...)
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	var fleets [100]*priors.Policy
	before := heap()
	for b.Loop() {
		for i := range fleets {
			fleets[i], _ = priors.Compile(c)
		}
	}
	b.ReportMetric((heap()-before)/1e6, "MB/100-fleets")
	runtime.KeepAlive(&fleets)
}

func TestCostOverrunDenies(t *testing.T) {
	t.Parallel()
	policy := compile(t, model.Enforcement{Tool: []string{"send"}, When: "arguments.words.exists(w, arguments.body.contains(w))", Effect: model.Ask})
	words := make([]any, 200)
	for i := range words {
		words[i] = "absent"
	}
	verdict := judge(policy, model.Action{Tool: "send", Arguments: map[string]any{"words": words, "body": strings.Repeat("x", 1<<20)}})
	require.Equal(t, model.Deny, verdict.Effect)
	assert.Contains(t, verdict.Violations[0].Message, "cost limit")
}
