package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

func newDriftCommand() *cobra.Command {
	req := &charterv1.ListDriftRequest{}
	cmd := &cobra.Command{Use: "drift", Short: "Show whether each agent's denials and reports have changed"}
	fleetFilterFlag(cmd, &req.Fleet)
	cmd.Flags().StringVar(&req.Agent, "agent", "", "only the agent of this `name`")
	everything := cmd.Flags().Bool("all", false, "also show failure modes and splits of sessions that have no clear difference")
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, _ []string) error {
		all, err := allPages(ctx, c.Insight.ListDrift, req)
		return out.response(all, err, func() {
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
					agent.GetFleet(), agent.GetAgent(), either(isMode, enumName(series.GetFailureMode()), enumName(series.GetMetric())), enumName(c.GetSplit()),
					percentage(c.GetBaseline()), percentage(c.GetObserved()),
					ifSet(c.GetTrend() != charterv1.Trend_TREND_TOO_FEW, fmt.Sprintf("%+.1f", c.GetZ())), trendName(c.GetTrend()),
				})
			}
		}
	}
	return table
}

func percentage(p *charterv1.Proportion) string {
	return ifSet(p.GetTotal() > 0, fmt.Sprintf("%.1f%% of %d", 100*p.GetRate(), p.GetTotal()))
}

func trendName(trend charterv1.Trend) string { return strings.ReplaceAll(enumName(trend), "_", " ") }
