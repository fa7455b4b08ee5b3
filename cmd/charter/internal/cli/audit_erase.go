package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

func newAuditEraseCommand() *cobra.Command {
	req := &charterv1.EraseTextRequest{}
	cmd := &cobra.Command{
		Use:   "erase (--entry ID | --session ID | --principal NAME) --reason TEXT",
		Short: "Erase prompts, commands, output and reports from the record, for good",
		Long: "Erase prompts, commands, paths, output and reports from the record, for good. Who did what kind of thing, when and with what\n" +
			"effect stays. The erasure is recorded, and the ledger still verifies. If it is interrupted, run it again.",
		Example: "  charter audit erase --entry default:1042 --reason \"a password in a prompt\"\n" +
			"  charter audit erase --principal engineer-1 --reason \"left the company\" --dry-run",
	}
	fleetFilterFlag(cmd, &req.Fleet)
	cmd.Flags().StringVar(&req.Entry, "entry", "", "one entry and the copies of its text, by `id`: FLEET:SEQ, or a decision's")
	cmd.Flags().StringVar(&req.SessionId, "session", "", "the session with this `id`, and its descendants")
	cmd.Flags().StringVar(&req.Principal, "principal", "", "every session that the principal of this `name` started")
	requiredReasonFlag(cmd, &req.Reason)
	cmd.Flags().BoolVar(&req.DryRun, "dry-run", false, "only count what would be erased")
	cmd.MarkFlagsOneRequired("entry", "session", "principal")
	cmd.MarkFlagsMutuallyExclusive("entry", "session", "principal")
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, _ []string) error {
		if err := refuseEmpty(cmd, "entry", "session", "principal", "fleet"); err != nil {
			return err
		}
		stream, err := c.Audit.EraseText(ctx, req)
		if err != nil {
			return err
		}
		var ledgers []*charterv1.EraseTextResponse
		err = receiveAll(stream, func(step *charterv1.EraseTextResponse) error {
			if step.GetDone() {
				ledgers = append(ledgers, step)
			} else if !req.GetDryRun() {
				out.notef("%s: %d entries erased so far", step.GetFleet(), step.GetEntries())
			}
			return nil
		})
		if err != nil {
			return err
		}
		return out.result(map[string]any{"ledgers": jsonList(ledgers)}, func() {
			ledgers = slices.DeleteFunc(ledgers, func(l *charterv1.EraseTextResponse) bool { return l.GetEntries() == 0 })
			if len(ledgers) == 0 {
				out.linef("There is no text left to erase.")
				return
			}
			out.table("LEDGER\tSESSIONS\t"+either(req.GetDryRun(), "ENTRIES TO ERASE", "ENTRIES ERASED"), rows(ledgers, func(l *charterv1.EraseTextResponse) []string {
				return []string{l.GetFleet(), number(l.GetSessions()), number(l.GetEntries())}
			}))
		})
	})
}
