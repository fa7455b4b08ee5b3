package routing

import (
	"runtime"
	"slices"
	"strings"
	"time"
)

const (
	// TimedWords is the length of a timed task.
	TimedWords = 200
	// Growth is how many times the corpus is repeated for the second measure.
	Growth      = 10
	timedCalls  = 500
	timedBuilds = 3
)

// Cost holds medians. Charter's time for a task includes its reasons and its rendered context.
type Cost struct {
	Ranker       string  `json:"ranker"`
	Documents    int     `json:"documents"`
	IndexSeconds float64 `json:"index_seconds"`
	IndexMiB     float64 `json:"index_mib"`
	TaskMillis   float64 `json:"task_millis"`
}

// MeasureCosts measures each ranker on the corpus, then on the corpus repeated. Repeating
// adds no new words, so a real corpus of that size would have a larger dictionary.
func MeasureCosts(corpus []Document, tasks []Task) []Cost {
	var words []string
	for len(words) < TimedWords {
		for _, task := range tasks {
			words = append(words, strings.Fields(task.Task)...)
		}
	}
	var texts []Task
	for ; len(words) >= TimedWords; words = words[TimedWords:] {
		texts = append(texts, Task{Task: strings.Join(words[:TimedWords], " ")})
	}
	var costs []Cost
	for _, r := range rankers {
		for _, documents := range [][]Document{corpus, slices.Repeat(corpus, Growth)} {
			var rank ranker
			cost := Cost{Ranker: r.name, Documents: len(documents)}
			before := liveMiB()
			cost.IndexSeconds = medianTime(timedBuilds, func(int) { rank = r.build(documents) }).Seconds()
			cost.IndexMiB = liveMiB() - before
			cost.TaskMillis = 1000 * medianTime(timedCalls, func(i int) { rank(texts[i%len(texts)]) }).Seconds()
			costs = append(costs, cost)
		}
	}
	return costs
}

func medianTime(runs int, run func(i int)) time.Duration {
	times := make([]time.Duration, runs)
	for i := range times {
		start := time.Now()
		run(i)
		times[i] = time.Since(start)
	}
	slices.Sort(times)
	return times[runs/2]
}

func liveMiB() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20)
}
