package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/charter-governance/charter/cmd/charter/internal/logins"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

func newLogoutCommand() *cobra.Command {
	var fullRole bool
	cmd := &cobra.Command{
		Use:   "logout",
		Short: "End this machine's logins to a server",
		Long:  "End this machine's logins to a server, here and on the server. Hooks that used one then deny every action.",
	}
	cmd.Flags().BoolVar(&fullRole, "full-role", false, "end only the login with your whole role, and keep the one that hooks use")
	return withLogins(cmd, func(ctx context.Context, conn *connection, dir, addr string, out *printer) error {
		kinds := []logins.Kind{logins.FullRole, logins.Member}
		if fullRole {
			kinds = kinds[:1]
		}
		ended := []string{}
		var failures []error
		for _, kind := range kinds {
			login, _ := logins.Read(dir, addr, kind) // One that is damaged is only removed.
			if err := logins.Remove(dir, addr, kind); err != nil {
				return err
			}
			if login == nil {
				continue
			}
			ended = append(ended, login.TokenID)
			if err := conn.signOut(ctx, login); err != nil {
				failures = append(failures, fmt.Errorf("login %s is gone from this machine, but an admin must still revoke it: %w", login.TokenID, explainUnreachable(addr, err)))
			}
		}
		if len(failures) > 0 {
			return errors.Join(failures...)
		}
		return out.result(map[string]any{"addr": addr, "ended": ended}, func() {
			out.linef(either(len(ended) > 0, "You are logged out of %s.", "There was no such login to %s."), addr)
		})
	})
}

// signOut revokes a login on its server. One that the server does not know needs no revoking.
func (c *connection) signOut(ctx context.Context, login *logins.Login) error {
	c.reachAs(login)
	server, err := c.dialWith(login.Addr, login.Token)
	if err != nil {
		return err
	}
	defer server.Close()
	if _, err = server.SignOn.SignOut(ctx, &charterv1.SignOutRequest{}); status.Code(err) == codes.Unauthenticated {
		return nil
	}
	return err
}
