package server_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/servertest"
)

const (
	sendAfterRead = `{command: {program: send}, after: {read: "plans/**"}}`
	refundLimit   = `{tool: refund, limit: {sum: arguments.amount, max: 1000}}`
)

var readPlan, sendOut = servertest.Bash("cat plans/q3.md"), servertest.Bash("send report")

func onlyRule(enforce string) map[string]string {
	return map[string]string{"rules/past.md": ruleFile(enforce)}
}

func startUnder(t *testing.T, enforce string) (*servertest.Server, *client.Session) {
	t.Helper()
	s := servertest.Start(t)
	s.Apply(t, onlyRule(enforce))
	return s, s.Session(t)
}

func refundOf(amount float64) *charterv1.Action {
	return &charterv1.Action{Tool: "refund", Arguments: &structpb.Struct{Fields: map[string]*structpb.Value{"amount": structpb.NewNumberValue(amount)}}}
}

func recordSuccess(t *testing.T, session *client.Session, decision *charterv1.CheckActionResponse) {
	t.Helper()
	require.NoError(t, errOf(session.Record(t.Context(), decision.GetDecisionId(), client.Result{ExitCode: new(0)})))
}

func TestAfterHoldsAcrossATreeAndItsReplicas(t *testing.T) {
	t.Parallel()
	s, parent := startUnder(t, sendAfterRead)
	elsewhere, child := s.Replica(t).Orchestrator.Session(parent.ID), startChild(t, s, parent)
	requireEffect(t, elsewhere, sendOut, allow)
	requireEffect(t, child, servertest.Bash("cat plans/q3.md; git push --force origin main"), deny, "no-force-push")
	requireEffect(t, elsewhere, sendOut, allow)

	requireEffect(t, child, readPlan, allow)
	require.NoError(t, errOf(child.End(t.Context())))
	require.NoError(t, errOf(s.Orchestrator.Routing.RouteRules(t.Context(), &charterv1.RouteRulesRequest{SessionId: parent.ID, Compacted: true})))
	for _, session := range []*client.Session{elsewhere, parent, startChild(t, s, parent)} {
		requireEffect(t, session, sendOut, deny, "past")
	}
	requireEffect(t, s.Session(t), sendOut, allow)
	explained, err := s.Admin.Actions.ExplainAction(t.Context(), &charterv1.ExplainActionRequest{SessionId: parent.ID, Action: sendOut})
	require.NoError(t, err)
	assert.Equal(t, deny, explained.GetEffect())
	assert.Empty(t, ledgerFaults(t, s.Admin, nil))
}

func TestAReadAndASendThatRaceAreJudgedInLedgerOrder(t *testing.T) {
	t.Parallel()
	r := startReplicas(t)
	r.Apply(t, onlyRule(sendAfterRead))
	for range 12 {
		session := r.start(&charterv1.StartSessionRequest{})
		requireEffect(t, session[1], sendOut, allow)
		var read, sent *charterv1.CheckActionResponse
		r.race(r.checking(session[0], readPlan, &read), r.checking(session[1], sendOut, &sent))
		assert.Equal(t, seqOf(t, sent) < seqOf(t, read), sent.GetEffect() == allow)
	}
}

func TestAConfirmedActionCountsOnceItHasRun(t *testing.T) {
	t.Parallel()
	s, session := startUnder(t, sendAfterRead+"\n  - "+refundLimit+"\n  - {read: \"plans/**\", effect: confirm}\n  - {tool: refund, effect: confirm}")
	read, refund := requireEffect(t, session, readPlan, ask, "past"), requireEffect(t, session, refundOf(600), ask, "past")
	requireEffect(t, session, sendOut, allow)
	requireEffect(t, session, refundOf(500), ask, "past")
	for range 2 {
		recordSuccess(t, session, read)
		recordSuccess(t, session, refund)
	}
	requireEffect(t, session, sendOut, deny, "past")
	assert.Contains(t, requireEffect(t, session, refundOf(500), deny, "past").GetViolations()[0].GetMessage(), "400 left")
	assert.Empty(t, ledgerFaults(t, s.Admin, nil))
}

