package server_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

const (
	countBulk       = `SELECT count(*) FROM charter.ledger WHERE kind IN ('decision', 'result', 'delivery')`
	governanceSoFar = `SELECT hash FROM audit.events WHERE kind NOT IN ('decision', 'result', 'delivery', 'ledger_pruned') ORDER BY fleet, seq`
)

// pruneLedger drops all that it can from the default fleet.
func pruneLedger(t *testing.T, c *client.Client, checkpoint *charterv1.Checkpoint) (*charterv1.PruneLedgerResponse, error) {
	t.Helper()
	steps, err := readToEnd(c.Audit.PruneLedger(t.Context(),
		&charterv1.PruneLedgerRequest{Fleet: "default", Before: timestamppb.New(time.Now().Add(time.Hour)), Checkpoint: checkpoint}))
	if err != nil {
		return nil, err
	}
	return steps[len(steps)-1], nil
}

func TestPruneDropsOnlyOldBulkAndStillVerifies(t *testing.T) {
	t.Parallel()
	s := startLivedIn(t)
	atGovernance := takeCheckpoint(t, s.Admin)
	appendDeliveries(t, s.Server, "default", 1, "")
	beforeGovernance := takeCheckpoint(t, s.Admin)
	s.Apply(t, nil)
	appendDeliveries(t, s.Server, "default", 5500, "")
	amidBulk := takeCheckpoint(t, s.Admin)
	appendDeliveries(t, s.Server, "default", 1, "")
	atAnchor := takeCheckpoint(t, s.Admin)
	old, governance := servertest.Column[int64](t, s.Server, countBulk)[0], servertest.Column[string](t, s.Server, governanceSoFar)
	cutoff := servertest.Column[time.Time](t, s.Server, `SELECT clock_timestamp()`)[0]
	appendDeliveries(t, s.Server, "default", 3, "")

	steps, err := readToEnd(s.Admin.Audit.PruneLedger(t.Context(), &charterv1.PruneLedgerRequest{Fleet: "default", Before: timestamppb.New(cutoff)}))
	require.NoError(t, err)
	require.Equal(t, old, steps[len(steps)-1].GetPruned())
	require.Equal(t, []int64{3}, servertest.Column[int64](t, s.Server, countBulk))
	require.Equal(t, governance, servertest.Column[string](t, s.Server, governanceSoFar))
	require.Equal(t, []string{fmt.Sprint("2 steps by admin dropped ", old)}, servertest.Column[string](t, s.Server, `
		SELECT format('%s steps by %s dropped %s', count(*), min(actor), sum((body ->> 'entries')::int)) FROM audit.events WHERE kind = 'ledger_pruned'`))

	for _, checkpoint := range []*charterv1.Checkpoint{atGovernance, beforeGovernance, amidBulk, atAnchor} {
		ledger := verifyLedgers(t, s.Admin, checkpoint)["default"]
		require.Empty(t, ledger.GetFaults())
		require.Equal(t, checkpoint == amidBulk, ledger.GetCheckpointPruned())
		require.Equal(t, checkpoint == amidBulk, ledger.GetCheckpointSeq() == 0)
	}

	again, err := pruneLedger(t, s.Admin, atGovernance)
	require.NoError(t, err)
	require.EqualValues(t, 3, again.GetPruned())
	require.Empty(t, ledgerFaults(t, s.Admin, atGovernance))

	require.NoError(t, os.Remove(filepath.Join(s.DataDir, "signing.key")))
	_, err = readToEnd(s.Admin.Audit.VerifyLedger(t.Context(), &charterv1.VerifyLedgerRequest{}))
	requireRefusal(t, err, codes.FailedPrecondition, "SIGNING_KEY_MISSING")
}

