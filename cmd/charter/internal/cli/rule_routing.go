package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
)

func newRuleRoutingCommand() *cobra.Command {
	req := &charterv1.GetRoutingReportRequest{}
	cmd := &cobra.Command{Use: "routing", Short: "Show the rules that sessions broke or fetched unseen, and those that never come"}
	fleetFlag(cmd, &req.Fleet)
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, _ []string) error {
		report, err := c.Insight.GetRoutingReport(ctx, req)
		return out.response(report, err, func() {
			if len(report.GetMissed()) > 0 {
				out.table("RULE\tBROKEN UNSEEN\tFETCHED UNSEEN\tROUTED\tLATEST TASK", rows(report.GetMissed(), func(m *charterv1.MissedRule) []string {
					return []string{m.GetRuleId(), number(m.GetBrokenSessions()), number(m.GetFetchedSessions()), number(m.GetRoutedSessions()), model.ClipLine(m.GetTask(), 70)}
				}))
			} else {
				out.linef("No session broke or fetched a rule before it was routed.")
			}
			out.linef("")
			out.fields(
				"Never routed", list(report.GetNeverRoutedRuleIds()),
				"Sessions", number(report.GetSessions()), "Since", formatTime(report.GetSince()), "Revision", number(report.GetRevision()),
			)
		})
	})
}
