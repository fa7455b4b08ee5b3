package cli

import (
	"context"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
)

func newSessionCommand() *cobra.Command {
	return group("session", "Inspect, halt and resume agents' sessions",
		newSessionListCommand(),
		newSessionShowCommand(),
		newSessionEventsCommand(),
		newSessionVerdictsCommand(),
		newSessionHaltCommand(),
		newSessionResumeCommand(),
	)
}

func newSessionListCommand() *cobra.Command {
	req := &charterv1.ListSessionsRequest{}
	var limit uint
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List sessions, newest first",
	}
	fleetFilterFlag(cmd, &req.Fleet)
	cmd.Flags().StringVar(&req.Agent, "agent", "", "only those of the agent with this `name`")
	cmd.Flags().StringVar(&req.ExternalId, "external-id", "", "only the one with this external `id`")
	cmd.Flags().UintVar(&limit, "limit", 100, "list at most this many; 0 lists all")
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, _ []string) error {
		found, err := firstItems(ctx, c.Sessions.ListSessions, req, limit)
		return out.response(found, err, func() {
			out.table("ID\tFLEET\tAGENT\tSTATE\tSTARTED\tTASK", rows(found.GetSessions(), func(s *charterv1.Session) []string {
				return []string{s.GetId(), s.GetFleet(), s.GetAgent(), enumName(s.GetState()), formatTime(s.GetStartedAt()), model.ClipLine(s.GetTask(), 60)}
			}))
			if found.GetNextPageToken() != "" {
				out.notef("There are more; --limit 0 lists all.")
			}
		})
	})
}

func newSessionShowCommand() *cobra.Command {
	return remote(&cobra.Command{
		Use:   "show ID",
		Short: "Show one session",
	}, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		got, err := c.Sessions.GetSession(ctx, &charterv1.GetSessionRequest{SessionId: args[0]})
		if err != nil {
			return err
		}
		s := got.GetSession()
		var labels []string
		for _, key := range slices.Sorted(maps.Keys(s.GetLabels())) {
			labels = append(labels, key+"="+s.GetLabels()[key])
		}
		return out.result(got, func() {
			out.fields(
				"Session", s.GetId(), "Fleet", s.GetFleet(), "Agent", s.GetAgent(),
				"State", enumName(s.GetState()), "Halted because", s.GetHaltReason(),
				"Task type", s.GetTaskType(), "Workspace", s.GetWorkspaceRoot(), "Workspace id", s.GetWorkspaceId(),
				"Parent", s.GetParentId(), "External id", s.GetExternalId(), "Labels", list(labels),
				"Started", formatTime(s.GetStartedAt())+" by "+s.GetStartedBy(), "Ended", formatTime(s.GetEndedAt()),
			)
			out.section("Task", s.GetTask())
		})
	})
}

func newSessionEventsCommand() *cobra.Command {
	req := &charterv1.ListEventsRequest{}
	cmd := &cobra.Command{
		Use:   "events ID",
		Short: "List what the ledger holds about a session, in order",
	}
	kindsFlag(cmd, &req.Kinds)
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		req.SessionId = args[0]
		all, err := allPages(ctx, c.Audit.ListEvents, req)
		return out.response(all, err, func() {
			out.table("SEQ\tTIME\tKIND\tACTOR\tWHAT", rows(all.GetEvents(), func(e *charterv1.Event) []string {
				return []string{number(e.GetSeq()), formatTime(e.GetOccurredAt()), e.GetKind(), e.GetActor(), compactStruct(e.GetBody())}
			}))
		})
	})
}

func newSessionHaltCommand() *cobra.Command {
	req := &charterv1.HaltSessionRequest{}
	cmd := &cobra.Command{
		Use:   "halt ID --reason TEXT",
		Short: "Deny every action of a session and its descendants",
	}
	requiredReasonFlag(cmd, &req.Reason)
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		req.SessionId = args[0]
		halted, err := c.Sessions.HaltSession(ctx, req)
		return out.response(halted, err, func() { printSessionState(out, halted.GetSession()) })
	})
}

func newSessionResumeCommand() *cobra.Command {
	req := &charterv1.ResumeSessionRequest{}
	cmd := &cobra.Command{
		Use:   "resume ID",
		Short: "Lift a session's halt",
	}
	reasonFlag(cmd, &req.Reason)
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		req.SessionId = args[0]
		resumed, err := c.Sessions.ResumeSession(ctx, req)
		return out.response(resumed, err, func() { printSessionState(out, resumed.GetSession()) })
	})
}

func printSessionState(out *printer, s *charterv1.Session) {
	out.linef("Session %s is %s%s", s.GetId(), enumName(s.GetState()), either(s.GetHaltReason() == "", ".", ": "+s.GetHaltReason()))
}
