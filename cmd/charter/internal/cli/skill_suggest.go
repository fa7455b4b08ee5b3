package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/client"
	"github.com/charter-governance/charter/cmd/charter/internal/datadir"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
)

func newSkillSuggestCommand() *cobra.Command {
	req := &charterv1.SuggestSkillsRequest{}
	cmd := &cobra.Command{
		Use:   "suggest [NAME]",
		Short: "Draft skills from commands that recur in accepted sessions",
		Long: "Draft skills from commands that recur in accepted sessions. With NAME, print that draft's SKILL.md.\n\n" +
			"Nobody approves their own proposal, so with no token given this acts as the local orchestrator.",
		Args: cobra.MaximumNArgs(1),
	}
	fleetFlag(cmd, &req.Fleet)
	cmd.Flags().Int32Var(&req.MinSessions, "min-sessions", 3, "the fewest sessions that a sequence must recur in")
	cmd.Flags().Int32Var(&req.MaxSessions, "max-sessions", 500, "how many of the latest accepted sessions to read")
	cmd.Flags().BoolVar(&req.Propose, "propose", false, "submit the drafts for review")
	return remoteAs(datadir.OrchestratorTokenFile, cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		req.Name = optionalArg(args)
		got, err := c.Insight.SuggestSkills(ctx, req)
		if err != nil {
			return err
		}
		err = out.result(got, func() {
			for _, draft := range got.GetSuggestions() {
				if req.GetName() != "" && !req.GetPropose() {
					out.text(draft.GetFiles()[0].GetText())
				} else {
					printSuggestion(out, draft)
				}
			}
			out.notef("%s from %s.", model.Count(len(got.GetSuggestions()), "draft"), model.Count(got.GetSessionsRead(), "accepted session"))
		})
		if err == nil && slices.ContainsFunc(got.GetSuggestions(), func(d *charterv1.SkillSuggestion) bool { return d.GetNotProposedReason() != "" }) {
			return exitCode(1)
		}
		return err
	})
}

func printSuggestion(out *printer, draft *charterv1.SkillSuggestion) {
	out.linef("%s@%s, from %s", draft.GetName(), draft.GetVersion(), model.Count(draft.GetSessionCount(), "session"))
	for _, step := range draft.GetSteps() {
		out.linef("  %s%s%s", step.GetCommand(),
			ifSet(len(step.GetChecks()) > 0, "  # check: "+list(step.GetChecks())), ifSet(len(step.GetRequires()) > 0, "  # requires: "+list(step.GetRequires())))
	}
	out.fields("Refers to", list(draft.GetGovernanceRefs()),
		"Proposal", ifSet(draft.GetProposal() != nil, enumName(draft.GetProposal().GetState())), "Not proposed", draft.GetNotProposedReason())
	out.linef("")
}
