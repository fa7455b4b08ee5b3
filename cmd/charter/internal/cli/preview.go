package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/client/hook"
	"github.com/charter-governance/charter/cmd/charter/internal/preview"
	"github.com/charter-governance/charter/server"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/evidence"
	"github.com/charter-governance/charter/server/model"
)

// previewRequest is what the command line asks of a preview.
type previewRequest struct {
	preview.Options
	paths, includes []string
	dir, orgDir     string
	// everyRule is set when the listing need not fit a screen.
	everyRule bool
}

func newPreviewCommand() *cobra.Command {
	var req previewRequest
	cmd := &cobra.Command{
		Use:   "preview [TRANSCRIPT...]",
		Short: "Show what the rules would have done in past sessions, without a server",
		Long: `Show what the starter rules, or a governance folder, would have stopped in past sessions of Claude Code and Codex.
It reads the transcripts or folders given, or else all of yours. It needs no server, writes nothing and runs nothing.`,
		Example: `  charter preview
  charter preview --rule no-force-push
  charter preview --governance governance ~/.codex/sessions`,
		Args: takes("[TRANSCRIPT]..."),
	}
	flags := cmd.Flags()
	flags.StringVar(&req.dir, "governance", "", "judge by this governance `folder` (default: the starter)")
	flags.StringVar(&req.orgDir, "org-dir", "", "the organisation's governance `folder`, to lay under it")
	includeFlag(cmd, &req.includes)
	flags.StringVar(&req.Fleet, "fleet", "", "the fleet's `name`, as conditions see it (default $CHARTER_FLEET, else default)")
	flags.StringVar(&req.Principal.Name, "principal", "", "your `name`, as conditions see it")
	flags.StringSliceVar(&req.Principal.Groups, "group", nil, "the `name` of a group that conditions see you in; repeat for more")
	flags.StringVar(&req.Only, "rule", "", "list every case of the rule or failure mode with this `id`, with the reasons")
	flags.IntVar(&req.Examples, "examples", 3, "list every rule with this `number` of examples, though it takes more than a screen")
	return local(cmd, func(out *printer, args []string) error {
		if err := refuseEmpty(cmd, "governance", "org-dir", "fleet", "rule"); err != nil {
			return err
		}
		if req.Examples < 0 {
			return errors.New("--examples must not be negative")
		}
		if req.everyRule = flags.Changed("examples"); req.Only != "" && !req.everyRule {
			req.Examples = -1
		}
		req.paths, req.Fleet = args, cmp.Or(req.Fleet, envFleet(), server.DefaultFleet)
		if err := req.loadRules(out); err != nil {
			return err
		}
		progress := startProgress(out.stderr)
		defer progress.stop()
		history, err := hook.FindHistory(args, progress.addFile)
		if err != nil {
			return err
		}
		if len(args) > 0 && len(history.Conversations) == 0 {
			return noTranscripts(args, history)
		}
		for _, conversation := range history.Conversations {
			progress.total.Add(conversation.Size)
		}
		req.OnRead = progress.addBytes
		report, err := preview.Run(cmd.Context(), history, req.Options)
		if progress.stop(); err != nil {
			return err
		}
		return out.result(report, func() { req.print(out, report) })
	})
}

func noTranscripts(folders []string, history *hook.History) error {
	if len(history.Skipped) > 0 && history.Skipped[0].Gap == hook.GapFile {
		return fmt.Errorf("%s cannot be read", history.Skipped[0].Path)
	}
	return fmt.Errorf("there is no transcript of Claude Code or Codex in %s; a governance folder goes after --governance", list(folders))
}

// loadRules refuses a folder that could not be published.
func (req *previewRequest) loadRules(out *printer) error {
	files, orgFiles := constitution.Starter(), []model.File(nil)
	var problems, more []model.Problem
	if req.dir != "" {
		files, problems = constitution.ReadDir(req.dir, req.includes)
	} else if len(req.includes) > 0 {
		return errors.New("--include needs --governance")
	}
	if req.orgDir != "" {
		orgFiles, more = constitution.ReadDir(req.orgDir, nil)
		problems = append(problems, more...)
	}
	if !model.HasErrors(problems) {
		req.Revision, problems = constitution.Lint(orgFiles, files)
	}
	for _, problem := range problems {
		if problem.Severity == model.SeverityError {
			out.notef("%s", problem)
		}
	}
	if err := folderError(req.rulesName(), problems); err != nil {
		return err
	}
	return req.checkOnly()
}

// checkOnly keeps a misspelt id from passing for a rule that stops nothing.
func (req *previewRequest) checkOnly() error {
	rule, isRule := req.Revision.Constitution.AnyRule(req.Only)
	if isRule && len(rule.Enforce) == 0 {
		return fmt.Errorf("the rule %s is only advice: it has no enforce entries, so it stops nothing", req.Only)
	}
	if isRule || req.Only == "" || req.Only == preview.Unverified || strings.HasPrefix(req.Only, model.BuiltinRulePrefix) {
		return nil
	}
	modes := evidence.FailureModes()
	i := slices.IndexFunc(modes, func(g model.FailureModeGuide) bool {
		return string(g.Mode) == req.Only || strings.EqualFold(g.Name, req.Only)
	})
	if i < 0 {
		return fmt.Errorf("%q is no failure mode, and no rule of %s", req.Only, req.rulesName())
	}
	req.Only = string(modes[i].Mode)
	return nil
}

func (req *previewRequest) rulesName() string {
	return cmp.Or(req.dir, "the starter") + ifSet(req.orgDir != "", " over "+req.orgDir)
}
