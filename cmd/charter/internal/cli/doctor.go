package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/charter-governance/charter/client/hook"
	"github.com/charter-governance/charter/cmd/charter/internal/install"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
)

// checkResult is one line of doctor's report.
type checkResult struct {
	Host   hook.Host `json:"host"`
	Check  string    `json:"check"`
	OK     bool      `json:"ok"`
	Detail string    `json:"detail"`
}

// hostCheck examines one host's hooks in a project.
type hostCheck struct {
	host    hook.Host
	project string
	found   []checkResult
}

func newDoctorCommand() *cobra.Command {
	var project string
	cmd := &cobra.Command{
		Use:   "doctor [" + hook.JoinHosts("|") + "]",
		Short: "Fire a project's hooks, and check the server, token and constitution",
		Long: `Check the server, the token and the constitution as the installed hook would find them,
then run that hook as the host would. It leaves one session, with no writes, on record.`,
		ValidArgs: hostNames(),
	}
	projectFlag(cmd, &project)
	return local(cmd, func(out *printer, args []string) error {
		dir, err := findProject(project)
		if err != nil {
			return err
		}
		hosts, err := hostsToCheck(dir, args)
		if err != nil {
			return err
		}
		var found []checkResult
		for _, host := range hosts {
			c := hostCheck{host: host, project: dir}
			c.run(cmd.Context())
			found = append(found, c.found...)
		}
		healthy := !slices.ContainsFunc(found, func(d checkResult) bool { return !d.OK })
		err = out.result(map[string]any{"ok": healthy, "checks": found}, func() {
			out.table("HOST\tCHECK\tSTATE\tDETAIL", rows(found, func(d checkResult) []string {
				return []string{string(d.Host), d.Check, either(d.OK, "ok", "FAILED"), d.Detail}
			}))
		})
		if !healthy {
			return errors.New("a check failed")
		}
		return err
	})
}

// hostsToCheck returns the host named, else those with hooks or unreadable settings, else the first.
func hostsToCheck(project string, args []string) ([]hook.Host, error) {
	if len(args) > 0 {
		host, err := parseHost(args[0])
		return []hook.Host{host}, err
	}
	var hosts []hook.Host
	for _, host := range hook.Hosts() {
		installed, _, err := install.Find(host, project)
		if absent := err == nil && len(installed) == 0; !absent {
			hosts = append(hosts, host)
		}
	}
	if len(hosts) == 0 {
		return hook.Hosts()[:1], nil
	}
	return hosts, nil
}

func (c *hostCheck) record(check, detail string, err error) bool {
	if err != nil {
		detail = errorText(err)
	}
	c.found = append(c.found, checkResult{Host: c.host, Check: check, OK: err == nil, Detail: detail})
	return err == nil
}

func (c *hostCheck) run(ctx context.Context) {
	installed, file, err := install.Find(c.host, c.project)
	note := c.host.Settings().DoctorNote
	configured := c.record("settings", file+ifSet(note != "", "; "+note), cmp.Or(err, installed.Check(c.host, c.project)))

	flagSet := pflag.NewFlagSet("hook", pflag.ContinueOnError)
	flagSet.SetOutput(io.Discard)
	flags := addHookFlags(flagSet)
	args, _ := install.HookArguments(installed[c.host.ToolEvent()].Command, c.host)
	_ = flagSet.Parse(args) // The hook itself reports a bad flag, below.
	if reachable := c.checkServer(ctx, flags); configured && reachable {
		took, err := c.host.Probe(c.project, func(event string, input []byte) ([]byte, error) {
			return c.runHook(ctx, installed[event].Command, input)
		})
		c.record("hook", fmt.Sprintf("delivers the rules, and judged a call in %s", took.Round(time.Millisecond)), err)
	}
}

func (c *hostCheck) checkServer(ctx context.Context, flags *hookFlags) bool {
	addr, _, _ := flags.resolve()
	server, err := flags.dial()
	if err != nil {
		return c.record("server", "", err)
	}
	defer server.Close()
	me, err := server.Access.WhoAmI(ctx, &charterv1.WhoAmIRequest{})
	if err != nil && status.Code(err) != codes.Unauthenticated {
		return c.record("server", "", fmt.Errorf("%w; %s", explainUnreachable(addr, err), c.remedyFor(err)))
	}
	c.record("server", addr, nil)
	name, role := me.GetPrincipal().GetName(), me.GetPrincipal().GetRole()
	if err == nil && (role != charterv1.Role_ROLE_ORCHESTRATOR || me.GetSessionId() != "") {
		err = fmt.Errorf("the token is that of %s (%s), and the hook needs an orchestrator's own", name, either(me.GetSessionId() != "", "a session", enumName(role)))
	}
	if !c.record("token", fmt.Sprintf("%s, for %s; expires %s", name, fleetScopeOf(me.GetPrincipal()), cmp.Or(formatTime(me.GetToken().GetExpiresAt()), "never")), err) {
		return false
	}
	live, err := server.Constitution.GetConstitution(ctx, &charterv1.GetConstitutionRequest{Fleet: flags.fleetName()})
	if isAboutFleet(err) {
		err = fmt.Errorf("%w; run `charter install %s --fleet NAME`, or set CHARTER_FLEET", err, c.host)
	}
	if !c.record("constitution", fmt.Sprintf("revision %d", live.GetRevision()), err) {
		return false
	}
	// A server that predates targets also ignores the hook's aliases, and would let a link lead round a rule.
	explained, err := server.Actions.ExplainAction(ctx, &charterv1.ExplainActionRequest{
		Fleet: flags.fleetName(), Action: &charterv1.Action{Tool: model.ToolRead, Path: "README.md"},
	})
	if err == nil && len(explained.GetReadTargets()) == 0 {
		err = hook.ErrOldServer
	}
	if err != nil {
		return c.record("version", "", err)
	}
	return true
}

// remedyFor says what to do about a server that the hook cannot reach. gRPC keeps only the text of a failed handshake.
func (c *hostCheck) remedyFor(err error) string {
	switch text := errorText(err); {
	case strings.Contains(text, "signed by unknown authority"), strings.Contains(text, "certificate is not trusted"):
		return fmt.Sprintf("to trust a private certificate authority, run `charter install %s` again with --ca-file FILE, or set CHARTER_CA_FILE", c.host)
	case strings.Contains(text, "handshake failed"):
		return "check the address, and the server's certificate and TLS settings"
	}
	return "start it with `charter serve`, or set CHARTER_ADDR"
}

// runHook runs an installed command as the host would, and returns what it printed.
func (c *hostCheck) runHook(ctx context.Context, command string, input []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, hook.HostTimeout)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, "sh", "-c", command)
	cmd.Dir, cmd.Env = c.project, append(os.Environ(), c.host.Settings().ProjectVariable+"="+c.project)
	cmd.Stdin, cmd.Stderr, cmd.WaitDelay = bytes.NewReader(input), &stderr, time.Second
	printed, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("`%s` failed (%w): %s; install the hooks again", command, err, model.ClipLine(stderr.String(), 200))
	}
	return printed, nil
}
