package faults_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
	"github.com/charter-governance/charter/store/localpg"
)

// cluster is a Postgres of the test's own. It is started again if it dies.
type cluster struct {
	*localpg.Server
	// owner serves only to run SQL.
	owner   *servertest.Server
	dataDir string
}

// startCluster starts a new cluster or, over a link to its primary, a standby.
func startCluster(t *testing.T, primary *link) cluster {
	dir := t.TempDir()
	c := cluster{dataDir: filepath.Join(dir, "postgres", "data")}
	if primary != nil {
		program, err := localpg.FindProgram("pg_basebackup")
		if err != nil {
			t.Skipf("pg_basebackup is not installed: %v", err)
		}
		output, err := exec.Command(program, "--dbname", primary.urlAt(primary.Listen), "--pgdata", c.dataDir,
			"--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--no-manifest").CombinedOutput()
		require.NoError(t, err, string(output))
		// A standby has its primary's password, and cannot be given another.
		require.NoError(t, os.WriteFile(filepath.Join(dir, localpg.PasswordFile), []byte("*:*:*:postgres:"+primary.target.Password), 0o600))
	}
	c.Server = must(localpg.Start(t.Context(), localpg.Options{Dir: dir, Disposable: true}))(t)
	t.Cleanup(c.Stop)
	c.owner = &servertest.Server{DatabaseURL: c.URL()}
	return c
}

func (c cluster) await(t *testing.T, what, query string) {
	t.Helper()
	conn := c.owner.SQL(t)
	eventually(t, what, func() bool { return must(conn.Exec(t.Context(), query))(t).RowsAffected() > 0 })
}

// requireStandby makes every commit from now on wait for a standby.
func (c cluster) requireStandby(t *testing.T) {
	conn := c.owner.SQL(t)
	must(conn.Exec(t.Context(), `ALTER SYSTEM SET synchronous_standby_names = '*'`))(t)
	must(conn.Exec(t.Context(), `SELECT pg_reload_conf()`))(t)
	// It is the checkpointer that tells the other processes, before it takes up a request.
	c.await(t, "the setting is read", `SELECT WHERE current_setting('synchronous_standby_names') = '*'`)
	must(conn.Exec(t.Context(), `CHECKPOINT`))(t)
}

func (c cluster) kill(t *testing.T) {
	for _, pid := range append([]int{c.Pid()}, servertest.Column[int](t, c.owner, `SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()`)...) {
		_ = must(os.FindProcess(pid))(t).Kill() // It may have ended with the postmaster.
	}
}

func TestFailoverLosesNothing(t *testing.T) {
	for name, fence := range map[string]func(*testing.T, cluster, link){
		"the old primary is silent": func(t *testing.T, _ cluster, l link) { l.goSilent(t) },
		"the old primary returns as a standby": func(t *testing.T, c cluster, _ link) {
			require.NoError(t, os.WriteFile(filepath.Join(c.dataDir, "standby.signal"), nil, 0o644))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			primary := startCluster(t, nil)
			toPrimary, replication := newLink(t, primary.URL()), newLink(t, primary.URL())
			standby := startCluster(t, &replication)
			primary.requireStandby(t)
			both := toPrimary.urlAt(toPrimary.Listen+","+newBridge(t, standby.URL()).addr.String()) + "&target_session_attrs=read-write"
			p := serveOn(t, t.TempDir(), both)
			leaked := must(p.Admin.Access.CreateToken(t.Context(), &charterv1.CreateTokenRequest{Principal: "admin"}))(t)
			checkpoint := must(p.Admin.Audit.CreateCheckpoint(t.Context(), &charterv1.CreateCheckpointRequest{}))(t).GetCheckpoint()
			l := startLoad(t, p)
			l.awaitProgress(t)
			must(p.Admin.Access.RevokeToken(t.Context(), &charterv1.RevokeTokenRequest{Id: leaked.GetToken().GetId()}))(t)

			// The primary dies ahead of its standby, so an answer that did not wait for it is lost.
			replication.goSilent(t)
			primary.await(t, "the standby is behind", `SELECT FROM pg_stat_replication WHERE flush_lsn < pg_current_wal_flush_lsn()`)
			fence(t, primary, toPrimary)
			primary.kill(t)
			replication.Stop()
			require.Equal(t, []bool{true}, servertest.Column[bool](t, standby.owner, `SELECT pg_promote()`))

			// A replica that starts now must get past the old primary too.
			late := launch(t, p.DataDir, both, nil)
			promoted := time.Now()
			l.awaitProgress(t)
			assert.Less(t, time.Since(promoted), promptly, "no connection to the old primary holds up the new")
			p.DatabaseURL = standby.URL()
			l.assertNothingLost(t, p.Server)
			for _, replica := range []*process{p, late.await(t).connect(t)} {
				_, err := replica.Dial(t, leaked.GetSecret()).Access.WhoAmI(t.Context(), &charterv1.WhoAmIRequest{})
				assert.Equal(t, codes.Unauthenticated, status.Code(err))
				verifyLedger(t, replica.Server, checkpoint)
			}
		})
	}
}

