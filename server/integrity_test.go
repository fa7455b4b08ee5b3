package server_test

import (
	"crypto/ed25519"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/servertest"
	"github.com/charter-governance/charter/store"
	"github.com/charter-governance/charter/store/audit"
	"github.com/charter-governance/charter/store/storetest"
)

// witnessing starts a replica as serve does. No job runs, so whatever it notices, it notices in the course of a call.
func witnessing(t *testing.T, from *servertest.Server, dataDir string) *servertest.Server {
	t.Helper()
	settings := *from
	settings.DataDir = dataDir
	s := settings.Replica(t)
	require.NoError(t, s.StartIntegrity(t.Context()))
	return s
}

func startWitnessing(t *testing.T) *servertest.Server {
	t.Helper()
	return witnessing(t, &servertest.Server{DatabaseURL: storetest.URL(t)}, t.TempDir())
}

// goBackLater returns a function that puts every table back as it is now, under the replicas' open connections.
func goBackLater(t *testing.T, s *servertest.Server) func() {
	restore := snapshotTables(t, s)
	return func() { asOwner(t, s, restore) }
}

func checkHarmless(t *testing.T, session *client.Session) error {
	_, err := session.Check(t.Context(), servertest.Bash("ls"))
	return err
}

func requireWentBack(t *testing.T, err error) {
	t.Helper()
	requireRefusal(t, err, codes.Unavailable, "DATABASE_WENT_BACK")
}

func integrityOf(t *testing.T, c *client.Client) *charterv1.GetIntegrityResponse {
	t.Helper()
	state, err := c.Audit.GetIntegrity(t.Context(), &charterv1.GetIntegrityRequest{})
	require.NoError(t, err)
	return state
}

func signingKeyOf(t *testing.T, s *servertest.Server) ed25519.PrivateKey {
	t.Helper()
	key, err := audit.KeySource{Dir: s.DataDir}.PrivateKey()
	require.NoError(t, err)
	return key
}

// acceptGap has a store of its own, as the command does.
func acceptGap(t *testing.T, s *servertest.Server, key ed25519.PrivateKey) {
	t.Helper()
	db, err := store.Open(t.Context(), s.DatabaseURL)
	require.NoError(t, err)
	defer db.Close()
	_, err = db.Auditor().AcceptGap(t.Context(), key, "drill")
	require.NoError(t, err)
}

func haltDefault(t *testing.T, s *servertest.Server) {
	t.Helper()
	_, err := s.Admin.Fleets.HaltFleet(t.Context(), &charterv1.HaltFleetRequest{Fleet: "default", Reason: "incident"})
	require.NoError(t, err)
}

func lostChanges(gap *charterv1.Gap) (changes []string) {
	for _, change := range gap.GetChanges() {
		changes = append(changes, strings.TrimSpace(change.GetKind()+" "+change.GetSubject()))
	}
	return changes
}