func TestANewRuleSeesWhatOpenSessionsDid(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(t, onlyRule(`{read: plans/later.md, effect: confirm}`))
	reader, clean, masked, late := s.Session(t), s.Session(t), s.Session(t), s.Session(t)
	requireEffect(t, startChild(t, s, reader), readPlan, allow)
	requireEffect(t, clean, servertest.Bash("cat README.md"), allow)
	login := servertest.Bash("login --password=hunter2hunter2")
	requireEffect(t, masked, login, allow)
	asked := requireEffect(t, late, servertest.Bash("cat plans/later.md"), ask, "past")

	rule := onlyRule(`{command: {program: send}, after: [{read: "plans/**"}, {command: {program: login, flags: "--password=root*"}}]}`)
	s.Apply(t, rule)
	requireEffect(t, reader, sendOut, deny, "past")
	assert.Contains(t, requireEffect(t, masked, sendOut, ask, "past").GetViolations()[0].GetMessage(), "cannot rule that out")
	requireEffect(t, late, sendOut, allow)
	recordSuccess(t, late, asked)
	requireEffect(t, late, sendOut, deny, "past")

	// What was judged under the rule is not judged again from its masked record.
	requireEffect(t, clean, login, allow)
	rule["rules/other.md"] = ruleFile(`{tool: other}`)
	s.Apply(t, rule)
	requireEffect(t, clean, sendOut, allow)
	assert.Empty(t, ledgerFaults(t, s.Admin, nil))
}

func TestAPruneOrAnErasureFreesNothing(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	resume := func(name string) *client.Session {
		session, err := s.Orchestrator.StartSession(t.Context(), &charterv1.StartSessionRequest{Agent: "coder", WorkspaceRoot: servertest.Root, ExternalId: name})
		require.NoError(t, err)
		return session
	}
	requireEffect(t, resume("older"), servertest.Bash("ls"), allow)
	s.Apply(t, onlyRule(sendAfterRead+"\n  - "+refundLimit))
	for _, name := range []string{"pruned", "erased"} {
		session := resume(name)
		requireEffect(t, session, readPlan, allow)
		requireEffect(t, session, refundOf(600), allow)
		if name == "erased" {
			require.NoError(t, errOf(readToEnd(s.Admin.Audit.EraseText(t.Context(), &charterv1.EraseTextRequest{SessionId: session.ID, Reason: "on request"}))))
		} else {
			require.NoError(t, errOf(session.End(t.Context())))
			require.NoError(t, errOf(resume("older").End(t.Context())))
			require.NoError(t, errOf(pruneLedger(t, s.Admin, nil)))
			require.Equal(t, []int64{0}, servertest.Column[int64](t, s, `SELECT count(*) FROM audit.decisions`))
			resume(name)
		}
		session = s.Replica(t).Orchestrator.Session(session.ID)
		requireEffect(t, session, sendOut, deny, "past")
		requireEffect(t, session, refundOf(600), deny, "past")
	}
	requireEffect(t, resume("older"), sendOut, ask, "past")
	assert.Empty(t, ledgerFaults(t, s.Admin, nil))
}

func TestAConversationThatCarriesOnKeepsItsPast(t *testing.T) {
	t.Parallel()
	s, _ := startUnder(t, sendAfterRead+"\n  - "+refundLimit)
	start := func(name, follows string) *client.Session {
		session, err := s.Orchestrator.StartSession(t.Context(), &charterv1.StartSessionRequest{Agent: "coder", WorkspaceRoot: servertest.Root, ExternalId: name, FollowsExternalId: follows})
		require.NoError(t, err)
		return session
	}
	first := start("first", "")
	requireEffect(t, first, readPlan, allow)
	requireEffect(t, first, refundOf(600), allow)
	start("forked", "")
	start("fresh", "")
	for _, session := range []*client.Session{
		start("cleared", "first"), start("again", "cleared"), startChild(t, s, start("cleared", "")), start("forked", "first"), start("first", "fresh"),
	} {
		for _, session := range []*client.Session{session, s.Replica(t).Orchestrator.Session(session.ID)} {
			requireEffect(t, session, sendOut, deny, "past")
			requireEffect(t, session, refundOf(600), deny, "past")
		}
	}
	assert.Empty(t, ledgerFaults(t, s.Admin, nil))
}

func TestALimitIsNeverPassedHoweverCallersRace(t *testing.T) {
	t.Parallel()
	for _, per := range []string{"session", "principal", "fleet"} {
		t.Run(per, func(t *testing.T) {
			t.Parallel()
			s, root := startUnder(t, `{tool: refund, limit: {sum: arguments.amount, max: 1000, within: 1h, per: `+per+`}}`)
			both := []*servertest.Server{s, s.Replica(t)}
			var allowed atomic.Int64
			var callers sync.WaitGroup
			for i := range 8 {
				session := startChild(t, s, root)
				if per != "session" {
					session = s.Session(t)
				}
				// Each call is sent to both replicas at once, as a retry may be.
				callers.Go(func() {
					for call := range 4 {
						var tries sync.WaitGroup
						var ids [2]string
						for n, replica := range both {
							tries.Go(func() {
								d, err := replica.Orchestrator.Actions.CheckAction(t.Context(), &charterv1.CheckActionRequest{SessionId: session.ID, CallId: fmt.Sprint(i, "/", call), Action: refundOf(70)})
								if assert.NoError(t, err) && d.GetEffect() == allow {
									ids[n] = d.GetDecisionId()
								}
							})
						}
						if tries.Wait(); assert.Equal(t, ids[0], ids[1]) && ids[0] != "" {
							allowed.Add(1)
						}
					}
				})
			}
			callers.Wait()
			assert.EqualValues(t, 14, allowed.Load())
			requireEffect(t, root, refundOf(20), allow)
			assert.Empty(t, ledgerFaults(t, s.Admin, nil))
		})
	}
}

