package bench

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRoutingDataMustAgree(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "corpus.jsonl"), []byte(`{"id":"a","body":"x"}`), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "tasks.jsonl"), []byte(`{"task":"x","relevant":["b"]}`), 0o600))
	_, _, err := readRoutingData(dir)
	require.ErrorContains(t, err, `"b", which is not in corpus.jsonl`)
}
