package faults_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
	"github.com/charter-governance/charter/store/storetest"
)

func succeeds(t *testing.T, args ...string) string {
	t.Helper()
	output, err := run(t, args...)
	require.NoError(t, err, output)
	return output
}

func fails(t *testing.T, why string, args ...string) {
	t.Helper()
	output, err := run(t, args...)
	require.Error(t, err, output)
	require.Contains(t, output, why)
}

func filesIn(t *testing.T, dir string) []string {
	return must(filepath.Glob(filepath.Join(dir, "*")))(t)
}

func TestABackupMovesCharterToANewMachineAndBack(t *testing.T) {
	t.Parallel()
	p, files, newFolder := serve(t), t.TempDir(), filepath.Join(t.TempDir(), "data")
	populate(t, p.Server)
	checkpoint := must(p.Admin.Audit.CreateCheckpoint(t.Context(), &charterv1.CreateCheckpointRequest{}))(t).GetCheckpoint()
	file := filepath.Join(files, "charter.backup")
	backUp := []string{"backup", file, "--data-dir", p.DataDir, "--database-url", p.DatabaseURL}
	assert.Contains(t, succeeds(t, backUp...), "admin.token, checkpoints/latest.json, console.key, orchestrator.token, signing.key")
	assert.Equal(t, os.FileMode(0o600), must(os.Stat(file))(t).Mode())
	fails(t, "exists already", backUp...)
	fails(t, "holds no Charter", "backup", file+"2", "--data-dir", p.DataDir, "--database-url", storetest.EmptyURL(t))
	assert.Equal(t, []string{file}, filesIn(t, files))

	whole, cut := must(os.ReadFile(file))(t), filepath.Join(t.TempDir(), "cut.backup")
	require.NoError(t, os.WriteFile(cut, whole[:len(whole)-1], 0o600))
	fails(t, "cut short or damaged", "restore", cut, "--data-dir", newFolder)
	fails(t, "never overwrites one", "restore", file, "--data-dir", newFolder, "--database-url", p.DatabaseURL)
	assert.NoDirExists(t, newFolder)

	restored := succeeds(t, "restore", file, "--data-dir", newFolder)
	assert.Regexp(t, `(?m)^default .* agrees at \d+ +intact$`, restored)
	assert.Contains(t, restored, "revoked since work again")
	fails(t, "never overwrites one", "restore", file, "--data-dir", newFolder)
	moved := serveOn(t, newFolder, "")
	assert.False(t, moved.ready.FirstStart)
	assert.Equal(t, p.saved(t, "signing.key"), moved.saved(t, "signing.key"))
	assertPopulated(t, moved.Server, checkpoint)
	moved.stop(t)

	// With no server, and nothing lost, the same data folder finds no gap.
	again, url := filepath.Join(files, "again.backup"), storetest.EmptyURL(t)
	succeeds(t, "backup", again, "--data-dir", newFolder)
	succeeds(t, "restore", again, "--data-dir", newFolder, "--database-url", url)
	assert.Contains(t, succeeds(t, "audit", "verify", "--offline", "--data-dir", newFolder), "intact", "the folder still uses its own database")
	assert.Equal(t, allow, effectOf(t, serveOn(t, newFolder, url).Session(t), harmless))
}

