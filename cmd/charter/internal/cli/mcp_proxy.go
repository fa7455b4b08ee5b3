package cli

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/net/http/httpguts"

	"github.com/charter-governance/charter/client"
	"github.com/charter-governance/charter/client/mcp/proxy"
	"github.com/charter-governance/charter/cmd/charter/internal/agents"
	"github.com/charter-governance/charter/cmd/charter/internal/datadir"
)

func newMCPProxyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "proxy [flags] (-- COMMAND... | --url URL)",
		Short: "Govern another MCP server",
		Long: `Govern another MCP server: one that COMMAND starts, or one that speaks streamable HTTP at --url.
A host starts this in the server's place, and talks to it on standard input and output. Each tool call and resource
read is checked, and its result recorded. All other messages pass through.`,
		Example: `  charter mcp proxy --name filesystem -- npx -y @modelcontextprotocol/server-filesystem .
  charter mcp proxy --name shop --url https://shop.example.com/mcp --bearer-env SHOP_TOKEN`,
		Args: cobra.ArbitraryArgs,
	}
	var config proxy.Config
	var credentials upstreamCredentials
	// It names no command, as the hook does not: admitEvent keeps it from an agent.
	conn := &connection{localToken: datadir.OrchestratorTokenFile, timeout: proxy.DefaultTimeout}
	flags := cmd.Flags()
	flags.SetInterspersed(false) // The flags after COMMAND are its own, even with no "--".
	conn.addFlags(flags)
	flags.StringVar(&config.URL, "url", "", "the `URL` of a server that speaks streamable HTTP")
	flags.StringVar(&config.Name, "name", "", "the server's `name` in rules, as in mcp__NAME__TOOL (default: from what it calls itself)")
	flags.StringVar(&config.Workspace, "workspace", "", "the `folder` at which rules' paths start (default: the project that the server is given, or runs in)")
	flags.StringVar(&config.Fleet, "fleet", "", "the fleet's `name` "+fleetDefault)
	flags.StringVar(&config.ParentID, "session", "", "work in a child of the session with this `id` (default $CHARTER_SESSION_ID)")
	flags.DurationVar(&config.Wait, "wait", proxy.DefaultWait, "how long a call that needs an approver waits for one; 0 denies it at once")
	flags.StringVar(&credentials.bearerVariable, "bearer-env", "", "send --url the bearer token in this environment `variable`")
	flags.StringArrayVar(&credentials.headerVariables, "header-env", nil, "send --url a header whose value is in the environment, given as `HEADER=VARIABLE`; may be repeated")
	flags.StringVar(&credentials.file, "header-file", "", "send --url the headers in this `file`, one \"Name: value\" a line; it is read for each request")

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		config.Command, config.Timeout = args, conn.timeout
		if err := checkProxyFlags(cmd, config, credentials); err != nil {
			return err
		}
		if err := conn.admitEvent("mcp-proxy:" + rand.Text()); errors.Is(err, agents.ErrNotFromHost) {
			return errors.New("an agent's own command may not start the proxy, since it could then record its own results: the agent's host must start it")
		} else if err != nil {
			return err
		}
		if config.Dir, err = os.Getwd(); err != nil {
			return err
		}
		config.Fleet, config.ParentID = cmp.Or(config.Fleet, envFleet()), cmp.Or(config.ParentID, os.Getenv("CHARTER_SESSION_ID"))
		config.Env, config.Header, config.Log = withoutCharterSecrets(os.Environ()), credentials.header, cmd.ErrOrStderr()
		config.Connect = func() (*client.Client, error) {
			addr, opts, err := conn.resolve()
			if err != nil {
				return nil, err
			}
			return client.Dial(addr, opts)
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
		// Otherwise a write to a host that has gone would end the proxy before its server and its session.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		return proxy.Run(ctx, cmd.InOrStdin(), cmd.OutOrStdout(), config)
	}
	return cmd
}

func checkProxyFlags(cmd *cobra.Command, config proxy.Config, credentials upstreamCredentials) error {
	if err := refuseEmpty(cmd, "addr", "token-file", "data-dir", "fleet", "session", "url", "name", "workspace", "bearer-env", "header-file"); err != nil {
		return err
	}
	switch {
	case (len(config.Command) == 0) == (config.URL == ""):
		return errors.New("give either the server's command after --, or its --url")
	case config.URL == "" && (credentials.bearerVariable != "" || credentials.file != "" || len(credentials.headerVariables) > 0):
		return errors.New("--bearer-env, --header-env and --header-file go with --url; a command takes its credentials from the environment")
	case config.Timeout <= 0:
		return errors.New("--timeout must be above 0")
	case config.Wait < 0:
		return errors.New("--wait must not be negative")
	case len(config.Name) > 64:
		return errors.New("--name is longer than 64 bytes")
	case config.Workspace != "":
		if info, err := os.Stat(config.Workspace); err != nil || !info.IsDir() {
			return fmt.Errorf("--workspace: %s is not a folder", config.Workspace)
		}
	}
	return nil
}

// withoutCharterSecrets keeps a governed server from what would let it record its own results.
func withoutCharterSecrets(environment []string) []string {
	secret := regexp.MustCompile(`^CHARTER_\w*(TOKEN|DATABASE_URL|KEY|SECRET|PASSWORD)`)
	return slices.DeleteFunc(environment, secret.MatchString)
}

// upstreamCredentials says where to find the headers for a server at a URL. No error repeats a value, or
// what was given as a variable's name, which may be the secret itself.
type upstreamCredentials struct {
	bearerVariable, file string
	headerVariables      []string
}

func (c upstreamCredentials) header() (http.Header, error) {
	header := http.Header{}
	add := func(name, value string) bool {
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		header.Add(name, value)
		return value != "" && httpguts.ValidHeaderFieldName(name) && httpguts.ValidHeaderFieldValue(value)
	}
	if token := strings.TrimSpace(os.Getenv(c.bearerVariable)); c.bearerVariable != "" && (token == "" || !add("Authorization", "Bearer "+token)) {
		return nil, errors.New("--bearer-env must name an environment variable that holds a token")
	}
	for _, given := range c.headerVariables {
		if name, variable, _ := strings.Cut(given, "="); !add(name, os.Getenv(variable)) {
			return nil, errors.New("--header-env must be HEADER=VARIABLE, with an environment variable that holds the header's value")
		}
	}
	if c.file == "" {
		return header, nil
	}
	text, err := datadir.ReadValue(c.file)
	if err != nil {
		return nil, fmt.Errorf("--header-file: %w", err)
	}
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		if name, value, _ := strings.Cut(line, ":"); line != "" && line[0] != '#' && !add(name, value) {
			return nil, fmt.Errorf(`--header-file: line %d of %s is not "Name: value"`, i+1, c.file)
		}
	}
	return header, nil
}
