package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
)

func newApproveEscalationCommand() *cobra.Command {
	req := &charterv1.ResolveEscalationRequest{Resolution: charterv1.Resolution_RESOLUTION_APPROVE}
	cmd := &cobra.Command{
		Use:   "approve ID",
		Short: "Permit an asked action once, or resume a halted session",
		Long: `Permit an asked action once, or resume a halted session.
Without --digest, it first shows the whole action on standard error and, at a terminal, asks you.`,
	}
	reasonFlag(cmd, &req.Reason)
	cmd.Flags().StringVar(&req.ShownDigest, "digest", "", "approve only if this is the `digest` that escalation show printed")
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) (err error) {
		if err := refuseEmpty(cmd, "digest"); err != nil {
			return err
		}
		if req.Id = args[0]; req.GetShownDigest() == "" {
			if req.ShownDigest, err = showBeforeApproval(ctx, c, out, req.GetId()); err != nil {
				return err
			}
		}
		return resolveEscalation(ctx, c, out, req)
	})
}

// showBeforeApproval returns the digest of what it has shown. It leaves any refusal to the server.
func showBeforeApproval(ctx context.Context, c *client.Client, out *printer, id string) (digest string, _ error) {
	got, err := c.Escalations.GetEscalation(ctx, &charterv1.GetEscalationRequest{Id: id})
	e := got.GetEscalation()
	if err != nil || e.GetKind() != charterv1.EscalationKind_ESCALATION_KIND_ASK || !e.GetApprovable() {
		return "", err
	}
	notes := &printer{stdout: out.stderr, stderr: out.stderr}
	printEscalation(notes, e)
	if notes.linef(""); atTerminal() {
		if yes, err := saysYes(out, "Approve this action, once?"); err != nil || !yes {
			return "", errors.Join(err, errors.New("not approved; the ask is still open"))
		}
	}
	return e.GetShownDigest(), nil
}

func newRejectEscalationCommand() *cobra.Command {
	req := &charterv1.ResolveEscalationRequest{Resolution: charterv1.Resolution_RESOLUTION_REJECT}
	cmd := &cobra.Command{Use: "reject ID", Short: "Deny an asked action, or leave a session halted"}
	reasonFlag(cmd, &req.Reason)
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		req.Id = args[0]
		return resolveEscalation(ctx, c, out, req)
	})
}

func resolveEscalation(ctx context.Context, c *client.Client, out *printer, req *charterv1.ResolveEscalationRequest) error {
	resolved, err := c.Escalations.ResolveEscalation(ctx, req)
	e := resolved.GetEscalation()
	return out.response(resolved, err, func() {
		if e.GetState() == charterv1.EscalationState_ESCALATION_STATE_OPEN {
			out.linef("Your approval is counted. Escalation %s needs %s.", e.GetId(), needs(e))
			return
		}
		out.linef("Escalation %s is %s%s.%s", e.GetId(), enumName(e.GetState()), ifSet(e.GetExpiresAt() != nil, ", until "+formatTime(e.GetExpiresAt())),
			ifSet(e.GetExpiresAt() != nil && e.GetSessionEndedAt() != nil, " Its session has ended, and must resume before then."))
	})
}

var acknowledgeable = []charterv1.EscalationKind{
	charterv1.EscalationKind_ESCALATION_KIND_VIOLATION, charterv1.EscalationKind_ESCALATION_KIND_UNVERIFIED, charterv1.EscalationKind_ESCALATION_KIND_DRIFT,
}

// maxAcknowledged is the most ids that one call takes.
const maxAcknowledged = 1000