func TestARestoreRefusesOtherKeysAndABrokenLedger(t *testing.T) {
	t.Parallel()
	p, other, files := serve(t), serve(t), t.TempDir()
	p.Session(t)
	p.stop(t)
	must(p.SQL(t).Exec(t.Context(), `ALTER TABLE charter.ledger DISABLE TRIGGER USER; UPDATE charter.ledger SET actor = 'admin' WHERE kind = 'session_started'`))(t)
	file, keyless, url, folder := filepath.Join(files, "a"), filepath.Join(files, "b"), storetest.EmptyURL(t), t.TempDir()
	succeeds(t, "backup", file, "--data-dir", p.DataDir, "--database-url", p.DatabaseURL)
	mount(t, other.DataDir, map[string]string{"webhook.key": generatedKeys(t)["webhook.key"]})
	withOthersFolder := succeeds(t, "backup", keyless, "--data-dir", other.DataDir, "--database-url", p.DatabaseURL)
	assert.Contains(t, withOthersFolder, "the backup lacks signing.key")
	assert.NotContains(t, withOthersFolder, "It also holds")

	fails(t, "never overwrites a key", "restore", file, "--data-dir", other.DataDir, "--database-url", url)
	fails(t, "entry 3: it does not match its hash", "restore", file, "--data-dir", folder, "--database-url", url)
	assert.NoFileExists(t, filepath.Join(folder, "signing.key"))
	kept := succeeds(t, "restore", keyless, "--data-dir", folder, "--database-url", url, "--allow-broken")
	assert.Contains(t, kept, "BROKEN")
	assert.Contains(t, kept, "charter audit rotate-key")
}

func TestARestoreOfAnOldBackupIsAGap(t *testing.T) {
	t.Parallel()
	p, ctx := serve(t), t.Context()
	must(learn(ctx, p.Orchestrator, p.Admin, "notes", "1.0.0"))(t)
	session, file, url := p.Session(t), filepath.Join(t.TempDir(), "charter.backup"), storetest.EmptyURL(t)
	succeeds(t, "backup", file, "--data-dir", p.DataDir, "--database-url", p.DatabaseURL)
	must(p.Admin.Skills.RevokeSkill(ctx, &charterv1.RevokeSkillRequest{Name: "notes", Version: "1.0.0", Reason: "it leaks"}))(t)
	p.kill(t)

	here := []string{"--data-dir", p.DataDir, "--database-url", url}
	assert.Contains(t, succeeds(t, append([]string{"restore", file}, here...)...), "notes@1.0.0 revoked")
	p = serveOn(t, p.DataDir, url)
	requireGap(t, p, p.Orchestrator.Session(session.ID))
	fails(t, "no admin has accepted", "audit", "verify", "--data-dir", p.DataDir)
	gaps := succeeds(t, append([]string{"audit", "gaps"}, here...)...)
	assert.Equal(t, 1, strings.Count(gaps, "notes@1.0.0 revoked"), gaps)
	must(p.Admin.Skills.RevokeSkill(ctx, &charterv1.RevokeSkillRequest{Name: "notes", Version: "1.0.0", Reason: "it leaks"}))(t)

	fails(t, "--reason", append([]string{"audit", "accept-gap", "--reason", " "}, here...)...)
	acceptGap(t, p, url)
	assert.Equal(t, allow, effectOf(t, p.Orchestrator.Session(session.ID), harmless))
	assert.Contains(t, succeeds(t, "audit", "verify", "--data-dir", p.DataDir), "an admin accepted that, 1 time")
	assert.Equal(t, []string{"drill"}, servertest.Column[string](t, p.Server, `SELECT body ->> 'reason' FROM audit.events WHERE kind = 'gap_accepted'`))
	p.stop(t)
	assert.Regexp(t, `(?m)^default +(\d+) +\d+ +agrees at \d+ +intact$`, succeeds(t, append([]string{"audit", "verify"}, here...)...))
}

