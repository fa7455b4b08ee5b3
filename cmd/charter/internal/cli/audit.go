package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/google/renameio/v2/maybe"
	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/charter-governance/charter/client"
	"github.com/charter-governance/charter/cmd/charter/internal/datadir"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

func newAuditCommand() *cobra.Command {
	return group("audit", "Verify, checkpoint, prune, erase and watch the ledger",
		newAuditVerifyCommand(),
		newAuditCheckpointCommand(),
		newAuditGapsCommand(),
		newAuditAcceptGapCommand(),
		newAuditPruneCommand(),
		newAuditEraseCommand(),
		newAuditRotateKeyCommand(),
		newAuditWatchCommand(),
	)
}

func newAuditCheckpointCommand() *cobra.Command {
	req := &charterv1.CreateCheckpointRequest{}
	cmd := &cobra.Command{
		Use:     "checkpoint",
		Short:   "Print the ledger's signed heads, to keep away from the server",
		Example: "  charter audit checkpoint > checkpoint.json\n  charter audit verify --checkpoint checkpoint.json",
	}
	fleetFilterFlag(cmd, &req.Fleet)
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, _ []string) error {
		created, err := c.Audit.CreateCheckpoint(ctx, req)
		if err != nil {
			return err
		}
		return out.printJSON(created, "  ")
	})
}

func newAuditPruneCommand() *cobra.Command {
	req := &charterv1.PruneLedgerRequest{}
	var before time.Time
	var olderThan durationFlag
	cmd := &cobra.Command{
		Use:   "prune (--before TIME | --older-than AGE)",
		Short: "Drop old decisions, results and deliveries; governance history stays",
	}
	fleetFilterFlag(cmd, &req.Fleet)
	cmd.Flags().TimeVar(&before, "before", time.Time{}, []string{time.DateOnly, time.RFC3339}, "drop what is older than this date (UTC) or RFC 3339 time")
	cmd.Flags().Var(&olderThan, "older-than", "drop what is older than this, as 90d")
	checkpointFlag(cmd)
	cmd.MarkFlagsOneRequired("before", "older-than")
	cmd.MarkFlagsMutuallyExclusive("before", "older-than")
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, _ []string) (err error) {
		if req.Checkpoint, err = givenCheckpoint(cmd); err != nil {
			return err
		}
		if olderThan.length != 0 {
			before = time.Now().Add(-olderThan.length)
		}
		req.Before = timestamppb.New(before)
		stream, err := c.Audit.PruneLedger(ctx, req)
		if err != nil {
			return err
		}
		var ledgers []*charterv1.PruneLedgerResponse
		err = receiveAll(stream, func(step *charterv1.PruneLedgerResponse) error {
			if step.GetDone() {
				ledgers = append(ledgers, step)
			} else {
				out.notef("%s: %d entries dropped so far", step.GetFleet(), step.GetPruned())
			}
			return nil
		})
		if err != nil {
			return err
		}
		return out.result(map[string]any{"ledgers": jsonList(ledgers)}, func() {
			out.table("LEDGER\tDROPPED\tANCHOR\tHELD BY SESSION", rows(ledgers, func(l *charterv1.PruneLedgerResponse) []string {
				return []string{l.GetFleet(), number(l.GetPruned()), number(l.GetAnchorSeq()), cmp.Or(l.GetHeldBySessionId(), "-")}
			}))
		})
	})
}

func kindsFlag(cmd *cobra.Command, kinds *[]string) {
	cmd.Flags().StringSliceVar(kinds, "kind", nil, "only entries of these `kinds`, such as decision")
}

func newAuditWatchCommand() *cobra.Command {
	req := &charterv1.WatchEventsRequest{}
	var cursorFile string
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Print ledger entries as they are committed, one a line",
	}
	fleetFilterFlag(cmd, &req.Fleet)
	kindsFlag(cmd, &req.Kinds)
	cmd.Flags().StringVar(&req.SessionId, "session", "", "only those of the session with this `id`")
	cmd.Flags().BoolVar(&req.FromStart, "from-start", false, "begin at the first entry, not at the present")
	cmd.Flags().StringVar(&cursorFile, "cursor-file", "", "keep the position in this `file`, and resume from it")
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, _ []string) (err error) {
		if cursorFile != "" {
			if req.Cursor, err = datadir.ReadValue(cursorFile); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("--cursor-file: %w", err)
			}
		}
		for batch, err := range c.Watch(ctx, req) {
			if err != nil {
				return err
			}
			if err := printEvents(out, batch.GetEvents()); err != nil {
				return err
			}
			if cursorFile != "" {
				if err := maybe.WriteFile(cursorFile, []byte(batch.GetCursor()+"\n"), 0o644); err != nil {
					return fmt.Errorf("--cursor-file: %w", err)
				}
			}
		}
		return nil
	})
}

func printEvents(out *printer, events []*charterv1.Event) error {
	for _, e := range events {
		if !out.json {
			out.linef("%s %s#%d %s %s %s %s", formatTime(e.GetOccurredAt()), e.GetFleet(), e.GetSeq(), e.GetKind(),
				cmp.Or(e.GetActor(), "-"), cmp.Or(e.GetSessionId(), "-"), compactStruct(e.GetBody()))
		} else if err := out.printJSON(e, ""); err != nil {
			return err
		}
	}
	return out.err
}
