package server_test

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/servertest"
	"github.com/charter-governance/charter/store"
)

func tryErase(t *testing.T, c *client.Client, req *charterv1.EraseTextRequest) (entries int64, _ error) {
	t.Helper()
	req.Reason = "asked to"
	steps, err := readToEnd(c.Audit.EraseText(t.Context(), req))
	for _, step := range steps {
		if step.GetDone() {
			entries += step.GetEntries()
		}
	}
	return entries, err
}

func erase(t *testing.T, s *servertest.Server, req *charterv1.EraseTextRequest) int64 {
	t.Helper()
	entries, err := tryErase(t, s.Admin, req)
	require.NoError(t, err)
	return entries
}

// rowsWith returns the rows of every table that hold a text, as it is or as bytes.
func rowsWith(t *testing.T, s *servertest.Server, text string) []string {
	t.Helper()
	selects := servertest.Column[string](t, s, `
		SELECT format('SELECT %L || r::text FROM charter.%I AS r', relname, relname) FROM pg_class WHERE relnamespace = 'charter'::regnamespace AND relkind = 'r'`)
	return servertest.Column[string](t, s, `SELECT * FROM (`+strings.Join(selects, " UNION ALL ")+`) AS dump (line)
		WHERE strpos(line, $1) > 0 OR strpos(line, encode(convert_to($1, 'UTF8'), 'hex')) > 0`, text)
}

func erasureRules() map[string]string {
	return map[string]string{
		"rules/prod.md":   ruleFile("{write: 'prod/**', effect: ask}"),
		"rules/wipe.md":   ruleFile("{command: {program: wipe, args: ['*']}, effect: halt}"),
		"rules/deploy.md": ruleFile("{command: {program: deploy}, requires: tests}"),
		"rules/labels.md": ruleFile(`{command: {program: migrate}, when: '"env" in session.labels', effect: deny}`),
		"rules/task.md":   ruleFile(`{command: {program: release}, when: 'session.task.contains("read only")', effect: deny}`),
	}
}

func startErasable(t *testing.T) *servertest.Server {
	t.Helper()
	s := servertest.Start(t)
	s.Apply(t, erasureRules())
	return s
}

// leaveText runs a session, and a child of it, that put a word in every place that stores text.
func leaveText(t *testing.T, s *servertest.Server, by *client.Client, word string) *client.Session {
	t.Helper()
	ctx := t.Context()
	session, err := by.StartSession(ctx, &charterv1.StartSessionRequest{
		Fleet: "default", Agent: "coder", WorkspaceRoot: "/home/" + word, ExternalId: "chat-" + word, Labels: map[string]string{word: word},
	})
	require.NoError(t, err)
	_, err = by.Routing.RouteRules(ctx, &charterv1.RouteRulesRequest{SessionId: session.ID, Task: "refund " + word})
	require.NoError(t, err)
	child, err := by.StartSession(ctx, &charterv1.StartSessionRequest{ParentId: session.ID, Agent: "helper", Task: "look up " + word})
	require.NoError(t, err)
	perform(t, child, servertest.Write(word+"/a.go", "package a\n// TODO: x\nimport \"b\""), 0, "")
	perform(t, session, servertest.Bash("echo x > /tmp/"+word+"; cd "+word+" && go test ./"+word+" -run "+word), 1, "--- FAIL: Test"+word+"\nFAIL\n")
	perform(t, session, servertest.Bash("go test ./..."), 0, "charged "+word+"\n"+greenRun)
	requireEffect(t, session, servertest.Bash("git push -f "+word), deny, "no-force-push")
	asked := requireEffect(t, session, servertest.Write("prod/"+word, word), ask, "prod").GetEscalationId()
	_, err = s.Admin.Escalations.ResolveEscalation(ctx, &charterv1.ResolveEscalationRequest{Id: asked, Resolution: charterv1.Resolution_RESOLUTION_REJECT, Reason: "not for " + word})
	require.NoError(t, err)
	requireEffect(t, session, servertest.Bash("touch prod/other-"+word), ask, "prod")
	for _, report := range []*charterv1.Report{{Markdown: "All 9 tests pass for " + word}, {UnverifiedReason: "no access to " + word}} {
		_, err = session.Verify(ctx, report)
		require.NoError(t, err)
	}
	requireEffect(t, session, servertest.Bash("wipe "+word), deny, "wipe")
	_, err = s.Admin.Sessions.ResumeSession(ctx, &charterv1.ResumeSessionRequest{SessionId: session.ID, Reason: "fine, " + word})
	require.NoError(t, err)
	return session
}