func TestNothingIsPermittedUntilAGapIsAccepted(t *testing.T) {
	t.Parallel()
	s, ctx := startWitnessing(t), t.Context()
	session := s.Session(t)
	leaked, err := s.Admin.Access.CreateToken(ctx, &charterv1.CreateTokenRequest{Principal: "admin"})
	require.NoError(t, err)
	require.NoError(t, checkHarmless(t, session))
	goBack := goBackLater(t, s)
	_, err = s.Admin.Access.RevokeToken(ctx, &charterv1.RevokeTokenRequest{Id: leaked.GetToken().GetId()})
	require.NoError(t, err)
	s.Apply(t, map[string]string{"rules/tone.md": "---\ndescription: Write plainly\n---\nWrite plainly.\n"})
	s.Fleet(t, "research")
	haltDefault(t, s)
	goBack()

	// The session is in memory with the very epoch that has come back.
	requireWentBack(t, checkHarmless(t, session))
	thief := s.Dial(t, leaked.GetSecret())
	_, err = thief.Access.CreateToken(ctx, &charterv1.CreateTokenRequest{Principal: "admin"})
	requireWentBack(t, err)
	_, err = thief.Access.WhoAmI(ctx, &charterv1.WhoAmIRequest{})
	requireRefusal(t, err, codes.Unauthenticated, "TOKEN_REVOKED")
	_, err = s.Orchestrator.Skills.ListSkills(ctx, &charterv1.ListSkillsRequest{})
	requireWentBack(t, err)
	assert.False(t, s.Ready())
	assert.True(t, integrityOf(t, s.Orchestrator).GetWentBack())
	assert.Empty(t, integrityOf(t, s.Orchestrator).GetGaps())

	gaps := integrityOf(t, s.Admin).GetGaps()
	require.Len(t, gaps, 1)
	assert.Equal(t, []string{"token_revoked " + leaked.GetToken().GetId(), "published revision 2", "fleet_created", "fleet_halted"}, lostChanges(gaps[0]))
	require.Len(t, gaps[0].GetLedgers(), 3)
	assert.Contains(t, strings.Join(ledgerFaults(t, s.Admin, nil), "\n"), "no admin has accepted")

	newcomer := witnessing(t, s, t.TempDir())
	requireWentBack(t, checkHarmless(t, newcomer.Orchestrator.Session(session.ID)))
	haltDefault(t, s)
	_, err = s.Admin.Fleets.ResumeFleet(ctx, &charterv1.ResumeFleetRequest{Fleet: "default"})
	requireWentBack(t, err)

	acceptGap(t, s, signingKeyOf(t, s))
	_, err = s.Admin.Fleets.ResumeFleet(ctx, &charterv1.ResumeFleetRequest{Fleet: "default"})
	require.NoError(t, err)
	for _, replica := range []*servertest.Server{s, newcomer, witnessing(t, s, s.DataDir)} {
		require.NoError(t, checkHarmless(t, replica.Orchestrator.Session(session.ID)))
	}
	assert.Empty(t, ledgerFaults(t, s.Admin, nil))
	assert.EqualValues(t, 1, verifyLedgers(t, s.Admin, nil)[model.Org].GetGapsAccepted())
	_, err = s.Store.Auditor().AcceptGap(ctx, signingKeyOf(t, s), "again")
	require.ErrorContains(t, err, "no gap awaits")

	// An acceptance covers no later gap, whether or not that takes the acceptance with it.
	haltDefault(t, s)
	goBack()
	requireWentBack(t, checkHarmless(t, session))
}

// No commit, new connection or job comes between the database's going back and these reads.
func TestTheFirstReadNoticesAGap(t *testing.T) {
	t.Parallel()
	t.Run("with a token that came back", func(t *testing.T) {
		t.Parallel()
		s := startWitnessing(t)
		leaked, err := s.Admin.Access.CreateToken(t.Context(), &charterv1.CreateTokenRequest{Principal: "admin"})
		require.NoError(t, err)
		goBack := goBackLater(t, s)
		_, err = s.Admin.Access.RevokeToken(t.Context(), &charterv1.RevokeTokenRequest{Id: leaked.GetToken().GetId()})
		require.NoError(t, err)
		goBack()
		_, err = s.Dial(t, leaked.GetSecret()).Audit.ListEvents(t.Context(), &charterv1.ListEventsRequest{})
		requireRefusal(t, err, codes.Unauthenticated, "TOKEN_REVOKED")
	})
	t.Run("in a fleet that was halted", func(t *testing.T) {
		t.Parallel()
		s := startWitnessing(t)
		session := s.Session(t)
		goBack := goBackLater(t, s)
		haltDefault(t, s)
		goBack()
		_, err := s.Orchestrator.Actions.ExplainAction(t.Context(), &charterv1.ExplainActionRequest{SessionId: session.ID, Action: servertest.Bash("ls")})
		requireWentBack(t, err)
	})
}

func TestPrincipalsAndWebhooksThatCameBackAreRemovedAgain(t *testing.T) {
	t.Parallel()
	s, ctx := startWitnessing(t), t.Context()
	leaver := s.Principal(t, "auditor-1", charterv1.Role_ROLE_AUDITOR)
	_, err := s.Admin.Webhooks.CreateWebhook(ctx, &charterv1.CreateWebhookRequest{Name: "chat", Url: "https://receiver.invalid/", AllFleets: true})
	require.NoError(t, err)
	goBack := goBackLater(t, s)
	_, err = s.Admin.Webhooks.DeleteWebhook(ctx, &charterv1.DeleteWebhookRequest{Name: "chat", Reason: "it leaks"})
	require.NoError(t, err)
	successor := s.Principal(t, "admin-2", charterv1.Role_ROLE_ADMIN)
	for _, name := range []string{"auditor-1", "admin"} {
		_, err = successor.Access.DisablePrincipal(ctx, &charterv1.DisablePrincipalRequest{Name: name, Reason: "left"})
		require.NoError(t, err)
	}
	goBack()

	_, err = leaver.Audit.ListEvents(ctx, &charterv1.ListEventsRequest{})
	requireRefusal(t, err, codes.Unauthenticated, "TOKEN_REVOKED")
	assert.Empty(t, servertest.Column[string](t, s, `SELECT name FROM charter.webhooks`))
	acceptGap(t, s, signingKeyOf(t, s))
	assert.Empty(t, ledgerFaults(t, s.Admin, nil), "the last admin still works")
}

