package bench

import (
	"context"
	"fmt"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/skills"
)

func newSkillsCommand() *cobra.Command {
	var list bool
	command := &cobra.Command{
		Use:   "skills DIR",
		Short: "Review the documents of DIR/corpus.jsonl as skills under the starter constitution",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			corpus, err := readJSONLines[routingDocument](filepath.Join(args[0], "corpus.jsonl"))
			if err != nil {
				return err
			}
			revision, problems := constitution.Build(nil, constitution.Starter())
			if revision == nil {
				return fmt.Errorf("the starter does not build: %v", problems)
			}
			return reviewCorpus(command.Context(), command.OutOrStdout(), skills.NewReviewer(revision.Constitution, revision.Policy), corpus, list)
		},
	}
	command.Flags().BoolVar(&list, "list", false, "list each blocked document and its findings")
	return command
}

func reviewCorpus(ctx context.Context, out io.Writer, reviewer *skills.Reviewer, corpus []routingDocument, list bool) error {
	blocked, unwaivable := 0, 0
	for _, document := range corpus {
		text := fmt.Sprintf("---\ndescription: %q\n---\n%s", document.Description, document.Body)
		proposal := model.SkillProposal{Name: document.Name, Version: "1.0.0", Files: []model.File{{Path: model.SkillFile, Data: []byte(text)}}}
		review, err := reviewer.Review(ctx, proposal, nil, nil)
		if err != nil {
			return err
		}
		findings := review.Findings
		if !skills.Holds(findings, nil) {
			continue
		}
		blocked++
		if findings[0].Severity == model.FindingBlocking {
			unwaivable++
		}
		for _, finding := range findings {
			if list && finding.Severity != model.FindingNote {
				fmt.Fprintf(out, "%q line %d: %s: %s\n", document.ID, finding.Line, finding.Kind, finding.Message)
			}
		}
	}
	fmt.Fprintf(out, "%d of %d documents blocked (%.1f%%), %d of them by a finding that cannot be waived\n",
		blocked, len(corpus), 100*float64(blocked)/float64(max(len(corpus), 1)), unwaivable)
	return nil
}