// A commit that is given up while it waits for the standby shows on the primary all the same. So a
// retry finds nothing to do, and must still not answer for what a failover would lose.
func TestARetryWaitsForTheStandbyToo(t *testing.T) {
	t.Parallel()
	primary := startCluster(t, nil)
	p, ctx := serveOn(t, t.TempDir(), primary.URL()), t.Context()
	must(learn(ctx, p.Orchestrator, p.Admin, "notes", "1.0.0"))(t)
	token := must(p.Admin.Access.CreateToken(ctx, &charterv1.CreateTokenRequest{Principal: "admin"}))(t).GetToken()
	session := p.Session(t)
	primary.requireStandby(t)

	conn := p.SQL(t)
	for name, change := range map[string]func() error{
		"revoke a skill": func() error {
			return errOf(p.Admin.Skills.RevokeSkill(ctx, &charterv1.RevokeSkillRequest{Name: "notes", Version: "1.0.0", Reason: "drill"}))
		},
		"revoke a token": func() error {
			return errOf(p.Admin.Access.RevokeToken(ctx, &charterv1.RevokeTokenRequest{Id: token.GetId()}))
		},
		"halt a session": func() error {
			return errOf(p.Admin.Sessions.HaltSession(ctx, &charterv1.HaltSessionRequest{SessionId: session.ID, Reason: "drill"}))
		},
		"halt a fleet": func() error {
			return errOf(p.Admin.Fleets.HaltFleet(ctx, &charterv1.HaltFleetRequest{Reason: "drill"}))
		},
	} {
		for attempt := range 2 {
			ended := make(chan error, 1)
			go func() { ended <- change() }()
			eventually(t, "the call ends", func() bool {
				must(conn.Exec(ctx, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'`))(t)
				return len(ended) > 0
			})
			assert.Equal(t, codes.Unavailable, status.Code(<-ended), "%s, attempt %d", name, attempt+1)
		}
	}
}

// An asynchronous standby may lack a session or a token. Neither could then be halted or revoked, so neither may go on from memory once the gap is accepted.
func TestWhatAFailoverLostIsForgotten(t *testing.T) {
	t.Parallel()
	primary := startCluster(t, nil)
	toPrimary, replication := newLink(t, primary.URL()), newLink(t, primary.URL())
	standby := startCluster(t, &replication)
	p, ctx := serveOn(t, t.TempDir(), toPrimary.urlAt(toPrimary.Listen+","+newBridge(t, standby.URL()).addr.String())), t.Context()
	kept := p.Session(t)
	written := servertest.Column[string](t, primary.owner, `SELECT pg_current_wal_flush_lsn()::text`)[0]
	standby.await(t, "the standby has the session", `SELECT WHERE pg_last_wal_replay_lsn() >= '`+written+`'`)
	replication.Stop()

	token := must(p.Admin.Access.CreateToken(ctx, &charterv1.CreateTokenRequest{Principal: "orchestrator"}))(t).GetSecret()
	lost := map[codes.Code]*client.Session{codes.NotFound: p.Session(t), codes.Unauthenticated: p.Dial(t, token).Session(kept.ID)}
	for _, session := range lost {
		must(session.Check(ctx, harmless))(t)
	}
	toPrimary.Stop()
	require.Equal(t, []bool{true}, servertest.Column[bool](t, standby.owner, `SELECT pg_promote()`))

	requireGap(t, p, kept)
	acceptGap(t, p, standby.URL())
	assert.Equal(t, allow, effectOf(t, kept, harmless))
	for code, session := range lost {
		assert.Equal(t, code, status.Code(errOf(session.Check(ctx, harmless))))
	}
}