func TestAReplicaLeavesADatabaseThatIsBeingRestoredAlone(t *testing.T) {
	t.Parallel()
	s, ctx := startWitnessing(t), t.Context()
	leaked, err := s.Admin.Access.CreateToken(ctx, &charterv1.CreateTokenRequest{Principal: "admin"})
	require.NoError(t, err)
	goBack := goBackLater(t, s)
	_, err = s.Admin.Access.RevokeToken(ctx, &charterv1.RevokeTokenRequest{Id: leaked.GetToken().GetId()})
	require.NoError(t, err)
	goBack()

	// A dump is loaded a table at a time.
	asOwner(t, s, `DELETE FROM charter.ledger; DELETE FROM charter.tokens`)
	require.NoError(t, s.Store.CheckWitness(ctx))
	assert.True(t, s.WentBack())
	assert.Empty(t, servertest.Column[string](t, s, `SELECT kind FROM charter.ledger`))
	asOwner(t, s, `INSERT INTO charter.ledger TABLE saved.ledger`)
	require.NoError(t, s.Store.CheckWitness(ctx))
	asOwner(t, s, `INSERT INTO charter.tokens TABLE saved.tokens`)

	db, err := store.Open(ctx, s.DatabaseURL)
	require.NoError(t, err)
	defer db.Close()
	require.NoError(t, db.RecordGap(ctx, t.TempDir()))
	_, err = db.Authenticate(ctx, leaked.GetSecret())
	require.ErrorContains(t, err, "revoked")
}

func TestAChangeIsOnDiskBeforeItsAnswer(t *testing.T) {
	t.Parallel()
	s := startWitnessing(t)
	session := s.Session(t)
	goBack := goBackLater(t, s)
	haltDefault(t, s)
	atCrash := t.TempDir()
	require.NoError(t, os.CopyFS(atCrash, os.DirFS(s.DataDir)))
	goBack()

	// A replica that knows nothing takes the ledger past where it was.
	unaware := s.Replica(t).Orchestrator.Session(session.ID)
	for range 3 {
		require.NoError(t, checkHarmless(t, unaware))
	}
	restarted := witnessing(t, s, atCrash)
	assert.False(t, restarted.Ready())
	gap := integrityOf(t, restarted.Admin).GetGaps()[0]
	assert.Equal(t, []string{"fleet_halted"}, lostChanges(gap))
	assert.Greater(t, gap.GetLedgers()[0].GetFoundSeq(), gap.GetLedgers()[0].GetSeenSeq())
}

func TestLostDecisionsAloneAreAGap(t *testing.T) {
	t.Parallel()
	s := startWitnessing(t)
	session := s.Session(t)
	goBack := goBackLater(t, s)
	require.NoError(t, checkHarmless(t, session))
	goBack()
	require.NoError(t, s.Store.CheckWitness(t.Context()))
	requireWentBack(t, checkHarmless(t, session))
	assert.Empty(t, lostChanges(integrityOf(t, s.Admin).GetGaps()[0]))
}