func TestWhatALimitCounts(t *testing.T) {
	t.Parallel()
	s, session := startUnder(t, refundLimit)
	call := func(id string, amount float64) *charterv1.CheckActionResponse {
		d, err := s.Orchestrator.Actions.CheckAction(t.Context(), &charterv1.CheckActionRequest{SessionId: session.ID, CallId: id, Action: refundOf(amount)})
		require.NoError(t, err)
		return d
	}
	first := call("a", 600)
	assert.Equal(t, first.GetDecisionId(), call("a", 600).GetDecisionId(), "a retry")
	assert.Equal(t, deny, call("a", 601).GetEffect(), "another action under the same id")
	second := call("b", 300)
	recordSuccess(t, session, second)
	assert.Equal(t, deny, call("b", 300).GetEffect(), "a call that has run")
	assert.Equal(t, allow, call("content:x", 60).GetEffect())
	assert.Equal(t, deny, call("content:x", 60).GetEffect())

	s.Apply(t, onlyRule(`{tool: [refund, credit], limit: {sum: arguments.amount, max: 1100}, message: Ask billing.}`))
	assert.Equal(t, "The limit is 1100 for this session, with 140 left, and this needs 141. It does not renew. This calls `refund`. Ask billing.",
		call("c", 141).GetViolations()[0].GetMessage())
	requireEffect(t, s.Session(t), refundOf(1100), allow)
}

func TestOnlyTheSameCallIsARetry(t *testing.T) {
	t.Parallel()
	s, session := startUnder(t, refundLimit)
	s.Apply(t, map[string]string{"rules/past.md": ruleFile(refundLimit), "rules/plans.md": ruleFile(`{tool: refund, after: {read: "plans/**"}, effect: ask}`)})
	call := func(amount float64) *charterv1.CheckActionResponse {
		d, err := s.Orchestrator.Actions.CheckAction(t.Context(), &charterv1.CheckActionRequest{SessionId: session.ID, CallId: "reused", Action: refundOf(amount)})
		require.NoError(t, err)
		return d
	}
	recordSuccess(t, session, call(600))
	require.Equal(t, allow, call(1).GetEffect())
	assert.Equal(t, deny, call(600).GetEffect(), "it has run, and the call that awaits its result is another")

	require.Equal(t, allow, call(2).GetEffect())
	requireEffect(t, session, readPlan, allow)
	assert.Equal(t, ask, call(2).GetEffect(), "nobody has approved it")
}

func TestEveryAliasOfAnActionMarksAndCounts(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(t, map[string]string{
		"rules/after.md": ruleFile(sendAfterRead), "rules/limit.md": ruleFile(`{read: "plans/**", limit: {count: 1}}`),
		"rules/old.md": ruleFile(`{read: "old/**", effect: warn}`), "rules/many.md": ruleFile(`{read: "logs/**", limit: {count: 1}, effect: warn}`),
	})
	session := s.Session(t)
	check := func(command string, aliases ...*charterv1.Alias) charterv1.Effect {
		d, err := s.Orchestrator.Actions.CheckAction(t.Context(), &charterv1.CheckActionRequest{SessionId: session.ID, Action: servertest.Bash(command), Aliases: aliases})
		require.NoError(t, err)
		return d.GetEffect()
	}
	require.Equal(t, charterv1.Effect_EFFECT_WARN, check("cat a b", &charterv1.Alias{Reads: "old/a"}, &charterv1.Alias{Reads: "plans/b"}))
	requireEffect(t, session, sendOut, deny, "after")
	requireEffect(t, session, readPlan, deny, "limit")
	for range 2 {
		assert.Equal(t, charterv1.Effect_EFFECT_WARN, check("cat old/a link", &charterv1.Alias{Reads: "logs/a"}), "a limit that only warns")
	}
}

