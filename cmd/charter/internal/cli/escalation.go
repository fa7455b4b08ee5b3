package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
)

func newEscalationCommand() *cobra.Command {
	return group("escalation", "See and answer what awaits a person",
		newEscalationListCommand(),
		newEscalationShowCommand(),
		newResolveCommand("approve", "Permit an asked action once, or resume a halted session", charterv1.Resolution_RESOLUTION_APPROVE),
		newResolveCommand("reject", "Deny an asked action, or leave a session halted", charterv1.Resolution_RESOLUTION_REJECT),
		newResolveCommand("ack", "Close a violation, an unverified report or a drift as seen", charterv1.Resolution_RESOLUTION_ACKNOWLEDGE),
	)
}

func newEscalationListCommand() *cobra.Command {
	req := &charterv1.ListEscalationsRequest{}
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List open escalations, oldest first",
	}
	fleetFilterFlag(cmd, &req.Fleet)
	cmd.Flags().Var(enumsFlag[charterv1.EscalationKind]{&req.Kinds}, "kind", "only these `kinds`: ask, halt, violation, unverified, drift")
	cmd.Flags().StringVar(&req.SessionId, "session", "", "only those of the session with this `id`")
	cmd.Flags().BoolVar(&req.IncludeResolved, "all", false, "also list those that are no longer open")
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, _ []string) error {
		all, err := allPages(ctx, c.Escalations.ListEscalations, req)
		return out.response(all, err, func() {
			out.table("ID\tFLEET\tKIND\tSTATE\tRAISED\tAGENT\tRULES\tWHAT", rows(all.GetEscalations(), func(e *charterv1.Escalation) []string {
				what := model.ClipLine(cmp.Or(actionSummary(e.GetAction()), e.GetSummary()), 80)
				return []string{e.GetId(), e.GetFleet(), enumName(e.GetKind()), enumName(e.GetState()), formatTime(e.GetRaisedAt()), e.GetAgent(), list(e.GetRuleIds()), what}
			}))
		})
	})
}

// actionSummary describes an action on one line, where a line break stays visible.
func actionSummary(a *charterv1.Action) string {
	if a.GetCommand() != "" {
		return escapeLine(a.GetCommand())
	}
	return strings.TrimSpace(a.GetTool() + " " + cmp.Or(a.GetPath(), compactStruct(a.GetArguments())))
}

func newEscalationShowCommand() *cobra.Command {
	return remote(&cobra.Command{
		Use:   "show ID",
		Short: "Show one escalation, with its whole action",
	}, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		got, err := c.Escalations.GetEscalation(ctx, &charterv1.GetEscalationRequest{Id: args[0]})
		e, action := got.GetEscalation(), got.GetEscalation().GetAction()
		return out.response(got, err, func() {
			out.fields(
				"Escalation", e.GetId(), "Fleet", e.GetFleet(), "Kind", enumName(e.GetKind()), "State", enumName(e.GetState()),
				"Raised", formatTime(e.GetRaisedAt()), "Session", e.GetSessionId(), "Agent", e.GetAgent(), "Rules", list(e.GetRuleIds()),
				"Resolved", ifSet(e.GetResolvedAt() != nil, formatTime(e.GetResolvedAt())+" by "+e.GetResolvedBy()),
				"Reason", e.GetReason(), "Expires", formatTime(e.GetExpiresAt()),
				"Tool", action.GetTool(), "In folder", action.GetCwd(), "Path", action.GetPath(), "Arguments", compactStruct(action.GetArguments()),
			)
			out.section("Command", action.GetCommand())
			out.section("Content", action.GetContent())
			out.section("Summary", e.GetSummary())
		})
	})
}

func newResolveCommand(verb, short string, resolution charterv1.Resolution) *cobra.Command {
	req := &charterv1.ResolveEscalationRequest{Resolution: resolution}
	cmd := &cobra.Command{Use: verb + " ID", Short: short}
	reasonFlag(cmd, &req.Reason)
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		req.Id = args[0]
		resolved, err := c.Escalations.ResolveEscalation(ctx, req)
		e := resolved.GetEscalation()
		return out.response(resolved, err, func() {
			out.linef("Escalation %s is %s%s.", e.GetId(), enumName(e.GetState()), ifSet(e.GetExpiresAt() != nil, ", until "+formatTime(e.GetExpiresAt())))
		})
	})
}