func TestAReplicaThatWasAwayJoinsAnAcceptanceUnlessItKnowsMore(t *testing.T) {
	t.Parallel()
	s := startWitnessing(t)
	session := s.Session(t)
	goBack := goBackLater(t, s)
	haltDefault(t, s)
	knowsTheSame, knowsMore := witnessing(t, s, t.TempDir()), witnessing(t, s, t.TempDir())
	require.NoError(t, checkHarmless(t, knowsTheSame.Orchestrator.Session(session.ID)))
	knowsTheSame.StopIntegrity()
	_, err := knowsMore.Admin.Sessions.HaltSession(t.Context(), &charterv1.HaltSessionRequest{SessionId: session.ID, Reason: "incident"})
	require.NoError(t, err)
	goBack()
	require.NoError(t, s.Store.CheckWitness(t.Context()))
	acceptGap(t, s, signingKeyOf(t, s))

	assert.False(t, witnessing(t, s, knowsTheSame.DataDir).WentBack())
	late := witnessing(t, s, knowsMore.DataDir)
	require.True(t, late.WentBack())
	assert.Contains(t, lostChanges(integrityOf(t, late.Admin).GetGaps()[1]), "session_halted "+session.ID)
	requireWentBack(t, checkHarmless(t, session))
}

func TestTheRightDatabaseEndsAGap(t *testing.T) {
	t.Parallel()
	s := startWitnessing(t)
	session := s.Session(t)
	goBack := goBackLater(t, s)
	s.Fleet(t, "research")
	s.StopIntegrity()
	var forward strings.Builder
	for _, table := range []string{"heads", "ledger", "fleets"} {
		asOwner(t, s, fmt.Sprintf(`CREATE TABLE public.right_%s AS TABLE charter.%[1]s`, table))
		fmt.Fprintf(&forward, `DELETE FROM charter.%s; INSERT INTO charter.%[1]s TABLE public.right_%[1]s;`, table)
	}
	goBack()
	require.True(t, witnessing(t, s, s.DataDir).WentBack())
	requireWentBack(t, checkHarmless(t, session))

	asOwner(t, s, forward.String())
	require.NoError(t, checkHarmless(t, session))
	assert.False(t, witnessing(t, s, s.DataDir).WentBack())
}

func TestAnotherDatabaseWithAnOldDataFolder(t *testing.T) {
	t.Parallel()
	url := storetest.URL(t)
	wipe := goBackLater(t, &servertest.Server{DatabaseURL: url})
	first := witnessing(t, &servertest.Server{DatabaseURL: url}, t.TempDir())
	first.Session(t)
	first.StopIntegrity()

	elsewhere := witnessing(t, &servertest.Server{DatabaseURL: storetest.URL(t)}, first.DataDir)
	assert.False(t, elsewhere.WentBack(), "a move to another address is meant")
	assert.Empty(t, ledgerFaults(t, elsewhere.Admin, nil))

	back := witnessing(t, first, first.DataDir)
	assert.False(t, back.WentBack())

	wipe()
	emptied := witnessing(t, first, first.DataDir)
	require.True(t, emptied.WentBack(), "an empty database in the old one's place is not")
	acceptGap(t, emptied, signingKeyOf(t, emptied))
	emptied.Session(t)
	takeCheckpoint(t, emptied.Admin)
	assert.Empty(t, ledgerFaults(t, emptied.Admin, nil))
}

func TestRacingReplicasRaiseNoAlarm(t *testing.T) {
	t.Parallel()
	first := startWitnessing(t)
	replicas := []*servertest.Server{first, witnessing(t, first, first.DataDir), witnessing(t, first, t.TempDir())}
	var work sync.WaitGroup
	for i, s := range replicas {
		session := s.Session(t)
		work.Go(func() {
			for range 30 {
				assert.NoError(t, checkHarmless(t, session))
			}
		})
		work.Go(func() {
			for n := range 8 {
				_, err := s.Admin.Fleets.CreateFleet(t.Context(), &charterv1.CreateFleetRequest{Name: fmt.Sprintf("fleet-%d-%d", i, n)})
				assert.NoError(t, err)
				assert.NoError(t, s.Store.CheckWitness(t.Context()))
				s.StopIntegrity()
			}
		})
	}
	work.Wait()
	restarted := witnessing(t, first, first.DataDir)
	assert.Empty(t, integrityOf(t, restarted.Admin).GetGaps())
	assert.Empty(t, integrityOf(t, restarted.Admin).GetProblems())
	assert.Empty(t, ledgerFaults(t, restarted.Admin, nil))
}

func latestCheckpoint(t *testing.T, s *servertest.Server) map[string]int64 {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(s.DataDir, "checkpoints", "latest.json"))
	require.NoError(t, err)
	saved := &charterv1.CreateCheckpointResponse{}
	require.NoError(t, protojson.Unmarshal(text, saved), "the file is one that --checkpoint takes")
	seqs := map[string]int64{}
	for _, head := range saved.GetCheckpoint().GetHeads() {
		seqs[head.GetFleet()] = head.GetSeq()
	}
	return seqs
}

