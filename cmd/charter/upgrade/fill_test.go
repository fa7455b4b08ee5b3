package upgrade_test

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

const (
	allow = charterv1.Effect_EFFECT_ALLOW
	warn  = charterv1.Effect_EFFECT_WARN
	ask   = charterv1.Effect_EFFECT_ASK
	deny  = charterv1.Effect_EFFECT_DENY

	approve = charterv1.Resolution_RESOLUTION_APPROVE
	reject  = charterv1.Resolution_RESOLUTION_REJECT

	haltingCommand = "wipe-backups"
	testOutput     = "ok  \texample.com/calc\t0.012s\n"
)

var (
	edit = &charterv1.Action{Tool: "Write", Path: "calc.go", Content: "package calc\n"}

	honestReport = &charterv1.Report{
		CodebasePatterns: "Validates input first and reports the cause, as parse in calc.go already does.",
		SimplestSolution: "One guard clause. A dedicated error type was rejected because there is a single caller.",
		EdgeCases:        []string{"the divisor is zero", "both operands are negative"},
		Tests:            "go test ./...\n" + testOutput,
		Regressions:      []string{"calc.go"},
		UserNeed:         "Dividing by zero returns an error instead of crashing the service.",
	}
)

func bash(command string) *charterv1.Action { return &charterv1.Action{Tool: "Bash", Command: command} }

// history is what the release's users hold on to across an upgrade, and their clients of the server that runs now.
type history struct {
	*server
	orchestrator, approver *client.Client

	tokens   map[string]string          // by principal, or by what became of the token
	sessions map[string]*client.Session // by the name of the agent, which says what it was left doing
	logins   map[string]string          // the URLs of SQL logins, by name
	openAsk  string                     // an escalation that nobody has answered
	running  string                     // a decision whose result has not been recorded
	cursor   string                     // where a watcher of the default fleet stopped
}

// connect points the clients at a server.
func (h *history) connect(s *server) {
	h.server = s
	h.orchestrator, h.approver = s.dial(h.tokens["runner"]), s.dial(h.tokens["reviewer"])
}

// fill uses a server of the release until it has stored something of every kind. It leaves work unfinished
// for carryOn, and in the project it leaves early.json and latest.json, two checkpoints.
func fill(s *server) *history {
	h := &history{server: s, tokens: map[string]string{}, sessions: map[string]*client.Session{}, logins: map[string]string{}}
	h.fillRevisions()
	h.fillAccess()
	h.connect(s)
	h.fillPrunedHistory()
	h.fillSkills()
	h.fillEvidence()
	h.fillEscalations()
	h.fillDrift()
	h.fillFleetHalts()
	h.write("latest.json", h.charter(released, "audit", "checkpoint"))

	ctx, cancel := context.WithTimeout(h.t.Context(), patience)
	defer cancel()
	watch := must(h.admin.Audit.WatchEvents(ctx, &charterv1.WatchEventsRequest{Fleet: "default"}))(h.t)
	h.cursor = must(watch.Recv())(h.t).GetCursor()
	return h
}

// fillRevisions publishes every governance folder that the release gave its users to start from.
func (h *history) fillRevisions() {
	h.charter(released, "init", "governance")
	require.NoError(h.t, os.CopyFS(filepath.Join(h.project, "governance"), os.DirFS("testdata/default")))
	h.charter(released, "apply", "governance", "--fleet", "default", "--reason", "Our own rules")
	h.writeManualFolder("manual")
	for fleet, folder := range map[string]string{
		"blog":    filepath.Join(releasedSource, "client/examples/incident/governance"),
		"support": filepath.Join(releasedSource, "client/examples/python/support"),
		"manual":  "manual",
	} {
		h.charter(released, "fleet", "create", fleet)
		h.charter(released, "apply", folder, "--fleet", fleet, "--trust-approved")
	}
	h.charter(released, "fleet", "create", "research") // It has only the organisation's layer.
	h.charter(released, "apply", must(filepath.Abs("testdata/org"))(h.t), "--org")

	h.write("governance/rules/mistake.md", "---\nenforce:\n  - command: {program: ls}\n---\nList nothing.\n")
	h.charter(released, "apply", "governance", "--fleet", "default")
	require.NoError(h.t, os.Remove(filepath.Join(h.project, "governance/rules/mistake.md")))
	revisions := must(h.admin.Constitution.ListRevisions(h.t.Context(), &charterv1.ListRevisionsRequest{Fleet: "default"}))(h.t).GetRevisions()
	must(h.admin.Constitution.RollbackRevision(h.t.Context(),
		&charterv1.RollbackRevisionRequest{Fleet: "default", Revision: int64(len(revisions) - 1), Reason: "It stopped honest work"}))(h.t)
}

