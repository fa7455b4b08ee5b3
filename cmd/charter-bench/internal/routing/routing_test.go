package routing

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestScores(t *testing.T) {
	t.Parallel()
	tasks := []Task{{Task: "x", Relevant: []string{"a"}}, {Task: "y", Relevant: []string{"b", "c"}}}
	c := collection{[]Document{{ID: "a", Body: "1"}, {ID: "b", Body: "22"}, {ID: "c", Body: "55555"}}, []querySet{{"set", 2, tasks}}}
	require.Equal(t, []*outcomes{{
		name: "set", cutoff: 2, recall: []float64{1, 0.5}, recall10: []float64{1, 0.5}, hit1: []float64{1, 0}, returned: []float64{2, 2}, saved: []float64{0.625, 0.625},
	}}, c.score(func(Task) []int { return []int{0, 1} }, Both, nil))
}

func TestPairedDifference(t *testing.T) {
	t.Parallel()
	difference, margin := pairedDifference([]float64{1, 1, 1, 0}, []float64{0, 1, 1, 0})
	require.InDelta(t, 0.25, difference, 1e-9)
	require.InDelta(t, 1.96*0.25, margin, 1e-9)
}

func TestRankersSeeTheTextButNotTheID(t *testing.T) {
	t.Parallel()
	corpus := []Document{{ID: "kafka", Body: "Bake bread."}, {ID: "bread", Body: "Partition Kafka topics."}}
	for _, r := range rankers {
		require.Equal(t, []int{1}, r.build(corpus)(Task{Task: "kafka"}), r.name)
	}
}

func TestAQueryMadeFromADocumentIsNotInIt(t *testing.T) {
	t.Parallel()
	var body strings.Builder
	for i := range 8 * passageWords {
		fmt.Fprintf(&body, "line%dend\n", i)
	}
	corpus := []Document{{ID: "a", Name: "zebra", Description: "All about zebras", Body: body.String()}}
	bodies, descriptions := withoutDescriptions(corpus)
	require.Equal(t, []Document{{ID: "a", Body: body.String()}}, bodies)
	require.Equal(t, "All about zebras", descriptions[0].Task)
	shortened, passages := withoutAPassage(corpus)
	require.Len(t, strings.Fields(passages[0].Task), passageWords)
	for _, word := range strings.Fields(passages[0].Task) {
		require.NotContains(t, shortened[0].Body, word)
	}
}

func TestHalvesShareNoDocument(t *testing.T) {
	t.Parallel()
	halves := map[Half]int{}
	for _, rule := range WrittenRules() {
		for _, half := range []Half{Development, HeldOut} {
			if half.includes(Task{Task: string(half), Relevant: []string{rule.ID}}) {
				halves[half]++
			}
		}
	}
	require.Equal(t, map[Half]int{Development: 41, HeldOut: 39}, halves)
}

// The written rules need no public data, so they guard every change to the ranker.
func TestCharterLeadsItsPeersOnTheWrittenRules(t *testing.T) {
	t.Parallel()
	rows := MeasureQuality(nil, nil, HeldOut)
	require.Len(t, rows, 2*len(rankers))
	for _, row := range rows {
		require.True(t, row.Ranker == "charter" || row.Lead > row.Margin, "%+v", row)
	}
	flood := MeasureFlood(nil)
	require.Less(t, 2*flood[0].Returned, flood[1].Returned)
}
