//go:build linux || darwin

package agents

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhoIsUnderAnAgent(t *testing.T) {
	parent, _ := findProcess(os.Getppid())
	// This process stands for a host that runs and is no ancestor.
	running, _ := findProcess(os.Getpid())
	ended := process{pid: parent.pid, started: parent.started + 1}
	for name, test := range map[string]struct {
		host          process
		outside, want bool
		conversation  string
	}{
		"below the host":                       {host: parent, want: true},
		"below a later process with its id":    {host: ended},
		"beside the host":                      {host: running, conversation: "another"},
		"detached from the host":               {host: running, conversation: "noted", want: true},
		"in an editor that outlived the host":  {host: ended, conversation: "noted"},
		"in a sandbox":                         {host: ended, outside: true, conversation: "noted", want: true},
		"in the sandbox of an ungoverned host": {host: ended, outside: true, conversation: "another"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("CODEX_THREAD_ID", test.conversation)
			dir, agent := t.TempDir(), Agent{PID: test.host.pid, Started: test.host.started, Namespace: namespace()}
			if test.outside {
				agent.Namespace = "pid:[1]"
			}
			text, err := json.Marshal(agent)
			require.NoError(t, err)
			require.NoError(t, os.Mkdir(filepath.Join(dir, notesFolder), 0o700))
			require.NoError(t, os.WriteFile(filepath.Join(dir, notesFolder, noteName(test.host, "noted")), text, 0o600))
			assert.Equal(t, test.want, Find(dir) != nil)
		})
	}
}

func TestNotesGoWithTheirHostsAndMakeNoDataFolder(t *testing.T) {
	t.Parallel()
	running, _ := findProcess(os.Getpid())
	h := Hook{DataDir: filepath.Join(t.TempDir(), "data"), Conversation: "../one"}
	require.NoError(t, h.note("claude", running))
	require.NoDirExists(t, h.DataDir)

	require.NoError(t, os.Mkdir(h.DataDir, 0o700))
	require.NoError(t, h.note("claude", process{pid: running.pid, started: running.started + 1}))
	require.NoError(t, h.note("claude", running))
	h.Conversation = "two"
	require.NoError(t, h.note("claude", running))
	notes := readNotes(h.DataDir)
	assert.Len(t, notes, 2)
	assert.Contains(t, notes, noteName(running, "../one"))
}

func TestAHookWithItsOwnTokenNotesItsHostWhereNoServerRuns(t *testing.T) {
	t.Parallel()
	parent, _ := findProcess(os.Getppid())
	h := Hook{DataDir: filepath.Join(t.TempDir(), "share", "data"), Conversation: "one", HasOwnToken: true}
	require.NoError(t, h.note("claude", parent))
	assert.NotNil(t, Find(h.DataDir))
}

// BenchmarkAdmit is what every event costs once its host is noted.
func BenchmarkAdmit(b *testing.B) {
	h := Hook{DataDir: b.TempDir(), Conversation: "one", Hosts: []string{"claude"}}
	for b.Loop() {
		sender, _ := eventSender()
		sender.hostAmong(h.Hosts)
		require.NoError(b, h.note("claude", sender))
	}
}
