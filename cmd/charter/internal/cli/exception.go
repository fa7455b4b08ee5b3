package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
)

func newExceptionCommand() *cobra.Command {
	return group("exception", "Lift one rule for a time", newExceptionGrantCommand(), newExceptionListCommand(), newExceptionRevokeCommand())
}

func newExceptionGrantCommand() *cobra.Command {
	req := &charterv1.GrantExceptionRequest{}
	var ttl durationFlag
	var until string
	cmd := &cobra.Command{
		Use:   "grant RULE (--principal NAME | --session ID | --whole-fleet) (--for DURATION | --until TIME) --reason TEXT",
		Short: "Lift a rule for a person, a session or a fleet",
		Example: "  charter exception grant no-force-push --principal engineer-1 --for 2h --reason 'Taking a leaked key out of the history'\n" +
			"  charter exception grant deploy-freeze --whole-fleet --until 2027-01-11T09:00:00+01:00 --reason 'Incident 412'",
	}
	fleetFlag(cmd, &req.Fleet)
	flags := cmd.Flags()
	flags.StringVar(&req.Principal, "principal", "", "cover the agents of the person or service with this `name`")
	flags.StringVar(&req.SessionId, "session", "", "cover the session with this `id`, and its subagents")
	flags.BoolVar(&req.WholeFleet, "whole-fleet", false, "cover every session of the fleet but your own")
	flags.Var(&ttl, "for", "how long it lasts, such as 2h or 3d")
	flags.StringVar(&until, "until", "", "the `time` at which it ends: RFC 3339, or local as in '2027-01-11 09:00'; a date alone is the start of that day")
	requiredReasonFlag(cmd, &req.Reason)
	for _, choice := range [][]string{{"principal", "session", "whole-fleet"}, {"for", "until"}} {
		cmd.MarkFlagsOneRequired(choice...)
		cmd.MarkFlagsMutuallyExclusive(choice...)
	}
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) (err error) {
		if req.RuleId = args[0]; ttl.length > 0 {
			req.Ttl = durationpb.New(ttl.length)
		} else if req.ExpiresAt, err = parseUntil(until); err != nil {
			return err
		}
		granted, err := c.Exceptions.GrantException(ctx, req)
		return out.response(granted, err, func() {
			x := granted.GetException()
			out.linef("Exception %s lifts %s in %s for %s until %s.", x.GetId(), x.GetRuleId(), x.GetFleet(), coveredBy(x), formatTime(x.GetExpiresAt()))
		})
	})
}

func parseUntil(text string) (*timestamppb.Timestamp, error) {
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return timestamppb.New(at), nil
		}
	}
	return nil, fmt.Errorf("--until: %q is not a time such as 2027-01-11, '2027-01-11 09:00' or 2027-01-11T09:00:00Z", text)
}

func coveredBy(x *charterv1.Exception) string {
	return cmp.Or(x.GetPrincipal(), ifSet(x.GetSessionId() != "", "session "+x.GetSessionId()), "all but "+x.GetGrantedBy())
}

func newExceptionListCommand() *cobra.Command {
	req := &charterv1.ListExceptionsRequest{}
	cmd := &cobra.Command{Use: "list", Short: "List the active exceptions, newest first"}
	fleetFilterFlag(cmd, &req.Fleet)
	cmd.Flags().StringVar(&req.RuleId, "rule", "", "only those that lift the rule with this `id`")
	cmd.Flags().BoolVar(&req.IncludeEnded, "all", false, "also list those that have expired or were revoked")
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, _ []string) error {
		all, err := allPages(ctx, c.Exceptions.ListExceptions, req)
		return out.response(all, err, func() {
			out.table("ID\tFLEET\tRULE\tFOR\tSTATE\tEXPIRES\tGRANTED BY\tREASON", rows(all.GetExceptions(), func(x *charterv1.Exception) []string {
				return []string{
					x.GetId(), x.GetFleet(), x.GetRuleId(), coveredBy(x), enumName(x.GetState()), formatTime(x.GetExpiresAt()), x.GetGrantedBy(), model.ClipLine(x.GetReason(), 70),
				}
			}))
		})
	})
}

func newExceptionRevokeCommand() *cobra.Command {
	req := &charterv1.RevokeExceptionRequest{}
	cmd := &cobra.Command{Use: "revoke ID", Short: "End an exception now"}
	reasonFlag(cmd, &req.Reason)
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		req.Id = args[0]
		revoked, err := c.Exceptions.RevokeException(ctx, req)
		return out.response(revoked, err, func() { out.linef("Exception %s is %s.", req.GetId(), enumName(revoked.GetException().GetState())) })
	})
}
