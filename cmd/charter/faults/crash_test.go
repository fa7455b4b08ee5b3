package faults_test

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/charter-governance/charter/client"
	"github.com/charter-governance/charter/server/servertest"
	"github.com/charter-governance/charter/store/localpg"
)

// load keeps a server busy, and remembers what it acknowledged.
type load struct {
	stop func()

	mu                   sync.Mutex
	decisions, approvals []string
	failures             map[codes.Code]int
}

func startLoad(t *testing.T, p *process) *load {
	ctx, cancel := context.WithCancel(t.Context())
	var workers sync.WaitGroup
	l := &load{failures: map[codes.Code]int{}, stop: func() { cancel(); workers.Wait() }}
	t.Cleanup(l.stop)
	repeat := func(acknowledged *[]string, call func(round int) (string, error)) {
		workers.Go(func() {
			for round, retry := 0, time.Tick(20*time.Millisecond); ctx.Err() == nil; round++ {
				id, err := call(round)
				l.note(acknowledged, id, err)
				if err != nil {
					<-retry
				}
			}
		})
	}
	for _, orchestrator := range []*client.Client{p.Orchestrator, streaming(t, p.Server)} {
		session := orchestrator.Session(p.Session(t).ID)
		for range 6 {
			repeat(&l.decisions, func(int) (string, error) {
				decision, err := session.Check(ctx, harmless)
				return decision.GetDecisionId(), err
			})
		}
	}
	repeat(&l.approvals, func(round int) (string, error) {
		skill, err := learn(ctx, p.Orchestrator, p.Admin, "notes", fmt.Sprintf("1.0.%d", round))
		return skill.GetDigest(), err
	})
	return l
}

func (l *load) note(acknowledged *[]string, id string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil {
		*acknowledged = append(*acknowledged, id)
	} else if status.Code(err) != codes.Canceled {
		l.failures[status.Code(err)]++
	}
}

func (l *load) counts() (decisions, approvals int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.decisions), len(l.approvals)
}

func (l *load) awaitProgress(t *testing.T) {
	t.Helper()
	decisions, approvals := l.counts()
	eventually(t, "checks and approvals are answered", func() bool {
		d, a := l.counts()
		return d > decisions+100 && a > approvals+2
	})
}

// assertNothingLost stops the load, and looks in the database for all that was acknowledged.
func (l *load) assertNothingLost(t *testing.T, s *servertest.Server) {
	t.Helper()
	l.stop()
	t.Logf("acknowledged %d decisions and %d approvals; failures: %v", len(l.decisions), len(l.approvals), l.failures)
	assert.Positive(t, l.failures[codes.Unavailable], "the fault met no call")
	assert.Len(t, l.failures, 1, "a fault shows as UNAVAILABLE alone")
	// EXCEPT ALL, so that an id acknowledged twice is a loss too.
	assert.Empty(t, servertest.Column[string](t, s, `SELECT unnest($1::text[]) EXCEPT ALL SELECT decision_id FROM audit.decisions`, l.decisions))
	assert.Empty(t, servertest.Column[string](t, s,
		`SELECT unnest($1::text[]) EXCEPT ALL SELECT digest FROM audit.approval_history WHERE action = 'approved'`, l.approvals))
	verifyLedger(t, s, nil)
}

func TestKillingAReplicaOrPostgresLosesNothing(t *testing.T) {
	dir := t.TempDir()
	p := serveOn(t, dir, "")
	require.Equal(t, []string{"on", "on"}, servertest.Column[string](t, p.Server, `SELECT setting FROM pg_settings WHERE name IN ('fsync', 'synchronous_commit')`))

	t.Log("a second replica is killed, and started again")
	second := serveOn(t, dir, p.DatabaseURL)
	l := startLoad(t, second)
	l.awaitProgress(t)
	second.kill(t)
	second = serveOn(t, dir, p.DatabaseURL, "--listen", second.Addr)
	l.awaitProgress(t)

	t.Log("Postgres is killed with all its processes")
	killed := postmaster(t, p)
	for _, pid := range append([]int{killed}, servertest.Column[int](t, p.Server, `SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()`)...) {
		_ = must(os.FindProcess(pid))(t).Kill() // It may have ended with the postmaster.
	}
	eventually(t, "Postgres crashes", func() bool { return strings.Contains(p.log(t), "Postgres stopped unexpectedly") })
	l.awaitProgress(t)
	assert.NotEqual(t, killed, postmaster(t, p))

	t.Log("the replica that runs Postgres is killed, and started again")
	p.kill(t)
	p = serveOn(t, dir, "")
	assert.False(t, p.ready.FirstStart)
	l.awaitProgress(t)
	l.assertNothingLost(t, second.Server)

	t.Log("Postgres stops with its replica")
	p.stop(t)
	_, running := localpg.Running(dir)
	assert.False(t, running)
	assert.NoFileExists(t, dir+"/postgres/data/postmaster.pid")
}

func postmaster(t *testing.T, p *process) int {
	t.Helper()
	pid, _, _ := strings.Cut(p.saved(t, "postgres/data/postmaster.pid"), "\n")
	return must(strconv.Atoi(pid))(t)
}