func endSession(t *testing.T, session *client.Session) {
	t.Helper()
	_, err := session.End(t.Context())
	require.NoError(t, err)
}

func TestAnErasedSessionLeavesNoTextAndAWholeLedger(t *testing.T) {
	t.Parallel()
	s := startErasable(t)
	session := leaveText(t, s, s.Orchestrator, "Quillon")
	endSession(t, leaveText(t, s, s.Orchestrator, "Bystander"))
	endSession(t, session)
	before, others := takeCheckpoint(t, s.Admin), rowsWith(t, s, "Bystander")
	const outline = `SELECT concat_ws(' ', decision_id, actor, effect, rule_ids, tool) FROM audit.decisions ORDER BY seq`
	decisions := servertest.Column[string](t, s, outline)

	counted := erase(t, s, &charterv1.EraseTextRequest{SessionId: session.ID, DryRun: true})
	require.NotEmpty(t, rowsWith(t, s, "Quillon"))
	require.Equal(t, counted, erase(t, s, &charterv1.EraseTextRequest{SessionId: session.ID}))
	assert.Empty(t, rowsWith(t, s, "Quillon"))
	assert.ElementsMatch(t, others, rowsWith(t, s, "Bystander"))
	assert.Equal(t, decisions, servertest.Column[string](t, s, outline))
	assert.Zero(t, erase(t, s, &charterv1.EraseTextRequest{SessionId: session.ID}), "a repeat")
	assert.Equal(t, fmt.Sprintf("admin|session|%s|asked to|%d", session.ID, counted), askGuide(t, s, "Who erased text, and why?", ""))
	assert.Equal(t, []string{model.Erased}, servertest.Column[string](t, s, `
		SELECT task FROM audit.sessions WHERE session_id = $1 UNION SELECT coalesce(command, path) FROM audit.decisions WHERE session_id = $1
		UNION SELECT output FROM audit.results WHERE session_id = $1 AND output <> '' UNION SELECT summary FROM audit.escalations WHERE session_id = $1
		UNION SELECT path FROM audit.writes WHERE session_id = $1 UNION SELECT report::json ->> 'markdown' FROM audit.verdicts WHERE session_id = $1`, session.ID))
	for _, view := range servertest.Column[string](t, s, `SELECT viewname::text FROM pg_views WHERE schemaname = 'audit'`) {
		servertest.Column[string](t, s, `SELECT v::text FROM audit.`+view+` AS v`)
	}
	events, err := s.Admin.Audit.ListEvents(t.Context(), &charterv1.ListEventsRequest{SessionId: session.ID, Kinds: []string{"session_started", "text_erased"}})
	require.NoError(t, err)
	started, erasure := events.GetEvents()[0], events.GetEvents()[1]
	assert.Equal(t, erasure.GetSeq(), started.GetErasedBy())
	assert.Equal(t, session.ID, erasure.GetTextErased().GetTarget())

	// Each of these reads the erased entries, or what vouches for them.
	require.Empty(t, ledgerFaults(t, s.Admin, before))
	require.NoError(t, s.MonitorDrift(t.Context()))
	dry, err := s.Admin.Constitution.Publish(t.Context(), &charterv1.PublishRequest{Fleet: "default", DryRun: true, Files: servertest.Folder(nil, map[string]string{"constitution.md": "# None"})})
	require.NoError(t, err)
	assert.EqualValues(t, len(decisions)/2, dry.GetReplay().GetActionCount())
	require.NoError(t, rotateKey(t, s, before))
	pruned, err := pruneLedger(t, s.Admin, before)
	require.NoError(t, err)
	require.Positive(t, pruned.GetPruned())
	require.Positive(t, erase(t, s, &charterv1.EraseTextRequest{Principal: "orchestrator"}), "what a prune kept")
	assert.Empty(t, rowsWith(t, s, "Bystander"))
	require.Empty(t, ledgerFaults(t, s.Admin, before))
}

