package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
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
	// Warning is set on a check that passes now, and soon will not.
	Warning bool `json:"warning,omitempty"`
}

// hostCheck examines the hooks of one host, started in one folder.
type hostCheck struct {
	host  hook.Host
	dir   string
	found []checkResult
}

func newDoctorCommand() *cobra.Command {
	var project string
	cmd := &cobra.Command{
		Use:   "doctor [" + hook.JoinHosts("|") + "]",
		Short: "Check that an agent started in this folder would be governed",
		Long: `Check that the host would fire Charter's hooks if it were started in this folder. Check the server, the token
and the constitution as those hooks would find them, then run each hook as the host would. Nothing goes on record.`,
		ValidArgs: hostNames(),
	}
	cmd.Flags().StringVar(&project, "project", ".", "the `folder` in which the agent would start")
	return local(cmd, func(out *printer, args []string) error {
		dir, err := findProject(cmp.Or(project, "."))
		if err != nil {
			return err
		}
		hosts, err := hostsToCheck(dir, args)
		if err != nil {
			return err
		}
		var found []checkResult
		var flags *hookFlags
		for _, host := range hosts {
			c := hostCheck{host: host, dir: dir}
			flags = cmp.Or(flags, c.run(cmd.Context()))
			found = append(found, c.found...)
		}
		_, account := flags.accountSetUp(cmd.Context())
		found = append(found, checkResult{Check: "account", OK: true, Detail: account})

		healthy := !slices.ContainsFunc(found, func(d checkResult) bool { return !d.OK })
		err = out.result(map[string]any{"ok": healthy, "checks": found}, func() {
			out.table("HOST\tCHECK\tSTATE\tDETAIL", rows(found, func(d checkResult) []string {
				return []string{cmp.Or(string(d.Host), "all"), d.Check, either(d.Warning, "WARNING", either(d.OK, "ok", "FAILED")), d.Detail}
			}))
		})
		if !healthy {
			return errors.New("a check failed")
		}
		return err
	})
}

// hostsToCheck returns the host named, else those that have been given hooks, else the first.
func hostsToCheck(dir string, args []string) ([]hook.Host, error) {
	if len(args) > 0 {
		host, err := parseHost(args[0])
		return []hook.Host{host}, err
	}
	hosts := slices.DeleteFunc(hook.Hosts(), func(host hook.Host) bool {
		installs, err := install.Find(host, dir)
		return err == nil && len(installs) == 0 && install.Missing(host, dir) == nil
	})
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

// run makes every check, and returns the flags of the hook that judges.
func (c *hostCheck) run(ctx context.Context) *hookFlags {
	installs, err := install.Find(c.host, c.dir)
	var args []string
	if len(installs) > 0 {
		args = installs[0].Flags
	}
	flags, flagsErr := parseHookFlags(args)
	var detail string
	if err = cmp.Or(err, flagsErr); err == nil {
		detail, err = c.checkSettings(ctx, installs)
	}
	configured := c.record("settings", detail, err)
	if len(installs) > 0 {
		defer useEnvironment(installs[0].Variables())()
	}
	if reachable := c.checkServer(ctx, flags); configured && reachable {
		took, err := c.probe(ctx, installs)
		c.record("hook", fmt.Sprintf("had a call judged in %s", took.Round(time.Millisecond)), err)
	}
	return flags
}

// useEnvironment sets variables until restore is called, so that doctor looks for the server where the hook will.
func useEnvironment(variables []string) (restore func()) {
	before := os.Environ()
	set := func(variables []string) {
		for _, variable := range variables {
			name, value, _ := strings.Cut(variable, "=")
			_ = os.Setenv(name, value) // The host cannot set a bad name either.
		}
	}
	set(variables)
	return func() {
		os.Clearenv()
		set(before)
	}
}

func (c *hostCheck) checkSettings(ctx context.Context, installs []install.Installed) (detail string, err error) {
	if len(installs) == 0 {
		return "", cmp.Or(install.Missing(c.host, c.dir), fmt.Errorf("%s has no hooks of Charter's: run `charter install %s`", c.dir, c.host))
	}
	judge := installs[0]
	asked, err := judge.Check(ctx)
	note := c.host.Settings().DoctorNote
	return judge.File + ifSet(asked, "; confirmed by "+c.host.Title()) + ifSet(note != "", "; "+note) +
		ifSet(judge.Scope >= hook.LocalScope, fmt.Sprintf("; to govern every subfolder and worktree too, run `charter install %s`", c.host)), err
}

// probe runs every install's hook, and returns how long the first took. The others judge nothing,
// but would deny every call if their program were gone.
func (c *hostCheck) probe(ctx context.Context, installs []install.Installed) (took time.Duration, err error) {
	for i, installed := range installs {
		command := installed.Hooks[c.host.ToolEvent()].Text
		if i > 0 && (command == "" || installed.Obstacle() != nil) {
			continue
		}
		began := time.Now()
		err := c.host.Probe(c.dir, func(input []byte) ([]byte, error) { return c.runHook(ctx, command, input) })
		if err != nil && (i == 0 || !errors.Is(err, hook.ErrNoVerdict)) {
			return 0, fmt.Errorf("%s: %w", installed.File, err)
		}
		took = cmp.Or(took, time.Since(began))
	}
	return took, nil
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
	if err == nil && role != charterv1.Role_ROLE_ORCHESTRATOR && role != charterv1.Role_ROLE_MEMBER {
		err = fmt.Errorf("the token is that of %s (%s), and the hook needs an orchestrator's own or a member's; an admin makes one with: charter token create %[1]s --role member",
			name, either(me.GetSessionId() != "", "a session", enumName(role)))
	}
	if !c.record("token", fmt.Sprintf("%s, for %s; %s", name, fleetScopeOf(me.GetPrincipal()), lifeOf(me.GetToken())), err) {
		return false
	}
	if !c.checkIntegrity(ctx, server) {
		return false
	}
	c.warnOfExpiry(ctx, server)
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
	cmd.Dir, cmd.Stdin, cmd.Stderr, cmd.WaitDelay = c.dir, bytes.NewReader(input), &stderr, time.Second
	printed, err := cmd.Output()
	if err != nil {
		cause, _, _ := strings.Cut(stderr.String(), hook.FaultPrefix)
		return nil, fmt.Errorf("its hook failed (%w): %s; put the program back, or install the hooks again", err, model.ClipLine(strings.TrimSpace(cause), 200))
	}
	return printed, nil
}
