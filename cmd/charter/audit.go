package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/google/renameio/v2/maybe"
	"github.com/spf13/cobra"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

func newAuditCommand() *cobra.Command {
	return group("audit", "Verify, checkpoint, prune and watch the ledger",
		newAuditVerifyCommand(),
		newAuditCheckpointCommand(),
		newAuditPruneCommand(),
		newAuditWatchCommand(),
	)
}

func newAuditVerifyCommand() *cobra.Command {
	req := &charterv1.VerifyLedgerRequest{}
	var checkpointFile string
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Recompute the ledger's hash chains, and fail if one is broken",
		Args:  cobra.NoArgs,
	}
	fleetFilterFlag(cmd, &req.Fleet)
	cmd.Flags().StringVar(&checkpointFile, "checkpoint", "", "a checkpoint `file` that the ledger must still extend")
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, _ []string) (err error) {
		if checkpointFile != "" {
			if req.Checkpoint, err = readCheckpoint(checkpointFile); err != nil {
				return fmt.Errorf("--checkpoint: %w", err)
			}
		}
		stream, err := c.Audit.VerifyLedger(ctx, req)
		if err != nil {
			return err
		}
		faults, broken := map[string][]*charterv1.LedgerFault{}, 0
		ledgers, err := followLedgers(stream, func(step *charterv1.VerifyLedgerResponse) {
			faults[step.GetFleet()] = append(faults[step.GetFleet()], step.GetFaults()...)
			if !step.GetDone() {
				out.notef("%s: %d entries verified; the head is %d", step.GetFleet(), step.GetVerified(), step.GetHeadSeq())
			} else if step.Faults = faults[step.GetFleet()]; len(step.Faults) > 0 {
				broken++
			}
		})
		if err != nil {
			return err
		}
		err = out.result(map[string]any{"intact": broken == 0, "ledgers": jsonList(ledgers)}, func() { printVerified(out, ledgers) })
		if broken > 0 {
			return fmt.Errorf("the history is broken in %d of %s", broken, count(len(ledgers), "ledger"))
		}
		return err
	})
}

func printVerified(out *printer, ledgers []*charterv1.VerifyLedgerResponse) {
	out.table("LEDGER\tVERIFIED\tHEAD\tSTATE", rows(ledgers, func(l *charterv1.VerifyLedgerResponse) []string {
		return []string{l.GetFleet(), number(l.GetVerified()), number(l.GetHeadSeq()), either(len(l.GetFaults()) == 0, "intact", "BROKEN")}
	}))
	for _, ledger := range ledgers {
		for _, fault := range ledger.GetFaults() {
			out.linef("%s: %s%s", ledger.GetFleet(), ifSet(fault.GetSeq() != 0, "entry "+number(fault.GetSeq())+": "), fault.GetMessage())
		}
	}
}

// followLedgers reads a stream of progress to its end, and returns the last word on each ledger.
func followLedgers[T any, Step interface {
	*T
	GetFleet() string
	GetDone() bool
}](stream grpc.ServerStreamingClient[T], progress func(Step)) ([]Step, error) {
	var finished []Step
	unfinished := map[string]bool{}
	for {
		message, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		step := Step(message)
		progress(step)
		unfinished[step.GetFleet()] = true
		if step.GetDone() {
			delete(unfinished, step.GetFleet())
			finished = append(finished, step)
		}
	}
	if len(unfinished) > 0 {
		return nil, errors.New("the server stopped before it had finished")
	}
	return finished, nil
}

// readCheckpoint reads what `audit checkpoint` printed, or what grpcurl did.
func readCheckpoint(path string) (*charterv1.Checkpoint, error) {
	text, err := readValue(path)
	if err != nil {
		return nil, err
	}
	saved := &charterv1.CreateCheckpointResponse{}
	if err := protojson.Unmarshal([]byte(text), saved); err != nil {
		return nil, fmt.Errorf("%s is not a checkpoint: %w", path, err)
	}
	if saved.GetCheckpoint().GetSignature() == "" {
		return nil, fmt.Errorf("%s is not a checkpoint: it has no signature", path)
	}
	return saved.GetCheckpoint(), nil
}

func newAuditCheckpointCommand() *cobra.Command {
	req := &charterv1.CreateCheckpointRequest{}
	cmd := &cobra.Command{
		Use:     "checkpoint",
		Short:   "Print the ledger's signed heads, to keep outside the database",
		Example: "  charter audit checkpoint > checkpoint.json\n  charter audit verify --checkpoint checkpoint.json",
		Args:    cobra.NoArgs,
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
	var olderThan spanFlag
	cmd := &cobra.Command{
		Use:   "prune (--before TIME | --older-than AGE)",
		Short: "Drop old decisions, results and deliveries; governance history stays",
		Args:  cobra.NoArgs,
	}
	fleetFilterFlag(cmd, &req.Fleet)
	cmd.Flags().TimeVar(&before, "before", time.Time{}, []string{time.DateOnly, time.RFC3339}, "drop what is older than this date (UTC) or RFC 3339 time")
	cmd.Flags().Var(&olderThan, "older-than", "drop what is older than this, as 90d")
	cmd.MarkFlagsOneRequired("before", "older-than")
	cmd.MarkFlagsMutuallyExclusive("before", "older-than")
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, _ []string) error {
		if olderThan.length != 0 {
			before = time.Now().Add(-olderThan.length)
		}
		req.Before = timestamppb.New(before)
		stream, err := c.Audit.PruneLedger(ctx, req)
		if err != nil {
			return err
		}
		ledgers, err := followLedgers(stream, func(step *charterv1.PruneLedgerResponse) {
			if !step.GetDone() {
				out.notef("%s: %d entries dropped so far", step.GetFleet(), step.GetPruned())
			}
		})
		if err != nil {
			return err
		}
		return out.result(map[string]any{"ledgers": jsonList(ledgers)}, func() {
			out.table("LEDGER\tDROPPED\tANCHOR", rows(ledgers, func(l *charterv1.PruneLedgerResponse) []string {
				return []string{l.GetFleet(), number(l.GetPruned()), number(l.GetAnchorSeq())}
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
		Args:  cobra.NoArgs,
	}
	fleetFilterFlag(cmd, &req.Fleet)
	kindsFlag(cmd, &req.Kinds)
	cmd.Flags().StringVar(&req.SessionId, "session", "", "only those of the session with this `id`")
	cmd.Flags().BoolVar(&req.FromStart, "from-start", false, "begin at the first entry, not at the present")
	cmd.Flags().StringVar(&cursorFile, "cursor-file", "", "keep the position in this `file`, and resume from it")
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, _ []string) (err error) {
		if cursorFile != "" {
			if req.Cursor, err = readValue(cursorFile); err != nil && !errors.Is(err, fs.ErrNotExist) {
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
			out.linef("%s %s#%d %s %s %s %s", when(e.GetOccurredAt()), e.GetFleet(), e.GetSeq(), e.GetKind(),
				cmp.Or(e.GetActor(), "-"), cmp.Or(e.GetSessionId(), "-"), compactStruct(e.GetBody()))
		} else if err := out.printJSON(e, ""); err != nil {
			return err
		}
	}
	return out.err
}
