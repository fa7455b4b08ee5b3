package migrations

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

const progressInterval = 2 * time.Second

// A stage is what a migration is doing. Its detail, if it has one, is a query for a few words more.
type stage struct{ text, detail string }

const buildDetail = `
	SELECT phase || CASE WHEN phase LIKE 'waiting%' THEN coalesce(', process ' || nullif(current_locker_pid, 0), '')
	                     WHEN tuples_total > 0 THEN ', ' || 100 * tuples_done / tuples_total || '%'
	                     WHEN blocks_total > 0 THEN ', ' || 100 * blocks_done / blocks_total || '%' ELSE '' END
	FROM pg_stat_progress_create_index WHERE datname = current_database() AND phase IS NOT NULL`

var (
	changingSchema = stage{text: "changing the schema"}
	waitingForTurn = stage{"waiting for another process that is migrating", buildDetail}
	waitingForLock = stage{"waiting for a table or view that is in use", `
		SELECT 'the oldest user is process ' || pid
		FROM pg_locks JOIN pg_class ON pg_class.oid = relation JOIN pg_stat_activity USING (pid)
		WHERE database = datid AND datname = current_database() AND granted AND relnamespace::regnamespace::text IN ('charter', 'audit')
		  AND xact_start < now() - interval '1 s'
		ORDER BY xact_start LIMIT 1`}
)

// progress shows one migration's start and end, and its stage at intervals between.
type progress struct {
	title   string
	show    func(string)
	started time.Time
	stage   atomic.Pointer[stage]
	stop    func()
}

func startProgress(ctx context.Context, databaseURL, title string, show func(string)) *progress {
	p := &progress{title: title, show: show, started: time.Now()}
	p.enter(changingSchema)
	show(title + ": started")

	ctx, cancel := context.WithCancel(ctx)
	var reporter sync.WaitGroup
	p.stop = func() { cancel(); reporter.Wait() }
	reporter.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(progressInterval):
				if line := p.stage.Load().describe(ctx, databaseURL); ctx.Err() == nil {
					show(fmt.Sprintf("%s, %s: %s", title, time.Since(p.started).Round(time.Second), line))
				}
			}
		}
	})
	return p
}

func (p *progress) enter(s stage) { p.stage.Store(&s) }

func (p *progress) finish() {
	p.stop()
	p.show(fmt.Sprintf("%s: done in %s", p.title, time.Since(p.started).Round(time.Millisecond)))
}

// describe leaves out a detail that it cannot get. It must not ask within the migration's
// transaction: an index build that saw the query's snapshot would wait for that transaction to end.
func (s *stage) describe(ctx context.Context, databaseURL string) string {
	if s.detail == "" {
		return s.text
	}
	ctx, cancel := context.WithTimeout(ctx, progressInterval)
	defer cancel()
	conn, err := connect(ctx, databaseURL)
	if err != nil {
		return s.text
	}
	defer conn.Close(ctx)
	var detail string
	if conn.QueryRow(ctx, s.detail).Scan(&detail) != nil {
		return s.text
	}
	return s.text + " (" + detail + ")"
}