func TestALimitRenewsAsItsWindowMoves(t *testing.T) {
	t.Parallel()
	s, session := startUnder(t, `{tool: refund, limit: {sum: arguments.amount, max: 1000, within: 1h}}`)
	for _, amount := range []float64{100, 400, 500} {
		requireEffect(t, session, refundOf(amount), allow)
		asOwner(t, s, `UPDATE charter.counts SET counted_at = counted_at - interval '15 minutes'`)
	}
	renews := servertest.Column[time.Time](t, s, `SELECT counted_at + interval '1 hour' FROM charter.counts WHERE amount = 400`)[0]
	assert.Contains(t, requireEffect(t, session, refundOf(101), deny, "past").GetViolations()[0].GetMessage(), renews.Add(time.Second-1).UTC().Format(time.RFC3339))
	asOwner(t, s, `UPDATE charter.counts SET counted_at = counted_at - interval '15 minutes'`)
	requireEffect(t, session, refundOf(101), deny, "past")
	requireEffect(t, session, refundOf(100), allow)
	requireEffect(t, session, refundOf(1), deny, "past")
}

func TestAnApprovalTakesOneActionPastALimit(t *testing.T) {
	t.Parallel()
	s, session := startUnder(t, `{tool: refund, limit: {sum: arguments.amount, max: 1000}, effect: ask}`)
	requireEffect(t, session, refundOf(900), allow)
	asked := requireEffect(t, session, refundOf(200), ask, "past")
	require.NoError(t, answerEscalation(t, s, asked.GetEscalationId(), charterv1.Resolution_RESOLUTION_APPROVE))
	for range 2 {
		d, err := s.Orchestrator.Actions.CheckAction(t.Context(), &charterv1.CheckActionRequest{SessionId: session.ID, CallId: "approved", Action: refundOf(200)})
		require.NoError(t, err)
		require.Equal(t, allow, d.GetEffect())
	}
	requireEffect(t, session, refundOf(50), ask, "past")
	assert.Equal(t, []string{"900", "1100"}, servertest.Column[string](t, s, `SELECT total::text FROM charter.counts ORDER BY seq`))
	assert.Empty(t, ledgerFaults(t, s.Admin, nil))
}

func TestTheTimeIsTheDatabasesAndIsRecorded(t *testing.T) {
	t.Parallel()
	s, session := startUnder(t, `{tool: refund, when: 'now > timestamp("2020-01-01T00:00:00Z") && now.getHours("Asia/Tokyo") >= 0'}`)
	requireEffect(t, session, servertest.Bash("ls"), allow)
	for range 2 {
		requireEffect(t, session, refundOf(1), deny, "past")
	}
	assert.Equal(t, []bool{false, true, true}, servertest.Column[bool](t, s, `
		SELECT coalesce((body ->> 'now')::timestamptz BETWEEN occurred_at - interval '1 minute' AND occurred_at, false) FROM charter.ledger WHERE kind = 'decision' ORDER BY seq`))
}

func TestTheStarterWarnsOfALoop(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	session, build := s.Session(t), servertest.Bash("docker compose up")
	elsewhere := s.Replica(t).Orchestrator.Session(session.ID)
	fail := func(times int) {
		for i := range times {
			perform(t, []*client.Session{session, elsewhere}[i%2], build, 1, fmt.Sprintf("port is taken (%d.5s)", i))
			perform(t, session, servertest.Bash("ls"), 0, "")
		}
	}
	fail(3)
	for _, session := range []*client.Session{session, elsewhere} {
		requireEffect(t, session, build, warn, "packs/loops/repeated-failures")
	}
	perform(t, startChild(t, s, session), servertest.Write("compose.yaml", "ports: []"), 0, "")
	fail(2)
	perform(t, session, build, 0, "")
	fail(3)
	assert.Empty(t, ledgerFaults(t, s.Admin, nil))
}

func TestADryRunReplaysThePastInOrder(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	session, other := s.Session(t), s.Session(t)
	for _, action := range []*charterv1.Action{sendOut, refundOf(600), readPlan, refundOf(500), refundOf(400)} {
		requireEffect(t, session, action, allow)
	}
	requireEffect(t, other, sendOut, allow)
	requireEffect(t, startChild(t, s, session), sendOut, allow)
	for range 2 {
		perform(t, other, servertest.Bash("probe"), 1, "down")
	}
	requireEffect(t, other, &charterv1.Action{Tool: "deploy"}, allow)
	rules := onlyRule(sendAfterRead + "\n  - " + refundLimit + "\n  - {tool: Bash, failed: 1}\n  - {tool: deploy, when: now.getFullYear() > 2020}")
	dry, err := s.Admin.Constitution.Publish(t.Context(), &charterv1.PublishRequest{Fleet: "default", DryRun: true, Files: servertest.Folder(constitution.Starter(), rules)})
	require.NoError(t, err)
	var stopped []string
	for _, change := range dry.GetReplay().GetChanges() {
		stopped = append(stopped, fmt.Sprint(change.GetAction().GetTool(), " ", change.GetAction().GetCommand(), change.GetAction().GetArguments().AsMap(), change.GetCount()))
	}
	assert.Equal(t, []string{"deploy map[] 1", "Bash probemap[] 1", "Bash send reportmap[] 1", "refund map[amount:500] 1"}, stopped)
}
