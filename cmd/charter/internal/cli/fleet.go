package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

func newFleetCommand() *cobra.Command {
	return group("fleet", "Manage fleets, the tenants",
		newFleetCreateCommand(),
		newFleetListCommand(),
		newFleetHaltCommand(),
		newFleetResumeCommand(),
	)
}

func newFleetCreateCommand() *cobra.Command {
	return remote(&cobra.Command{
		Use:   "create NAME",
		Short: "Make a fleet",
	}, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		created, err := c.Fleets.CreateFleet(ctx, &charterv1.CreateFleetRequest{Name: args[0]})
		return out.response(created, err, func() {
			fleet := created.GetFleet()
			out.linef("Created fleet %s.", fleet.GetName())
			if fleet.GetRevision() == 0 {
				out.notef("Its actions are denied until it has a constitution: charter apply DIR --fleet %s", fleet.GetName())
			}
		})
	})
}

func newFleetListCommand() *cobra.Command {
	return remote(&cobra.Command{
		Use:   "list",
		Short: "List the fleets that the token reaches",
	}, func(ctx context.Context, c *client.Client, out *printer, _ []string) error {
		all, err := allPages(ctx, c.Fleets.ListFleets, &charterv1.ListFleetsRequest{})
		return out.response(all, err, func() {
			out.table("NAME\tREVISION\tCREATED\tSTATE", rows(all.GetFleets(), func(f *charterv1.Fleet) []string {
				state := either(f.GetHalted(), "halted: "+f.GetHaltReason(), either(f.GetRevision() == 0, "no constitution", "active"))
				return []string{f.GetName(), number(f.GetRevision()), formatTime(f.GetCreatedAt()), state}
			}))
		})
	})
}

func newFleetHaltCommand() *cobra.Command {
	req := &charterv1.HaltFleetRequest{}
	cmd := &cobra.Command{
		Use:   "halt NAME --reason TEXT",
		Short: "Deny every action in a fleet until it is resumed",
	}
	requiredReasonFlag(cmd, &req.Reason)
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		req.Fleet = args[0]
		halted, err := c.Fleets.HaltFleet(ctx, req)
		return out.response(halted, err, func() { out.linef("Fleet %s is halted.", halted.GetFleet().GetName()) })
	})
}

func newFleetResumeCommand() *cobra.Command {
	req := &charterv1.ResumeFleetRequest{}
	cmd := &cobra.Command{
		Use:   "resume NAME",
		Short: "Lift a fleet's halt",
	}
	reasonFlag(cmd, &req.Reason)
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		req.Fleet = args[0]
		resumed, err := c.Fleets.ResumeFleet(ctx, req)
		return out.response(resumed, err, func() { out.linef("Fleet %s is active.", resumed.GetFleet().GetName()) })
	})
}
