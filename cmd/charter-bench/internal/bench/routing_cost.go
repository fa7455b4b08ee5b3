package bench

import (
	"runtime"
	"slices"
	"strings"
	"time"
)

const (
	timedTaskWords = 200
	timedCalls     = 500
	timedBuilds    = 3
	corpusGrowth   = 10
)

// routingCost holds medians. Charter's time for a task includes its reasons and its rendered context.
type routingCost struct {
	Ranker       string  `json:"ranker"`
	Documents    int     `json:"documents"`
	IndexSeconds float64 `json:"index_seconds"`
	IndexMiB     float64 `json:"index_mib"`
	TaskMillis   float64 `json:"task_millis"`
}

// measureRoutingCosts measures each ranker on the corpus, then on the corpus repeated. Repeating
// adds no new words, so a real corpus of that size would have a larger dictionary.
func measureRoutingCosts(corpus []routingDocument, tasks []routingTask) []routingCost {
	var words []string
	for len(words) < timedTaskWords {
		for _, task := range tasks {
			words = append(words, strings.Fields(task.Task)...)
		}
	}
	var texts []string
	for ; len(words) >= timedTaskWords; words = words[timedTaskWords:] {
		texts = append(texts, strings.Join(words[:timedTaskWords], " "))
	}
	var costs []routingCost
	for _, r := range rankers {
		for _, documents := range [][]routingDocument{corpus, slices.Repeat(corpus, corpusGrowth)} {
			var rank ranker
			cost := routingCost{Ranker: r.name, Documents: len(documents)}
			before := liveMiB()
			cost.IndexSeconds = medianRoutingTime(timedBuilds, func(int) { rank = r.build(documents) }).Seconds()
			cost.IndexMiB = liveMiB() - before
			cost.TaskMillis = 1000 * medianRoutingTime(timedCalls, func(i int) { rank(texts[i%len(texts)]) }).Seconds()
			costs = append(costs, cost)
		}
	}
	return costs
}

func medianRoutingTime(runs int, run func(i int)) time.Duration {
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
