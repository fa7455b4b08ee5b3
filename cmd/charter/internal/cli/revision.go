package cli

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
)

func newRevisionCommand() *cobra.Command {
	return group("revision", "List, compare and roll back published revisions",
		newRevisionListCommand(),
		newRevisionShowCommand(),
		newRevisionDiffCommand(),
		newRevisionRollbackCommand(),
	)
}

// parseRevisions reads each argument into its target.
func parseRevisions(args []string, targets ...*int64) error {
	for i, arg := range args {
		n, err := strconv.ParseInt(arg, 10, 32)
		if valid := err == nil && n >= 1; !valid {
			return fmt.Errorf("%q is not a revision's number", arg)
		}
		*targets[i] = n
	}
	return nil
}

func newRevisionListCommand() *cobra.Command {
	req := &charterv1.ListRevisionsRequest{}
	cmd := &cobra.Command{Use: "list", Short: "List revisions, newest first"}
	fleetFilterFlag(cmd, &req.Fleet)
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, _ []string) error {
		all, err := allPages(ctx, c.Constitution.ListRevisions, req)
		return out.response(all, err, func() {
			out.table("FLEET\tREVISION\tDIGEST\tPUBLISHED\tBY\tREASON", rows(all.GetRevisions(), func(r *charterv1.Revision) []string {
				return []string{r.GetFleet(), number(r.GetNumber()), shortDigest(r.GetDigest()), formatTime(r.GetPublishedAt()), r.GetPublishedBy(), model.ClipLine(r.GetReason(), 70)}
			}))
		})
	})
}

func newRevisionShowCommand() *cobra.Command {
	req := &charterv1.GetRevisionRequest{}
	var withFiles bool
	cmd := &cobra.Command{Use: "show [NUMBER]", Short: "Show a revision; by default the live one"}
	fleetFlag(cmd, &req.Fleet)
	cmd.Flags().BoolVar(&withFiles, "files", false, "also print the text of its files")
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		if err := parseRevisions(args, &req.Revision); err != nil {
			return err
		}
		got, err := c.Constitution.GetRevision(ctx, req)
		r := got.GetRevision()
		return out.response(got, err, func() {
			out.fields(
				"Fleet", r.GetFleet(), "Revision", number(r.GetNumber()), "Digest", r.GetDigest(),
				"Organisation's revision", ifSet(r.GetOrgRevision() != 0, number(r.GetOrgRevision())),
				"Published", formatTime(r.GetPublishedAt())+" by "+r.GetPublishedBy(), "Reason", r.GetReason(),
			)
			printFiles(out, got.GetFiles(), withFiles)
		})
	})
}

func newRevisionDiffCommand() *cobra.Command {
	req := &charterv1.DiffRevisionsRequest{}
	cmd := &cobra.Command{
		Use:   "diff [FROM [TO]]",
		Short: "Compare two revisions; by default the live one with the one before",
		Args:  takes("[FROM]", "[TO]"),
	}
	fleetFlag(cmd, &req.Fleet)
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		if err := parseRevisions(args, &req.FromRevision, &req.ToRevision); err != nil {
			return err
		}
		diff, err := c.Constitution.DiffRevisions(ctx, req)
		return out.response(diff, err, func() {
			out.notef("From revision %d to %d%s", diff.GetFromRevision(), diff.GetToRevision(), either(diff.GetDiff() == "", ": no change.", "."))
			out.text(diff.GetDiff())
		})
	})
}

func newRevisionRollbackCommand() *cobra.Command {
	req := &charterv1.RollbackRevisionRequest{}
	var yes bool
	cmd := &cobra.Command{Use: "rollback NUMBER", Short: "Publish an earlier revision's files as a new revision"}
	fleetFlag(cmd, &req.Fleet)
	reasonFlag(cmd, &req.Reason)
	yesFlag(cmd, &yes)
	ifRevision := ifRevisionFlag(cmd)
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		if err := parseRevisions(args, &req.Revision); err != nil {
			return err
		}
		req.HoldIfWeaker, req.IfRevision = !yes && atTerminal(), ifRevision()
		rolled, err := c.Constitution.RollbackRevision(ctx, req)
		asked := rolled.GetHeld()
		if asked {
			if err := confirmWeakening(out, rolled.GetRuleChanges(), rolled.GetRevision()); err != nil {
				return err
			}
			req.Confirmation = rolled.GetConfirmation()
			rolled, err = c.Constitution.RollbackRevision(ctx, req)
		}
		if err != nil {
			return err
		}
		return out.result(rolled, func() { printPublication(out, rolled, asked) })
	})
}
