package bench

import (
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/cmd/charter-bench/internal/routing"
)

// routingDocument is a line of corpus.jsonl.
type routingDocument = routing.Document

type routingReport struct {
	Documents int               `json:"documents"`
	Tasks     int               `json:"tasks"`
	Half      routing.Half      `json:"half"`
	Quality   []routing.Quality `json:"quality"`
	Flood     []routing.Flood   `json:"unrelated"`
	Costs     []routing.Cost    `json:"costs,omitempty"`
}

func newRoutingCommand() *cobra.Command {
	var asJSON, qualityOnly bool
	var half string
	command := &cobra.Command{
		Use:   "routing DIR",
		Short: "Measure routing beside plain TF-IDF and BM25",
		Long: "Measure routing beside plain TF-IDF and BM25.\n\nDIR holds corpus.jsonl, with id, name, description and body on each line,\n" +
			"and tasks.jsonl, with task and the ids of its relevant documents. More queries are made from the corpus itself.",
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			report := routingReport{Half: routing.Half(half)}
			if !slices.Contains([]routing.Half{routing.Development, routing.HeldOut, routing.Both}, report.Half) {
				return fmt.Errorf("--half is %q, and must be development, held-out or both", half)
			}
			corpus, tasks, err := readRoutingData(args[0])
			if err != nil {
				return err
			}
			report.Documents, report.Tasks = len(corpus), len(tasks)
			report.Quality, report.Flood = routing.MeasureQuality(corpus, tasks, report.Half), routing.MeasureFlood(corpus)
			if !qualityOnly {
				report.Costs = routing.MeasureCosts(corpus, tasks)
			}
			if asJSON {
				return json.NewEncoder(command.OutOrStdout()).Encode(report)
			}
			return report.print(command.OutOrStdout())
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	command.Flags().BoolVar(&qualityOnly, "quality-only", false, "skip the measures of time and memory")
	command.Flags().StringVar(&half, "half", string(routing.Both), "the queries to use: development, held-out or both")
	return command
}

func readRoutingData(dir string) ([]routingDocument, []routing.Task, error) {
	corpus, err := readJSONLines[routingDocument](filepath.Join(dir, "corpus.jsonl"))
	if err != nil {
		return nil, nil, err
	}
	tasks, err := readJSONLines[routing.Task](filepath.Join(dir, "tasks.jsonl"))
	if err != nil {
		return nil, nil, err
	}
	if len(tasks) == 0 {
		return nil, nil, fmt.Errorf("tasks.jsonl in %s holds no task", dir)
	}
	for i, task := range tasks {
		if strings.TrimSpace(task.Task) == "" || len(task.Relevant) == 0 {
			return nil, nil, fmt.Errorf("tasks.jsonl: entry %d needs a task and its relevant documents", i+1)
		}
		for _, id := range task.Relevant {
			if !slices.ContainsFunc(corpus, func(d routingDocument) bool { return d.ID == id }) {
				return nil, nil, fmt.Errorf("tasks.jsonl: entry %d names %q, which is not in corpus.jsonl", i+1, id)
			}
		}
	}
	return corpus, tasks, nil
}

func (r routingReport) print(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%d documents, %d given tasks; half: %s\n\n", r.Documents, r.Tasks, r.Half)
	fmt.Fprintln(table, "input\tqueries\tranker\trecall\tCharter's lead, 95%\trecall@10\thit@1\trules returned\ttext saved")
	for _, q := range r.Quality {
		lead := ""
		if q.Ranker != r.Quality[0].Ranker {
			lead = fmt.Sprintf("%+.3f ± %.3f", q.Lead, q.Margin)
		}
		fmt.Fprintf(table, "%s\t%d\t%s\t%.3f @%d\t%s\t%.3f\t%.3f\t%.1f\t%.1f%%\n",
			q.Input, q.Queries, q.Ranker, q.Recall, q.Cutoff, lead, q.Recall10, q.Hit1, q.Returned, 100*q.TextSaved)
	}
	fmt.Fprintln(table, "\nranker\tdocuments\trules returned for an unrelated task")
	for _, f := range r.Flood {
		fmt.Fprintf(table, "%s\t%d\t%.1f\n", f.Ranker, f.Documents, f.Returned)
	}
	if len(r.Costs) > 0 {
		fmt.Fprintf(table, "\nranker\tdocuments\tindexing\tindex memory\t%d-word task\n", routing.TimedWords)
	}
	for _, c := range r.Costs {
		fmt.Fprintf(table, "%s\t%d\t%.2f s\t%.1f MiB\t%.3f ms\n", c.Ranker, c.Documents, c.IndexSeconds, c.IndexMiB, c.TaskMillis)
	}
	for pair := range slices.Chunk(r.Costs, 2) {
		small, large := pair[0], pair[1]
		fmt.Fprintf(table, "%s\tx%d\tx%.1f\tx%.1f\tx%.1f\n", small.Ranker, routing.Growth,
			large.IndexSeconds/small.IndexSeconds, large.IndexMiB/small.IndexMiB, large.TaskMillis/small.TaskMillis)
	}
	return table.Flush()
}
