package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/client"
	"github.com/charter-governance/charter/client/hook"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

func newCheckCommand() *cobra.Command {
	action := &charterv1.Action{}
	req := &charterv1.ExplainActionRequest{Action: action}
	var arguments string
	cmd := &cobra.Command{
		Use:   "check ['COMMAND']",
		Short: "Explain whether an action would be permitted",
		Long: `Explain whether an action would be permitted. Nothing is run or recorded.
Unless you give --session, a command is judged with this machine's scripts and git state, as the hook would judge it.
The exit status is 0 if it would be, 2 if it would not, and 1 on an error.`,
		Example: `  charter check 'git push --force origin main'
  charter check --tool Write --path governance/constitution.md
  charter check --tool send_email --arguments '{"to": "press@example.com"}'`,
	}
	fleetFlag(cmd, &req.Fleet)
	cmd.Flags().StringVar(&action.Tool, "tool", "", "the tool's `name` (default Bash)")
	cmd.Flags().StringVar(&action.Path, "path", "", "the `file` of a Write, Edit or Read")
	cmd.Flags().StringVar(&action.Content, "content", "", "the `text` written")
	cmd.Flags().StringVar(&arguments, "arguments", "", "any other tool's arguments, as a `JSON` object")
	cmd.Flags().StringVar(&req.SessionId, "session", "", "take into account the history of the session with this `id`")
	cmd.Flags().StringVar(&req.WorkspaceRoot, "workspace", "", "the workspace's root `folder` (default: this repository's)")
	cmd.Flags().StringVar(&action.Cwd, "cwd", "", "the action's working `folder` (default: this one; with --workspace or --session, the root)")
	cmd.Flags().StringVar(&req.Principal, "principal", "", "the `name` of who would act (default: the session's principal, else you)")
	cmd.MarkFlagsMutuallyExclusive("session", "workspace")
	cmd.SetFlagErrorFunc(suggestQuotes)
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		action.Command = optionalArg(args)
		if err := cmp.Or(completeAction(action, arguments), setWorkspace(req)); err != nil {
			return err
		}
		explained, err := explainHere(ctx, c, req)
		if err != nil {
			return err
		}
		if err := out.result(explained, func() { printExplanation(out, explained) }); err != nil {
			return err
		}
		if !client.Permitted(explained.GetEffect()) {
			return exitNotPermitted
		}
		return nil
	})
}

// explainHere gives the server the facts that the hook would. A session's workspace may be on another machine, so it gets none.
func explainHere(ctx context.Context, c *client.Client, req *charterv1.ExplainActionRequest) (*charterv1.ExplainActionResponse, error) {
	explain := func(ctx context.Context, _ *charterv1.Action) (*charterv1.ExplainActionResponse, error) {
		return c.Actions.ExplainAction(ctx, req)
	}
	if req.GetSessionId() != "" {
		return explain(ctx, req.GetAction())
	}
	return hook.GatherFacts(ctx, req.GetAction(), req.GetWorkspaceRoot(), explain)
}

// suggestQuotes explains a bad flag that follows a bare word: it is probably the checked command's own.
func suggestQuotes(cmd *cobra.Command, err error) error {
	if len(strings.Fields(cmd.Flags().Arg(0))) != 1 {
		return err
	}
	return fmt.Errorf("%w; put the command to check in quotes, as in: charter check 'git push --force'", err)
}

func completeAction(action *charterv1.Action, arguments string) (err error) {
	switch {
	case action.GetTool() != "":
	case action.GetPath() != "":
		return errors.New("--path needs --tool Write, Edit or Read")
	case arguments != "":
		return errors.New("--arguments needs --tool")
	case action.GetCommand() == "":
		return errors.New("give a command in quotes, or --tool")
	default:
		action.Tool = "Bash"
	}
	if arguments != "" {
		var members map[string]json.RawMessage
		if err := json.Unmarshal([]byte(arguments), &members); err != nil {
			return fmt.Errorf("--arguments is not a JSON object: %w", err)
		}
		action.Arguments, err = client.Arguments(members)
	}
	return err
}

// setWorkspace sets the workspace and the working folder as they would be for an agent started here.
func setWorkspace(req *charterv1.ExplainActionRequest) error {
	if req.GetSessionId() != "" {
		return nil
	}
	here, err := os.Getwd()
	if err != nil {
		return err
	}
	if req.GetWorkspaceRoot() == "" {
		req.WorkspaceRoot, here = hook.Workspace(here)
		req.Action.Cwd = cmp.Or(req.GetAction().GetCwd(), filepath.ToSlash(here))
	}
	root, err := filepath.Abs(req.GetWorkspaceRoot())
	req.WorkspaceRoot = filepath.ToSlash(root)
	return err
}

func printExplanation(out *printer, e *charterv1.ExplainActionResponse) {
	confirm := ifSet(client.Confirmable(e.GetViolations()), " to confirm")
	out.linef("%s%s%s (revision %d)", enumName(e.GetEffect()), confirm, ifSet(e.GetHalted(), " and halt"), e.GetRevision())
	for _, facts := range []struct {
		verb  string
		items []string
	}{{"runs", e.GetRuns()}, {"reads", e.GetReads()}, {"writes", e.GetWrites()}, {"hosts", e.GetHosts()}, {"checks", e.GetChecks()}} {
		for _, item := range facts.items {
			out.linef("  %-7s %s", facts.verb, item)
		}
	}
	for _, violation := range e.GetViolations() {
		out.section(fmt.Sprintf("%s (%s)", violation.GetRuleId(), effectName(violation.GetEffect(), violation.GetConfirm())), violation.GetMessage())
	}
	for _, used := range e.GetExceptions() {
		out.linef("Exception %s lifts %s.", used.GetId(), used.GetRuleId())
	}
	for _, v := range e.GetShadowViolations() {
		out.section(fmt.Sprintf("%s (in shadow; it would %s)", v.GetRuleId(), effectName(v.GetEffect(), v.GetConfirm())), v.GetMessage())
	}
}

// effectName describes an effect as a rule file does, which tells a confirm from an ask.
func effectName(effect charterv1.Effect, confirm bool) string {
	return either(confirm, "confirm", enumName(effect))
}
