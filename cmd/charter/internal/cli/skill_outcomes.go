package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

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
				return append([]string{o.GetFleet(), skill, enumName(o.GetSource()), number(o.GetUses())}, acceptanceCells(o.GetAcceptance())...)
			}))
			if len(all.GetSources()) > 0 {
				out.linef("")
				out.table("FLEET\tALL SKILLS\t"+comparison, rows(all.GetSources(), func(o *charterv1.SourceOutcome) []string {
					return append([]string{o.GetFleet(), enumName(o.GetSource())}, acceptanceCells(o.GetAcceptance())...)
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
		ifSet(enough, fmt.Sprintf("%+.1f to %+.1f", a.GetLowPoints(), a.GetHighPoints())), trendName(a.GetTrend()),
	}
}
