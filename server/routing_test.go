package server_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

func routedRules(extra string) map[string]string {
	return map[string]string{
		"constitution.md":     "# The constitution's text" + extra,
		"charter.yaml":        "routing: {redeliver_after: 3}\n",
		"rules/migrations.md": "---\ndescription: Database migrations are reversible\npaths: [\"db/**\"]\n---\nWrite the down step of every migration.\n",
	}
}

func TestOnlyNewDeliversAgainWhenTheAgentMayHaveForgotten(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(t, routedRules(""))
	session := s.Session(t)
	route := func(session *client.Session, compacted bool) string {
		routed, err := s.Orchestrator.Routing.RouteRules(t.Context(), &charterv1.RouteRulesRequest{
			SessionId: session.ID, Task: "add a database migration", OnlyNew: true, Compacted: compacted,
		})
		require.NoError(t, err)
		return routed.GetContext()
	}
	requireEverything := func(context, why string) {
		t.Helper()
		require.Contains(t, context, "The constitution's text", why)
		require.Contains(t, context, "Write the down step", why)
		require.Empty(t, route(session, false), "asking again, %s", why)
	}

	requireEverything(route(session, false), "at first")
	requireEverything(route(session, true), "after a compaction")
	requireEverything(route(startChild(t, s, session), false), "in a child")
	s.Apply(t, routedRules("!"))
	requireEverything(route(session, false), "after a publish")
	for range 3 {
		require.Empty(t, route(session, false))
		requireEffect(t, session, servertest.Bash("ls"), allow)
	}
	requireEverything(route(session, false), "after three actions")
}

func TestACheckBringsAScopedRuleOnce(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(t, routedRules(""))
	session := s.Session(t)
	brought := func(session *client.Session, path string) []string {
		return requireEffect(t, session, servertest.Write(path, "x"), allow).GetContextRuleIds()
	}
	assert.Empty(t, brought(session, "api/a.go"))
	assert.Contains(t, requireEffect(t, session, servertest.Bash("touch db/1.sql"), allow).GetContext(), "Write the down step")
	assert.Empty(t, brought(session, "db/2.sql"))
	other := s.Replica(t)
	assert.Empty(t, brought(other.Orchestrator.Session(session.ID), "db/2.sql"))

	_, err := other.Orchestrator.Routing.RouteRules(t.Context(), &charterv1.RouteRulesRequest{SessionId: session.ID, Task: "hello", Compacted: true})
	require.NoError(t, err)
	assert.Equal(t, []string{"migrations"}, brought(session, "db/3.sql"))
}

func TestRulesThatAReplyHasNoRoomForComeWithTheNext(t *testing.T) {
	t.Parallel()
	const count = 70
	files := map[string]string{"constitution.md": "# Be careful"}
	for i := range count {
		files[fmt.Sprintf("rules/r%02d.md", i)] = "---\npaths: [\"db/**\"]\n---\n" + strings.Repeat(fmt.Sprintf("word%d ", i), 40)
	}
	s := servertest.Start(t)
	s.Apply(t, files)
	session := s.Session(t)
	brought := map[string]bool{}
	for range 2 {
		reply := requireEffect(t, session, servertest.Write("db/1.sql", "x"), allow)
		require.NotEmpty(t, reply.GetContextRuleIds())
		for _, id := range reply.GetContextRuleIds() {
			require.Contains(t, reply.GetContext(), id)
			brought[id] = true
		}
	}
	require.Len(t, brought, count)
}

func TestRoutingNeverLimitsWhatIsEnforced(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(t, map[string]string{"rules/ios.md": "---\ndescription: iOS signing\npaths: [\"ios/**\"]\ntask_types: [mobile]\nenforce:\n  - command: {program: fastlane}\n---\nPeople sign.\n"})
	session := s.Session(t)
	routed, err := s.Orchestrator.Routing.RouteRules(t.Context(), &charterv1.RouteRulesRequest{SessionId: session.ID, Paths: []string{"api/a.go"}, TaskType: "backend"})
	require.NoError(t, err)
	assert.NotContains(t, routed.String(), "People sign")
	requireEffect(t, session, servertest.Bash("fastlane release"), deny, "ios")
}

func TestParallelHooksFindOneSessionByExternalID(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	req := &charterv1.StartSessionRequest{Agent: "claude", ExternalId: "conversation-1", OmitAgentToken: true}
	var racing sync.WaitGroup
	for range 8 {
		racing.Go(func() {
			started, err := s.Orchestrator.Sessions.StartSession(t.Context(), req)
			assert.NoError(t, err)
			assert.Empty(t, started.GetAgentToken())
		})
	}
	racing.Wait()
	ids := servertest.Column[string](t, s, `SELECT session_id FROM audit.events WHERE session_id IS NOT NULL`)
	require.Len(t, ids, 1)

	for _, prompt := range []string{"Fix the login form", "Thanks"} {
		_, err := s.Orchestrator.Routing.RouteRules(t.Context(), &charterv1.RouteRulesRequest{SessionId: ids[0], Task: prompt})
		require.NoError(t, err)
	}
	session := s.Orchestrator.Session(ids[0])
	_, err := session.End(t.Context())
	require.NoError(t, err)
	reopened, err := s.Orchestrator.Sessions.StartSession(t.Context(), req)
	require.NoError(t, err)
	assert.Equal(t, ids[0], reopened.GetSession().GetId())
	assert.Equal(t, "Fix the login form", reopened.GetSession().GetTask(), "the first routed task is the session's")
	requireEffect(t, session, servertest.Bash("ls"), allow)
}
