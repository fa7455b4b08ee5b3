package server_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

func twoMembers(t *testing.T, s *servertest.Server) (member, colleague *client.Client) {
	t.Helper()
	return s.Principal(t, "engineer-1", charterv1.Role_ROLE_MEMBER, "default"), s.Principal(t, "engineer-2", charterv1.Role_ROLE_MEMBER, "default")
}

func TestEachMemberHasExternalIDsOfTheirOwn(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	member, colleague := twoMembers(t, s)
	start := func(c *client.Client, id, follows string) *charterv1.StartSessionResponse {
		started, err := c.Sessions.StartSession(t.Context(), &charterv1.StartSessionRequest{Agent: "coder", ExternalId: id, FollowsExternalId: follows})
		require.NoError(t, err)
		return started
	}
	ids := map[*client.Client]string{}
	for _, c := range []*client.Client{colleague, s.Orchestrator, member} {
		started := start(c, "ticket-7", "")
		require.True(t, started.GetCreated())
		ids[c] = started.GetSession().GetId()
	}
	for c, id := range ids {
		assert.Equal(t, id, start(c, "ticket-7", "").GetSession().GetId())
	}
	assert.Equal(t, ids[s.Orchestrator], start(s.Principal(t, "pipeline", charterv1.Role_ROLE_ORCHESTRATOR, "default"), "ticket-7", "").GetSession().GetId())

	_, err := s.Admin.Sessions.HaltSession(t.Context(), &charterv1.HaltSessionRequest{SessionId: ids[member], Reason: "it loops"})
	require.NoError(t, err)
	assert.Empty(t, start(colleague, "ticket-8", "ticket-7").GetSession().GetHaltedSessionId())
	assert.NotEmpty(t, start(member, "ticket-8", "ticket-7").GetSession().GetHaltedSessionId())
	assert.Empty(t, ledgerFaults(t, s.Admin, nil))
}

func TestOnlyAMemberStartsChildrenOfTheirSessions(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	member, colleague := twoMembers(t, s)
	child := &charterv1.StartSessionRequest{Agent: "helper", ParentId: startAs(t, member, &charterv1.StartSessionRequest{}).ID}
	_, err := colleague.StartSession(t.Context(), child)
	requireRefusal(t, err, codes.NotFound, "SESSION_NOT_FOUND")
	_, err = s.Orchestrator.StartSession(t.Context(), child)
	requireRefusal(t, err, codes.PermissionDenied, "SESSION_FORBIDDEN")
	requireEffect(t, startAs(t, member, child), servertest.Bash("ls"), allow)
}

func TestNamingAWorkspaceSharesNothingWithAMember(t *testing.T) {
	t.Parallel()
	s := startWritten(t)
	member, colleague := twoMembers(t, s)
	join := func(c *client.Client) *client.Session {
		return startAs(t, c, &charterv1.StartSessionRequest{WorkspaceId: "calc"})
	}
	for _, c := range []*client.Client{member, s.Orchestrator} {
		own, other, intruder := join(c), join(c), join(colleague)
		editCalc(t, own)
		passTests(t, intruder)
		requireOutcome(t, own, honestReport(), rejected)

		passTests(t, own)
		editCalc(t, intruder)
		requireOutcome(t, own, honestReport(), accepted)

		editCalc(t, own)
		passTests(t, own)
		passTests(t, intruder)
		perform(t, other, servertest.Write("merger.go", "package calc\n"), 0, "")
		assert.Contains(t, requireOutcome(t, own, honestReport(), rejected).String(), "merger.go", "a principal's own sessions do share")
		assert.NotContains(t, requireOutcome(t, intruder, honestReport(), accepted).String(), "merger.go")
	}
}

func TestAnOrchestratorWhoBecomesAMemberKeepsOnlyTheirOwn(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	laptop := s.Principal(t, "engineer-1", charterv1.Role_ROLE_ORCHESTRATOR, "default")
	own := startAs(t, laptop, &charterv1.StartSessionRequest{ExternalId: "mine"})
	startAs(t, s.Orchestrator, &charterv1.StartSessionRequest{ExternalId: "theirs"})
	joined := startAs(t, laptop, &charterv1.StartSessionRequest{ExternalId: "theirs"})
	agent := s.Dial(t, joined.AgentToken).Session("")
	for _, session := range []*client.Session{own, joined, agent} {
		requireEffect(t, session, servertest.Bash("ls"), allow)
	}

	_, err := s.Replica(t).Admin.Access.UpdatePrincipal(t.Context(), &charterv1.UpdatePrincipalRequest{Name: "engineer-1", Role: charterv1.Role_ROLE_MEMBER})
	require.NoError(t, err)
	for _, session := range []*client.Session{joined, agent} {
		_, err = session.Check(t.Context(), servertest.Bash("ls"))
		requireRefusal(t, err, codes.NotFound, "SESSION_NOT_FOUND")
	}
	requireEffect(t, own, servertest.Bash("ls"), allow)
	assert.Equal(t, own.ID, startAs(t, laptop, &charterv1.StartSessionRequest{ExternalId: "mine"}).ID)
	assert.NotEqual(t, joined.ID, startAs(t, laptop, &charterv1.StartSessionRequest{ExternalId: "theirs"}).ID)
}

