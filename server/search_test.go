package server_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/servertest"
	"github.com/charter-governance/charter/store"
)

// searchSessions follows every page, and counts the calls that it took.
func searchSessions(t *testing.T, c *client.Client, req *charterv1.ListSessionsRequest) (agents []string, calls int) {
	t.Helper()
	for {
		page, err := c.Sessions.ListSessions(t.Context(), req)
		require.NoError(t, err)
		for _, session := range page.GetSessions() {
			agents = append(agents, session.GetAgent())
		}
		calls++
		if req.PageToken = page.GetNextPageToken(); req.PageToken == "" {
			return agents, calls
		}
	}
}

func TestSessionSearchIgnoresCaseAndHasNoWildcards(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	for _, req := range []*charterv1.StartSessionRequest{
		{Agent: "percent", Task: "Reach 100% of the\n  lines"},
		{Agent: "plain", Task: "Reach 1000 of the lines in userXid"},
		{Agent: "underscore", Task: "Rename user_id", ExternalId: "Ticket-42"},
		{Agent: "Éditeur", Task: `Relire l'ÉTÉ, ΟΔΟΣ, Привет, 日本語`},
		{Agent: "marks", Task: `***=(?i)[a-z]+ \d {2} ^a|b$ C:\tmp`},
	} {
		_, err := s.Orchestrator.StartSession(t.Context(), req)
		require.NoError(t, err)
	}
	for search, want := range map[string]string{
		"100%": "percent", "%": "percent", "USER_ID": "underscore", "_": "underscore", "ticket-42": "underscore",
		" of THE lines ": "plain percent", "éditeur": "Éditeur", "l'été": "Éditeur", "οδος": "Éditeur", "пРИВЕТ": "Éditeur", "本語": "Éditeur",
		"***=": "marks", "(?i)[a-z]+": "marks", `\d {2} ^a|b$`: "marks", `c:\TMP`: "marks", `\`: "marks",
		".": "", "user.id": "", "' OR ''='": "", "\x01": "", strings.Repeat("k ", 256): "",
	} {
		found, _ := searchSessions(t, s.Admin, &charterv1.ListSessionsRequest{Search: search, PageSize: 1})
		assert.Equal(t, want, strings.Join(found, " "), search)
	}
}

func TestSessionsAreFoundByVerdictPersonAndTime(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	other := s.Principal(t, "Engineer-1", charterv1.Role_ROLE_ORCHESTRATOR)
	accepted, rejected := model.GateVerdict{Outcome: model.Accepted}, model.GateVerdict{Outcome: model.Rejected}
	unverified, idle := model.GateVerdict{Outcome: model.Unverified}, model.GateVerdict{Outcome: model.Accepted, NothingOwed: true}
	play := func(by *client.Client, agent string, verdicts ...model.GateVerdict) {
		session, err := by.StartSession(t.Context(), &charterv1.StartSessionRequest{Agent: agent})
		require.NoError(t, err)
		for _, verdict := range verdicts {
			_, err := s.Store.Append(t.Context(),
				store.Entry{Fleet: "default", SessionID: session.ID, Kind: model.EntryVerdict, Actor: "orchestrator", Body: model.RecordedVerdict{GateVerdict: verdict}})
			require.NoError(t, err)
		}
	}
	play(s.Orchestrator, "talked", idle)
	play(s.Orchestrator, "mended", rejected, accepted)
	play(other, "gave-up", accepted, rejected, rejected, unverified, idle)
	play(other, "clean", accepted)

	all, err := s.Admin.Sessions.ListSessions(t.Context(), &charterv1.ListSessionsRequest{})
	require.NoError(t, err)
	gaveUp := all.GetSessions()[1]
	assert.Equal(t, charterv1.Outcome_OUTCOME_UNVERIFIED, gaveUp.GetVerdict())
	assert.EqualValues(t, 2, gaveUp.GetRejectedReports())
	assert.Equal(t, charterv1.Outcome_OUTCOME_UNSPECIFIED, all.GetSessions()[3].GetVerdict())

	for want, req := range map[string]*charterv1.ListSessionsRequest{
		"gave-up mended": {Verdict: charterv1.Outcome_OUTCOME_REJECTED},
		"clean mended":   {Verdict: charterv1.Outcome_OUTCOME_ACCEPTED},
		"gave-up":        {Verdict: charterv1.Outcome_OUTCOME_UNVERIFIED},
		"clean gave-up":  {StartedBy: "engineer-1"},
		"":               {StartedBy: "nobody"},
		"mended talked":  {StartedBefore: gaveUp.GetStartedAt()},
		"clean":          {StartedSince: gaveUp.GetStartedAt(), Verdict: charterv1.Outcome_OUTCOME_ACCEPTED, Search: "E"},
	} {
		found, _ := searchSessions(t, s.Admin, req)
		assert.Equal(t, want, strings.Join(found, " "), "%v", req)
	}
	member := s.Principal(t, "engineer-2", charterv1.Role_ROLE_MEMBER)
	play(member, "clean-too", accepted)
	for want, req := range map[string]*charterv1.ListSessionsRequest{"clean-too": {Search: "clean"}, "": {StartedBy: "engineer-1"}} {
		found, _ := searchSessions(t, member, req)
		assert.Equal(t, want, strings.Join(found, " "), "a member's %v", req)
	}
	for _, req := range []*charterv1.ListSessionsRequest{
		{Verdict: charterv1.Outcome_OUTCOME_OPEN},
		{StartedSince: timestamppb.Now(), StartedBefore: timestamppb.New(time.Now().Add(-time.Hour))},
	} {
		_, err = s.Admin.Sessions.ListSessions(t.Context(), req)
		requireRefusal(t, err, codes.InvalidArgument, "INVALID_FIELD")
	}
}

// addSessions stores a session for each fleet and age that a query gives. Its agent is its age, and its task is "needle" or "hay".
func addSessions(t *testing.T, s *servertest.Server, fleetsAndAges, isNeedle string) {
	t.Helper()
	_, err := s.SQL(t).Exec(t.Context(), `
		INSERT INTO charter.sessions (id, fleet, agent, task, task_type, workspace_root, workspace_id, labels, lineage, started_by, started_at, started_seq, quiet_seq, idle_check_at)
		SELECT id, fleet, age, CASE WHEN `+isNeedle+` THEN 'needle' ELSE 'hay' END, '', '', id, '{}', ARRAY[id],
		       'orchestrator', now() - age * interval '1 second', 1, 1, now()
		FROM (`+fleetsAndAges+`) AS made (fleet, age), LATERAL (SELECT md5(age::text)::uuid AS id) AS named`)
	require.NoError(t, err)
}

func TestManyFleetsShareWhatOneSearchMayRead(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	for i := range 4 {
		s.Fleet(t, fmt.Sprint("team-", i))
	}
	addSessions(t, s, `SELECT 'team-' || age % 4, age FROM generate_series(1, 30400) AS age`, `age IN (29999, 30001)`)

	found, calls := searchSessions(t, s.Admin, &charterv1.ListSessionsRequest{Search: "needle"})
	assert.Equal(t, []string{"29999", "30001"}, found)
	assert.Equal(t, 2, calls)
}

// The busy fleet takes three calls to read. Matches lie at the very ends of those, and in a quiet fleet between them.
func TestALongSearchGoesOnOverSeveralCallsAndMissesNothing(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Fleet(t, "quiet")
	addSessions(t, s, `SELECT 'default', generate_series(1, 20500)::numeric UNION ALL VALUES ('quiet', 5.5), ('quiet', 15000.5), ('quiet', 30000)`,
		`fleet = 'quiet' OR age IN (10000, 10001, 20500)`)

	found, calls := searchSessions(t, s.Admin, &charterv1.ListSessionsRequest{Search: "Needle"})
	assert.Equal(t, []string{"5.5", "10000", "10001", "15000.5", "20500", "30000"}, found)
	assert.Equal(t, 3, calls)
}

func TestHistorySpansFleetsAndIsSearched(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Fleet(t, "other")
	s.Publish(t, "other", servertest.Folder(constitution.Starter(), nil))
	approver := s.Principal(t, "approver-1", charterv1.Role_ROLE_APPROVER)
	orchestrator := s.Principal(t, "everywhere", charterv1.Role_ROLE_ORCHESTRATOR)
	for _, fleet := range []string{"default", "other"} {
		session, err := orchestrator.StartSession(t.Context(), &charterv1.StartSessionRequest{Fleet: fleet, Agent: "coder-of-" + fleet, Task: "Ship 100% of it"})
		require.NoError(t, err)
		requireEffect(t, session, servertest.Bash("git push -f origin Été-"+fleet), deny, "no-force-push")
		open, err := approver.Escalations.ListEscalations(t.Context(), &charterv1.ListEscalationsRequest{})
		require.NoError(t, err)
		_, err = approver.Escalations.ResolveEscalation(t.Context(), &charterv1.ResolveEscalationRequest{
			Id: open.GetEscalations()[0].GetId(), Resolution: charterv1.Resolution_RESOLUTION_ACKNOWLEDGE, Reason: `Seen "twice"`,
		})
		require.NoError(t, err)
		_, err = s.Admin.Fleets.HaltFleet(t.Context(), &charterv1.HaltFleetRequest{Fleet: fleet, Reason: "A drill"})
		require.NoError(t, err)
	}
	read := func(c *client.Client, req *charterv1.ListHistoryRequest) (rows []string) {
		for req.PageSize = 1; ; {
			page, err := c.Audit.ListHistory(t.Context(), req)
			require.NoError(t, err)
			for _, e := range page.GetEntries() {
				rows = append(rows, strings.TrimSpace(e.GetEvent().GetFleet()+" "+cmp.Or(e.GetAction().GetCommand(), e.GetEvent().GetKind())+" "+e.GetAgent()))
			}
			if req.PageToken = page.GetNextPageToken(); req.PageToken == "" {
				return rows
			}
		}
	}
	const inDefault, inOther = "default git push -f origin Été-default coder-of-default", "other git push -f origin Été-other coder-of-other"
	assert.Equal(t, []string{"other fleet_halted", inOther, "default fleet_halted", inDefault, "other published", "default published"},
		read(s.Admin, &charterv1.ListHistoryRequest{Kinds: []string{"published", "escalation_resolved", "fleet_halted"}}))
	for search, want := range map[string][]string{
		"été-OTHER": {inOther}, "Coder-Of-Default": {inDefault}, "APPROVER-1": {inOther, inDefault}, `seen "twice"`: {inOther, inDefault},
		"0%": {inOther, inDefault}, "no-force-push": {inOther, inDefault}, "fleet halted": {"other fleet_halted", "default fleet_halted"}, "reason": nil, "a_drill": nil,
	} {
		assert.Equal(t, want, read(s.Admin, &charterv1.ListHistoryRequest{Search: search}), search)
	}
	outsider := s.Principal(t, "auditor-1", charterv1.Role_ROLE_AUDITOR, "other")
	assert.Equal(t, []string{inOther}, read(outsider, &charterv1.ListHistoryRequest{Search: "git push"}))
	_, err := s.Admin.Audit.ListHistory(t.Context(), &charterv1.ListHistoryRequest{Kinds: []string{"token_created"}})
	requireRefusal(t, err, codes.InvalidArgument, "INVALID_FIELD")
}

func TestARuleIsReadFromAnEarlierRevision(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	then := s.Apply(t, map[string]string{"rules/tone.md": "Use short words.\n"}).GetRevision().GetNumber()
	s.Apply(t, nil)

	req := &charterv1.GetRuleRequest{Id: "tone", Revision: then}
	got, err := s.Orchestrator.Constitution.GetRule(t.Context(), req)
	require.NoError(t, err)
	assert.Contains(t, got.GetRule().GetText(), "Use short words.")
	assert.Equal(t, then, got.GetRevision())
	_, err = s.Dial(t, s.Session(t).AgentToken).Constitution.GetRule(t.Context(), req)
	requireRefusal(t, err, codes.PermissionDenied, "ROLE_FORBIDDEN")
	_, err = s.Admin.Constitution.GetRule(t.Context(), &charterv1.GetRuleRequest{Id: "tone"})
	requireRefusal(t, err, codes.NotFound, "RULE_NOT_FOUND")
	_, err = s.Admin.Constitution.GetRule(t.Context(), &charterv1.GetRuleRequest{Id: "tone", Revision: 99})
	requireRefusal(t, err, codes.NotFound, "REVISION_NOT_FOUND")
}

func TestARejectionMayNameItsDigest(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	proposed, err := s.Orchestrator.Skills.ProposeSkill(t.Context(), &charterv1.ProposeSkillRequest{
		Name: "notes", Version: "1.0.0", Files: servertest.Folder(nil, map[string]string{"SKILL.md": "---\nname: notes\ndescription: Take notes\n---\nWrite it down.\n"}),
	})
	require.NoError(t, err)
	req := &charterv1.RejectSkillRequest{Name: "notes", Version: "1.0.0", Reason: "Not needed", Digest: "00000000"}
	_, err = s.Admin.Skills.RejectSkill(t.Context(), req)
	requireRefusal(t, err, codes.FailedPrecondition, "DIGEST_MISMATCH")
	req.Digest = proposed.GetSkill().GetDigest()
	rejected, err := s.Admin.Skills.RejectSkill(t.Context(), req)
	require.NoError(t, err)
	assert.Equal(t, skillRejected, rejected.GetSkill().GetState())
}