func newAckCommand() *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:   "ack [ID...]",
		Short: "Close violations, unverified reports or drifts as seen",
		Long:  "Close violations, unverified reports or drifts as seen: those with the given ids, or all open ones that the flags select.",
		Example: `  charter escalation list --group
  charter escalation ack --rule no-force-push --reason "The agent's prompt is mended"`,
		Args: cobra.ArbitraryArgs,
	}
	reasonFlag(cmd, &reason)
	filter := addEscalationFilter(cmd, "violation, unverified, drift")
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, ids []string) (err error) {
		switch selects := slices.ContainsFunc([]string{"kind", "rule", "session"}, cmd.Flags().Changed); {
		case selects == (len(ids) > 0), len(ids) > 0 && cmd.Flags().Changed("fleet"):
			return errors.New("give either ids, or one or more of --kind, --rule and --session")
		case slices.Contains(ids, ""):
			return errors.New("ID is empty")
		case len(ids) == 1:
			return resolveEscalation(ctx, c, out, &charterv1.ResolveEscalationRequest{Id: ids[0], Resolution: charterv1.Resolution_RESOLUTION_ACKNOWLEDGE, Reason: reason})
		case selects:
			if ids, err = filter.toAcknowledge(ctx, c); err != nil {
				return err
			}
		}
		return acknowledge(ctx, c, out, ids, reason)
	})
}

func (f *escalationFilter) toAcknowledge(ctx context.Context, c *client.Client) (ids []string, _ error) {
	if slices.ContainsFunc(f.req.GetKinds(), func(kind charterv1.EscalationKind) bool { return !slices.Contains(acknowledgeable, kind) }) {
		return nil, errors.New("--kind: asks and halts are approved or rejected, one at a time")
	}
	if len(f.req.GetKinds()) == 0 {
		f.req.Kinds = acknowledgeable
	}
	all, err := f.list(ctx, c)
	for _, e := range all.GetEscalations() {
		ids = append(ids, e.GetId())
	}
	return ids, err
}

func acknowledge(ctx context.Context, c *client.Client, out *printer, ids []string, reason string) error {
	all := &charterv1.AcknowledgeEscalationsResponse{}
	for some := range slices.Chunk(ids, maxAcknowledged) {
		got, err := c.Escalations.AcknowledgeEscalations(ctx, &charterv1.AcknowledgeEscalationsRequest{Ids: some, Reason: reason})
		if err != nil {
			return err
		}
		all.Results = append(all.Results, got.GetResults()...)
	}
	refused := slices.DeleteFunc(slices.Clone(all.GetResults()), func(r *charterv1.AcknowledgeResult) bool { return r.GetErrorReason() == "" })
	err := out.result(all, func() {
		for _, result := range refused {
			out.notef("%s: %s", result.GetId(), result.GetErrorMessage())
		}
		out.linef("Acknowledged %s.", model.Count(len(ids)-len(refused), "escalation"))
	})
	if err == nil && len(refused) > 0 {
		err = fmt.Errorf("%d of %d were refused", len(refused), len(ids))
	}
	return err
}

const exitStillOpen exitCode = 3

func newEscalationWaitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait ID",
		Short: "Wait for the answer to an escalation",
		Long: `Wait for the answer to an escalation.
The exit status is 0 if it is approved, 2 if it has closed in any other way, and 3 if it is still open.`,
	}
	// Hosts end a command after two minutes by default.
	limit := cmd.Flags().Duration("for", 100*time.Second, "give up after this long")
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		if *limit < time.Second {
			return errors.New("--for must be at least 1s")
		}
		ctx, cancel := context.WithTimeout(ctx, *limit)
		defer cancel()
		e, err := c.Await(ctx, args[0])
		open := e.GetState() == charterv1.EscalationState_ESCALATION_STATE_OPEN
		err = out.response(&charterv1.WaitForEscalationResponse{Escalation: e}, err, func() {
			out.linef("Escalation %s is %s%s%s", e.GetId(), ifSet(open, "still "), enumName(e.GetState()), either(e.GetReason() == "", ".", ": "+e.GetReason()))
		})
		switch {
		case err != nil, e.GetState() == charterv1.EscalationState_ESCALATION_STATE_APPROVED:
			return err
		case open:
			return exitStillOpen
		}
		return exitNotPermitted
	})
}
