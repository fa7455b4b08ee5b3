package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/charter-governance/charter/client"
	"github.com/charter-governance/charter/cmd/charter/internal/logins"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

// slowDownStep is what RFC 8628 adds to the time between polls when a provider asks.
const slowDownStep = 5 * time.Second

func newLoginCommand() *cobra.Command {
	var fullRole bool
	cmd := &cobra.Command{
		Use:   "login",
		Short: "Sign on through the server's identity provider",
		Long: `Sign on through the server's identity provider, by confirming a code in any browser. Your hooks and commands
then act as you, with a member's role, for as long as the provider vouches for you.`,
		Example: "  charter login --addr https://charter.internal:7420",
	}
	cmd.Flags().BoolVar(&fullRole, "full-role", false, "get your whole role instead, for 12 hours, for commands in your own terminal; hooks and agents never use it")
	return withLogins(cmd, func(ctx context.Context, conn *connection, dir, addr string, out *printer) error {
		kind := logins.Member
		if fullRole {
			kind = logins.FullRole
		}
		earlier, _ := logins.Read(dir, addr, kind) // One that is damaged is replaced.
		if known := cmp.Or(earlier, otherLogin(dir, addr)); known != nil {
			conn.reachAs(known)
		}
		c, err := conn.dialWith(addr, "")
		if err != nil {
			return err
		}
		defer c.Close()
		finished, err := confirmOnDevice(ctx, c, out, fullRole)
		if err != nil {
			return explainUnreachable(addr, err)
		}
		login := logins.Login{
			Addr: addr, TLS: conn.tls, Plaintext: conn.plaintext,
			TokenID: finished.GetToken().GetId(), Token: finished.GetSecret(), ExpiresAt: finished.GetToken().GetExpiresAt().AsTime(),
		}
		// A hook may not get this shell's folder, nor its variables.
		if caFile := conn.caFileFor(addr, conn.plaintext); caFile != "" {
			if login.CAFile, err = filepath.Abs(caFile); err != nil {
				return err
			}
		}
		if err := logins.Save(dir, kind, login); err != nil {
			return errors.Join(err, conn.signOut(ctx, &login))
		}
		if earlier != nil {
			_ = conn.signOut(ctx, earlier) // Its secret is gone from this machine either way.
		}
		finished.Secret = ""
		return out.result(finished, func() { printLogin(out, finished, fullRole, addr, conn.defaultAddr(dir)) })
	})
}

func otherLogin(dir, addr string) *logins.Login {
	member, _ := logins.Read(dir, addr, logins.Member)
	full, _ := logins.Read(dir, addr, logins.FullRole)
	return cmp.Or(member, full)
}

// confirmOnDevice shows a code, and waits until the person has confirmed it.
func confirmOnDevice(ctx context.Context, c *client.Client, out *printer, fullRole bool) (*charterv1.FinishLoginResponse, error) {
	started, err := c.SignOn.StartLogin(ctx, &charterv1.StartLoginRequest{})
	if status.Code(err) == codes.Unimplemented {
		return nil, errors.New("this server is of a release without sign-on: ask an admin for a token")
	}
	if err != nil {
		return nil, err
	}
	out.notef("Open %s", started.GetVerificationUrl())
	out.notef("and confirm the code %s", started.GetUserCode())
	machine, _ := os.Hostname() // It is only a description.
	request := &charterv1.FinishLoginRequest{DeviceCode: started.GetDeviceCode(), FullRole: fullRole, Description: machine}
	deadline := started.GetExpiresAt().AsTime()
	for interval := max(started.GetInterval().AsDuration(), time.Second); ; {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(interval):
		}
		finished, err := c.SignOn.FinishLogin(ctx, request)
		busy := status.Code(err) == codes.Unavailable || status.Code(err) == codes.ResourceExhausted
		switch {
		case finished.GetSecret() != "", err != nil && !busy:
			return finished, err
		case time.Now().After(deadline):
			return nil, cmp.Or(err, errors.New("the code was not confirmed in time: run `charter login` again"))
		case busy, finished.GetSlowDown():
			interval += slowDownStep
		}
	}
}

func printLogin(out *printer, finished *charterv1.FinishLoginResponse, fullRole bool, addr, defaultAddr string) {
	me := finished.GetPrincipal()
	out.linef("You are %s, %s for %s.", me.GetName(), enumName(me.GetRole()), fleetScopeOf(me))
	if fullRole {
		out.linef("Commands in your own terminal have this role until %s, or `charter logout --full-role`.", formatTime(finished.GetToken().GetExpiresAt()))
	} else {
		out.linef("This login renews itself. To govern an agent with it, run: charter install claude --addr %s", cmp.Or(shellQuote(addr), "ADDRESS"))
	}
	if addr != defaultAddr {
		out.notef("Commands call %s unless you give --addr or set CHARTER_ADDR.", defaultAddr)
	}
}