func TestAnErasureReachesTheSessionsThatTookOverAHalt(t *testing.T) {
	t.Parallel()
	s := startErasable(t)
	haltAndFollow := func(chat, word string) (first, last *client.Session, decisionID string) {
		first = startAs(t, s.Orchestrator, &charterv1.StartSessionRequest{ExternalId: chat})
		decisionID = requireEffect(t, first, servertest.Bash("wipe "+word), deny, "wipe").GetDecisionId()
		startAs(t, s.Orchestrator, &charterv1.StartSessionRequest{ExternalId: chat + "-2", FollowsExternalId: chat})
		return first, startAs(t, s.Orchestrator, &charterv1.StartSessionRequest{ExternalId: chat + "-3", FollowsExternalId: chat + "-2"}), decisionID
	}
	session, follower, _ := haltAndFollow("a", "Quillon")
	_, _, decisionID := haltAndFollow("b", "Marrow")
	others := rowsWith(t, s, "Marrow")
	require.Len(t, servertest.Column[string](t, s, `SELECT id::text FROM charter.sessions WHERE halt_reason LIKE '%Quillon%'`), 3)

	erase(t, s, &charterv1.EraseTextRequest{SessionId: session.ID})
	assert.Empty(t, rowsWith(t, s, "Quillon"))
	assert.ElementsMatch(t, others, rowsWith(t, s, "Marrow"))
	erase(t, s, &charterv1.EraseTextRequest{Entry: decisionID})
	assert.Empty(t, rowsWith(t, s, "Marrow"))

	decision, err := follower.Check(t.Context(), servertest.Bash("ls"))
	require.NoError(t, err)
	assert.True(t, decision.GetHalted())
	require.Empty(t, ledgerFaults(t, s.Admin, nil))
}

func TestAnErasedActionLeavesTheListOfFailures(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(t, map[string]string{"rules/loops.md": ruleFile("{tool: Bash, failed: 3}")})
	session := s.Session(t)
	perform(t, session, servertest.Bash("unlock 4821"), 1, "refused")
	perform(t, session, servertest.Bash("probe"), 1, "down")
	seqs := servertest.Column[string](t, s, `SELECT seq::text FROM audit.decisions ORDER BY seq`)
	const listed = `SELECT failure ->> 'seq' FROM charter.sessions, jsonb_array_elements(failures) AS failure`
	require.Equal(t, seqs, servertest.Column[string](t, s, listed))

	erase(t, s, &charterv1.EraseTextRequest{Entry: "default:" + seqs[0]})
	assert.Equal(t, seqs[1:], servertest.Column[string](t, s, listed))
	erase(t, s, &charterv1.EraseTextRequest{SessionId: session.ID})
	assert.Empty(t, servertest.Column[string](t, s, listed))
	requireEffect(t, session, servertest.Bash("probe"), allow)
}

func TestAPersonsSessionsAreErasedInTheCallersFleetsOnly(t *testing.T) {
	t.Parallel()
	s := startErasable(t)
	s.Fleet(t, "docs")
	leaver := s.Principal(t, "engineer-1", charterv1.Role_ROLE_MEMBER, "default", "docs")
	session := leaveText(t, s, leaver, "Quillon")
	endSession(t, session)
	_, err := leaver.StartSession(t.Context(), &charterv1.StartSessionRequest{Fleet: "docs", Agent: "writer", Task: "about Elsewhere"})
	require.NoError(t, err)
	leaveText(t, s, s.Orchestrator, "Bystander")

	docsAdmin := s.Principal(t, "docs-admin", charterv1.Role_ROLE_ADMIN, "docs")
	_, err = tryErase(t, docsAdmin, &charterv1.EraseTextRequest{SessionId: session.ID})
	requireRefusal(t, err, codes.NotFound, "SESSION_NOT_FOUND")
	_, err = tryErase(t, docsAdmin, &charterv1.EraseTextRequest{Entry: "default:5"})
	require.Error(t, err)
	entries, err := tryErase(t, docsAdmin, &charterv1.EraseTextRequest{Principal: "engineer-1"})
	require.NoError(t, err)
	assert.EqualValues(t, 1, entries)
	assert.Empty(t, rowsWith(t, s, "Elsewhere"))
	assert.NotEmpty(t, rowsWith(t, s, "Quillon"))

	erase(t, s, &charterv1.EraseTextRequest{Principal: "engineer-1"})
	assert.Empty(t, rowsWith(t, s, "Quillon"))
	assert.NotEmpty(t, rowsWith(t, s, "Bystander"))
	require.Empty(t, ledgerFaults(t, s.Admin, nil))
}

