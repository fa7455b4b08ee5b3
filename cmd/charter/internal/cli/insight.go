package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/client"
	"github.com/charter-governance/charter/cmd/charter/internal/datadir"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
)

func newDriftCommand() *cobra.Command {
	req := &charterv1.ListDriftRequest{}
	cmd := &cobra.Command{Use: "drift", Short: "Show whether each agent's denials and reports have changed", Args: cobra.NoArgs}
	fleetFilterFlag(cmd, &req.Fleet)
	cmd.Flags().StringVar(&req.Agent, "agent", "", "only the agent of this `name`")
	everything := cmd.Flags().Bool("all", false, "also show failure modes and splits of sessions that have no clear difference")
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, _ []string) error {
		all, err := allPages(ctx, c.Insight.ListDrift, req)
		if err != nil {
			return err
		}
		return out.result(all, func() {
			var table [][]string
			for _, agent := range all.GetAgents() {
				table = append(table, driftRows(agent, *everything)...)
			}
			if out.table("FLEET\tAGENT\tRATE OF\tSPLIT\tBASELINE\tOBSERVED\tZ\tTREND", table); len(table) > 0 {
				out.notef("%s", all.GetMethod())
			}
			if unread := all.GetUnreadEntries(); unread > 0 {
				out.notef("The monitor is behind the ledger by %d entries.", unread)
			}
		})
	})
}

func driftRows(agent *charterv1.AgentDrift, everything bool) (table [][]string) {
	for _, series := range agent.GetSeries() {
		isMode := series.GetMetric() == charterv1.DriftMetric_DRIFT_METRIC_FAILURE_MODE
		for _, c := range series.GetComparisons() {
			differs := c.GetTrend() == charterv1.Trend_TREND_WORSE || c.GetTrend() == charterv1.Trend_TREND_BETTER
			if everything || differs || !isMode && c.GetSplit() == charterv1.DriftSplit_DRIFT_SPLIT_RECENT {
				table = append(table, []string{
					agent.GetFleet(), agent.GetAgent(), either(isMode, word(series.GetFailureMode()), word(series.GetMetric())), word(c.GetSplit()),
					percentage(c.GetBaseline()), percentage(c.GetObserved()),
					ifSet(c.GetTrend() != charterv1.Trend_TREND_TOO_FEW, fmt.Sprintf("%+.1f", c.GetZ())), trendInWords(c.GetTrend()),
				})
			}
		}
	}
	return table
}

func percentage(p *charterv1.Proportion) string {
	return ifSet(p.GetTotal() > 0, fmt.Sprintf("%.1f%% of %d", 100*p.GetRate(), p.GetTotal()))
}

func trendInWords(trend charterv1.Trend) string { return strings.ReplaceAll(word(trend), "_", " ") }

func newSkillOutcomesCommand() *cobra.Command {
	req := &charterv1.ListSkillOutcomesRequest{}
	cmd := &cobra.Command{Use: "outcomes [NAME]", Short: "Compare first-try acceptance with each skill and without it", Args: cobra.MaximumNArgs(1)}
	fleetFilterFlag(cmd, &req.Fleet)
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		req.Name = optionalArg(args)
		all, err := allPages(ctx, c.Insight.ListSkillOutcomes, req)
		if err != nil {
			return err
		}
		// A fleet that spans two pages has its sources on both.
		all.Sources = slices.CompactFunc(slices.SortedStableFunc(slices.Values(all.GetSources()), compareSources),
			func(a, b *charterv1.SourceOutcome) bool { return compareSources(a, b) == 0 })
		return out.result(all, func() {
			const comparison = "WITH\tWITHOUT\tPOINTS\t99% INTERVAL\tTREND"
			out.table("FLEET\tSKILL\tSOURCE\tUSES\t"+comparison, rows(all.GetOutcomes(), func(o *charterv1.SkillOutcome) []string {
				skill := ifSet(o.GetSkillFleet() != o.GetFleet(), o.GetSkillFleet()+"/") + o.GetName() + "@" + o.GetVersion()
				return append([]string{o.GetFleet(), skill, word(o.GetSource()), number(o.GetUses())}, acceptanceCells(o.GetAcceptance())...)
			}))
			if len(all.GetSources()) > 0 {
				out.linef("")
				out.table("FLEET\tALL SKILLS\t"+comparison, rows(all.GetSources(), func(o *charterv1.SourceOutcome) []string {
					return append([]string{o.GetFleet(), word(o.GetSource())}, acceptanceCells(o.GetAcceptance())...)
				}))
				out.linef("")
				out.linef("%s", all.GetMethod())
			}
		})
	})
}

func compareSources(a, b *charterv1.SourceOutcome) int {
	return cmp.Or(cmp.Compare(a.GetFleet(), b.GetFleet()), cmp.Compare(a.GetSource(), b.GetSource()))
}

func acceptanceCells(a *charterv1.AcceptanceComparison) []string {
	enough := a.GetTrend() != charterv1.Trend_TREND_TOO_FEW
	return []string{
		percentage(a.GetWithSkill()), percentage(a.GetWithoutSkill()), ifSet(enough, fmt.Sprintf("%+.1f", a.GetDifferencePoints())),
		ifSet(enough, fmt.Sprintf("%+.1f to %+.1f", a.GetLowPoints(), a.GetHighPoints())), trendInWords(a.GetTrend()),
	}
}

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
		"Proposal", ifSet(draft.GetProposal() != nil, word(draft.GetProposal().GetState())), "Not proposed", draft.GetNotProposedReason())
	out.linef("")
}