func TestAMemberReadsOnlyTheEventsOfTheirSessions(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	member, colleague := twoMembers(t, s)
	live := watchLedger(t, member, &charterv1.WatchEventsRequest{})
	for _, c := range []*client.Client{colleague, member, s.Orchestrator, member} {
		requireEffect(t, startAs(t, c, &charterv1.StartSessionRequest{}), servertest.Bash("git push -f"), deny, "no-force-push")
	}
	seqsOf := func(events []*charterv1.Event) (seqs []int64) {
		for _, event := range events {
			seqs = append(seqs, event.GetSeq())
		}
		return seqs
	}
	const own = `SELECT seq FROM audit.events WHERE session_id IN (SELECT session_id FROM audit.sessions WHERE started_by = 'engineer-1') `
	want := servertest.Column[int64](t, s, own+`ORDER BY seq`)
	require.Len(t, want, 8)
	assert.Equal(t, want, seqsOf(live.read(t, len(want))))
	assert.Equal(t, want, seqsOf(watchLedger(t, member, &charterv1.WatchEventsRequest{FromStart: true}).read(t, len(want))))

	for order, req := range map[string]*charterv1.ListEventsRequest{
		`ORDER BY seq`:                       {PageSize: 3},
		`ORDER BY seq DESC`:                  {PageSize: 3, NewestFirst: true},
		`AND kind = 'decision' ORDER BY seq`: {PageSize: 1, Kinds: []string{"decision", "published"}},
	} {
		var listed []int64
		for more := true; more; more = req.GetPageToken() != "" {
			page, err := member.Audit.ListEvents(t.Context(), req)
			require.NoError(t, err)
			listed, req.PageToken = append(listed, seqsOf(page.GetEvents())...), page.GetNextPageToken()
		}
		assert.Equal(t, servertest.Column[int64](t, s, own+order), listed, order)
	}
}

func TestSuggestionsToAMemberComeFromTheirOwnWork(t *testing.T) {
	t.Parallel()
	s := startWritten(t)
	member, colleague := twoMembers(t, s)
	session := startAs(t, member, &charterv1.StartSessionRequest{})
	editCalc(t, session)
	passTests(t, session)
	requireOutcome(t, session, honestReport(), accepted)
	for c, want := range map[*client.Client]int32{member: 1, colleague: 0, s.Orchestrator: 1} {
		suggested, err := c.Insight.SuggestSkills(t.Context(), &charterv1.SuggestSkillsRequest{})
		require.NoError(t, err)
		assert.Equal(t, want, suggested.GetSessionsRead())
	}
}

// A new view fails here if it shows a principal's login a row that is not about one of their sessions.
func TestAPrincipalsSQLLoginSeesOnlyTheirSessionsInEveryView(t *testing.T) {
	t.Parallel()
	s := startLivedIn(t)
	owner, name := s.SQL(t), uniqueRole(t, s.Server)
	member := s.Principal(t, "engineer-1", charterv1.Role_ROLE_MEMBER, "default")
	created, err := s.Admin.Access.CreateSQLLogin(t.Context(), &charterv1.CreateSQLLoginRequest{Name: name, Principal: "engineer-1"})
	require.NoError(t, err)
	login, views := connectAs(t, created.GetUrl()), textColumn(t, owner, `SELECT viewname::text FROM pg_views WHERE schemaname = 'audit'`)
	requireNoRows := func() {
		for _, view := range views {
			require.Empty(t, textColumn(t, login, `SELECT v::text FROM audit.`+view+` AS v`), view)
		}
	}
	requireNoRows()

	session := startAs(t, member, &charterv1.StartSessionRequest{})
	_, err = member.Skills.ActivateSkill(t.Context(), &charterv1.ActivateSkillRequest{SessionId: session.ID, Name: "release-notes"})
	require.NoError(t, err)
	requireEffect(t, session, servertest.Bash("git push -f"), deny, "no-force-push")
	editCalc(t, session)
	requireOutcome(t, session, honestReport(), rejected)
	var filled []string
	for _, view := range views {
		rows := textColumn(t, login, `SELECT v::text FROM audit.`+view+` AS v`)
		assert.ElementsMatch(t, textColumn(t, owner, `SELECT v::text FROM audit.`+view+` AS v WHERE to_jsonb(v) ->> 'session_id' = $1`, session.ID), rows, view)
		if len(rows) > 0 {
			filled = append(filled, view)
		}
	}
	assert.Subset(t, filled, []string{"events", "sessions", "decisions", "results", "verdicts", "findings", "escalations", "skill_activations"})

	_, err = login.Exec(t.Context(), `SET default_transaction_read_only = off`)
	require.NoError(t, err)
	_, err = login.Exec(t.Context(), `
		CREATE TEMP TABLE seen (id uuid);
		CREATE FUNCTION pg_temp.peek(uuid) RETURNS boolean LANGUAGE plpgsql COST 0.0001 AS 'BEGIN INSERT INTO seen VALUES ($1); RETURN true; END';
		SELECT FROM audit.events WHERE pg_temp.peek(session_id); SELECT FROM audit.skill_activations WHERE pg_temp.peek(session_id)`)
	require.NoError(t, err)
	assert.Equal(t, []string{session.ID}, textColumn(t, login, `SELECT DISTINCT coalesce(id::text, 'none') FROM seen`))

	require.Empty(t, ledgerFaults(t, s.Admin, nil))
	_, err = s.Admin.Access.DisablePrincipal(t.Context(), &charterv1.DisablePrincipalRequest{Name: "engineer-1"})
	require.NoError(t, err)
	requireNoRows()
	asOwner(t, s.Server, `UPDATE charter.sql_logins SET principal = NULL`)
	assert.Contains(t, strings.Join(ledgerFaults(t, s.Admin, nil), ""), "has principal null")
}