func TestErasuresAndPrunesRaiseNoAlarm(t *testing.T) {
	t.Parallel()
	s := startWitnessing(t)
	away := t.TempDir()
	session := s.Session(t)
	require.NoError(t, checkHarmless(t, session))
	s.StopIntegrity()
	require.NoError(t, os.CopyFS(away, os.DirFS(s.DataDir)))
	before := latestCheckpoint(t, s)["default"]

	require.NoError(t, checkHarmless(t, session))
	_, err := s.Orchestrator.Sessions.EndSession(t.Context(), &charterv1.EndSessionRequest{SessionId: session.ID})
	require.NoError(t, err)
	_, err = readToEnd(s.Admin.Audit.EraseText(t.Context(), &charterv1.EraseTextRequest{SessionId: session.ID, Reason: "asked"}))
	require.NoError(t, err)
	s.StopIntegrity()
	assert.Greater(t, latestCheckpoint(t, s)["default"], before)
	_, err = pruneLedger(t, s.Admin, nil)
	require.NoError(t, err)
	require.NoError(t, rotateKey(t, s, takeCheckpoint(t, s.Admin)))
	require.NoError(t, os.WriteFile(filepath.Join(away, "signing.key"), []byte(readFile(t, filepath.Join(s.DataDir, "signing.key"))), 0o600))

	for _, dir := range []string{s.DataDir, away} {
		restarted := witnessing(t, s, dir)
		assert.False(t, restarted.WentBack())
		assert.Empty(t, integrityOf(t, restarted.Admin).GetProblems())
		verified := verifyLedgers(t, restarted.Admin, nil)["default"]
		assert.Empty(t, verified.GetFaults())
		assert.Equal(t, verified.GetHeadSeq(), verified.GetCheckpointSeq())
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func TestAnEditedLedgerIsNotSigned(t *testing.T) {
	t.Parallel()
	s := startWitnessing(t)
	before := latestCheckpoint(t, s)
	s.Session(t)
	s.Fleet(t, "research")
	auditor := s.Principal(t, "auditor-1", charterv1.Role_ROLE_AUDITOR, "research")
	asOwner(t, s, `UPDATE charter.ledger SET actor = 'admin' WHERE kind = 'session_started'`)
	s.StopIntegrity()

	after := latestCheckpoint(t, s)
	assert.Equal(t, before["default"], after["default"])
	assert.EqualValues(t, 1, after["research"], "the other ledgers go on")
	assert.Contains(t, strings.Join(integrityOf(t, s.Admin).GetProblems(), ""), `ledger "default" does not extend the last checkpoint: entry 3`)
	assert.Empty(t, integrityOf(t, auditor).GetProblems())
	_, err := s.Admin.Audit.CreateCheckpoint(t.Context(), &charterv1.CreateCheckpointRequest{})
	requireRefusal(t, err, codes.DataLoss, "LEDGER_BROKEN")
}

func TestOnlyTheKeysHolderCanGiveUpACheckpoint(t *testing.T) {
	t.Parallel()
	s := startWitnessing(t)
	goBack := goBackLater(t, s)
	s.Session(t)
	s.StopIntegrity()
	signed := latestCheckpoint(t, s)["default"]
	goBack()
	require.NoError(t, s.Store.CheckWitness(t.Context()))

	_, ownersKey, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	acceptGap(t, s, ownersKey)
	for range 3 {
		s.Session(t)
	}
	s.StopIntegrity()
	assert.Equal(t, signed, latestCheckpoint(t, s)["default"])
	assert.Contains(t, strings.Join(ledgerFaults(t, s.Admin, nil), ""), "history up to here was rewritten")
	_, err = pruneLedger(t, s.Admin, nil)
	requireRefusal(t, err, codes.DataLoss, "LEDGER_BROKEN")

	acceptGap(t, s, signingKeyOf(t, s))
	assert.Empty(t, ledgerFaults(t, s.Admin, nil))
	s.StopIntegrity()
	assert.Greater(t, latestCheckpoint(t, s)["default"], signed)
	proofs, err := filepath.Glob(filepath.Join(s.DataDir, "checkpoints", "before-gap-*.json"))
	require.NoError(t, err)
	assert.Len(t, proofs, 1)
}

func TestCheckpointsCatchUpInStepsAndStayFew(t *testing.T) {
	t.Parallel()
	s := startWitnessing(t)
	folder := filepath.Join(s.DataDir, "checkpoints")
	dailies, err := filepath.Glob(filepath.Join(folder, "daily-*"))
	require.NoError(t, err)
	require.NoError(t, os.Remove(dailies[0]))
	for day := range 40 {
		name := time.Date(2001, 1, 1+day, 0, 0, 0, 0, time.UTC).Format("daily-2006-01-02.json")
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), nil, 0o600))
	}
	before := latestCheckpoint(t, s)["default"]
	appendDeliveries(t, s, "default", 5100, "")
	for _, reached := range []int64{5000, 5100} {
		next, err := s.Store.Auditor().Advance(t.Context(), audit.SeriesIn(s.DataDir), signingKeyOf(t, s), time.Now())
		require.NoError(t, err)
		assert.Equal(t, reached < 5100, next.Partial)
		assert.Equal(t, before+reached, latestCheckpoint(t, s)["default"])
	}
	kept, err := filepath.Glob(filepath.Join(folder, "daily-*"))
	require.NoError(t, err)
	assert.Len(t, kept, 30)
	assert.Contains(t, kept, dailies[0])
}

