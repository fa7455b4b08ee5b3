// Package routing measures how well rules are picked for tasks, beside plain lexical rankers.
package routing

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

const (
	budget       = 29
	openingWords = 25
	// A short query is ranked among poolSize rules, of which the first shortList count.
	shortWords, poolSize, shortList = 8, 80, 5
	passageWords                    = 40
)

// Document is a rule or a skill. Its id only identifies it: no ranker sees it.
type Document struct{ ID, Name, Description, Body string }

// Task is a query and the ids of the documents that it needs.
type Task struct {
	Task     string
	Relevant []string
	// Files and Dependencies are those of its workspace, if it has one.
	Files, Dependencies []string
}

// heldOut puts a task in one half by its first relevant document, so that all the queries for a document fall together.
func (t Task) heldOut() bool { return sha256.Sum256([]byte(t.Relevant[0]))[0]&1 == 1 }

// collection is documents that are indexed together, with the queries that are put to them.
type collection struct {
	documents []Document
	sets      []querySet
}

// querySet is one row of the report. Sets of one name in several collections are counted together.
type querySet struct {
	name string
	// cutoff is how many of the first results count.
	cutoff int
	tasks  []Task
}

// The files in written are model-written and model-labelled.
//
//go:embed written
var written embed.FS

func readWritten[T any](name string) (items []T) {
	data, err := written.ReadFile("written/" + name + ".jsonl")
	for decoder := json.NewDecoder(bytes.NewReader(data)); err == nil && decoder.More(); {
		var item T
		err = decoder.Decode(&item)
		items = append(items, item)
	}
	if err != nil {
		panic(fmt.Sprintf("the embedded file %s: %v", name, err))
	}
	return items
}

// collections derives every set of queries from a corpus and its tasks.
func collections(corpus []Document, tasks []Task) []collection {
	whole := collection{documents: corpus, sets: slices.Concat(
		wholeAndOpening("given tasks", tasks), wholeAndOpening("written tasks", within(corpus, readWritten[Task]("tasks"))),
		wholeAndOpening("later tasks", within(corpus, readWritten[Task]("later_tasks"))))}
	symptoms := collection{WrittenRules(), fewAndAll("symptoms, 80 written rules", readWritten[Task]("symptoms"))}
	bodies, descriptions := withoutDescriptions(corpus)
	shortened, passages := withoutAPassage(corpus)
	all := []collection{
		whole, symptoms, symptomsOf(corpus, "corpus_symptoms", "symptoms"), symptomsOf(corpus, "later_symptoms", "later symptoms"),
		{bodies, wholeAndOpening("descriptions", descriptions)},
		{shortened, []querySet{{"passages", budget, passages}}},
	}
	vague := within(corpus, readWritten[Task]("workspaces"))
	all[0].sets = append(all[0].sets,
		querySet{"vague tasks, no workspace", budget, inWorkspace(vague)},
		querySet{"vague tasks, their workspace", budget, vague},
		querySet{"written tasks, a Go workspace", budget, inWorkspace(within(corpus, readWritten[Task]("tasks")), "go.mod", "main.go", "Makefile", "Dockerfile")})
	shuffled := slices.SortedFunc(slices.Values(bodies), func(a, b Document) int { return bytes.Compare(hashOf(a.ID), hashOf(b.ID)) })
	for pool := range slices.Chunk(shuffled, poolSize) {
		if len(pool) == poolSize {
			name := fmt.Sprintf("descriptions, first %d words, %d rules", shortWords, poolSize)
			all = append(all, collection{pool, []querySet{{name, shortList, openings(within(pool, descriptions), shortWords)}}})
		}
	}
	return all
}

// symptomsOf ranks written symptoms among just those documents of the corpus that they are about.
func symptomsOf(corpus []Document, file, name string) collection {
	tasks := within(corpus, readWritten[Task](file))
	pool := slices.DeleteFunc(slices.Clone(corpus), func(d Document) bool {
		return !slices.ContainsFunc(tasks, func(t Task) bool { return t.Relevant[0] == d.ID })
	})
	return collection{pool, fewAndAll(name+", 80 public rules", tasks)}
}

// hashOf is independent of the hash that chooses a half.
func hashOf(id string) []byte {
	sum := sha256.Sum256([]byte(id))
	return sum[1:]
}

func wholeAndOpening(name string, tasks []Task) []querySet {
	return []querySet{{name, budget, tasks}, {fmt.Sprintf("%s, first %d words", name, openingWords), budget, openings(tasks, openingWords)}}
}

func fewAndAll(name string, tasks []Task) []querySet {
	return []querySet{{name, shortList, tasks}, {name, budget, tasks}}
}

func openings(tasks []Task, length int) []Task {
	tasks = slices.Clone(tasks)
	for i, task := range tasks {
		words := strings.Fields(task.Task)
		tasks[i].Task = strings.Join(words[:min(len(words), length)], " ")
	}
	return tasks
}

// inWorkspace moves tasks to a workspace with just these files.
func inWorkspace(tasks []Task, files ...string) []Task {
	tasks = slices.Clone(tasks)
	for i := range tasks {
		tasks[i].Files, tasks[i].Dependencies = files, nil
	}
	return tasks
}

// within keeps the tasks whose documents are all there.
func within(documents []Document, tasks []Task) []Task {
	ids := map[string]bool{}
	for _, d := range documents {
		ids[d.ID] = true
	}
	return slices.DeleteFunc(slices.Clone(tasks), func(t Task) bool {
		return slices.ContainsFunc(t.Relevant, func(id string) bool { return !ids[id] })
	})
}

// withoutDescriptions makes each description a query for its own body. The name goes too, since a description mostly repeats it.
func withoutDescriptions(corpus []Document) (bodies []Document, descriptions []Task) {
	for _, d := range corpus {
		bodies = append(bodies, Document{ID: d.ID, Body: d.Body})
		if strings.TrimSpace(d.Description) != "" {
			descriptions = append(descriptions, Task{Task: d.Description, Relevant: []string{d.ID}})
		}
	}
	return bodies, descriptions
}

// withoutAPassage cuts some lines out of each long body, and makes them a query for what is left, with its name and description.
func withoutAPassage(corpus []Document) (shortened []Document, passages []Task) {
	for _, d := range corpus {
		if lines := strings.Split(d.Body, "\n"); len(strings.Fields(d.Body)) >= 4*passageWords {
			from := int(hashOf(d.ID)[0]) * len(lines) / 256 * 3 / 4
			to := from
			for words := 0; to < len(lines) && words < passageWords; to++ {
				words += len(strings.Fields(lines[to]))
			}
			passages = append(passages, Task{Task: strings.Join(lines[from:to], "\n"), Relevant: []string{d.ID}})
			d.Body = strings.Join(slices.Delete(lines, from, to), "\n")
		}
		shortened = append(shortened, d)
	}
	return shortened, passages
}

// WrittenRules returns 80 short rules on general subjects, such as a team might write.
func WrittenRules() []Document { return readWritten[Document]("rules") }