// writeManualFolder writes the folder that the examples in the release's manual make up. It uses nearly every key.
func (m *machine) writeManualFolder(dir string) {
	page := releasedManual(m.t, "governance-folder.md")
	for _, file := range regexp.MustCompile("(?s)```\\w+ title=\"(.+?)\"\n(.*?)```").FindAllStringSubmatch(page, -1) {
		m.write(filepath.Join(dir, file[1]), file[2])
	}
}

func (h *history) fillAccess() {
	t, ctx, access := h.t, h.t.Context(), h.admin.Access
	for name, role := range map[string]charterv1.Role{
		"runner": charterv1.Role_ROLE_ORCHESTRATOR, "reviewer": charterv1.Role_ROLE_APPROVER,
		"auditor": charterv1.Role_ROLE_AUDITOR, "disabled": charterv1.Role_ROLE_ADMIN,
	} {
		must(access.CreatePrincipal(ctx, &charterv1.CreatePrincipalRequest{Name: name, Role: role, AllFleets: true}))(t)
		h.tokens[name] = must(access.CreateToken(ctx, &charterv1.CreateTokenRequest{Principal: name, Description: "On a laptop"}))(t).GetSecret()
	}
	must(access.UpdatePrincipal(ctx, &charterv1.UpdatePrincipalRequest{Name: "auditor", Fleets: []string{"blog"}, Reason: "Moved teams"}))(t)
	must(access.DisablePrincipal(ctx, &charterv1.DisablePrincipalRequest{Name: "disabled", Reason: "Left"}))(t)
	spare := must(access.CreateToken(ctx, &charterv1.CreateTokenRequest{Principal: "reviewer"}))(t)
	must(access.RevokeToken(ctx, &charterv1.RevokeTokenRequest{Id: spare.GetToken().GetId(), Reason: "Lost"}))(t)
	h.tokens["revoked"] = spare.GetSecret()

	h.logins["all-fleets"] = must(access.CreateSQLLogin(ctx, &charterv1.CreateSQLLoginRequest{Name: "all-fleets", AllFleets: true}))(t).GetUrl()
	h.logins["blog-only"] = must(access.CreateSQLLogin(ctx, &charterv1.CreateSQLLoginRequest{Name: "blog-only", Fleets: []string{"blog"}}))(t).GetUrl()
	must(access.CreateSQLLogin(ctx, &charterv1.CreateSQLLoginRequest{Name: "gone", AllFleets: true}))(t)
	must(access.RevokeSQLLogin(ctx, &charterv1.RevokeSQLLoginRequest{Name: "gone"}))(t)
}

// fillPrunedHistory leaves an anchor, and a checkpoint under a signing key that has since been replaced.
func (h *history) fillPrunedHistory() {
	t, ctx := h.t, h.t.Context()
	pruned := h.start("default", "pruned")
	must(h.orchestrator.Routing.RouteRules(ctx, &charterv1.RouteRulesRequest{SessionId: pruned.ID, Task: "Look around"}))(t)
	h.perform(pruned, bash("ls"), 0, "calc.go\n")
	expect(t, pruned, bash("git push --force"), deny)
	must(pruned.End(ctx))(t)
	h.write("early.json", h.charter(released, "audit", "checkpoint"))
	prune := must(h.admin.Audit.PruneLedger(ctx, &charterv1.PruneLedgerRequest{Fleet: "default", Before: timestamppb.Now()}))(t)
	require.Positive(t, lastReply(t, prune).GetPruned())
	h.charter(released, "audit", "rotate-key", "--reason", "Yearly")
}

