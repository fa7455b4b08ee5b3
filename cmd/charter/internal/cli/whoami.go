package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

func newWhoAmICommand() *cobra.Command {
	return remote(&cobra.Command{
		Use:   "whoami",
		Short: "Show the principal behind the token",
	}, func(ctx context.Context, c *client.Client, out *printer, _ []string) error {
		me, err := c.Access.WhoAmI(ctx, &charterv1.WhoAmIRequest{})
		return out.response(me, err, func() {
			out.fields(
				"Principal", me.GetPrincipal().GetName(),
				"Role", enumName(me.GetPrincipal().GetRole()),
				"Fleets", fleetScopeOf(me.GetPrincipal()),
				"Groups", list(me.GetPrincipal().GetGroups()),
				"Session", me.GetSessionId(),
				"Token", me.GetToken().GetId(),
				"Signed on at", me.GetPrincipal().GetSignOn().GetIssuer(),
				"Expires", either(renewsItself(me.GetToken()), "when the identity provider ends it", formatTime(me.GetToken().GetExpiresAt())),
			)
		})
	})
}