func TestABackupThatIsTakenAroundAGapRestores(t *testing.T) {
	t.Parallel()
	p, files, url := serve(t), t.TempDir(), storetest.EmptyURL(t)
	old, during, after := filepath.Join(files, "old"), filepath.Join(files, "during"), filepath.Join(files, "after")
	succeeds(t, "backup", old, "--data-dir", p.DataDir, "--database-url", p.DatabaseURL)
	p.Session(t)
	p.stop(t)
	here := func(args ...string) string {
		return succeeds(t, append(args, "--data-dir", p.DataDir, "--database-url", url)...)
	}
	here("restore", old)
	assert.Contains(t, here("backup", during), "The backup has that gap")
	here("audit", "accept-gap", "--reason", "drill")
	here("backup", after)

	assert.Contains(t, succeeds(t, "restore", during, "--data-dir", t.TempDir(), "--database-url", storetest.EmptyURL(t)), "Nothing is permitted until")
	folder, lastURL := t.TempDir(), storetest.EmptyURL(t)
	succeeds(t, "restore", after, "--data-dir", folder, "--database-url", lastURL)
	for _, p := range []*process{serveOn(t, p.DataDir, url), serveOn(t, folder, lastURL)} {
		assert.Equal(t, allow, effectOf(t, p.Session(t), harmless))
		assert.NotContains(t, p.log(t), "has gone back")
	}
}

// requireGap waits for the database to answer, and expects that nothing was permitted meanwhile.
func requireGap(t *testing.T, p *process, session *client.Session) {
	t.Helper()
	eventually(t, "the gap is told of", func() bool {
		err := errOf(session.Check(t.Context(), harmless))
		require.Error(t, err)
		return client.Reason(err) == "DATABASE_WENT_BACK"
	})
	code, body := p.get(t, "/readyz")
	assert.Equal(t, http.StatusServiceUnavailable, code)
	assert.Contains(t, body, "went back")
	assert.EqualValues(t, 1, p.metric(t, "charter_database_went_back"))
	assert.Contains(t, p.log(t), "the database has gone back")
}

func acceptGap(t *testing.T, p *process, url string) {
	t.Helper()
	succeeds(t, "audit", "accept-gap", "--reason", "drill", "--data-dir", p.DataDir, "--database-url", url)
	eventually(t, "the replica is ready", func() bool { return p.serving(t.Context()) })
	assert.Zero(t, p.metric(t, "charter_database_went_back"))
	assert.Zero(t, p.metric(t, "charter_checkpoint_broken_ledgers"))
	assert.Positive(t, p.metric(t, "charter_checkpoint_age_seconds"))
}

func TestADatabaseThatIsEmptiedUnderAServerIsAGap(t *testing.T) {
	t.Parallel()
	p, file := serve(t), filepath.Join(t.TempDir(), "charter.backup")
	session, here := p.Session(t), []string{"--data-dir", p.DataDir, "--database-url", p.DatabaseURL}
	succeeds(t, append([]string{"backup", file}, here...)...)
	must(p.SQL(t).Exec(t.Context(), `
		SET deadlock_timeout = '1min'; DROP SCHEMA audit, charter CASCADE;
		SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()`))(t)
	eventually(t, "the log tells of it", func() bool { return strings.Contains(p.log(t), "no longer holds Charter's tables") })
	requireGap(t, p, session)
	fails(t, "holds no Charter", append([]string{"audit", "gaps"}, here...)...)

	succeeds(t, append([]string{"restore", file}, here...)...)
	eventually(t, "calls are served again", func() bool { return errOf(session.Check(t.Context(), harmless)) == nil })
}

func TestARestoreLeavesItsTokensBesideOthers(t *testing.T) {
	t.Parallel()
	p, file, folder := serve(t), filepath.Join(t.TempDir(), "charter.backup"), t.TempDir()
	succeeds(t, "backup", file, "--data-dir", p.DataDir, "--database-url", p.DatabaseURL)
	mount(t, folder, map[string]string{"orchestrator.token": "of-a-later-database"})
	assert.Contains(t, succeeds(t, "restore", file, "--data-dir", folder, "--database-url", storetest.EmptyURL(t)), "orchestrator.token.from-backup")
	read := func(dir, name string) string {
		return strings.TrimSpace(string(must(os.ReadFile(filepath.Join(dir, name)))(t)))
	}
	assert.Equal(t, "of-a-later-database", read(folder, "orchestrator.token"))
	assert.Equal(t, read(p.DataDir, "orchestrator.token"), read(folder, "orchestrator.token.from-backup"))
}
