package upgrade_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A backup before an upgrade has the release's schema, and must leave the release able to serve.
func TestABackupOfTheReleaseRestores(t *testing.T) {
	needRelease(t)
	m := newMachine(t)
	h := fill(m.serve(released))
	m.charter(today, "backup", "charter.backup")
	h.stop()
	m.serve(released).stop()

	require.NoError(t, os.RemoveAll(m.dataDir))
	assert.Contains(t, m.charter(today, "restore", "charter.backup"), "revoke these SQL logins")
	h.connect(m.serve(today))
	require.False(t, h.firstStart)
	h.verify(today)
	h.carryOnEvidence()
	h.carryOnSkills()

	// In place, the data folder knows what the backup lacks.
	h.stop()
	require.NoError(t, os.Rename(filepath.Join(m.dataDir, "postgres"), filepath.Join(t.TempDir(), "postgres")))
	assert.Contains(t, m.charter(today, "restore", "charter.backup"), "The database went back")
	m.charter(today, "audit", "accept-gap", "--reason", "A drill")
	h.connect(m.serve(today))
	expect(t, h.session("resumed"), bash("ls"), allow)
	m.charter(today, "audit", "verify")
}
