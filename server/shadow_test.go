package server_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/servertest"
)

func inShadow(enforce string) string { return ruleFile(enforce + "\nmode: shadow") }

func shadowRows(t *testing.T, s *servertest.Server) []string {
	t.Helper()
	return servertest.Column[string](t, s, `SELECT concat_ws(' ', rule_id, effect, CASE WHEN failed THEN 'failed' END) FROM audit.shadow_decisions ORDER BY seq, rule_id`)
}

func shadowReport(t *testing.T, c *client.Client, fleet, id string) *charterv1.ShadowReport {
	t.Helper()
	got, err := c.Constitution.GetRule(t.Context(), &charterv1.GetRuleRequest{Fleet: fleet, Id: id})
	require.NoError(t, err)
	return got.GetShadowReport()
}

func TestARuleInShadowIsRecordedAndNeverMet(t *testing.T) {
	t.Parallel()
	s, ctx := servertest.Start(t), t.Context()
	s.Apply(t, map[string]string{
		"rules/trial-halt.md":    inShadow("{command: {program: deploy}, effect: halt}\nalways: true\nrefs: [quality-gate]"),
		"rules/trial-confirm.md": inShadow("{write: 'prod/**', effect: confirm}\npaths: ['prod/**']"),
		"rules/trial-error.md":   inShadow(`{tool: refund, when: arguments.amount > 5}`),
		"rules/trial-tests.md":   inShadow(`{command: {program: ship}, requires: tests}`),
		"rules/trial-limit.md":   inShadow(`{tool: mail, limit: {count: 1}}`),
		"rules/trial-after.md":   inShadow(`{tool: upload, after: {tool: mail}}`),
		"rules/trial-reset.md":   inShadow(`{command: {program: git, subcommand: stash clear}}`),
	})
	session, upload, mail := s.Session(t), &charterv1.Action{Tool: "upload"}, &charterv1.Action{Tool: "mail"}
	var told []any
	tell := func(answer any, err error) {
		require.NoError(t, err)
		told = append(told, answer)
	}
	for _, action := range []*charterv1.Action{servertest.Bash("deploy"), servertest.Bash("ship"), {Tool: "refund"}, upload, mail, mail, upload} {
		tell(requireEffect(t, session, action, allow), nil)
	}
	perform(t, session, servertest.Bash("pytest"), 0, "3 passed in 0.10s")
	requireEffect(t, session, servertest.Bash("ship"), allow)
	tell(requireEffect(t, session, servertest.Write("prod/app.yaml", "a"), allow), nil)
	assert.Empty(t, servertest.Column[string](t, s, `SELECT kind FROM audit.escalations UNION ALL SELECT kind FROM audit.events WHERE body -> 'guarded' IS NOT NULL`))
	// The folder's own rule would stand for the pack's, were it enforced.
	requireEffect(t, session, servertest.Bash("git stash clear"), ask, "packs/git/saved-work")
	assert.Equal(t, []string{
		"trial-halt halt", "trial-tests deny", "trial-error deny failed", "trial-limit deny", "trial-after deny", "trial-confirm confirm", "trial-reset deny",
	}, shadowRows(t, s))

	explain := &charterv1.ExplainActionRequest{SessionId: session.ID, Action: servertest.Bash("deploy")}
	for _, c := range []*client.Client{s.Orchestrator, s.Dial(t, session.AgentToken)} {
		tell(c.Actions.ExplainAction(ctx, explain))
		tell(c.Routing.RouteRules(ctx, &charterv1.RouteRulesRequest{SessionId: session.ID, Task: "a rule of the test", Paths: []string{"prod/a"}}))
		tell(c.Constitution.ListRules(ctx, &charterv1.ListRulesRequest{}))
		tell(c.Constitution.ListConstraints(ctx, &charterv1.ListConstraintsRequest{}))
		tell(c.Skills.GetGenerationContext(ctx, &charterv1.GetGenerationContextRequest{Workflow: "ship and deploy"}))
		_, err := c.Constitution.GetRule(ctx, &charterv1.GetRuleRequest{Id: "trial-halt"})
		requireRefusal(t, err, codes.NotFound, "RULE_NOT_FOUND")
	}
	tell(s.Orchestrator.Skills.ProposeSkill(ctx, skillProposal("release", "1.0.0", "Run this:\n\n```sh\ndeploy\nship\n```\n")))
	for _, answer := range told {
		assert.NotContains(t, answer.(interface{ String() string }).String(), "trial-")
	}
	explained, err := s.Admin.Actions.ExplainAction(ctx, explain)
	require.NoError(t, err)
	assert.Len(t, explained.GetShadowViolations(), 1)
	assert.False(t, explained.GetHalted())
	assert.Empty(t, ledgerFaults(t, s.Admin, nil))
}

func TestCostlyRulesInShadowDenyNothing(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	const costly = `{tool: sort, when: 'arguments.words.exists(w, arguments.text.contains(arguments.text + w))'}`
	s.Apply(t, map[string]string{
		"rules/a.md": inShadow(costly), "rules/b.md": inShadow(costly), "rules/c.md": inShadow(`{tool: sort, when: "false"}`),
		"rules/d.md": inShadow(`{command: {program: ship}, requires: tests}`),
	})
	arguments, err := structpb.NewStruct(map[string]any{"text": strings.Repeat("a ", 10_000), "words": []any{"b"}})
	require.NoError(t, err)
	session := s.Session(t)
	requireEffect(t, session, &charterv1.Action{Tool: "sort", Arguments: arguments}, allow)
	requireEffect(t, session, servertest.Bash(strings.Repeat("ship;", 600)), allow)
	assert.Equal(t, []string{"a deny failed", "b deny failed", "c deny failed", "d deny"}, shadowRows(t, s))
}