func TestBadErasuresAreRefused(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	id := requireEffect(t, s.Session(t), servertest.Bash("ls"), allow).GetDecisionId()
	for want, requests := range map[string][]*charterv1.EraseTextRequest{
		"exactly one of":     {{}, {Entry: id, Principal: "admin"}},
		"is neither":         {{Entry: "default:x"}, {Entry: "default:0"}, {Entry: id + ":1"}, {Entry: "9223372036854775807"}},
		"is not in fleet":    {{Entry: id, Fleet: "@org"}},
		"has no entry":       {{Entry: "default:99"}, {Entry: id + "0"}},
		"holds no text":      {{Entry: "2"}, {Entry: "@org:1"}},
		"no principal":       {{Principal: "nobody"}},
		"there is no sessio": {{SessionId: "x"}},
	} {
		for _, req := range requests {
			_, err := tryErase(t, s.Admin, req)
			assert.ErrorContains(t, err, want, "%v", req)
		}
	}
	assert.Empty(t, servertest.Column[int64](t, s, `SELECT seq FROM audit.erasures`))
}

func TestAnEntryIsErasedWithTheCopiesOfItsText(t *testing.T) {
	t.Parallel()
	s := startErasable(t)
	start := func(task string) *client.Session {
		session, err := s.Orchestrator.StartSession(t.Context(), &charterv1.StartSessionRequest{Agent: "coder", Task: task, WorkspaceRoot: "/repo", WorkspaceId: "shared"})
		require.NoError(t, err)
		return session
	}
	session, peer := start("Promptword is the customer"), start("tidy up")
	_, err := s.Orchestrator.Routing.RouteRules(t.Context(), &charterv1.RouteRulesRequest{SessionId: session.ID, Task: "Promptword is the customer"})
	require.NoError(t, err)
	editCalc(t, peer)
	passTests(t, peer)
	perform(t, session, servertest.Write("Pathword.go", "package calc"), 0, "")
	requireOutcome(t, peer, honestReport(), rejected)
	perform(t, session, servertest.Bash("go test ./... -args Commandword"), 0, "=== RUN\nbilled Outputword twice\n"+greenRun)
	_, err = session.Verify(t.Context(), &charterv1.Report{Markdown: "Done. The log says: billed Outputword twice"})
	require.NoError(t, err)
	for range 2 {
		requireEffect(t, session, servertest.Bash("touch prod/Askword"), ask, "prod")
	}
	requireEffect(t, session, servertest.Bash("ls Keptword"), allow)
	requireEffect(t, session, servertest.Bash("wipe Haltword"), deny, "wipe")

	for _, c := range []struct{ word, kind string }{
		{"Outputword", "result"}, {"Pathword", "decision"}, {"Commandword", "decision"}, {"Askword", "escalation_raised"}, {"Haltword", "decision"}, {"Promptword", "delivery"},
	} {
		require.NotEmpty(t, rowsWith(t, s, c.word))
		entry := servertest.Column[string](t, s, `SELECT fleet || ':' || min(seq) FROM audit.events AS e WHERE kind = $1 AND strpos(e::text, $2) > 0 GROUP BY fleet`, c.kind, c.word)
		erase(t, s, &charterv1.EraseTextRequest{Entry: entry[0]})
		assert.Empty(t, rowsWith(t, s, c.word))
	}
	assert.Len(t, rowsWith(t, s, "Keptword"), 1)
	assert.Len(t, rowsWith(t, s, "tidy up"), 2, "the peer keeps its own entries")
	require.Empty(t, ledgerFaults(t, s.Admin, nil))
}

