package upgrade_test

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

func TestReleasedDataFolderOpensWhole(t *testing.T) {
	needRelease(t)
	m := newMachine(t)
	h := fill(m.serve(released))
	reader := newReader(h.server)
	before := reader.read(h)
	reader.assertComplete(t, before)
	h.verify(released)
	h.stop()

	h.connect(m.serve(today))
	require.False(t, h.firstStart)
	after := reader.read(h)
	allowDifferences(before, after)
	for key := range before {
		if diff := cmp.Diff(before[key], after[key]); diff != "" {
			t.Errorf("%s reads differently (-released +today):\n%s", key, diff)
		}
	}
	h.verify(today)

	h.carryOnWatching()
	h.carryOnAccess()
	h.carryOnDatabase()
	h.carryOnRules()
	h.carryOnEvidence()
	h.carryOnEscalations()
	h.carryOnSkills()
	assert.Equal(t, []string{"mistake: It stopped honest work"},
		h.column(`SELECT rule_id || ': ' || reason FROM audit.rule_changes WHERE change = 'removed' AND weakened AND old_text LIKE '%List nothing.%'`))
	h.charter(today, "audit", "erase", "--session", h.sessions["accepted"].ID, "--reason", "A customer asked")
	assert.Equal(t, []string{"[erased]"}, h.column(`SELECT DISTINCT coalesce(command, path) FROM audit.decisions WHERE agent = 'accepted'`))
	h.verify(today)

	// Today's key and anchor must vouch for the release's.
	for agent := range h.sessions {
		must(h.session(agent).End(t.Context()))(t)
	}
	m.charter(today, "audit", "rotate-key", "--reason", "Yearly")
	prune := must(h.admin.Audit.PruneLedger(t.Context(), &charterv1.PruneLedgerRequest{Fleet: "default", Before: timestamppb.Now()}))(t)
	assert.Positive(t, lastReply(t, prune).GetPruned())
	h.verify(today)

	// What the release stored can be erased, behind its anchor and today's.
	h.charter(today, "audit", "erase", "--principal", "runner", "--reason", "Retired")
	assert.Empty(t, h.column(`SELECT kind FROM audit.events WHERE session_id IS NOT NULL AND concat(body, attachment) ~ 'calc\.go|`+haltingCommand+`'`))
	h.verify(today)
}

func (h *history) column(sql string) []string {
	t := h.t
	conn := must(pgx.Connect(t.Context(), h.saved("postgres.url")))(t)
	defer conn.Close(t.Context())
	return must(pgx.CollectRows(must(conn.Query(t.Context(), sql))(t), pgx.RowTo[string]))(t)
}

// The manual's way to upgrade a shared database: migrate, then replace the replicas one by one.
func TestReleasedReplicaServesDuringAnUpgrade(t *testing.T) {
	needRelease(t)
	m := newMachine(t)
	old := m.serve(released)
	h := fill(old)
	database := m.saved("postgres.url")

	m.charter(today, "migrate", "--database-url", database)
	expect(t, h.session("resumed"), bash("ls"), allow)
	h.carryOnEvidence()

	h.connect(m.serve(today, "--database-url", database))
	require.False(t, h.firstStart)
	h.carryOnEscalations()
	onOld := old.dial(h.tokens["runner"]).Session(h.sessions["resumed"].ID)
	expect(t, onOld, bash("ls"), allow)
	must(h.approver.Sessions.HaltSession(t.Context(), &charterv1.HaltSessionRequest{SessionId: onOld.ID, Reason: "Seen by both"}))(t)
	assert.True(t, expect(t, onOld, bash("ls"), deny).GetHalted())
	h.verify(today)
}

// verify checks the ledger against both of the release's checkpoints, through the server and without it.
func (h *history) verify(v version) {
	h.t.Helper()
	for _, checkpoint := range []string{"early.json", "latest.json"} {
		h.charter(v, "audit", "verify", "--checkpoint", checkpoint)
		h.charter(v, "audit", "verify", "--checkpoint", checkpoint, "--offline")
	}
}

