package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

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
			if errors.Is(err, fs.ErrNotExist) {
				corpus, err = readJSONLines[routingDocument](filepath.Join(args[0], "routing", "corpus.jsonl"))
			}
			if err != nil {
				return err
			}
			revision, err := buildStarter()
			if err != nil {
				return err
			}
			return reviewCorpus(command.Context(), command.OutOrStdout(), skills.NewReviewer(revision.Constitution, revision.Policy), corpus, list)
		},
	}
	command.Flags().BoolVar(&list, "list", false, "list each refusal and finding")
	return command
}

func reviewCorpus(ctx context.Context, out io.Writer, reviewer *skills.Reviewer, corpus []routingDocument, list bool) error {
	refused, blocked, unwaivable := 0, 0, 0
	var notes []int
	byKind := map[string]int{}
	for _, document := range corpus {
		text := fmt.Sprintf("---\nname: %q\ndescription: %q\n---\n%s", document.Name, document.Description, document.Body)
		proposal := model.SkillProposal{Name: skills.Name(document.Name), Version: "1.0.0", Files: []model.File{{Path: model.SkillFile, Data: []byte(text)}}}
		if err := skills.Validate(proposal); err != nil {
			if refused++; list {
				fmt.Fprintf(out, "%q: refused: %v\n", document.ID, err)
			}
			continue
		}
		review, err := reviewer.Review(ctx, proposal, nil, nil)
		if err != nil {
			return err
		}
		if skills.Holds(review.Findings, nil) {
			if blocked++; review.Findings[0].Severity == model.FindingBlocking {
				unwaivable++
			}
		}
		own := 0
		for _, finding := range review.Findings {
			if finding.Severity == model.FindingNote {
				own++
				byKind[finding.Kind]++
			}
			if list {
				fmt.Fprintf(out, "%q line %d: %s, %s: %s\n", document.ID, finding.Line, finding.Severity, finding.Kind, finding.Message)
			}
		}
		notes = append(notes, own)
	}
	fmt.Fprintf(out, "%d of %d documents blocked (%.1f%%), %d of them by a finding that cannot be waived; %d refused\n",
		blocked, len(corpus), 100*float64(blocked)/float64(max(len(corpus), 1)), unwaivable, refused)
	if slices.Sort(notes); len(notes) > 0 {
		none, _ := slices.BinarySearch(notes, 1)
		fmt.Fprintf(out, "notes: none for %d documents; median %d, 99th percentile %d, most %d\n", none, notes[len(notes)/2], notes[len(notes)*99/100], notes[len(notes)-1])
	}
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		fmt.Fprintf(out, "  %s: %d\n", kind, byKind[kind])
	}
	return nil
}