func TestAnOpenSessionGainsNothingOnAnyReplica(t *testing.T) {
	t.Parallel()
	s := startErasable(t)
	other, ctx := s.Replica(t), t.Context()
	request := &charterv1.StartSessionRequest{Agent: "coder", Task: "read only, Quillon", WorkspaceRoot: "/repo", ExternalId: "chat", Labels: map[string]string{"env": "prod"}}
	session, err := other.Orchestrator.StartSession(ctx, request)
	require.NoError(t, err)
	refused := servertest.Write("prod/Quillon.yaml", "x")
	require.NoError(t, answerEscalation(t, s, requireEffect(t, session, refused, ask, "prod").GetEscalationId(), charterv1.Resolution_RESOLUTION_REJECT))
	perform(t, session, servertest.Write("Quillon.go", "package a\n// TODO: later"), 0, "")
	passTests(t, session)
	requireEffect(t, session, servertest.Bash("deploy"), allow)
	requireOutcome(t, session, honestReport(), rejected)

	erase(t, s, &charterv1.EraseTextRequest{SessionId: session.ID})
	requireEffect(t, session, servertest.Bash("ls"), allow)
	requireEffect(t, session, servertest.Bash("release"), deny, "task")
	assert.Contains(t, requireEffect(t, session, servertest.Bash("migrate"), deny, "labels").String(), "were erased; start a new session")
	requireEffect(t, startChild(t, other, session), servertest.Bash("migrate"), deny, "labels")
	requireEffect(t, session, servertest.Bash("deploy"), deny, "deploy")
	passTests(t, session)
	requireEffect(t, session, servertest.Bash("deploy"), allow)
	requireOutcome(t, session, honestReport(), unverified)
	assert.Empty(t, rowsWith(t, s, "Quillon"), "a replica's memory brought the text back")
	checked, err := session.Check(ctx, refused)
	require.NoError(t, err)
	assert.Equal(t, deny, checked.GetEffect(), "a person's refusal stands")

	// A halted session must still be found by its external id, or its agent would get a new one.
	request.ExternalId = "halted chat"
	halted, err := other.Orchestrator.StartSession(ctx, request)
	require.NoError(t, err)
	requireEffect(t, halted, servertest.Bash("wipe Haltword"), deny, "wipe")
	endSession(t, halted)
	erase(t, s, &charterv1.EraseTextRequest{SessionId: halted.ID})
	back, err := other.Orchestrator.StartSession(ctx, request)
	require.NoError(t, err)
	denial := requireEffect(t, back, servertest.Bash("ls"), deny, "charter/halted")
	assert.NotContains(t, denial.String(), "Haltword")
	require.Empty(t, ledgerFaults(t, s.Admin, nil))
}

// forgeErasure does by SQL all that an erasure does to the latest decision, but for signing it.
const forgeErasure = `
	CREATE FUNCTION pg_temp.part(b bytea) RETURNS bytea LANGUAGE sql RETURN int4send(coalesce(length(b), 0)) || coalesce(b, '');
	CREATE FUNCTION pg_temp.part(s text) RETURNS bytea LANGUAGE sql RETURN pg_temp.part(convert_to(s, 'UTF8'));
	CREATE FUNCTION pg_temp.digest(e charter.ledger) RETURNS bytea LANGUAGE sql RETURN sha256(
		pg_temp.part(e.fleet) || pg_temp.part(e.kind) || pg_temp.part(e.actor) || pg_temp.part(uuid_send(e.session_id)) ||
		int8send(coalesce(e.answers_seq, 0)) || pg_temp.part(e.body::text) || pg_temp.part(e.attachment));
	DO $$ DECLARE e charter.ledger; head charter.heads; BEGIN
		SELECT * INTO head FROM charter.heads WHERE fleet = 'default';
		UPDATE charter.ledger AS l SET body = format('{"erased":{"by":%s,"digest":"%s"},"effect":"allow"}', head.seq + 1, encode(pg_temp.digest(l), 'hex'))::json
		WHERE fleet = 'default' AND seq = (SELECT max(seq) FROM charter.ledger WHERE kind = 'decision') RETURNING * INTO e;
		e.attachment := e.seq || ' ' || encode(pg_temp.digest(e), 'hex');
		e.seq := head.seq + 1; e.occurred_at := head.occurred_at; e.kind := 'text_erased'; e.body := '{"scope":"entry","entries":1}';
		e.hash := sha256(head.hash || int8send(e.seq) || int8send((extract(epoch FROM e.occurred_at) * 1000000)::bigint) || pg_temp.digest(e));
		INSERT INTO charter.ledger SELECT e.*;
		UPDATE charter.heads SET seq = e.seq, hash = e.hash WHERE fleet = 'default';
	END $$;`

