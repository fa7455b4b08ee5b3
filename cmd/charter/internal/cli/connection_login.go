package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/client"
	"github.com/charter-governance/charter/cmd/charter/internal/agents"
	"github.com/charter-governance/charter/cmd/charter/internal/datadir"
	"github.com/charter-governance/charter/cmd/charter/internal/logins"
)

// withLogins gives cmd a body that changes the logins to one server. An agent may not run it, since
// it could point its own hook at another server, or ask its person to confirm more than they meant to.
func withLogins(cmd *cobra.Command, run func(ctx context.Context, conn *connection, dataDir, addr string, out *printer) error) *cobra.Command {
	conn := &connection{}
	conn.addServerFlags(cmd.Flags())
	return local(cmd, func(out *printer, _ []string) error {
		if err := refuseEmpty(cmd, "addr", "data-dir"); err != nil {
			return err
		}
		dir, err := datadir.Find(conn.dataDir)
		if err != nil {
			return err
		}
		if agent := agents.Find(dir); agent != nil {
			return errUnderAgent(agent, "a person's login")
		}
		return run(cmd.Context(), conn, dir, cmp.Or(conn.givenAddr(), logins.Latest(dir), conn.defaultAddr(dir)), out)
	})
}

// defaultAddr returns the server of a command that is given no token. A login never draws hooks away from a local server.
func (c *connection) defaultAddr(dir string) string {
	localAddr, _ := datadir.ReadValue(filepath.Join(dir, datadir.AddrFile)) // Without the file there is none.
	return cmp.Or(strings.TrimSpace(os.Getenv("CHARTER_ADDR")), localAddr, logins.Latest(dir), defaultAddr)
}

// reachAs takes from a login how its server is reached, unless the flags say.
func (c *connection) reachAs(login *logins.Login) {
	if c.caFile == "" && !c.tls && !c.plaintext {
		c.caFile, c.plaintext = login.CAFile, login.Plaintext
		c.tls = login.TLS || strings.HasPrefix(login.Addr, "https://")
	}
}

func (c *connection) dialWith(addr, token string) (_ *client.Client, err error) {
	opts := client.Options{Token: token, Plaintext: c.plaintext, Timeout: c.timeout}
	if opts.TLS, err = c.tlsConfig(addr, opts.Plaintext); err != nil {
		return nil, err
	}
	return client.Dial(addr, opts)
}

// useLogin takes the token from a login to addr, and reports whether there is one.
func (c *connection) useLogin(dir, addr string, opts *client.Options) (bool, error) {
	login, kind, err := c.chooseLogin(dir, addr)
	if login == nil {
		return false, err
	}
	c.reachAs(login)
	opts.Token, opts.Plaintext = login.Token, c.plaintext || opts.Plaintext && !c.tls && c.caFile == ""
	if c.command != "" {
		// A command that runs for long, as mcp does, outlasts a new login.
		opts.TokenSource = func(context.Context) (string, error) {
			latest, err := logins.Read(dir, addr, kind)
			return cmp.Or(latest, login).Token, err
		}
	}
	return true, nil
}

// chooseLogin gives a person's whole role only to a command of theirs that no governed agent runs.
func (c *connection) chooseLogin(dir, addr string) (*logins.Login, logins.Kind, error) {
	member, err := logins.Read(dir, addr, logins.Member)
	if err != nil || c.command == "" {
		return member, logins.Member, err
	}
	if agent := agents.Find(dir); agent != nil {
		if slices.Contains(agentCommands, c.command) || member == nil {
			return member, logins.Member, nil
		}
		return nil, "", errUnderAgent(agent, "a person's token")
	}
	if c.localToken == datadir.OrchestratorTokenFile {
		return member, logins.Member, nil
	}
	full, err := logins.Read(dir, addr, logins.FullRole)
	switch {
	case err != nil || full != nil && time.Now().Before(full.ExpiresAt):
		return full, logins.FullRole, err
	case full != nil && member == nil:
		return nil, "", fmt.Errorf("your login to %s has expired: run `charter login --full-role`", addr)
	}
	return member, logins.Member, nil
}

// followTokenFile has each call read a workload's token anew, since its platform replaces the file.
func (c *connection) followTokenFile(opts *client.Options) {
	if c.tokenFile != "" && strings.Count(opts.Token, ".") == 2 {
		opts.TokenSource = func(context.Context) (string, error) { return c.givenToken() }
	}
}
