package upgrade_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

// The release knows nothing of versions, and today's server starts no epoch when a session ends.
func TestAReleasedReplicaAndTodaysSeeEachOthersSteps(t *testing.T) {
	needRelease(t)
	m := newMachine(t)
	servers := []*server{m.serve(released)}
	servers = append(servers, m.serve(today, "--database-url", m.saved("postgres.url")))
	for i, s := range servers {
		token := m.saved("orchestrator.token")
		here := must(s.dial(token).StartSession(t.Context(), &charterv1.StartSessionRequest{Agent: "coder", WorkspaceRoot: "/repo"}))(t)
		there := servers[1-i].dial(token).Session(here.ID)
		expect(t, here, edit, allow)
		run := expect(t, here, bash("go test ./..."), allow)
		must(there.Record(t.Context(), run.GetDecisionId(), client.Result{ExitCode: new(0), Output: testOutput}))(t)
		expectOutcome(t, here, honestReport, charterv1.Outcome_OUTCOME_ACCEPTED)
		expect(t, there, edit, allow)
		expectOutcome(t, here, honestReport, charterv1.Outcome_OUTCOME_REJECTED)

		expect(t, here, bash("ls"), allow)
		must(there.End(t.Context()))(t)
		_, err := here.Check(t.Context(), bash("ls"))
		assert.Equal(t, "SESSION_ENDED", client.Reason(err), "replica %d", i)
	}
	m.charter(today, "audit", "verify")
}