func TestAShadowReportCountsSinceTheRuleChangedAndOutlivesErasure(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	rules := map[string]string{"rules/trial.md": inShadow(`{command: {program: [deploy, ls]}}`)}
	s.Apply(t, rules)
	member, colleague := twoMembers(t, s)
	own, other := startAs(t, member, &charterv1.StartSessionRequest{}), startAs(t, colleague, &charterv1.StartSessionRequest{})
	requireEffect(t, own, servertest.Bash("ls"), allow)
	rules["rules/trial.md"] = inShadow(`{command: {program: deploy}}`)
	s.Apply(t, rules)
	assert.Zero(t, shadowReport(t, s.Admin, "", "trial").GetCount())
	private := requireEffect(t, other, servertest.Bash("deploy Quillon"), allow)
	requireEffect(t, own, servertest.Bash("deploy"), allow)
	latest := requireEffect(t, other, servertest.Bash("deploy"), allow)
	rules["rules/other.md"] = ruleFile(`{tool: other}`)
	s.Apply(t, rules)
	erase(t, s, &charterv1.EraseTextRequest{Entry: private.GetDecisionId()})

	report := shadowReport(t, s.Admin, "", "trial")
	assert.Equal(t, []int32{3, 2, 2, 2}, []int32{report.GetCount(), report.GetSessionCount(), report.GetActionCount(), report.GetActions()[0].GetCount()})
	assert.Equal(t, latest.GetDecisionId(), report.GetActions()[0].GetDecisionId())
	assert.Equal(t, model.Erased, report.GetActions()[1].GetAction().GetCommand())

	grant(t, s.Admin, forFleet("other"))
	s.Fleet(t, "docs")
	personal, err := s.Admin.Access.CreateSQLLogin(t.Context(), &charterv1.CreateSQLLoginRequest{Name: uniqueRole(t, s), Principal: "engineer-1"})
	require.NoError(t, err)
	const seen = `SELECT command FROM shadow_decisions UNION ALL SELECT rule_id FROM exceptions`
	whole := connectAs(t, createLogin(t, s, uniqueRole(t, s), "default").GetUrl())
	assert.ElementsMatch(t, []string{"ls", model.Erased, "deploy", "deploy", "other"}, textColumn(t, whole, seen))
	assert.ElementsMatch(t, []string{"ls", "deploy"}, textColumn(t, connectAs(t, personal.GetUrl()), seen))
	assert.Empty(t, textColumn(t, connectAs(t, createLogin(t, s, uniqueRole(t, s), "docs").GetUrl()), seen))

	appendCommands(t, s, own.ID, 2000)
	asOwner(t, s, `ANALYZE charter.ledger`)
	assert.Contains(t, strings.Join(textColumn(t, whole, `EXPLAIN SELECT rule_id, count(*) FROM shadow_decisions GROUP BY 1`), "\n"), "ledger_shadowed")
}

func TestGoingIntoShadowWeakensAndOnlyTheOwnerMay(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	const entry = `{command: {program: deploy}}`
	dryRun := func(changes map[string]string) (*charterv1.PublishResponse, error) {
		return s.Admin.Constitution.Publish(t.Context(), &charterv1.PublishRequest{Fleet: "default", DryRun: true, Files: servertest.Folder(constitution.Starter(), changes)})
	}
	requireEffect(t, s.Session(t), servertest.Bash("deploy"), allow)
	would, err := dryRun(map[string]string{"rules/trial.md": inShadow(entry)})
	require.NoError(t, err)
	assert.Zero(t, would.GetReplay().GetNewlyStopped())
	assert.Equal(t, map[string]int32{"trial": 1}, would.GetReplay().GetShadowCounts())
	assert.Contains(t, would.String(), "trial is in shadow")

	for _, file := range []string{inShadow(entry), ruleFile(entry), inShadow(entry), inShadow(`{tool: other}`), ""} {
		s.Apply(t, map[string]string{"rules/trial.md": file})
	}
	assert.Equal(t, []string{"added false", "changed false", "changed true", "changed false", "removed false"},
		servertest.Column[string](t, s, `SELECT change || ' ' || weakened FROM audit.rule_changes WHERE rule_id = 'trial' AND coalesce(new_text, old_text) <> '' ORDER BY revision`))

	s.Publish(t, model.Org, servertest.Folder(constitution.Starter(), map[string]string{
		"rules/open.md": ruleFile("{tool: open}\noverridable: true"), "rules/locked.md": ruleFile(`{tool: locked}`), "rules/tried.md": inShadow(entry),
	}))
	requireEffect(t, s.Session(t), servertest.Bash("deploy"), allow)
	assert.EqualValues(t, 1, shadowReport(t, s.Admin, model.Org, "tried").GetCount())
	for _, c := range []struct{ id, file, fault string }{
		{"open", inShadow(`{tool: open}`), "a fleet cannot put it in shadow"},
		{"locked", inShadow(`{tool: locked}`), "a fleet cannot put it in shadow"},
		{"trial", "---\nmode: shadow\n---\nBe kind.\n", "would do nothing"},
		{"trial", ruleFile(entry + "\nmode: shadwo"), `unknown value "shadwo"`},
		{"trial", inShadow(entry + "\nexamples: {allow: [deploy]}"), "this rule gives deny"},
		{"trial", inShadow(`{tool: "Edit|Write"}`), "could never match"},
		{"trial", inShadow(`{tool: a, when: "1 +"}`), "when:"},
	} {
		_, err := dryRun(map[string]string{"rules/" + c.id + ".md": c.file})
		assert.ErrorContains(t, err, c.fault)
	}
}