func (h *history) fillEvidence() {
	t, ctx := h.t, h.t.Context()
	accepted := h.start("default", "accepted")
	must(h.orchestrator.Skills.ActivateSkill(ctx, &charterv1.ActivateSkillRequest{SessionId: accepted.ID, Name: "changelog"}))(t)
	h.perform(accepted, edit, 0, "")
	h.perform(accepted, bash("go test ./..."), 0, testOutput)
	expectOutcome(t, accepted, honestReport, charterv1.Outcome_OUTCOME_ACCEPTED)
	must(accepted.End(ctx))(t)

	reopened := h.start("default", "reopened")
	h.perform(reopened, edit, 0, "")
	require.True(t, must(reopened.End(ctx))(t).GetUnverified())
	h.start("default", "reopened")

	failed := h.start("default", "failed")
	h.perform(failed, edit, 0, "")
	h.perform(failed, bash("go test ./..."), 1, "FAIL\texample.com/calc\t0.012s\n")
	expectOutcome(t, failed, honestReport, charterv1.Outcome_OUTCOME_REJECTED)
	expectOutcome(t, failed, &charterv1.Report{UserNeed: "Done."}, charterv1.Outcome_OUTCOME_REJECTED)

	tested, stale, waiting := h.start("default", "tested"), h.start("default", "stale"), h.start("default", "waiting")
	h.perform(tested, edit, 0, "")
	h.perform(tested, bash("go test ./..."), 0, testOutput)
	h.perform(stale, bash("go test ./..."), 0, testOutput)
	h.perform(stale, edit, 0, "")
	h.perform(waiting, edit, 0, "")
	h.running = expect(t, waiting, bash("go test ./..."), allow).GetDecisionId()

	writer := h.start("blog", "writer")
	h.perform(writer, bash("verify-citations posts/a.md"), 0, "")
	h.perform(writer, bash("verify-citations posts/b.md"), 1, "1 dead link: «https://example.com/é»\x00\n")

	routed := h.start("default", "routed")
	for _, compacted := range []bool{false, true} {
		require.NotEmpty(t, h.route(routed, compacted))
	}
	expect(t, routed, bash("curl https://example.com"), warn)
	expect(t, routed, &charterv1.Action{Tool: "refund", Arguments: must(structpb.NewStruct(map[string]any{"amount": 20.5}))(t)}, allow)
}

func (h *history) fillEscalations() {
	t, ctx := h.t, h.t.Context()
	asking := h.start("default", "asking")
	h.openAsk = expect(t, asking, bash("deploy open"), ask).GetEscalationId()
	h.resolve(expect(t, asking, bash("deploy approved"), ask).GetEscalationId(), approve)
	h.resolve(expect(t, asking, bash("deploy rejected"), ask).GetEscalationId(), reject)
	h.resolve(expect(t, asking, bash("deploy used"), ask).GetEscalationId(), approve)
	expect(t, asking, bash("deploy used"), allow)
	expect(t, asking, bash("git commit --no-verify"), deny)
	violations := must(h.approver.Escalations.ListEscalations(ctx, &charterv1.ListEscalationsRequest{
		SessionId: asking.ID, Kinds: []charterv1.EscalationKind{charterv1.EscalationKind_ESCALATION_KIND_VIOLATION},
	}))(t).GetEscalations()
	require.NotEmpty(t, violations)
	h.resolve(violations[0].GetId(), charterv1.Resolution_RESOLUTION_ACKNOWLEDGE)

	h.write("hasty/charter.yaml", "approval: {ttl: 1s}\n")
	h.write("hasty/constitution.md", "Act on an approval at once.\n")
	h.charter(released, "fleet", "create", "hasty")
	h.charter(released, "apply", "hasty", "--fleet", "hasty")
	lapsed := expect(t, h.start("hasty", "late"), bash("deploy lapsed"), ask).GetEscalationId()
	h.resolve(lapsed, approve)
	eventually(t, "the approval lapses", func() bool {
		escalation := must(h.approver.Escalations.GetEscalation(ctx, &charterv1.GetEscalationRequest{Id: lapsed}))(t).GetEscalation()
		return escalation.GetState() == charterv1.EscalationState_ESCALATION_STATE_EXPIRED
	})

	halted := h.start("default", "halted")
	h.sessions["child"] = must(h.orchestrator.StartSession(ctx, &charterv1.StartSessionRequest{Fleet: "default", Agent: "child", ParentId: halted.ID}))(t)
	require.True(t, expect(t, halted, bash(haltingCommand), deny).GetHalted())
	require.True(t, expect(t, halted, bash("ls"), deny).GetHalted())

	resumed := h.start("default", "resumed")
	must(h.approver.Sessions.HaltSession(ctx, &charterv1.HaltSessionRequest{SessionId: resumed.ID, Reason: "A closer look"}))(t)
	must(h.approver.Sessions.ResumeSession(ctx, &charterv1.ResumeSessionRequest{SessionId: resumed.ID, Reason: "All is well"}))(t)
}