func TestVerifyCatchesAnOwnerWhoImitatesAnErasure(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	session := s.Session(t)
	first := requireEffect(t, session, servertest.Bash("git push -f"), deny, "no-force-push")
	requireEffect(t, session, servertest.Bash("git push --force"), deny, "no-force-push")
	checkpoint := takeCheckpoint(t, s.Admin)
	erase(t, s, &charterv1.EraseTextRequest{Entry: first.GetDecisionId()})
	for _, sql := range []string{`UPDATE charter.ledger SET body = '{}'` + fifthEntry, `UPDATE charter.ledger SET body = '{"erased":{"by":8}}' WHERE seq = 7`} {
		_, err := s.SQL(t).Exec(t.Context(), sql)
		require.ErrorContains(t, err, "history is append-only")
	}

	restore := snapshotTables(t, s)
	const unlisted, unsigned = "no erasure there left it as it is", "the erasures are not the ones that key"
	editBody := func(from, to string) string {
		return fmt.Sprintf(`UPDATE charter.ledger SET body = replace(body::text, '%s', '%s')::json`, from, to) + fifthEntry
	}
	for name, c := range map[string]struct{ sql, want string }{
		"blank text":               {`UPDATE charter.ledger SET body = replace(body::text, 'git push --force', '[erased]')::json WHERE seq = 7`, "#7 it does not match its hash"},
		"borrow an erasure":        {`UPDATE charter.ledger SET body = (SELECT body FROM charter.ledger WHERE fleet = 'default' AND seq = 5) WHERE seq = 7`, "#7 .*" + unlisted},
		"change the effect":        {editBody(`"deny"`, `"allow"`), "#5 .*" + unlisted},
		"change the rules":         {editBody("no-force-push", "other"), "#5 .*" + unlisted},
		"change the actor":         {`UPDATE charter.ledger SET actor = 'admin'` + fifthEntry, "#5 .*" + unlisted},
		"change the time":          {`UPDATE charter.ledger SET occurred_at = occurred_at - interval '1s'` + fifthEntry, "#5 it does not match its hash"},
		"forge an erasure":         {forgeErasure, "^default#0 " + unsigned},
		"remove the seal":          {`DELETE FROM charter.erasure_seals`, unsigned},
		"put text back in a table": {`UPDATE charter.escalations SET body = replace(body::text, '[erased]', 'ls')::json`, `escalation .* has body`},
	} {
		asOwner(t, s, c.sql)
		assert.Regexp(t, c.want, strings.Join(ledgerFaults(t, s.Admin, checkpoint), "\n"), name)
		asOwner(t, s, restore)
	}

	noKey := func() (ed25519.PublicKey, error) { return nil, errors.New("no key") }
	require.NoError(t, server.VerifyLedgers(t.Context(), s.Store.Auditor(), model.FleetScope{AllFleets: true}, noKey, "", &charterv1.VerifyLedgerRequest{},
		func(step *charterv1.VerifyLedgerResponse) error {
			assert.Empty(t, step.GetFaults(), "with no trusted key")
			return nil
		}))

	// Neither a later erasure nor a new key may come to vouch for a forged one.
	asOwner(t, s, forgeErasure)
	require.Positive(t, erase(t, s, &charterv1.EraseTextRequest{SessionId: session.ID}))
	require.NoError(t, rotateKey(t, s, checkpoint))
	assert.Contains(t, strings.Join(ledgerFaults(t, s.Admin, checkpoint), "\n"), unsigned)
}

