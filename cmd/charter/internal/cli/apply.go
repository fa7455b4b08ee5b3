package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/status"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
)

// maxProblemsSent is how many problems fit in the status of a refused Publish.
const maxProblemsSent = 50

func newApplyCommand() *cobra.Command {
	req := &charterv1.PublishRequest{}
	var includes []string
	var org, yes bool
	cmd := &cobra.Command{
		Use:   "apply DIR",
		Short: "Publish a governance folder as the live revision",
		Long: `Publish a governance folder as the live revision, and say which rules changed.
At a terminal, it asks before it removes or weakens an enforced rule.
Publishing needs an admin's token. For --dry-run, an auditor's is enough.`,
		Example: "  charter apply governance --dry-run\n  charter apply governance --reason 'ask before migrations'",
	}
	fleetFlag(cmd, &req.Fleet)
	cmd.Flags().BoolVar(&org, "org", false, "publish the organisation's layer, which lies under every fleet's")
	cmd.MarkFlagsMutuallyExclusive("fleet", "org")
	includeFlag(cmd, &includes)
	cmd.Flags().BoolVar(&req.DryRun, "dry-run", false, "change nothing; show the diff, and how recorded actions and skills would fare")
	cmd.Flags().Int32Var(&req.ReplayLimit, "replay-limit", 0, "how many of each fleet's latest actions a dry run replays (default 10000)")
	cmd.Flags().BoolVar(&req.TrustApproved, "trust-approved", false, "honour approved: true in capabilities.json, recorded as imported")
	reasonFlag(cmd, &req.Reason)
	yesFlag(cmd, &yes)
	ifRevision := ifRevisionFlag(cmd)
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		if org {
			req.Fleet = orgFleet
		}
		files, problems := constitution.ReadDir(args[0], includes)
		if model.HasErrors(problems) {
			return reportInvalidFolder(out, args[0], problems)
		}
		req.Files, req.HoldIfWeaker, req.IfRevision = filesToProto(files), !yes && atTerminal(), ifRevision()
		published, err := c.Constitution.Publish(ctx, req)
		asked := published.GetHeld()
		if asked {
			// A warning, such as of a rule file that is not read, may be the cause.
			printProblems(out, append(problemsToProto(problems), published.GetProblems()...))
			if err := confirmWeakening(out, published.GetRuleChanges(), published.GetRevision()); err != nil {
				return err
			}
			req.Confirmation = published.GetConfirmation()
			published, err = c.Constitution.Publish(ctx, req)
		}
		if refused := problemsOf(err); model.HasErrors(refused) {
			if len(refused) >= maxProblemsSent {
				out.notef("The server sends only the first %d problems; `charter lint` lists them all.", maxProblemsSent)
			}
			return reportInvalidFolder(out, args[0], append(problems, refused...))
		} else if err != nil {
			return err
		}
		published.Problems = append(problemsToProto(problems), published.GetProblems()...)
		return out.result(published, func() {
			if !asked {
				printProblems(out, published.GetProblems())
			}
			if req.GetDryRun() {
				printDryRun(out, published)
			} else {
				printPublication(out, published, asked)
			}
		})
	})
}

// ifRevisionFlag adds --if-revision, and returns what reads it: nil if it was not given.
func ifRevisionFlag(cmd *cobra.Command) func() *int64 {
	const name = "if-revision"
	number := cmd.Flags().Uint32(name, 0, "change nothing, and fail, unless the live revision has this `number`; 0 means that there is none")
	return func() *int64 {
		if !cmd.Flags().Changed(name) {
			return nil
		}
		return new(int64(*number))
	}
}

func reportInvalidFolder(out *printer, dir string, problems []model.Problem) error {
	refusal := &charterv1.PublishResponse{Problems: problemsToProto(problems)}
	return cmp.Or(
		out.result(refusal, func() { printProblems(out, refusal.GetProblems()) }),
		fmt.Errorf("%w; nothing was published", folderError(dir, problems)),
	)
}

// problemsOf returns the problems that a refused Publish carries.
func problemsOf(err error) []model.Problem {
	var problems []model.Problem
	for _, detail := range status.Convert(err).Details() {
		if problem, ok := detail.(*charterv1.Problem); ok {
			problems = append(problems, problemFromProto(problem))
		}
	}
	return problems
}

func problemFromProto(p *charterv1.Problem) model.Problem {
	return model.Problem{
		Position: model.Position{File: p.GetFile(), Line: int(p.GetLine())},
		Severity: model.Severity(enumName(p.GetSeverity())),
		Message:  p.GetMessage(),
	}
}

func problemsToProto(problems []model.Problem) []*charterv1.Problem {
	messages := make([]*charterv1.Problem, len(problems))
	for i, p := range problems {
		messages[i] = &charterv1.Problem{
			Severity: charterv1.ProblemSeverity(charterv1.ProblemSeverity_value["PROBLEM_SEVERITY_"+strings.ToUpper(string(p.Severity))]),
			File:     model.ValidUTF8(p.File),
			Line:     int32(p.Line),
			Message:  model.ValidUTF8(p.Message),
		}
	}
	return messages
}

func printProblems(out *printer, problems []*charterv1.Problem) {
	for _, problem := range problems {
		out.notef("%s", problemFromProto(problem))
	}
}

func printDryRun(out *printer, would *charterv1.PublishResponse) {
	if would.GetDiff() != "" {
		out.text(would.GetDiff())
		out.linef("")
	}
	printRuleChanges(out, would.GetRuleChanges(), would.GetRevision().GetFleet())
	printReplay(out, would.GetReplay())
	printSkillChanges(out, would.GetSkillChanges())
	if revision := would.GetRevision(); would.GetChanged() {
		out.linef("Dry run: this would be revision %d of %s. Nothing was published.", revision.GetNumber(), revision.GetFleet())
		out.linef("To publish it only if nobody has published since, add --if-revision %d.", would.GetBaseRevision())
	} else {
		printPublished(out, revision, false)
	}
}

func printReplay(out *printer, replay *charterv1.Replay) {
	out.linef("Of %s, %d would newly be stopped and %d newly permitted.",
		model.Count(replay.GetActionCount(), "recorded action"), replay.GetNewlyStopped(), replay.GetNewlyAllowed())
	if len(replay.GetChanges()) > 0 {
		out.table("TIMES\tNOW\tTHEN\tRULES\tACTION", rows(replay.GetChanges(), func(c *charterv1.ReplayChange) []string {
			return []string{
				number(c.GetCount()), effectName(c.GetBefore(), c.GetBeforeConfirm()), effectName(c.GetAfter(), c.GetAfterConfirm()),
				list(c.GetRuleIds()), model.ClipLine(actionSummary(c.GetAction()), 100),
			}
		}))
	}
	for _, id := range slices.Sorted(maps.Keys(replay.GetShadowCounts())) {
		out.linef("In shadow, %s would fire on %d of them, and stop none.", id, replay.GetShadowCounts()[id])
	}
	if len(replay.GetGaps()) > 0 {
		out.linef("File contents, patches and heredocs are not kept in the ledger, so these figures may be wrong for the rules that depend on them:")
		for _, gap := range replay.GetGaps() {
			out.linef("  %s (%s stored without such contents)", gap.GetRuleId(), model.Count(gap.GetActionCount(), "action"))
		}
		out.linef("Try those rules with their examples.")
	}
	out.linef("")
}
