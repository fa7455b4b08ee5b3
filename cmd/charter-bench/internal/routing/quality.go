package routing

import (
	"math"
	"slices"
)

// Half selects queries. Make choices on Development, and report HeldOut.
type Half string

// The halves, and both together.
const (
	Development Half = "development"
	HeldOut     Half = "held-out"
	Both        Half = "both"
)

func (h Half) includes(t Task) bool { return h == Both || t.heldOut() == (h == HeldOut) }

// Quality holds one ranker's means over one set of queries.
type Quality struct {
	Ranker  string `json:"ranker"`
	Input   string `json:"input"`
	Queries int    `json:"queries"`
	// Recall is the share of the relevant documents that are among the first Cutoff.
	Cutoff int     `json:"cutoff"`
	Recall float64 `json:"recall"`
	// Lead is Charter's recall less this ranker's, and Margin half the width of its paired 95% interval.
	Lead     float64 `json:"lead"`
	Margin   float64 `json:"margin"`
	Recall10 float64 `json:"recall_at_10"`
	Hit1     float64 `json:"hit_at_1"`
	Returned float64 `json:"rules_returned"`
	// TextSaved counts the text of a returned document in full, even where a context would summarize it.
	TextSaved float64 `json:"text_saved"`
}

// outcomes holds one value for each query of a set.
type outcomes struct {
	name                                    string
	cutoff                                  int
	recall, recall10, hit1, returned, saved []float64
}

// MeasureQuality returns a row for each set of queries and each ranker.
func MeasureQuality(corpus []Document, tasks []Task, half Half) (rows []Quality) {
	all := collections(corpus, tasks)
	byRanker := make([][]*outcomes, len(rankers))
	for i, r := range rankers {
		for _, c := range all {
			byRanker[i] = c.score(r.build(c.documents), half, byRanker[i])
		}
	}
	for set, own := range byRanker[0] {
		for i, r := range rankers {
			o := byRanker[i][set]
			lead, margin := pairedDifference(own.recall, o.recall)
			rows = append(rows, Quality{
				Ranker: r.name, Input: o.name, Queries: len(o.recall), Cutoff: o.cutoff, Recall: mean(o.recall), Lead: lead, Margin: margin,
				Recall10: mean(o.recall10), Hit1: mean(o.hit1), Returned: mean(o.returned), TextSaved: mean(o.saved),
			})
		}
	}
	return rows
}

// score adds the outcome of each of the collection's queries to those of its set.
func (c collection) score(rank ranker, half Half, all []*outcomes) []*outcomes {
	size := func(d Document) float64 { return float64(len(d.Description) + len(d.Body)) }
	total := 0.0
	for _, d := range c.documents {
		total += size(d)
	}
	for _, set := range c.sets {
		for _, task := range set.tasks {
			if !half.includes(task) {
				continue
			}
			at := slices.IndexFunc(all, func(o *outcomes) bool { return o.name == set.name && o.cutoff == set.cutoff })
			if at < 0 {
				at, all = len(all), append(all, &outcomes{name: set.name, cutoff: set.cutoff})
			}
			ranked := rank(task)
			found := func(cutoff int) (n float64) {
				for _, doc := range ranked[:min(len(ranked), cutoff)] {
					if slices.Contains(task.Relevant, c.documents[doc].ID) {
						n++
					}
				}
				return n
			}
			shown := 0.0
			for _, doc := range ranked {
				shown += size(c.documents[doc])
			}
			o, relevant := all[at], float64(len(task.Relevant))
			o.recall, o.recall10, o.hit1 = append(o.recall, found(set.cutoff)/relevant), append(o.recall10, found(10)/relevant), append(o.hit1, found(1))
			o.returned, o.saved = append(o.returned, float64(len(ranked))), append(o.saved, 1-shown/max(total, 1))
		}
	}
	return all
}

func mean(values []float64) (sum float64) {
	for _, value := range values {
		sum += value
	}
	return sum / float64(max(len(values), 1))
}

// pairedDifference returns the mean of a less b, and half the width of its 95% interval by the normal approximation.
func pairedDifference(a, b []float64) (difference, margin float64) {
	difference = mean(a) - mean(b)
	squares, n := 0.0, float64(len(a))
	for i := range a {
		deviation := a[i] - b[i] - difference
		squares += deviation * deviation
	}
	return difference, 1.96 * math.Sqrt(squares/max(n-1, 1)/max(n, 1))
}

// Flood is how many rules a ranker returns, on average, for chat and for tasks that no rule is about.
type Flood struct {
	Ranker    string  `json:"ranker"`
	Documents int     `json:"documents"`
	Returned  float64 `json:"rules_returned"`
}

// MeasureFlood measures each ranker over the written rules, and over the corpus.
func MeasureFlood(corpus []Document) (rows []Flood) {
	for _, documents := range [][]Document{WrittenRules(), corpus} {
		for _, r := range rankers {
			rank := r.build(documents)
			var returned []float64
			for _, task := range readWritten[Task]("unrelated") {
				returned = append(returned, float64(len(rank(task))))
			}
			rows = append(rows, Flood{r.name, len(documents), mean(returned)})
		}
	}
	return rows
}
