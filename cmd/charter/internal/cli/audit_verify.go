package cli

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/charter-governance/charter/client"
	"github.com/charter-governance/charter/cmd/charter/internal/datadir"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
	"github.com/charter-governance/charter/store/audit"
)

// verifier runs a verification, and hands each of its messages to take.
type verifier func(req *charterv1.VerifyLedgerRequest, take func(*charterv1.VerifyLedgerResponse) error) error

func newAuditVerifyCommand() *cobra.Command {
	var fleet, publicKey string
	var offline bool
	var db database
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Recompute the ledger's hash chains, and fail if one is broken",
		Long: "Recompute the ledger's hash chains, hold the latest checkpoint and the live state against them, and fail if anything is amiss.\n" +
			"With --offline or --database-url this program reads the database itself, and trusts no server.",
	}
	fleetFilterFlag(cmd, &fleet)
	checkpointFlag(cmd)
	cmd.Flags().BoolVar(&offline, "offline", false, "read $CHARTER_DATABASE_URL, else the private database in the data folder, with no server")
	cmd.Flags().StringVar(&db.url, "database-url", "", "read the PostgreSQL at this `URL`, with no server")
	cmd.Flags().StringVar(&publicKey, "public-key", "", "with no server, trust this key, in `hex`, and not the data folder's signing.key")
	db.addKeysFlag(cmd.Flags())

	verifyOnServer := remote(cmd, func(ctx context.Context, c *client.Client, out *printer, _ []string) error {
		if cmd.Flags().Changed("public-key") {
			return errors.New("--public-key needs --offline or --database-url: a server verifies with its own key")
		}
		return verifyAndReport(cmd, out, fleet, func(req *charterv1.VerifyLedgerRequest, take func(*charterv1.VerifyLedgerResponse) error) error {
			stream, err := c.Audit.VerifyLedger(ctx, req)
			if err != nil {
				return err
			}
			return receiveAll(stream, take)
		})
	}).RunE
	for _, name := range []string{"offline", "database-url"} {
		cmd.MarkFlagsMutuallyExclusive(name, "addr")
	}
	return local(cmd, func(out *printer, args []string) error {
		if err := refuseEmpty(cmd, "database-url", "public-key", "data-dir", "fleet", "checkpoint"); err != nil {
			return err
		}
		if !offline && db.url == "" {
			return verifyOnServer(cmd, args)
		}
		db.dataDir = cmd.Flag("data-dir").Value.String()
		return verifyAndReport(cmd, out, fleet, offlineVerifier(cmd.Context(), db, publicKey))
	})
}

func offlineVerifier(ctx context.Context, db database, pinnedKey string) verifier {
	return func(req *charterv1.VerifyLedgerRequest, take func(*charterv1.VerifyLedgerResponse) error) error {
		return withLedger(ctx, db, pinnedKey, func(s *store.Store, publicKey func() (ed25519.PublicKey, error)) error {
			return server.VerifyLedgers(ctx, s.Auditor(), model.FleetScope{AllFleets: true}, publicKey, db.checkpointsOf(pinnedKey), req, take)
		})
	}
}

// checkpointsOf returns the data folder's checkpoints, unless a pinned key shows them to be of another Charter.
func (d *database) checkpointsOf(pinnedKey string) audit.Series {
	dir, _ := d.folderFor("the signing key") // With no folder there are none.
	series := audit.SeriesIn(dir)
	if latest, _ := series.Latest(); pinnedKey != "" && (latest == nil || !strings.EqualFold(latest.PublicKey, strings.TrimSpace(pinnedKey))) {
		return ""
	}
	return series
}

// withLedger runs work on the database itself. The trusted key is the pinned one, else the server's.
func withLedger(ctx context.Context, db database, pinnedKey string, work func(*store.Store, func() (ed25519.PublicKey, error)) error) error {
	pinned, err := hex.DecodeString(strings.TrimSpace(pinnedKey))
	if valid := err == nil && len(pinned) == ed25519.PublicKeySize; pinnedKey != "" && !valid {
		return errors.New("--public-key: must be 64 hex digits")
	}
	trustedKey := func() (ed25519.PublicKey, error) {
		if pinnedKey != "" {
			return pinned, nil
		}
		source, err := db.signingKey()
		if err != nil {
			return nil, err
		}
		return source.PublicKey()
	}
	return db.withStore(ctx, nil, func(s *store.Store) error { return work(s, trustedKey) })
}

