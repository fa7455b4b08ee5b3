package cli

import (
	"cmp"
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/timestamppb"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

const maxReasonBytes = 4096

func newAuditGapsCommand() *cobra.Command {
	var db database
	cmd := &cobra.Command{
		Use:   "gaps",
		Short: "Show what was lost each time that the database went back",
		Long: "Show what was lost each time that the database went back, as after a restore or a failover.\n" +
			"It reads the database itself, and so needs no server and no token.",
	}
	db.addFlags(cmd.Flags())
	return local(cmd, func(out *printer, _ []string) error {
		return withGaps(cmd, &db, func(s *store.Store) error {
			gaps, err := s.Auditor().Gaps(cmd.Context())
			if err != nil {
				return err
			}
			return out.result(map[string]any{"gaps": gapsAsJSON(gaps)}, func() {
				if len(gaps) == 0 {
					out.linef("No replica has found that this database went back.")
				}
				for i, gap := range gaps {
					if i > 0 {
						out.linef("")
					}
					printGap(out, gap)
				}
			})
		})
	})
}

func newAuditAcceptGapCommand() *cobra.Command {
	var db database
	var reason string
	cmd := &cobra.Command{
		Use:   "accept-gap",
		Short: "Go on from a database that went back, on the database's own credentials",
		Long: "Go on from a database that went back. The ledger records this, and every replica serves again.\n" +
			"It takes the database's own credentials, because a restore can bring back any token. Run it where the signing key is.",
	}
	db.addFlags(cmd.Flags())
	db.addKeysFlag(cmd.Flags())
	requiredReasonFlag(cmd, &reason)
	return local(cmd, func(out *printer, _ []string) error {
		if reason = strings.TrimSpace(reason); reason == "" || len(reason) > maxReasonBytes {
			return errors.New("--reason: must say why, in at most 4096 bytes")
		}
		source, err := db.signingKey()
		if err != nil {
			return err
		}
		return withGaps(cmd, &db, func(s *store.Store) error {
			key, keyErr := source.PrivateKey()
			gap, err := s.Auditor().AcceptGap(cmd.Context(), key, reason)
			if err != nil {
				return err
			}
			if keyErr != nil {
				out.notef("The acceptance is not signed (%s). Calls are served again, but checkpoints and `charter audit verify` "+
					"go on reporting the lost history until you run this again where the signing key is.", keyErr)
			}
			return out.result(map[string]any{"gap": jsonMessage{server.GapToProto(gap)}}, func() { printGap(out, gap) })
		})
	})
}

// withGaps runs work on the database, once that tells of any gap which the data folder's server would find in it.
func withGaps(cmd *cobra.Command, db *database, work func(*store.Store) error) error {
	if err := refuseEmpty(cmd, "data-dir"); err != nil {
		return err
	}
	dir, err := db.folderFor("the signing key")
	if err != nil {
		return err
	}
	return db.withStore(cmd.Context(), migrateExisting, func(s *store.Store) error {
		if err := s.RecordGap(cmd.Context(), dir); err != nil {
			return err
		}
		return work(s)
	})
}

func gapsAsJSON(gaps []model.Gap) []jsonMessage {
	messages := make([]*charterv1.Gap, len(gaps))
	for i, gap := range gaps {
		messages[i] = server.GapToProto(gap)
	}
	return jsonList(messages)
}

func printGap(out *printer, gap model.Gap) {
	out.linef("The database went back, as found at %s. A replica had seen it up to %s.", formatTime(timestamppb.New(gap.FoundAt)), formatTime(timestamppb.New(gap.SeenAt)))
	out.table("LEDGER\tSEEN\tFOUND\tSTATE", rows(gap.Ledgers, func(l model.LostLedger) []string {
		return []string{l.Fleet, number(l.SeenSeq), number(l.FoundSeq), l.State()}
	}))
	if len(gap.Changes) == 0 {
		out.linef("No replica knows of a revocation, halt or publish among the lost entries.")
	} else {
		out.linef("These changes were undone. Repeat those that should stand. Charter itself repeats token_revoked, webhook_deleted")
		out.linef("and, unless that leaves no admin, principal_disabled.")
		out.table("WHEN\tFLEET\tCHANGE\tABOUT\tBY", rows(gap.Changes, func(c model.LostChange) []string {
			return []string{formatTime(timestamppb.New(c.OccurredAt)), c.Fleet, string(c.Kind), cmp.Or(c.Subject, "-"), c.Actor}
		}))
	}
	if gap.Accepted == nil {
		out.linef("Nothing is permitted until you serve a more complete database, or run: charter audit accept-gap --reason WHY")
		return
	}
	out.linef("Accepted at %s, as database role %s: %s", formatTime(timestamppb.New(gap.AcceptedAt)), gap.Accepted.DatabaseRole, gap.Accepted.Reason)
}
