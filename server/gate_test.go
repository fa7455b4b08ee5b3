package server_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

const (
	accepted   = charterv1.Outcome_OUTCOME_ACCEPTED
	rejected   = charterv1.Outcome_OUTCOME_REJECTED
	unverified = charterv1.Outcome_OUTCOME_UNVERIFIED

	greenRun = "ok  \texample.com/calc\t0.012s\n"
)

func honestReport() *charterv1.Report {
	return &charterv1.Report{
		CodebasePatterns: "Returns early on bad input, the way parse in calc.go does.",
		SimplestSolution: "A single guard; a wrapper type was rejected because only one caller divides.",
		EdgeCases:        []string{"a zero divisor", "two negative operands"},
		Tests:            "go test ./...\n" + greenRun,
		Regressions:      []string{"calc.go"},
		UserNeed:         "A division by zero gives an error and leaves the service running.",
	}
}

func requireOutcome(t *testing.T, session *client.Session, report *charterv1.Report, want charterv1.Outcome) *charterv1.VerifyEvidenceResponse {
	t.Helper()
	verdict, err := session.Verify(t.Context(), report)
	require.NoError(t, err)
	require.Equal(t, want, verdict.GetOutcome(), "%v", verdict)
	return verdict
}

// startWritten starts a server whose charter.yaml leaves the gate as it is with no setting.
func startWritten(t testing.TB) *servertest.Server {
	t.Helper()
	s := servertest.Start(t)
	s.Apply(t, map[string]string{"charter.yaml": ""})
	return s
}

func editCalc(t *testing.T, session *client.Session) {
	t.Helper()
	perform(t, session, servertest.Write("calc.go", "package calc\n"), 0, "")
}

func passTests(t *testing.T, session *client.Session) {
	t.Helper()
	perform(t, session, servertest.Bash("go test ./..."), 0, greenRun)
}

func TestAChildsWriteMakesItsParentsRunStale(t *testing.T) {
	t.Parallel()
	s := startWritten(t)
	parent := s.Session(t)
	child := startChild(t, s, parent)
	passTests(t, parent)
	editCalc(t, child)
	assert.Contains(t, requireOutcome(t, parent, honestReport(), rejected).GetFeedback(), "Go back to Evaluate")

	passTests(t, parent)
	requireOutcome(t, parent, honestReport(), accepted)
	ended, err := parent.End(t.Context())
	require.NoError(t, err)
	assert.False(t, ended.GetUnverified(), "the parent's report covers the child")
	_, err = child.Check(t.Context(), servertest.Bash("ls"))
	requireRefusal(t, err, codes.FailedPrecondition, "SESSION_ENDED")
}

func TestTheFirstResultIsFinal(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	session := s.Session(t)
	id := requireEffect(t, session, servertest.Bash("go test ./..."), allow).GetDecisionId()
	red := client.Result{ExitCode: new(1), Output: "FAIL\texample.com/calc\t0.010s\n"}
	for range 2 {
		recorded, err := session.Record(t.Context(), id, red)
		require.NoError(t, err)
		assert.Equal(t, charterv1.CheckStatus_CHECK_STATUS_FAILED, recorded.GetChecks()[0].GetStatus())
	}
	_, err := session.Record(t.Context(), id, client.Result{ExitCode: new(0), Output: greenRun})
	requireRefusal(t, err, codes.AlreadyExists, "RESULT_EXISTS")
	_, err = s.Session(t).Record(t.Context(), id, red)
	requireRefusal(t, err, codes.NotFound, "DECISION_NOT_FOUND")

	denied := requireEffect(t, session, servertest.Bash("go test ./... && git push -f"), deny, "no-force-push")
	_, err = session.Record(t.Context(), denied.GetDecisionId(), client.Result{ExitCode: new(0), Output: greenRun})
	requireRefusal(t, err, codes.FailedPrecondition, "ACTION_DENIED")
}

func TestRejectionsEndInOneUnverifiedEscalation(t *testing.T) {
	t.Parallel()
	s := startWritten(t)
	session := s.Session(t)
	editCalc(t, session)
	for range 3 {
		requireOutcome(t, session, honestReport(), rejected)
	}
	gaveUp := requireOutcome(t, session, honestReport(), unverified)
	assert.False(t, gaveUp.GetNothingOwed())

	again := requireOutcome(t, session, &charterv1.Report{}, unverified)
	assert.True(t, again.GetNothingOwed(), "nothing was done since, and an empty report does not clear the work")
	assert.Equal(t, gaveUp.GetEscalationId(), again.GetEscalationId())
	assert.Len(t, openEscalations(t, s, charterv1.EscalationKind_ESCALATION_KIND_UNVERIFIED), 1)

	passTests(t, session)
	requireOutcome(t, session, honestReport(), accepted)
	assert.True(t, requireOutcome(t, session, &charterv1.Report{Markdown: "It divides two numbers."}, accepted).GetNothingOwed())
}