func verifyAndReport(cmd *cobra.Command, out *printer, fleet string, verify verifier) error {
	checkpoint, err := givenCheckpoint(cmd)
	if err != nil {
		return err
	}
	ledgers, err := collectVerified(out, &charterv1.VerifyLedgerRequest{Fleet: fleet, Checkpoint: checkpoint}, verify)
	if err != nil {
		return err
	}
	broken := countBroken(ledgers)
	err = out.result(map[string]any{"intact": broken == 0, "ledgers": jsonList(ledgers)}, func() { printVerified(out, ledgers) })
	if broken > 0 {
		return fmt.Errorf("the history is broken in %d of %s", broken, model.Count(len(ledgers), "ledger"))
	}
	return err
}

// collectVerified shows a verification's progress, and returns its last word on each ledger.
func collectVerified(out *printer, req *charterv1.VerifyLedgerRequest, verify verifier) (ledgers []*charterv1.VerifyLedgerResponse, _ error) {
	err := verify(req, func(step *charterv1.VerifyLedgerResponse) error {
		if step.GetDone() {
			ledgers = append(ledgers, step)
		} else {
			out.notef("%s: %d entries verified; the head is %d", step.GetFleet(), step.GetVerified(), step.GetHeadSeq())
		}
		return nil
	})
	return ledgers, err
}

func countBroken(ledgers []*charterv1.VerifyLedgerResponse) (broken int) {
	for _, ledger := range ledgers {
		if len(ledger.GetFaults()) > 0 {
			broken++
		}
	}
	return broken
}

func printVerified(out *printer, ledgers []*charterv1.VerifyLedgerResponse) {
	out.table("LEDGER\tVERIFIED\tHEAD\tCHECKPOINT\tSTATE", rows(ledgers, func(l *charterv1.VerifyLedgerResponse) []string {
		checkpoint := cmp.Or(ifSet(l.GetCheckpointSeq() > 0, "agrees at "+number(l.GetCheckpointSeq())), ifSet(l.GetCheckpointPruned(), "pruned away"), "-")
		return []string{l.GetFleet(), number(l.GetVerified()), number(l.GetHeadSeq()), checkpoint, either(len(l.GetFaults()) == 0, "intact", "BROKEN")}
	}))
	for _, ledger := range ledgers {
		if gaps := ledger.GetGapsAccepted(); gaps > 0 {
			out.linef("The database went back, and an admin accepted that, %s; `charter audit gaps` shows what was lost.", model.Count(gaps, "time"))
		}
		for _, fault := range ledger.GetFaults() {
			out.linef("%s: %s%s", ledger.GetFleet(), ifSet(fault.GetSeq() != 0, "entry "+number(fault.GetSeq())+": "), fault.GetMessage())
		}
	}
}

func checkpointFlag(cmd *cobra.Command) {
	cmd.Flags().String("checkpoint", "", "a checkpoint `file` that the ledger must still extend (default: the latest that the server took)")
}

// givenCheckpoint reads what `audit checkpoint` printed, or what grpcurl did. It is nil without the flag.
func givenCheckpoint(cmd *cobra.Command) (*charterv1.Checkpoint, error) {
	path := cmd.Flag("checkpoint").Value.String()
	if path == "" {
		return nil, nil
	}
	text, err := datadir.ReadValue(path)
	if err != nil {
		return nil, fmt.Errorf("--checkpoint: %w", err)
	}
	saved := &charterv1.CreateCheckpointResponse{}
	if err := protojson.Unmarshal([]byte(text), saved); err != nil {
		return nil, fmt.Errorf("--checkpoint: %s is not a checkpoint: %w", path, err)
	}
	if saved.GetCheckpoint().GetSignature() == "" {
		return nil, fmt.Errorf("--checkpoint: %s is not a checkpoint: it has no signature", path)
	}
	return saved.GetCheckpoint(), nil
}