func TestTheAnchorCoversWhatWasKeptBeforeIt(t *testing.T) {
	t.Parallel()
	s := startLivedIn(t)
	_, err := pruneLedger(t, s.Admin, nil)
	require.NoError(t, err)
	conn := s.SQL(t)
	for _, sql := range []string{
		`DELETE FROM charter.ledger`, `DELETE FROM charter.ledger WHERE false`, `DELETE FROM charter.ledger WHERE seq = 1`,
		`UPDATE charter.ledger SET actor = '' WHERE seq = 1`, `TRUNCATE charter.ledger`, `DELETE FROM charter.anchors`,
	} {
		_, err := conn.Exec(t.Context(), sql)
		require.ErrorContains(t, err, "history is append-only", sql)
	}

	const firstVerdict = ` WHERE fleet = 'default' AND seq = (SELECT min(seq) FROM charter.ledger WHERE kind = 'verdict')`
	restore := snapshotTables(t, s.Server)
	for sql, want := range map[string]string{
		`UPDATE charter.ledger SET actor = 'admin'` + fifthEntry:   "default#5 it does not match",
		`UPDATE charter.ledger SET attachment = ''` + firstVerdict: "are not the ones that it signed",
		`UPDATE charter.ledger SET hash = ''` + firstVerdict:       "are not the ones that it signed",
		`DELETE FROM charter.ledger` + firstVerdict:                "are not the ones that it signed",
		`UPDATE charter.anchors SET seq = seq + 1`:                 "does not bear the signature",
		`UPDATE charter.anchors SET seq = 0`:                       "does not bear the signature",
		`DELETE FROM charter.anchors`:                              "it is missing",

		`INSERT INTO charter.ledger SELECT seq - 1, occurred_at, NULL, NULL, fleet, 'decision', actor, hash, body FROM charter.ledger` + firstVerdict: "it does not match",
	} {
		asOwner(t, s.Server, restore+sql)
		faults := ledgerFaults(t, s.Admin, nil)
		require.NotEmpty(t, faults, sql)
		require.Contains(t, faults[0], want, sql)
	}
}

func TestPruneLaundersNothing(t *testing.T) {
	t.Parallel()
	s := startLivedIn(t)
	checkpoint := takeCheckpoint(t, s.Admin)
	before := servertest.Column[int64](t, s.Server, countBulk)

	asOwner(t, s.Server, hideTheDenial)
	_, err := pruneLedger(t, s.Admin, nil)
	requireRefusal(t, err, codes.DataLoss, "LEDGER_BROKEN")

	asOwner(t, s.Server, rehash)
	_, err = pruneLedger(t, s.Admin, checkpoint)
	requireRefusal(t, err, codes.DataLoss, "LEDGER_BROKEN")
	require.Equal(t, before, servertest.Column[int64](t, s.Server, countBulk))

	// With no checkpoint to say otherwise, a whole chain is pruned. The checkpoint still tells afterwards.
	_, err = pruneLedger(t, s.Admin, nil)
	require.NoError(t, err)
	require.NotEmpty(t, ledgerFaults(t, s.Admin, checkpoint))
}

func TestPruneSparesWhatASessionAtWorkNeeds(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	start := func(workspace string) *client.Session {
		session, err := s.Orchestrator.StartSession(t.Context(), &charterv1.StartSessionRequest{Agent: "coder", WorkspaceRoot: servertest.Root, WorkspaceId: workspace})
		require.NoError(t, err)
		return session
	}
	over := start("elsewhere")
	requireEffect(t, over, servertest.Bash("ls"), allow)
	peer := start("shared")
	requireEffect(t, peer, servertest.Bash("pwd"), allow)
	working := start("shared")
	editCalc(t, working)
	passTests(t, working)
	for _, session := range []*client.Session{over, peer} {
		_, err := session.End(t.Context())
		require.NoError(t, err)
	}

	pruned, err := pruneLedger(t, s.Admin, nil)
	require.NoError(t, err)
	require.Equal(t, working.ID, pruned.GetHeldBySessionId())
	require.ElementsMatch(t, []string{peer.ID, working.ID}, servertest.Column[string](t, s, `SELECT DISTINCT session_id FROM audit.decisions`))
	requireOutcome(t, working, honestReport(), charterv1.Outcome_OUTCOME_ACCEPTED)
}

func TestWatchRefusesACursorThatAPruneOvertook(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	old := watchLedger(t, s.Orchestrator, &charterv1.WatchEventsRequest{}).cursor
	appendDeliveries(t, s, "default", 3, "")
	atAnchor := watchLedger(t, s.Orchestrator, &charterv1.WatchEventsRequest{}).cursor
	_, err := pruneLedger(t, s.Admin, nil)
	require.NoError(t, err)

	_, err = tryWatch(t, s.Orchestrator, &charterv1.WatchEventsRequest{Cursor: old})
	requireRefusal(t, err, codes.FailedPrecondition, "CURSOR_PRUNED")
	for _, lostNothing := range []*charterv1.WatchEventsRequest{{Cursor: atAnchor}, {Cursor: old, Kinds: []string{"ledger_pruned"}}} {
		require.Equal(t, []string{"default ledger_pruned"}, kindsOfEvents(watchLedger(t, s.Orchestrator, lostNothing).read(t, 1)))
	}
	fromStart := watchLedger(t, s.Orchestrator, &charterv1.WatchEventsRequest{FromStart: true})
	resumed := watchLedger(t, s.Orchestrator, &charterv1.WatchEventsRequest{Cursor: fromStart.cursor})
	require.Equal(t, []string{"default fleet_created", "default published", "default ledger_pruned"}, kindsOfEvents(resumed.read(t, 3)))
}
