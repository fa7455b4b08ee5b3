package server_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

func TestAnActionIsHeldToItsStrictestAlias(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	write := servertest.Write("src/a.md", "x")
	for _, multiplex := range []bool{false, true} {
		c, err := client.Dial(s.Addr, client.Options{Token: s.Session(t).AgentToken, Multiplex: multiplex})
		require.NoError(t, err)
		defer c.Close()
		check := func(action *charterv1.Action, aliases ...*charterv1.Alias) (charterv1.Effect, error) {
			decision, err := c.Actions.CheckAction(t.Context(), &charterv1.CheckActionRequest{Action: action, Aliases: aliases, CallId: "call"})
			return decision.GetEffect(), err
		}
		for _, test := range []struct {
			action *charterv1.Action
			alias  *charterv1.Alias
			want   charterv1.Effect
		}{
			{write, &charterv1.Alias{Path: "lib/a.md"}, allow},
			{write, &charterv1.Alias{Path: "governance/a.md"}, deny},
			{servertest.Bash("touch a.md"), &charterv1.Alias{Cwd: "governance"}, deny},
			{servertest.Bash("touch a.md"), &charterv1.Alias{Writes: "governance/a.md"}, deny},
			{servertest.Bash("cat a.md"), &charterv1.Alias{Reads: "governance/a.md"}, allow},
		} {
			got, err := check(test.action, &charterv1.Alias{Reads: "b.md"}, test.alias, &charterv1.Alias{Reads: "c.md"})
			require.NoError(t, err)
			assert.Equal(t, test.want, got, "%v", test.alias)
		}
		for _, malformed := range []*charterv1.Alias{{}, {Path: "a", Reads: "b"}} {
			_, err := check(write, malformed)
			assert.Equal(t, codes.InvalidArgument, status.Code(err))
		}
	}
	// Each call leaves one decision: the refused alias, or else the action.
	assert.Len(t, servertest.Column[string](t, s, `SELECT decision_id FROM audit.decisions`), 10)
}

func TestAnApprovedAliasCoversOneRunOfItsAction(t *testing.T) {
	t.Parallel()
	s, session := startAsking(t)
	check := func() *charterv1.CheckActionResponse {
		decision, err := s.Orchestrator.Actions.CheckAction(t.Context(), &charterv1.CheckActionRequest{
			SessionId: session.ID, CallId: "call-1", Action: servertest.Bash("touch link"), Aliases: []*charterv1.Alias{{Writes: "prod/x"}},
		})
		require.NoError(t, err)
		return decision
	}
	for range 2 {
		asked := check()
		require.Equal(t, ask, asked.GetEffect())
		require.NoError(t, answerEscalation(t, s, asked.GetEscalationId(), charterv1.Resolution_RESOLUTION_APPROVE))
		require.Equal(t, allow, check().GetEffect())
		retry := check()
		require.Equal(t, allow, retry.GetEffect(), "the first answer may have been lost")
		_, err := session.Record(t.Context(), retry.GetDecisionId(), client.Result{})
		require.NoError(t, err)
	}
}

func TestEachAliasIsJudgedByItsOwnCounters(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(t, map[string]string{"rules/few.md": "---\ndescription: Few writes\nenforce:\n" +
		"  - {write: drafts/**, limit: {count: 9, per: session}}\n  - {write: posts/**, limit: {count: 1, per: session}}\n---\nWrite little.\n"})
	req := &charterv1.CheckActionRequest{SessionId: s.Session(t).ID, Action: servertest.Write("drafts/a.md", "x"), Aliases: []*charterv1.Alias{{Writes: "posts/a.md"}}}
	for _, want := range []charterv1.Effect{allow, deny} {
		decision, err := s.Orchestrator.Actions.CheckAction(t.Context(), req)
		require.NoError(t, err)
		assert.Equal(t, want, decision.GetEffect())
	}
}