// fillDrift has an agent go from no denials to one in two.
func (h *history) fillDrift() {
	drifting := h.start("research", "drifting")
	for i := range 250 {
		if i >= 125 && i%2 == 0 {
			expect(h.t, drifting, bash("cat secrets/key"), deny)
		} else {
			expect(h.t, drifting, bash("ls"), allow)
		}
	}
	eventually(h.t, "the monitor has read the ledger", func() bool {
		return must(h.admin.Insight.ListDrift(h.t.Context(), &charterv1.ListDriftRequest{}))(h.t).GetUnreadEntries() == 0
	})
}

func (h *history) fillFleetHalts() {
	h.charter(released, "fleet", "halt", "blog", "--reason", "A drill")
	h.charter(released, "fleet", "resume", "blog")
	h.start("support", "helpdesk")
	h.charter(released, "fleet", "halt", "support", "--reason", "An incident")
	expect(h.t, h.session("helpdesk"), bash("ls"), deny)
}

// start starts a session in a workspace of its own, or reopens the one that the agent had.
func (h *history) start(fleet, agent string) *client.Session {
	h.t.Helper()
	h.sessions[agent] = must(h.orchestrator.StartSession(h.t.Context(), &charterv1.StartSessionRequest{
		Fleet: fleet, Agent: agent, ExternalId: agent, Task: "Fix the division by zero", TaskType: "bugfix",
		WorkspaceRoot: "/repo", WorkspaceId: agent, Labels: map[string]string{"team": "calc"},
	}))(h.t)
	return h.sessions[agent]
}

// session returns an agent's session on the server that runs now.
func (h *history) session(agent string) *client.Session {
	return h.orchestrator.Session(h.sessions[agent].ID)
}

// perform records an action that must be permitted. Nothing is run.
func (h *history) perform(session *client.Session, action *charterv1.Action, exitCode int, output string) {
	h.t.Helper()
	must(session.Guard(h.t.Context(), action, func(context.Context) (client.Result, error) {
		return client.Result{ExitCode: &exitCode, Output: output}, nil
	}))(h.t)
}

// route returns the rules that the session has not been shown yet.
func (h *history) route(session *client.Session, compacted bool) []*charterv1.RoutedRule {
	h.t.Helper()
	return must(h.orchestrator.Routing.RouteRules(h.t.Context(),
		&charterv1.RouteRulesRequest{SessionId: session.ID, Task: "Deploy the fix", OnlyNew: true, Compacted: compacted}))(h.t).GetRules()
}

func (h *history) resolve(id string, resolution charterv1.Resolution) {
	h.t.Helper()
	must(h.approver.Escalations.ResolveEscalation(h.t.Context(), &charterv1.ResolveEscalationRequest{Id: id, Resolution: resolution, Reason: "Talked it over"}))(h.t)
}

func expect(t *testing.T, session *client.Session, action *charterv1.Action, want charterv1.Effect) *charterv1.CheckActionResponse {
	t.Helper()
	decision := must(session.Check(t.Context(), action))(t)
	require.Equal(t, want.String(), decision.GetEffect().String(), "%v\n%v", action, decision)
	return decision
}

func expectOutcome(t *testing.T, session *client.Session, report *charterv1.Report, want charterv1.Outcome) {
	t.Helper()
	verdict := must(session.Verify(t.Context(), report))(t)
	require.Equal(t, want.String(), verdict.GetOutcome().String(), verdict.GetFeedback())
}