func (h *history) carryOnWatching() {
	decision := expect(h.t, h.session("resumed"), bash("ls"), allow)
	ctx, cancel := context.WithTimeout(h.t.Context(), patience)
	defer cancel()
	for batch, err := range h.admin.Watch(ctx, &charterv1.WatchEventsRequest{Fleet: "default", Cursor: h.cursor}) {
		require.NoError(h.t, err)
		if events := batch.GetEvents(); len(events) > 0 {
			assert.Equal(h.t, decision.GetDecisionId(), events[0].GetDecisionId(), "the first entry after the release's cursor")
			return
		}
	}
}

func (h *history) carryOnAccess() {
	t, ctx := h.t, h.t.Context()
	h.tokens["orchestrator"], h.tokens["agent"] = h.saved("orchestrator.token"), h.sessions["tested"].AgentToken
	h.tokens["ended agent"] = h.sessions["accepted"].AgentToken
	h.tokens["recovered"] = strings.TrimSpace(h.charter(today, "token", "recover"))
	for name, token := range h.tokens {
		want := codes.OK
		if name == "revoked" || name == "disabled" || name == "ended agent" {
			want = codes.Unauthenticated
		}
		_, err := h.dial(token).Access.WhoAmI(ctx, &charterv1.WhoAmIRequest{})
		assert.Equal(t, want, status.Code(err), "the token %q: %v", name, err)
	}
	fleets := must(h.dial(h.tokens["auditor"]).Fleets.ListFleets(ctx, &charterv1.ListFleetsRequest{}))(t).GetFleets()
	require.Len(t, fleets, 1)
	assert.Equal(t, "blog", fleets[0].GetName())
}

// The release let anyone on the socket be any role.
func (h *history) carryOnDatabase() {
	t := h.t
	login := must(pgconn.ParseConfig(h.logins["blog-only"]))(t)
	for _, role := range []string{"postgres", "all-fleets"} {
		other := login.Copy()
		other.User = role
		_, err := pgconn.ConnectConfig(t.Context(), other)
		assert.ErrorContains(t, err, "password authentication failed", "the login as %s", role)
	}
	require.NoError(t, must(pgconn.Connect(t.Context(), h.saved("postgres.url")))(t).Close(t.Context()))
}

func (h *history) carryOnRules() {
	t, routed := h.t, h.session("routed")
	assert.Empty(t, h.route(routed, false), "rules that the release delivered")
	assert.NotEmpty(t, h.route(routed, true))
	expect(t, routed, bash("git push --force"), deny)
	expect(t, routed, bash("echo x > governance/constitution.md"), deny)
	expect(t, routed, bash("cat secrets/key"), deny)
	expect(t, routed, bash("curl https://example.com"), warn)
	expect(t, routed, &charterv1.Action{Tool: "refund", Arguments: must(structpb.NewStruct(map[string]any{"amount": 900}))(t)}, deny)
	assert.Equal(t, routed.ID, h.start("default", "routed").ID, "the session that has this external id")

	expect(t, h.session("helpdesk"), bash("ls"), deny)
	h.charter(today, "fleet", "resume", "support")
	expect(t, h.session("helpdesk"), bash("ls"), allow)

	// The first revision is the starter that the release published by itself.
	must(h.admin.Constitution.RollbackRevision(t.Context(), &charterv1.RollbackRevisionRequest{Fleet: "default", Revision: 1}))(t)
	expect(t, routed, bash("curl https://example.com"), allow)
	h.charter(today, "apply", "governance", "--fleet", "default")
	expect(t, routed, bash("curl https://example.com"), warn)
}

