package serve

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/cmd/charter/internal/secrets"
	"github.com/charter-governance/charter/server/console"
)

func TestReplicasThatStartTogetherShareOneConsoleKey(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "data")
	var keys [8]console.Key
	var starts sync.WaitGroup
	for i := range keys {
		starts.Go(func() {
			var err error
			keys[i], err = loadConsoleKey(dir)
			assert.NoError(t, err)
		})
	}
	starts.Wait()
	require.NotZero(t, keys[0])
	for _, key := range keys {
		require.Equal(t, keys[0], key)
	}
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, files, 1)
	info, err := files[0].Info()
	require.NoError(t, err)
	require.EqualValues(t, 0o600, info.Mode())
}

func TestTheConsoleKeyIsReadAsSavedOrRefused(t *testing.T) {
	t.Parallel()
	const digits = "AB" + "00000000000000000000000000000000000000000000000000000000000000"
	for text, usable := range map[string]bool{
		digits: true, "\ufeff" + digits + "\r\n": true,
		"": false, "password": false, digits[2:]: false, digits + "00": false,
	} {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, secrets.ConsoleKeyFile), []byte(text), 0o600))
		key, err := loadConsoleKey(dir)
		if usable {
			require.NoError(t, err)
			require.Equal(t, console.Key{0xAB}, key)
		} else {
			require.ErrorContains(t, err, secrets.ConsoleKeyFile, "%q", text)
			require.Zero(t, key)
		}
	}
}
