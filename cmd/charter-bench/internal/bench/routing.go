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

	"github.com/charter-governance/charter/server/attention"
	"github.com/charter-governance/charter/server/model"
)

const (
	routingBudget = 29
	openingWords  = 25
)

// routingDocument is a line of corpus.jsonl. Its id only identifies it: no ranker sees it.
type routingDocument struct{ ID, Name, Description, Body string }

// routingTask is a line of tasks.jsonl.
type routingTask struct {
	Task     string
	Relevant []string
}

// routingQuality holds means over the tasks.
type routingQuality struct {
	Ranker    string  `json:"ranker"`
	Input     string  `json:"input"`
	Recall29  float64 `json:"recall_at_29"`
	Recall10  float64 `json:"recall_at_10"`
	Hit1      float64 `json:"hit_at_1"`
	Hit5      float64 `json:"hit_at_5"`
	Returned  float64 `json:"rules_returned"`
	TextSaved float64 `json:"text_saved"`
}

type routingReport struct {
	Documents int              `json:"documents"`
	Tasks     int              `json:"tasks"`
	Quality   []routingQuality `json:"quality"`
	Costs     []routingCost    `json:"costs,omitempty"`
}

// ranker returns the indexes in the corpus of the best documents for a task, best first.
type ranker func(task string) []int

var rankers = []struct {
	name  string
	build func([]routingDocument) ranker
}{{"charter", newCharterRanker}, {"bm25", newBM25Ranker}}

func newRoutingCommand() *cobra.Command {
	var asJSON, qualityOnly bool
	command := &cobra.Command{
		Use:   "routing DIR",
		Short: "Measure routing beside plain BM25",
		Long: "Measure routing beside plain BM25.\n\nDIR holds corpus.jsonl, with id, name, description and body on each line,\n" +
			"and tasks.jsonl, with task and the ids of its relevant documents.",
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			corpus, tasks, err := readRoutingData(args[0])
			if err != nil {
				return err
			}
			report := routingReport{Documents: len(corpus), Tasks: len(tasks), Quality: measureRoutingQuality(corpus, tasks)}
			if !qualityOnly {
				report.Costs = measureRoutingCosts(corpus, tasks)
			}
			if asJSON {
				return json.NewEncoder(command.OutOrStdout()).Encode(report)
			}
			return report.print(command.OutOrStdout())
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	command.Flags().BoolVar(&qualityOnly, "quality-only", false, "skip the measures of time and memory")
	return command
}

func readRoutingData(dir string) ([]routingDocument, []routingTask, error) {
	corpus, err := readJSONLines[routingDocument](filepath.Join(dir, "corpus.jsonl"))
	if err != nil {
		return nil, nil, err
	}
	tasks, err := readJSONLines[routingTask](filepath.Join(dir, "tasks.jsonl"))
	if err != nil {
		return nil, nil, err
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

func newCharterRanker(corpus []routingDocument) ranker {
	constitution := &model.Constitution{Rules: make([]model.Rule, len(corpus))}
	indexes := make(map[*model.Rule]int, len(corpus))
	for i, d := range corpus {
		constitution.Rules[i] = model.Rule{ID: fmt.Sprintf("%08d", i), Name: d.Name, Description: d.Description, Body: d.Body}
		indexes[&constitution.Rules[i]] = i
	}
	index := attention.NewIndex(constitution)
	return func(task string) []int {
		var ranked []int
		for _, routed := range index.Route(attention.Request{Task: task, MaxRules: routingBudget}).Rules {
			ranked = append(ranked, indexes[routed.Rule])
		}
		return ranked
	}
}

func measureRoutingQuality(corpus []routingDocument, tasks []routingTask) []routingQuality {
	openings := slices.Clone(tasks)
	for i, task := range tasks {
		words := strings.Fields(task.Task)
		openings[i].Task = strings.Join(words[:min(len(words), openingWords)], " ")
	}
	var rows []routingQuality
	for _, r := range rankers {
		rank := r.build(corpus)
		whole, opening := scoreRanker(rank, corpus, tasks), scoreRanker(rank, corpus, openings)
		whole.Ranker, whole.Input = r.name, "whole task"
		opening.Ranker, opening.Input = r.name, fmt.Sprintf("first %d words", openingWords)
		rows = append(rows, whole, opening)
	}
	return rows
}

// scoreRanker counts the text of a returned document in full, even where a context would summarize it.
func scoreRanker(rank ranker, corpus []routingDocument, tasks []routingTask) routingQuality {
	var q routingQuality
	size := func(d routingDocument) float64 { return float64(len(d.Description) + len(d.Body)) }
	total, shown := 0.0, 0.0
	for _, d := range corpus {
		total += size(d)
	}
	for _, task := range tasks {
		ranked := rank(task.Task)
		found := func(k int) (n float64) {
			for _, doc := range ranked[:min(len(ranked), k)] {
				if slices.Contains(task.Relevant, corpus[doc].ID) {
					n++
				}
			}
			return n
		}
		q.Recall29 += found(routingBudget) / float64(len(task.Relevant))
		q.Recall10 += found(10) / float64(len(task.Relevant))
		q.Hit1 += found(1)
		q.Hit5 += min(found(5), 1)
		q.Returned += float64(len(ranked))
		for _, doc := range ranked {
			shown += size(corpus[doc])
		}
	}
	q.TextSaved = float64(len(tasks)) - shown/max(total, 1)
	for _, sum := range []*float64{&q.Recall29, &q.Recall10, &q.Hit1, &q.Hit5, &q.Returned, &q.TextSaved} {
		*sum /= float64(len(tasks))
	}
	return q
}

func (r routingReport) print(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%d documents, %d tasks\n\n", r.Documents, r.Tasks)
	fmt.Fprintln(table, "ranker\tinput\trecall@29\trecall@10\thit@1\thit@5\trules returned\ttext saved")
	for _, q := range r.Quality {
		fmt.Fprintf(table, "%s\t%s\t%.3f\t%.3f\t%.3f\t%.3f\t%.1f\t%.1f%%\n",
			q.Ranker, q.Input, q.Recall29, q.Recall10, q.Hit1, q.Hit5, q.Returned, 100*q.TextSaved)
	}
	if len(r.Costs) > 0 {
		fmt.Fprintf(table, "\nranker\tdocuments\tindexing\tindex memory\t%d-word task\n", timedTaskWords)
	}
	for _, c := range r.Costs {
		fmt.Fprintf(table, "%s\t%d\t%.2f s\t%.1f MiB\t%.3f ms\n", c.Ranker, c.Documents, c.IndexSeconds, c.IndexMiB, c.TaskMillis)
	}
	for pair := range slices.Chunk(r.Costs, 2) {
		small, large := pair[0], pair[1]
		fmt.Fprintf(table, "%s\tx%d\tx%.1f\tx%.1f\tx%.1f\n", small.Ranker, corpusGrowth,
			large.IndexSeconds/small.IndexSeconds, large.IndexMiB/small.IndexMiB, large.TaskMillis/small.TaskMillis)
	}
	return table.Flush()
}