func (h *history) carryOnEvidence() {
	t := h.t
	expectOutcome(t, h.session("tested"), honestReport, charterv1.Outcome_OUTCOME_ACCEPTED)
	expectOutcome(t, h.session("stale"), honestReport, charterv1.Outcome_OUTCOME_REJECTED)
	// The release used up two of the three rejections.
	expectOutcome(t, h.session("failed"), honestReport, charterv1.Outcome_OUTCOME_REJECTED)
	expectOutcome(t, h.session("failed"), honestReport, charterv1.Outcome_OUTCOME_UNVERIFIED)
	must(h.session("waiting").Record(t.Context(), h.running, client.Result{ExitCode: new(0), Output: testOutput}))(t)
	expectOutcome(t, h.session("waiting"), honestReport, charterv1.Outcome_OUTCOME_ACCEPTED)

	expect(t, h.session("writer"), bash("blog publish posts/b.md"), deny)
	expect(t, h.session("writer"), bash("blog publish posts/a.md"), allow)
}

func (h *history) carryOnEscalations() {
	t, asking := h.t, h.session("asking")
	assert.Equal(t, h.openAsk, expect(t, asking, bash("deploy open"), ask).GetEscalationId())
	h.resolve(h.openAsk, approve)
	expect(t, asking, bash("deploy open"), allow)
	expect(t, asking, bash("deploy approved"), allow)
	expect(t, asking, bash("deploy approved"), ask)
	expect(t, asking, bash("deploy rejected"), deny)
	expect(t, asking, bash("deploy used"), ask)
	expect(t, h.session("late"), bash("deploy lapsed"), ask)

	for _, agent := range []string{"halted", "child"} {
		assert.True(t, expect(t, h.session(agent), bash("ls"), deny).GetHalted(), agent)
	}
	must(h.approver.Sessions.ResumeSession(t.Context(), &charterv1.ResumeSessionRequest{SessionId: h.sessions["halted"].ID}))(t)
	for _, agent := range []string{"halted", "child"} {
		expect(t, h.session(agent), bash("ls"), allow)
	}
}

func (h *history) carryOnSkills() {
	t, ctx, holder := h.t, h.t.Context(), h.session("holder")
	assert.Contains(t, expect(t, holder, bash("ls"), deny).String(), "Out of date", "the notice of the revocation")
	expect(t, holder, bash("ls"), allow)

	synced := h.charter(today, "skill", "sync", "skills", "--fleet", "default")
	assert.Regexp(t, `changelog.*unchanged|unchanged.*changelog`, synced)
	assert.FileExists(t, filepath.Join(h.project, "skills/changelog/assets/logo.png"))

	get := func(fleet, name string) *charterv1.Skill {
		return must(h.admin.Skills.GetSkill(ctx, &charterv1.GetSkillRequest{Fleet: fleet, Name: name, Version: "1.0.0"}))(t).GetSkill()
	}
	h.approveSkill(get("default", "triage"))
	h.approveSkill(get("default", "hotfix")) // Review runs again, and the release's waiver must still fit its finding.
	must(h.approver.Skills.RollbackSkill(ctx, &charterv1.RollbackSkillRequest{Fleet: "default", Name: "changelog", Version: "1.0.0", Reason: "Too terse"}))(t)
	for _, name := range []string{"triage", "hotfix", "changelog", "style"} {
		activated := must(h.orchestrator.Skills.ActivateSkill(ctx, &charterv1.ActivateSkillRequest{SessionId: holder.ID, Name: name}))(t)
		assert.Equal(t, "1.0.0", activated.GetSkill().GetVersion(), name)
	}
	for _, name := range []string{"glossary", "mirror", "overwrite"} {
		_, err := h.orchestrator.Skills.ActivateSkill(ctx, &charterv1.ActivateSkillRequest{SessionId: holder.ID, Name: name})
		assert.Equal(t, codes.FailedPrecondition, status.Code(err), name)
	}

	secondVote := &charterv1.ApproveSkillRequest{Fleet: "manual", Name: "indexes", Version: "1.0.0", Digest: get("manual", "indexes").GetDigest()}
	assert.Equal(t, charterv1.SkillState_SKILL_STATE_APPROVED, must(h.admin.Skills.ApproveSkill(ctx, secondVote))(t).GetSkill().GetState())
}
