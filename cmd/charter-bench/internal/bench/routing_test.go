package bench

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRoutingScores(t *testing.T) {
	t.Parallel()
	corpus := []routingDocument{{ID: "a", Body: "1"}, {ID: "b", Body: "22"}, {ID: "c", Body: "55555"}}
	tasks := []routingTask{{Task: "x", Relevant: []string{"a"}}, {Task: "y", Relevant: []string{"b", "c"}}}
	got := scoreRanker(func(string) []int { return []int{0, 1} }, corpus, tasks)
	require.Equal(t, routingQuality{Recall29: 0.75, Recall10: 0.75, Hit1: 0.5, Hit5: 1, Returned: 2, TextSaved: 0.625}, got)
}

func TestRankersSeeTheTextButNotTheID(t *testing.T) {
	t.Parallel()
	corpus := []routingDocument{{ID: "kafka", Body: "Bake bread."}, {ID: "bread", Body: "Partition Kafka topics."}}
	for _, r := range rankers {
		require.Equal(t, []int{1}, r.build(corpus)("kafka"), r.name)
	}
}

func TestRoutingDataMustAgree(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "corpus.jsonl"), []byte(`{"id":"a","body":"x"}`), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "tasks.jsonl"), []byte(`{"task":"x","relevant":["b"]}`), 0o600))
	_, _, err := readRoutingData(dir)
	require.ErrorContains(t, err, `"b", which is not in corpus.jsonl`)
}