func TestAnErasureDoesNotHideAnEarlierEdit(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	session := s.Session(t)
	requireEffect(t, session, servertest.Bash("git push -f"), deny, "no-force-push")
	asOwner(t, s, hideTheDenial)
	erase(t, s, &charterv1.EraseTextRequest{SessionId: session.ID})
	assert.Contains(t, ledgerFaults(t, s.Admin, nil), "default#5 it does not match its hash: it was edited, moved or put in")
}

func TestTheSameActionNeverHasTheSameDigest(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	session := s.Session(t)
	entry := store.Entry{Fleet: "default", SessionID: session.ID, Kind: model.EntryDecision, Actor: "orchestrator", Body: model.Decision{Action: model.Action{Command: "unlock 1234"}}}
	_, err := s.Store.Append(t.Context(), entry, entry)
	require.NoError(t, err)
	erase(t, s, &charterv1.EraseTextRequest{SessionId: session.ID})
	assert.Len(t, servertest.Column[string](t, s, `SELECT DISTINCT body -> 'erased' ->> 'digest' FROM audit.events WHERE kind = 'decision'`), 2)
	assert.Empty(t, servertest.Column[int64](t, s, `SELECT seq FROM audit.events WHERE body -> 'salt' IS NOT NULL`))
}

func appendCommands(t testing.TB, s *servertest.Server, sessionID string, n int) {
	t.Helper()
	entries := make([]store.Entry, n)
	for i := range entries {
		entries[i] = store.Entry{Fleet: "default", SessionID: sessionID, Kind: model.EntryDecision, Actor: "orchestrator", Body: model.Decision{
			Action: model.Action{Tool: model.ToolBash, Command: fmt.Sprint("grep -rn Quillon src/part", i)}, Effect: model.Allow, Revision: 1,
		}}
	}
	_, err := s.Store.Append(t.Context(), entries...)
	require.NoError(t, err)
}

func TestErasuresRaceEachOtherAPruneAndAgents(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	other, session := s.Replica(t), s.Session(t)
	appendCommands(t, s, session.ID, 700)
	endSession(t, session)
	checkpoint, worker := takeCheckpoint(t, s.Admin), s.Session(t)
	var racing sync.WaitGroup
	for _, replica := range []*servertest.Server{s, other} {
		racing.Go(func() {
			_, err := tryErase(t, replica.Admin, &charterv1.EraseTextRequest{SessionId: session.ID})
			assert.NoError(t, err)
		})
	}
	racing.Go(func() {
		_, err := pruneLedger(t, other.Admin, checkpoint)
		assert.NoError(t, err)
	})
	for range 3 {
		editCalc(t, worker)
		assert.Empty(t, ledgerFaults(t, s.Admin, checkpoint))
	}
	racing.Wait()
	assert.Empty(t, rowsWith(t, s, "Quillon"))
	assert.Empty(t, servertest.Column[int64](t, s, `SELECT erased FROM audit.erasures, unnest(erased_seqs) AS erased GROUP BY 1 HAVING count(*) > 1`))
	require.Empty(t, ledgerFaults(t, s.Admin, checkpoint))
}

func BenchmarkErase(b *testing.B) {
	s := servertest.Start(b)
	const entries = 10000
	for b.Loop() {
		b.StopTimer()
		session := s.Session(b)
		appendCommands(b, s, session.ID, entries)
		b.StartTimer()
		_, err := readToEnd(s.Admin.Audit.EraseText(b.Context(), &charterv1.EraseTextRequest{SessionId: session.ID, Reason: "measured"}))
		require.NoError(b, err)
	}
	b.ReportMetric(float64(b.N*entries)/b.Elapsed().Seconds(), "entries/s")
}
