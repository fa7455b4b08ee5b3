package server_test

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

// datedAhead is later than any clock, so that the entries after it are never old. All before it are, under a retention of 1ms.
const datedAhead = `UPDATE charter.heads SET occurred_at = now() + interval '1 day' WHERE fleet = 'default'`

func retain(t *testing.T, s *servertest.Server, age string) {
	t.Helper()
	files := erasureRules()
	files["charter.yaml"] = "privacy: {retention: " + age + "}"
	s.Apply(t, files)
}

func TestTextExpiresOnlyUnderASetting(t *testing.T) {
	t.Parallel()
	s, ctx := startErasable(t), t.Context()
	ended := leaveText(t, s, s.Orchestrator, "Quillon")
	appendCommands(t, s, ended.ID, 500)
	endSession(t, ended)
	working, err := s.Orchestrator.StartSession(ctx, &charterv1.StartSessionRequest{Agent: "coder", WorkspaceRoot: "/repo", Labels: map[string]string{"team": "Heldword"}})
	require.NoError(t, err)
	for _, task := range []string{"Heldword", "Quillon"} {
		_, err = s.Orchestrator.Routing.RouteRules(ctx, &charterv1.RouteRulesRequest{SessionId: working.ID, Task: task})
		require.NoError(t, err)
	}
	requireEffect(t, working, servertest.Bash("ls Quillon"), allow)

	require.NoError(t, s.ExpireText(ctx))
	retain(t, s, "1d")
	require.NoError(t, s.ExpireText(ctx))
	require.Empty(t, servertest.Column[int64](t, s, `SELECT seq FROM audit.erasures`))
	require.NoFileExists(t, s.DataDir+"/signing.key")

	checkpoint := takeCheckpoint(t, s.Admin)
	asOwner(t, s, datedAhead)
	retain(t, s, "1ms")
	requireEffect(t, working, servertest.Bash("ls Recentword"), allow)
	var replicas sync.WaitGroup
	for _, replica := range []*servertest.Server{s, s.Replica(t)} {
		replicas.Go(func() { assert.NoError(t, replica.ExpireText(ctx)) })
	}
	replicas.Wait()
	left := rowsWith(t, s, "Quillon")
	assert.NotEmpty(t, left)
	for _, row := range left {
		assert.Regexp(t, "not for Quillon|fine, Quillon", row, "only the reasons that people gave stay")
	}
	assert.Len(t, rowsWith(t, s, "Heldword"), 3)
	requireEffect(t, working, servertest.Bash("migrate"), allow)

	endSession(t, working)
	require.NoError(t, s.ExpireText(ctx))
	assert.Empty(t, rowsWith(t, s, "Heldword"))
	assert.Len(t, rowsWith(t, s, "Recentword"), 1)
	assert.Equal(t, []string{"@charter retention privacy.retention is 1ms in revision 4 t"},
		servertest.Column[string](t, s, `SELECT DISTINCT concat_ws(' ', actor, scope, reason, expired_before < now()) FROM audit.erasures`))
	assert.Empty(t, servertest.Column[int64](t, s, `SELECT erased FROM audit.erasures, unnest(erased_seqs) AS erased GROUP BY 1 HAVING count(*) > 1`))
	require.Empty(t, ledgerFaults(t, s.Admin, checkpoint))
}
