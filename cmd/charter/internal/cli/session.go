package cli

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/timestamppb"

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
	var since, before time.Time
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List or search sessions, newest first",
	}
	fleetFilterFlag(cmd, &req.Fleet)
	cmd.Flags().StringVar(&req.Agent, "agent", "", "only those of the agent with this `name`")
	cmd.Flags().StringVar(&req.ExternalId, "external-id", "", "only the one with this external `id`")
	cmd.Flags().StringVar(&req.Search, "search", "", "only those with this `text` in their task, agent or external id, in any case")
	cmd.Flags().StringVar(&req.StartedBy, "started-by", "", "only those that the principal with this `name` started")
	cmd.Flags().Var(enumFlag[charterv1.Outcome]{&req.Verdict}, "verdict", "accepted or unverified: only those with that latest verdict; rejected: those with any rejected report")
	layouts := []string{time.DateOnly, time.RFC3339}
	cmd.Flags().TimeVar(&since, "since", time.Time{}, layouts, "only those started on or after this date (UTC) or RFC 3339 time")
	cmd.Flags().TimeVar(&before, "before", time.Time{}, layouts, "only those started before this date (UTC) or RFC 3339 time")
	cmd.Flags().UintVar(&limit, "limit", 100, "list at most this many; 0 lists all")
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, _ []string) error {
		if !since.IsZero() {
			req.StartedSince = timestamppb.New(since)
		}
		if !before.IsZero() {
			req.StartedBefore = timestamppb.New(before)
		}
		found, err := firstItems(ctx, c.Sessions.ListSessions, req, limit)
		return out.response(found, err, func() {
			out.table("ID\tFLEET\tAGENT\tSTATE\tSTARTED\tBY\tVERDICT\tTASK", rows(found.GetSessions(), func(s *charterv1.Session) []string {
				return []string{
					s.GetId(), s.GetFleet(), s.GetAgent(), enumName(s.GetState()), formatTime(s.GetStartedAt()), s.GetStartedBy(), verdictOf(s),
					model.ClipLine(s.GetTask(), 60),
				}
			}))
			if found.GetNextPageToken() != "" {
				out.notef("There are more; --limit 0 lists all.")
			}
		})
	})
}

func verdictOf(s *charterv1.Session) string {
	if s.GetVerdict() == charterv1.Outcome_OUTCOME_UNSPECIFIED {
		return "-"
	}
	return enumName(s.GetVerdict()) + ifSet(s.GetRejectedReports() > 0, " ("+model.Count(s.GetRejectedReports(), "rejection")+")")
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
