package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	"github.com/charter-governance/charter/client"
	"github.com/charter-governance/charter/cmd/charter/internal/datadir"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
)

// maxDecisions is how many approvals, or rejections, one DecideSkills call takes.
const maxDecisions = 200

func newSkillApproveCommand() *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:   "approve NAME@VERSION:DIGEST...",
		Short: "Approve versions, each by the digest that you read",
		Long: `Approve versions, each by the digest that you read. Each is decided on its own.
"charter skill pending" prints this command, ready to paste.`,
	}
	reasonFlag(cmd, &reason)
	return decideSkills(cmd, func(req *charterv1.DecideSkillsRequest, ref skillRef) error {
		if ref.digest == "" {
			return fmt.Errorf("%s has no digest: read it with `charter skill show %[1]s --files`, then approve NAME@VERSION:DIGEST", ref)
		}
		req.Approve = append(req.Approve, &charterv1.ApproveSkillRequest{Fleet: ref.fleet, Name: ref.name, Version: ref.version, Digest: ref.digest, Reason: reason})
		return nil
	})
}

func newSkillRejectCommand() *cobra.Command {
	var reason string
	cmd := &cobra.Command{Use: "reject NAME@VERSION... --reason TEXT", Short: "Turn versions down"}
	requiredReasonFlag(cmd, &reason)
	return decideSkills(cmd, func(req *charterv1.DecideSkillsRequest, ref skillRef) error {
		req.Reject = append(req.Reject, &charterv1.RejectSkillRequest{Fleet: ref.fleet, Name: ref.name, Version: ref.version, Digest: ref.digest, Reason: reason})
		return nil
	})
}

// decideSkills gives cmd a body that decides all its arguments, or none if one of them is malformed.
func decideSkills(cmd *cobra.Command, add func(*charterv1.DecideSkillsRequest, skillRef) error) *cobra.Command {
	var fleet string
	skillFleetFlag(cmd, &fleet)
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		var requests []*charterv1.DecideSkillsRequest
		for chunk := range slices.Chunk(args, maxDecisions) {
			req := &charterv1.DecideSkillsRequest{}
			for _, arg := range chunk {
				ref, err := parseVersionRef(arg, fleet)
				if err != nil {
					return err
				}
				if err := add(req, ref); err != nil {
					return err
				}
			}
			requests = append(requests, req)
		}
		all := &charterv1.DecideSkillsResponse{}
		for _, req := range requests {
			decided, err := c.Skills.DecideSkills(ctx, req)
			if err != nil && len(all.Results) > 0 {
				return fmt.Errorf("after the first %d were decided: %w", len(all.Results), err)
			} else if err != nil {
				return err
			}
			all.Results = append(all.Results, decided.GetResults()...)
		}
		return printDecisions(out, all)
	})
}

func printDecisions(out *printer, all *charterv1.DecideSkillsResponse) error {
	refused := 0
	table := rows(all.GetResults(), func(r *charterv1.SkillDecisionResult) []string {
		if r.GetSkill() == nil {
			refused++
			return []string{r.GetName() + "@" + r.GetVersion(), "refused: " + r.GetErrorMessage()}
		}
		return []string{refOf(r.GetSkill()), stateOf(r.GetSkill())}
	})
	err := out.result(all, func() { out.table("SKILL\tRESULT", table) })
	if refused > 0 {
		return fmt.Errorf("refused: %d of %s", refused, model.Count(len(table), "decision"))
	}
	return err
}

// changedSkill is the answer of an RPC that changes one version.
type changedSkill interface {
	proto.Message
	GetSkill() *charterv1.Skill
}

