package server_test

import (
	"crypto/ed25519"
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/servertest"
	"github.com/charter-governance/charter/store/audit"
)

// startPruned returns a server whose default fleet has an anchor.
func startPruned(t *testing.T) *servertest.Server {
	t.Helper()
	s := servertest.Start(t)
	appendDeliveries(t, s, "default", 2, "")
	_, err := pruneLedger(t, s.Admin, nil)
	require.NoError(t, err)
	return s
}

// rotateKey replaces the key that signed a checkpoint.
func rotateKey(t *testing.T, s *servertest.Server, signed *charterv1.Checkpoint) error {
	_, err := s.Store.Auditor().RotateKey(t.Context(), s.DataDir,
		func() (ed25519.PublicKey, error) { return hex.DecodeString(signed.GetPublicKey()) }, "drill")
	return err
}

func TestOldCheckpointsAndAnchorsOutliveTheirKey(t *testing.T) {
	t.Parallel()
	s := startPruned(t)
	first := takeCheckpoint(t, s.Admin)
	require.NoError(t, rotateKey(t, s, first))
	second := takeCheckpoint(t, s.Admin)
	require.NotEqual(t, first.GetPublicKey(), second.GetPublicKey())
	require.ErrorContains(t, rotateKey(t, s, first), "the ledger names signing key "+second.GetPublicKey())

	require.NoError(t, os.Remove(filepath.Join(s.DataDir, "signing.key")))
	require.NoError(t, rotateKey(t, s, second), "a lost key")
	for _, checkpoint := range []*charterv1.Checkpoint{first, second, takeCheckpoint(t, s.Admin)} {
		require.Empty(t, ledgerFaults(t, s.Admin, checkpoint))
		require.Positive(t, verifyLedgers(t, s.Admin, checkpoint)["default"].GetCheckpointSeq())
	}
	appendDeliveries(t, s, "default", 1, "")
	_, err := pruneLedger(t, s.Admin, first)
	require.NoError(t, err)
	require.Empty(t, ledgerFaults(t, s.Admin, first))
}

func TestRotationTrustsNothingThatTheOwnerWrote(t *testing.T) {
	t.Parallel()
	s := startPruned(t)
	asOwner(t, s, `CREATE TABLE public.old_anchors AS TABLE charter.anchors`)
	require.NoError(t, rotateKey(t, s, takeCheckpoint(t, s.Admin)))

	asOwner(t, s, `UPDATE charter.anchors SET signature = (SELECT signature FROM public.old_anchors)`)
	require.Contains(t, strings.Join(ledgerFaults(t, s.Admin, nil), ""), "does not bear the signature", "a former key signs no anchor")
	require.NoError(t, rotateKey(t, s, takeCheckpoint(t, s.Admin)))
	require.Contains(t, strings.Join(ledgerFaults(t, s.Admin, nil), ""), "does not bear the signature", "and a rotation mends none")

	foreign := takeCheckpoint(t, servertest.Start(t).Admin)
	asOwner(t, s, `
		UPDATE charter.ledger SET body = jsonb_set(body::jsonb, '{former_keys,0}', '"`+foreign.GetPublicKey()+`"')::json WHERE kind = 'signing_key_created'`)
	for range 2 {
		_, err := readToEnd(s.Admin.Audit.VerifyLedger(t.Context(), &charterv1.VerifyLedgerRequest{Checkpoint: foreign}))
		requireRefusal(t, err, codes.FailedPrecondition, "SIGNING_KEY_DIFFERS")
		require.NoError(t, rotateKey(t, s, takeCheckpoint(t, s.Admin)))
	}
}

func TestARotationCutShortIsFinishedByTheNext(t *testing.T) {
	t.Parallel()
	s := startPruned(t)
	before, path := takeCheckpoint(t, s.Admin), filepath.Join(s.DataDir, "signing.key")
	require.NoError(t, os.Rename(path, path+".old"))
	require.NoError(t, rotateKey(t, s, before))
	require.NoError(t, os.Rename(path, path+".next"))
	require.NoError(t, os.Rename(path+".old", path))

	require.NoError(t, rotateKey(t, s, before))
	require.Empty(t, ledgerFaults(t, s.Admin, before))
	require.Len(t, servertest.Column[int64](t, s, `SELECT seq FROM audit.events WHERE kind = 'signing_key_created'`), 2)
}

func TestARotationThatIsOvertakenSparesTheWinnersKey(t *testing.T) {
	t.Parallel()
	s := startPruned(t)
	before, path := takeCheckpoint(t, s.Admin), filepath.Join(s.DataDir, "signing.key")
	_, err := s.Store.Auditor().RotateKey(t.Context(), s.DataDir, func() (ed25519.PublicKey, error) {
		// Meanwhile another rotation commits, and has yet to put its key in place.
		require.NoError(t, rotateKey(t, s, before))
		require.NoError(t, os.Rename(path, path+".next"))
		return hex.DecodeString(before.GetPublicKey())
	}, "drill")
	require.ErrorContains(t, err, "the ledger names signing key")
	require.NoError(t, os.Rename(path+".next", path))
	require.Empty(t, ledgerFaults(t, s.Admin, takeCheckpoint(t, s.Admin)))
}

func TestAPruneThatARotationOvertookLeavesNoAnchor(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	appendDeliveries(t, s, "default", 2, "")
	takeCheckpoint(t, s.Admin)
	_, former, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	request := audit.Request{Scope: model.FleetScope{AllFleets: true}, Fleet: "default", Describe: func([]model.File) string { return "" }}
	err = s.Store.Auditor().Prune(t.Context(), audit.PruneRequest{Request: request, Actor: model.System, Before: time.Now().Add(time.Hour), Key: former},
		func(audit.Pruning) error { return nil })
	require.ErrorContains(t, err, "the ledger names signing key")
	require.Empty(t, servertest.Column[int64](t, s, `SELECT seq FROM charter.anchors`))
}
