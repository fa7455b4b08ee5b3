package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/charter-governance/charter/client/hook"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
)

// diagnosis is one line of doctor's report.
type diagnosis struct {
	Host   hook.Host `json:"host"`
	Check  string    `json:"check"`
	OK     bool      `json:"ok"`
	Detail string    `json:"detail"`
}

// checkup examines one host's hooks in a project.
type checkup struct {
	host    hook.Host
	project string
	found   []diagnosis
}

func newDoctorCommand() *cobra.Command {
	var project string
	cmd := &cobra.Command{
		Use:   "doctor [claude|codex]",
		Short: "Fire a project's hooks, and check the server, token and constitution",
		Long: `Check the server, the token and the constitution as the installed hook would find them,
then run that hook as the host would. It leaves one session, with no writes, on record.`,
		Args:      takes("[claude|codex]"),
		ValidArgs: hostNames,
	}
	projectFlag(cmd, &project)
	return local(cmd, func(out *printer, args []string) error {
		dir, err := findProject(project)
		if err != nil {
			return err
		}
		hosts, err := hostsToExamine(dir, args)
		if err != nil {
			return err
		}
		var found []diagnosis
		for _, host := range hosts {
			c := checkup{host: host, project: dir}
			c.run(cmd.Context())
			found = append(found, c.found...)
		}
		healthy := !slices.ContainsFunc(found, func(d diagnosis) bool { return !d.OK })
		err = out.result(map[string]any{"ok": healthy, "checks": found}, func() {
			out.table("HOST\tCHECK\tSTATE\tDETAIL", rows(found, func(d diagnosis) []string {
				return []string{string(d.Host), d.Check, either(d.OK, "ok", "FAILED"), d.Detail}
			}))
		})
		if !healthy {
			return errors.New("a check failed")
		}
		return err
	})
}

// hostsToExamine returns the host named, else those with hooks or unreadable settings, else Claude Code.
func hostsToExamine(project string, args []string) ([]hook.Host, error) {
	if len(args) > 0 {
		host, err := parseHost(args[0])
		return []hook.Host{host}, err
	}
	var hosts []hook.Host
	for _, host := range []hook.Host{hook.Claude, hook.Codex} {
		if installed, _, err := projectHooks(host, project); err != nil || len(installed) > 0 {
			hosts = append(hosts, host)
		}
	}
	if len(hosts) == 0 {
		hosts = append(hosts, hook.Claude)
	}
	return hosts, nil
}

// projectHooks returns the hooks of the first settings file that has any.
func projectHooks(host hook.Host, project string) (installed map[string]hookGroup, file string, err error) {
	for _, file = range settingsFiles(host, project) {
		if installed, err = installedHooks(file, host); err != nil || len(installed) > 0 {
			break
		}
	}
	return installed, file, err
}

func (c *checkup) note(check, detail string, err error) bool {
	if err != nil {
		detail = describe(err)
	}
	c.found = append(c.found, diagnosis{Host: c.host, Check: check, OK: err == nil, Detail: detail})
	return err == nil
}

func (c *checkup) run(ctx context.Context) {
	installed, file, err := projectHooks(c.host, c.project)
	detail := file + ifSet(c.host == hook.Codex, "; Codex runs them only once trusted in /hooks")
	wired := c.note("settings", detail, cmp.Or(err, c.checkSettings(installed)))

	flagSet := pflag.NewFlagSet("hook", pflag.ContinueOnError)
	flagSet.SetOutput(io.Discard)
	flags := addHookFlags(flagSet)
	if group, found := installed["PreToolUse"]; found {
		args, _ := hookArguments(group.Hooks[0].Command, c.host)
		_ = flagSet.Parse(args) // the hook itself reports a bad flag, below
	}
	if reachable := c.checkServer(ctx, flags); wired && reachable {
		detail, err := c.fireHooks(ctx, installed)
		c.note("hook", detail, err)
	}
}

func (c *checkup) checkSettings(installed map[string]hookGroup) error {
	mend := fmt.Sprintf("run `charter install %s`", c.host)
	if len(installed) == 0 {
		return fmt.Errorf("%s has no hooks of Charter's: %s", c.project, mend)
	}
	for _, event := range c.host.Events() {
		if group, found := installed[event]; !found {
			return fmt.Errorf("%s has no hook: %s", event, mend)
		} else if !slices.Contains([]string{"", "*", ".*"}, group.Matcher) {
			return fmt.Errorf("the %s hook sees only %q: %s", event, group.Matcher, mend)
		}
	}
	if c.host != hook.Claude {
		return nil
	}
	home, _ := os.UserHomeDir()
	user := filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(home, ".claude")), "settings.json")
	var disabled error
	for _, file := range append([]string{user}, settingsFiles(c.host, c.project)...) { // the last one wins
		var settings struct{ DisableAllHooks *bool }
		if text, _ := readSettings(file); json.Unmarshal([]byte(text), &settings) != nil || settings.DisableAllHooks == nil {
			continue
		}
		if disabled = nil; *settings.DisableAllHooks {
			disabled = fmt.Errorf("%s sets disableAllHooks: remove it", file)
		}
	}
	return disabled
}