// changeSkill gives cmd a body that changes the version named by its first argument.
func changeSkill(localToken string, cmd *cobra.Command, change func(context.Context, *client.Client, skillRef, []string) (changedSkill, error)) *cobra.Command {
	var fleet string
	skillFleetFlag(cmd, &fleet)
	return remoteAs(localToken, cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		ref, err := parseVersionRef(args[0], fleet)
		if err != nil {
			return err
		}
		changed, err := change(ctx, c, ref, args[1:])
		if err != nil {
			return err
		}
		return out.result(changed, func() {
			out.linef("%s is %s.", refOf(changed.GetSkill()), stateOf(changed.GetSkill()))
			if slices.ContainsFunc(changed.GetSkill().GetFindings(), blocks) {
				out.section("Review", strings.Join(reviewLines(changed.GetSkill(), true), "\n"))
			}
			if revoked, ok := changed.(*charterv1.RevokeSkillResponse); ok {
				out.section("These sessions hold it, and have their next action denied", strings.Join(revoked.GetSessionIds(), "\n"))
			}
		})
	})
}

func newSkillWaiveCommand() *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:   "waive NAME@VERSION FINDING... --reason TEXT",
		Short: "Waive findings that block a version",
	}
	requiredReasonFlag(cmd, &reason)
	return changeSkill(datadir.AdminTokenFile, cmd, func(ctx context.Context, c *client.Client, ref skillRef, findings []string) (changedSkill, error) {
		return c.Skills.WaiveFindings(ctx, &charterv1.WaiveFindingsRequest{Fleet: ref.fleet, Name: ref.name, Version: ref.version, FindingIds: findings, Reason: reason})
	})
}

func newSkillWithdrawCommand() *cobra.Command {
	var reason string
	cmd := &cobra.Command{Use: "withdraw NAME@VERSION", Short: "Take back your own proposal"}
	reasonFlag(cmd, &reason)
	// Only its proposer may withdraw a version, so this acts as `skill propose` does.
	return changeSkill(datadir.OrchestratorTokenFile, cmd, func(ctx context.Context, c *client.Client, ref skillRef, _ []string) (changedSkill, error) {
		return c.Skills.WithdrawSkill(ctx, &charterv1.WithdrawSkillRequest{Fleet: ref.fleet, Name: ref.name, Version: ref.version, Reason: reason})
	})
}

func newSkillRevokeCommand() *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:   "revoke NAME@VERSION --reason TEXT",
		Short: "Stop serving a version for good, and tell the sessions that hold it",
	}
	requiredReasonFlag(cmd, &reason)
	return changeSkill(datadir.AdminTokenFile, cmd, func(ctx context.Context, c *client.Client, ref skillRef, _ []string) (changedSkill, error) {
		return c.Skills.RevokeSkill(ctx, &charterv1.RevokeSkillRequest{Fleet: ref.fleet, Name: ref.name, Version: ref.version, Reason: reason})
	})
}

func newSkillDeprecateCommand() *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:   "deprecate NAME@VERSION --reason TEXT",
		Short: "Stop serving a version, and leave alone the sessions that hold it",
	}
	requiredReasonFlag(cmd, &reason)
	return changeSkill(datadir.AdminTokenFile, cmd, func(ctx context.Context, c *client.Client, ref skillRef, _ []string) (changedSkill, error) {
		return c.Skills.DeprecateSkill(ctx, &charterv1.DeprecateSkillRequest{Fleet: ref.fleet, Name: ref.name, Version: ref.version, Reason: reason})
	})
}

func newSkillRollbackCommand() *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:   "rollback NAME@VERSION[:DIGEST] --reason TEXT",
		Short: "Go back to an older version; one that was never approved needs its digest",
		Args:  takes("NAME@VERSION"),
	}
	requiredReasonFlag(cmd, &reason)
	return changeSkill(datadir.AdminTokenFile, cmd, func(ctx context.Context, c *client.Client, ref skillRef, _ []string) (changedSkill, error) {
		return c.Skills.RollbackSkill(ctx, &charterv1.RollbackSkillRequest{Fleet: ref.fleet, Name: ref.name, Version: ref.version, Digest: ref.digest, Reason: reason})
	})
}