func TestDamagedFilesAreReportedAndNotReplaced(t *testing.T) {
	t.Parallel()
	s := startWitnessing(t)
	latest := filepath.Join(s.DataDir, "checkpoints", "latest.json")
	altered := strings.Replace(readFile(t, latest), `"seq": "2"`, `"seq": "1"`, 1)
	require.NoError(t, os.WriteFile(latest, []byte(altered), 0o600))
	restarted := witnessing(t, s, s.DataDir)
	assert.Contains(t, strings.Join(integrityOf(t, restarted.Admin).GetProblems(), ""), "latest.json in the data folder cannot be read")
	assert.Equal(t, altered, readFile(t, latest))
	_, err := readToEnd(s.Admin.Audit.VerifyLedger(t.Context(), &charterv1.VerifyLedgerRequest{}))
	requireRefusal(t, err, codes.FailedPrecondition, "CHECKPOINT_UNUSABLE")

	require.NoError(t, os.WriteFile(filepath.Join(s.DataDir, "checkpoints", "last-seen.json"), []byte("{"), 0o600))
	assert.ErrorContains(t, s.Replica(t).StartIntegrity(t.Context()), "delete the file")
}

func TestACheckpointAloneShowsAGap(t *testing.T) {
	t.Parallel()
	s := startWitnessing(t)
	goBack := goBackLater(t, s)
	s.Session(t)
	s.StopIntegrity()
	require.NoError(t, os.Remove(filepath.Join(s.DataDir, "checkpoints", "last-seen.json")))
	goBack()
	assert.True(t, witnessing(t, s, s.DataDir).WentBack())
}

func TestADecisionCostsNoComparisonUntilTheEpochChanges(t *testing.T) {
	t.Parallel()
	s := startWitnessing(t)
	session := s.Session(t)
	require.NoError(t, checkHarmless(t, session))
	// Of all that a decision could read, only the comparison needs this table.
	asOwner(t, s, `ALTER TABLE charter.anchors RENAME TO hidden`)
	for range 3 {
		require.NoError(t, checkHarmless(t, session))
	}
	asOwner(t, s, `UPDATE charter.heads SET epoch = charter.new_epoch()`)
	require.Error(t, checkHarmless(t, session))
}

func TestAComparisonIsNeverCompiled(t *testing.T) {
	t.Parallel()
	url := storetest.URL(t)
	asOwner(t, &servertest.Server{DatabaseURL: url}, `DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET jit = on', current_database()); END $$`)
	s := witnessing(t, &servertest.Server{DatabaseURL: url}, t.TempDir())
	asOwner(t, s, `CREATE OR REPLACE FUNCTION charter.running_epoch(epoch bigint) RETURNS bigint LANGUAGE sql STABLE
		RETURN epoch / (current_setting('jit') = 'off')::int`)
	require.NoError(t, s.Store.CheckWitness(t.Context()))
}