func (c *checkup) checkServer(ctx context.Context, flags *hookFlags) bool {
	addr, _, _ := flags.resolve()
	server, err := flags.dial()
	if err != nil {
		return c.note("server", "", err)
	}
	defer server.Close()
	me, err := server.Access.WhoAmI(ctx, &charterv1.WhoAmIRequest{})
	if err != nil && status.Code(err) != codes.Unauthenticated {
		return c.note("server", "", fmt.Errorf("%w; start it with `charter serve`, or set CHARTER_ADDR", explainUnreachable(addr, err)))
	}
	c.note("server", addr, nil)
	name, role := me.GetPrincipal().GetName(), me.GetPrincipal().GetRole()
	if err == nil && (role != charterv1.Role_ROLE_ORCHESTRATOR || me.GetSessionId() != "") {
		err = fmt.Errorf("the token is that of %s (%s), and the hook needs an orchestrator's own", name, either(me.GetSessionId() != "", "a session", word(role)))
	}
	if !c.note("token", fmt.Sprintf("%s, for %s; expires %s", name, reachOf(me.GetPrincipal()), cmp.Or(when(me.GetToken().GetExpiresAt()), "never")), err) {
		return false
	}
	live, err := server.Constitution.GetConstitution(ctx, &charterv1.GetConstitutionRequest{Fleet: flags.fleetName()})
	return c.note("constitution", fmt.Sprintf("revision %d", live.GetRevision()), err)
}

// hookAnswer is what doctor reads of a hook's output.
type hookAnswer struct {
	SystemMessage      string
	HookSpecificOutput struct{ PermissionDecision, AdditionalContext string }
}

// fireHooks shows that rules arrive, that a call is judged, and that one which cannot be judged is denied.
func (c *checkup) fireHooks(ctx context.Context, installed map[string]hookGroup) (string, error) {
	fire := func(event string, input any) (hookAnswer, error) {
		return runInstalledHook(ctx, installed[event].Hooks[0].Command, c.project, map[string]any{
			"hook_event_name": event, "session_id": "doctor:" + c.project, "cwd": c.project,
			"source": "startup", "tool_name": "Bash", "tool_input": input,
		})
	}
	started, err := fire("SessionStart", nil)
	if err = cmp.Or(err, started.fault()); err != nil {
		return "", err
	}
	if started.HookSpecificOutput.AdditionalContext == "" {
		return "", errors.New("the SessionStart hook delivered no rules")
	}
	began := time.Now()
	judged, err := fire("PreToolUse", map[string]any{"command": "true"})
	if err = cmp.Or(err, judged.fault()); err != nil {
		return "", err
	}
	took := time.Since(began).Round(time.Millisecond)
	if broken, err := fire("PreToolUse", nil); err != nil || broken.HookSpecificOutput.PermissionDecision != "deny" {
		return "", cmp.Or(err, errors.New("the PreToolUse hook let through a call that it could not check"))
	}
	return fmt.Sprintf("delivers the rules, and judged a call in %s", took), nil
}

func (a hookAnswer) fault() error {
	if cause, isFault := strings.CutPrefix(a.SystemMessage, hook.FaultPrefix); isFault {
		return errors.New(cause)
	}
	return nil
}

func runInstalledHook(ctx context.Context, command, project string, event map[string]any) (answer hookAnswer, err error) {
	ctx, cancel := context.WithTimeout(ctx, hostTimeout)
	defer cancel()
	input, err := json.Marshal(event)
	if err != nil {
		return answer, err
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, "sh", "-c", command)
	cmd.Dir, cmd.Env = project, append(os.Environ(), "CLAUDE_PROJECT_DIR="+project)
	cmd.Stdin, cmd.Stderr, cmd.WaitDelay = bytes.NewReader(input), &stderr, time.Second
	printed, err := cmd.Output()
	if err == nil && len(printed) > 0 {
		err = json.Unmarshal(printed, &answer)
	}
	if err != nil {
		return answer, fmt.Errorf("`%s` failed (%w): %s; install the hooks again", command, err, model.ClipLine(stderr.String(), 200))
	}
	return answer, nil
}
