package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/client"
	"github.com/charter-governance/charter/client/hook"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
)

func newRouteCommand() *cobra.Command {
	req := &charterv1.RouteRulesRequest{}
	var onlyContext bool
	var workspace string
	cmd := &cobra.Command{
		Use:     `route "TASK"`,
		Short:   "Show which rules a task would be given, and why",
		Example: `  charter route "add rate limits to the login endpoint" --path api/login.py`,
	}
	fleetFlag(cmd, &req.Fleet)
	cmd.Flags().StringArrayVar(&req.Paths, "path", nil, "a `file` that the task touches, relative to the workspace root; repeat for more")
	cmd.Flags().StringVar(&workspace, "workspace", "", "favour the rules for the stack of the project in this `folder`, as a hook does")
	cmd.Flags().StringVar(&req.TaskType, "task-type", "", "the `kind` of task, such as docs")
	cmd.Flags().Int32Var(&req.MaxRules, "max-rules", 0, "the budget in rules (default 29)")
	cmd.Flags().Int32Var(&req.MaxChars, "max-chars", 0, "the budget in characters of context (default: the server's)")
	cmd.Flags().BoolVar(&onlyContext, "context", false, "print the text for the agent's prompt instead")
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		req.Task = args[0]
		if workspace != "" {
			dir, err := filepath.Abs(workspace)
			if err != nil {
				return err
			}
			if info, err := os.Stat(dir); err != nil || !info.IsDir() {
				return fmt.Errorf("--workspace: %s is not a folder", workspace)
			}
			req.WorkspaceFiles, req.Dependencies = hook.Outline(hook.Workspace(dir))
		}
		routed, err := c.Routing.RouteRules(ctx, req)
		return out.response(routed, err, func() {
			if onlyContext {
				out.text(routed.GetContext())
			} else {
				printRouted(out, routed)
			}
			for _, notice := range routed.GetNotices() {
				out.notef("%s", notice)
			}
		})
	})
}

func printRouted(out *printer, routed *charterv1.RouteRulesResponse) {
	out.table("RULE\tAS\tWHY", rows(routed.GetRules(), func(r *charterv1.RoutedRule) []string {
		return []string{r.GetId(), either(r.GetSummarized(), "summary", "text"), r.GetReason()}
	}))
	if len(routed.GetSkills()) > 0 {
		out.linef("")
		out.table("SKILL\tWHY", rows(routed.GetSkills(), func(s *charterv1.RoutedSkill) []string {
			return []string{s.GetName() + "@" + s.GetVersion(), s.GetReason()}
		}))
	}
	out.linef("")
	out.fields(
		"Constraints", list(routed.GetConstraintIds()),
		"Cut by the budget", list(routed.GetCutRuleIds()),
		"Context", model.Count(len([]rune(routed.GetContext())), "character"),
		"Revision", number(routed.GetRevision()),
	)
}
