package server_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

// Each replica compiles the revision for itself, so any map order in a verdict would show here.
func TestReplicasGiveTheSameAnswers(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(t, routedRules(""))
	answers := func(replica *servertest.Server) []proto.Message {
		session := replica.Session(t)
		routed, err := replica.Orchestrator.Routing.RouteRules(t.Context(),
			&charterv1.RouteRulesRequest{Task: "commit the migration with its hooks, then push the branch"})
		require.NoError(t, err)
		checked, err := session.Check(t.Context(), servertest.Bash("git commit -n; git push -f; rm -r governance .claude; cat admin.token"))
		require.NoError(t, err)
		require.Greater(t, len(checked.GetViolations()), 3)
		checked.DecisionId = ""
		verdict := requireOutcome(t, session, &charterv1.Report{Tests: "should work", UserNeed: "Done", EdgeCases: []string{"yes"}}, rejected)
		return []proto.Message{routed, checked, verdict}
	}
	want := answers(s)
	for range 3 {
		for i, got := range answers(s.Replica(t)) {
			require.True(t, proto.Equal(want[i], got), "%v\n%v", want[i], got)
		}
	}
}
