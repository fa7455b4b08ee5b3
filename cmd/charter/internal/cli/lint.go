package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
)

// lintReport is what lint prints under --json.
type lintReport struct {
	Rules    []lintedRule               `json:"rules"`
	Skills   []constitution.ListedSkill `json:"skills"`
	Problems []lintedProblem            `json:"problems"`
}

type lintedRule struct {
	ID       string   `json:"id"`
	Source   string   `json:"source"`
	Paths    []string `json:"paths"`
	Always   bool     `json:"always"`
	Enforced bool     `json:"enforced"`
	Shadow   bool     `json:"shadow,omitempty"`
}

type lintedProblem struct {
	Severity model.Severity `json:"severity"`
	File     string         `json:"file"`
	Line     int            `json:"line"`
	Message  string         `json:"message"`
}

func includeFlag(cmd *cobra.Command, roots *[]string) {
	cmd.Flags().StringArrayVar(roots, "include", nil, "also read other tools' rule files and skills under this `root`; repeat for more")
}

func newLintCommand() *cobra.Command {
	var includes []string
	var orgDir string
	cmd := &cobra.Command{
		Use:     "lint DIR",
		Short:   "Check a governance folder, without a server",
		Example: "  charter lint governance --include .",
	}
	includeFlag(cmd, &includes)
	cmd.Flags().StringVar(&orgDir, "org-dir", "", "the organisation's governance `folder`, to lay under this one")
	return local(cmd, func(out *printer, args []string) error {
		listing, problems := lintFolder(args[0], orgDir, includes)
		if err := out.result(newLintReport(listing, problems), func() { printLint(out, listing, problems) }); err != nil {
			return err
		}
		return folderError(args[0], problems)
	})
}

func lintFolder(dir, orgDir string, includes []string) (constitution.Listing, []model.Problem) {
	files, problems := constitution.ReadDir(dir, includes)
	var orgFiles []model.File
	if orgDir != "" {
		var orgProblems []model.Problem
		orgFiles, orgProblems = constitution.ReadDir(orgDir, nil)
		for _, problem := range orgProblems {
			problem.File = ifSet(problem.File != "", "org:"+problem.File)
			problems = append(problems, problem)
		}
	}
	if len(files) == 0 && model.HasErrors(problems) {
		return constitution.Listing{}, problems
	}
	_, found := constitution.Lint(orgFiles, files)
	return constitution.List(orgFiles, files), append(problems, found...)
}

func newLintReport(listing constitution.Listing, problems []model.Problem) lintReport {
	report := lintReport{Rules: []lintedRule{}, Skills: append([]constitution.ListedSkill{}, listing.Skills...), Problems: []lintedProblem{}}
	for _, r := range listing.Rules {
		report.Rules = append(report.Rules, lintedRule{r.ID, r.Source, append([]string{}, r.Paths...), r.Always, r.Enforced(), r.Shadow})
	}
	for _, p := range problems {
		report.Problems = append(report.Problems, lintedProblem{p.Severity, p.File, p.Line, p.Message})
	}
	return report
}

func printLint(out *printer, listing constitution.Listing, problems []model.Problem) {
	counts := map[string]int{}
	if len(listing.Rules) > 0 {
		out.table("RULE\tKIND\tROUTED\tSOURCE", rows(listing.Rules, func(r model.Rule) []string {
			kind := either(hasError(r, problems), invalidRule, ruleKind(r.Enforced(), r.Shadow))
			counts[kind]++
			return []string{r.ID, kind, model.ClipLine(routingOf(r.Routed(), r.Always, r.Paths, r.TaskTypes), 40), r.Source}
		}))
		out.linef("")
	}
	if len(listing.Skills) > 0 {
		out.table("SKILL\tSOURCE", rows(listing.Skills, func(s constitution.ListedSkill) []string { return []string{s.Name, s.Source} }))
		out.linef("")
	}
	for _, problem := range problems {
		out.linef("%s", problem)
	}
	others := ifSet(counts[shadowRule] > 0, fmt.Sprintf(", %d in shadow", counts[shadowRule])) +
		ifSet(counts[invalidRule] > 0, fmt.Sprintf(", %d %s", counts[invalidRule], invalidRule))
	out.linef("%s (%d enforced, %d only advice%s), %s, %s.", model.Count(len(listing.Rules), "rule"), counts[enforcedRule], counts[adviceRule], others,
		model.Count(len(listing.Skills), "skill"), model.Count(len(problems), "problem"))
}

// invalidRule is the kind of a rule whose file has an error. The part that could not be read may be what enforces it.
const invalidRule = "invalid"

func hasError(r model.Rule, problems []model.Problem) bool {
	file := ifSet(r.FromOrg, "org:") + r.Source
	return slices.ContainsFunc(problems, func(p model.Problem) bool { return p.Severity == model.SeverityError && p.File == file })
}

// folderError returns an error if any of the problems stops a publish.
func folderError(dir string, problems []model.Problem) error {
	errorCount := 0
	for _, problem := range problems {
		if problem.Severity == model.SeverityError {
			errorCount++
		}
	}
	if errorCount == 0 {
		return nil
	}
	return fmt.Errorf("%s has %s", dir, model.Count(errorCount, "error"))
}