func TestARetriedReportIsNotAFurtherRejection(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	session := s.Session(t)
	editCalc(t, session)
	for range 5 {
		verdict, err := s.Orchestrator.Evidence.VerifyEvidence(t.Context(), &charterv1.VerifyEvidenceRequest{SessionId: session.ID, RequestId: "once"})
		require.NoError(t, err)
		require.Equal(t, rejected, verdict.GetOutcome())
	}
	assert.Len(t, servertest.Column[int64](t, s, `SELECT seq FROM audit.events WHERE kind = 'verdict'`), 1)
}

func TestAnAgentMaySayThatItCouldNotVerify(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	session := s.Session(t)
	editCalc(t, session)
	requireOutcome(t, session, &charterv1.Report{UnverifiedReason: "The test database is down."}, unverified)
	ended, err := session.End(t.Context())
	require.NoError(t, err)
	assert.False(t, ended.GetUnverified(), "it is on record already")
	raised := openEscalations(t, s, charterv1.EscalationKind_ESCALATION_KIND_UNVERIFIED)
	require.Len(t, raised, 1)
	assert.Contains(t, raised[0].GetSummary(), "The test database is down.")
}

func TestEndingWithUnreportedWritesIsUnverified(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	reader, writer := s.Session(t), s.Session(t)
	perform(t, reader, servertest.Bash("cat calc.go"), 0, "")
	editCalc(t, writer)
	for _, c := range []struct {
		session *client.Session
		want    bool
	}{{reader, false}, {writer, true}, {writer, false}} {
		ended, err := c.session.End(t.Context())
		require.NoError(t, err)
		assert.Equal(t, c.want, ended.GetUnverified())
	}
	assert.Len(t, openEscalations(t, s, charterv1.EscalationKind_ESCALATION_KIND_UNVERIFIED), 1)
}

func TestIdlingOutIsUnverifiedAndTheSessionMayReturn(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	session := s.Session(t)
	editCalc(t, session)
	// sweepAfter plays the clock forward by moving the record back.
	sweepAfter := func(silence string) int {
		_, err := s.SQL(t).Exec(t.Context(), `SET session_replication_role = replica;
			UPDATE charter.ledger SET occurred_at = occurred_at - interval '`+silence+`';
			UPDATE charter.sessions SET idle_check_at = now()`)
		require.NoError(t, err)
		require.NoError(t, s.SweepIdleSessions(t.Context()))
		return len(openEscalations(t, s, charterv1.EscalationKind_ESCALATION_KIND_UNVERIFIED))
	}
	assert.Equal(t, 0, sweepAfter("1 hour"))
	assert.Equal(t, 1, sweepAfter("2 hours"))
	assert.Equal(t, 1, sweepAfter("3 hours"))

	editCalc(t, session)
	assert.Equal(t, 1, sweepAfter("3 hours"), "the session has one item in the inbox")
	assert.Len(t, servertest.Column[int64](t, s, `SELECT seq FROM audit.verdicts`), 2)
	requireOutcome(t, session, honestReport(), rejected)
	passTests(t, session)
	requireOutcome(t, session, honestReport(), accepted)
}

func TestGetGateFollowsTheWork(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	session := s.Session(t)
	owed := func() []string {
		gate, err := s.Dial(t, session.AgentToken).Evidence.GetGate(t.Context(), &charterv1.GetGateRequest{})
		require.NoError(t, err)
		return gate.GetChecks()
	}
	perform(t, session, servertest.Write("README.md", "Hello"), 0, "")
	assert.Empty(t, owed())
	editCalc(t, session)
	assert.Equal(t, []string{"tests"}, owed())

	modes, err := s.Admin.Evidence.ListFailureModes(t.Context(), &charterv1.ListFailureModesRequest{})
	require.NoError(t, err)
	for i, guide := range modes.GetFailureModes() {
		assert.EqualValues(t, i+1, guide.GetFailureMode())
	}
	assert.Len(t, modes.GetFailureModes(), 7)
}
