package store_test

import (
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

func openWithRunner(t *testing.T) database {
	t.Helper()
	db := openWithFleets(t, "blog")
	require.NoError(t, db.Update(t.Context(), model.Org, func(tx *store.Tx) error {
		return tx.CreatePrincipal(t.Context(), "admin", model.Principal{Name: "runner", Role: model.RoleOrchestrator, FleetScope: model.FleetScope{AllFleets: true}})
	}))
	return db
}

func startSession(t *testing.T, tx *store.Tx, workspace string) model.Session {
	t.Helper()
	id := uuid.NewString()
	s := model.Session{SessionInfo: model.SessionInfo{ID: id, Fleet: "blog"}, WorkspaceID: workspace, ExternalID: id, Lineage: []string{id}, StartedBy: "runner"}
	entry, err := store.StartEntry(s, time.Hour)
	require.NoError(t, err)
	require.NoError(t, errOf(tx.Append(t.Context(), entry)))
	return s
}

func writeOf(s model.Session) store.Entry {
	return store.SessionEntry(s, model.EntryDecision, "runner", &model.Decision{Effect: model.Allow, CallID: "call", Facts: model.ActionFacts{Writes: []string{"a.go"}}})
}

func keepAll(h store.History) []model.Event { return h.Events }

func errOf[T any](_ T, err error) error { return err }

func TestALongHistoryIsReadAPageAtATime(t *testing.T) {
	t.Parallel()
	db, ctx := openWithRunner(t), t.Context()
	var reader model.Session
	require.NoError(t, db.Update(ctx, "blog", func(tx *store.Tx) error {
		reader = startSession(t, tx, "shared")
		peer, ended, stranger := startSession(t, tx, "shared"), startSession(t, tx, "shared"), startSession(t, tx, "other")
		entries := slices.Repeat([]store.Entry{writeOf(reader), writeOf(stranger), writeOf(peer)}, store.HistoryPage+10)
		// An entry may come long after the end of its session.
		return errOf(tx.Append(ctx, slices.Concat([]store.Entry{store.EndEntry(ended, "runner")}, entries, []store.Entry{writeOf(ended)})...))
	}))

	var seqs []int64
	h, err := db.History(ctx, reader, store.History{}, func(h store.History) []model.Event {
		assert.LessOrEqual(t, len(h.Events), store.HistoryPage)
		for _, event := range h.Events {
			seqs = append(seqs, event.Seq)
		}
		return nil
	})
	require.NoError(t, err)
	assert.Empty(t, h.Events)
	assert.Len(t, seqs, 2*(store.HistoryPage+10)+1)
	assert.True(t, slices.IsSorted(seqs))
	assert.Len(t, slices.Compact(seqs), len(seqs))
}

// countLiveRowsRead leaves out the entries of an index that lead to dead rows, which other tests' transactions keep from being removed.
const countLiveRowsRead = `SELECT sum(seq_tup_read + coalesce(idx_tup_fetch, 0)) FROM pg_stat_xact_user_tables`

// Postgres keeps the plans of these statements, from when the tables were empty or from their last statistics.
func TestASessionReadsNoMoreInAFleetWithAPast(t *testing.T) {
	t.Parallel()
	db, ctx := openWithRunner(t), t.Context()
	for _, table := range []string{"ledger", "sessions", "tokens", "versions"} {
		require.NoError(t, errOf(db.sql.Exec(ctx, `ALTER TABLE charter.`+table+` SET (autovacuum_enabled = false)`)))
	}
	var old model.Session
	var issuer model.Token
	require.NoError(t, db.Update(ctx, model.Org, func(tx *store.Tx) (err error) {
		issuer, _, err = tx.IssueToken(ctx, "admin", store.NewToken{Principal: "runner", TTL: time.Hour})
		return err
	}))
	require.NoError(t, db.Update(ctx, "blog", func(tx *store.Tx) error {
		old = startSession(t, tx, "old")
		return errOf(tx.Append(ctx, writeOf(old)))
	}))

	// play runs a whole session, and reads the record of one that has been silent since the start. It returns the rows that each call read.
	play := func(tx *store.Tx) map[string]int {
		read, total := map[string]int{}, 0
		note := func(call string, err error) {
			require.NoError(t, err, call)
			before := total
			require.NoError(t, store.QuerierOf(tx).QueryRow(ctx, countLiveRowsRead).Scan(&total))
			read[call] += total - before
		}
		note("", nil)
		s := startSession(t, tx, "shared")
		token, _, secret := store.TokenEntry("blog", "runner", store.NewToken{Principal: "runner", TTL: time.Hour, SessionID: s.ID, IssuedWith: issuer.ID})
		note("start", errOf(tx.Append(ctx, token)))
		note("authenticate", errOf(tx.Authenticate(ctx, secret)))
		checked, err := tx.Append(ctx, slices.Repeat([]store.Entry{writeOf(s)}, 20)...)
		note("check", err)
		note("record", errOf(tx.Append(ctx, store.ResultEntry(s, "runner", &store.RecordedDecision{Receipt: checked}, model.RecordedResult{DecisionSeq: checked.Seq}, ""))))
		for _, s := range []model.Session{s, old} {
			note("session", errOf(tx.Session(ctx, model.FleetScope{AllFleets: true}, s.ID)))
			note("tree", errOf(tx.Tree(ctx, s)))
			note("history", errOf(tx.History(ctx, s, store.History{}, keepAll)))
			note("decision of a call", errOf(tx.DecisionOfCall(ctx, s, "call")))
			note("deliveries", errOf(tx.Deliveries(ctx, s, 1, 10)))
			note("counter", errOf(tx.Counter(ctx, s.Fleet, store.CounterQuery{Scope: store.MarkScope(s, "mark")})))
			note("unmarked past", errOf(tx.Unmarked(ctx, s, "mark")))
			note("decisions that ran", errOf(tx.DecisionsThatRan(ctx, s.SessionInfo, checked.Seq+20, 100)))
			note("latest events", errOf(tx.LatestEvents(ctx, s, checked.Seq)))
			note("past", errOf(tx.HasPast(ctx, s)))
			note("turn", errOf(tx.TurnStart(ctx, s)))
			note("owed checks", errOf(tx.OwedChecks(ctx, s)))
			note("idleness", errOf(tx.MarkIdleIfSilent(ctx, s, time.Hour)))
		}
		note("verdict", errOf(tx.Append(ctx, store.VerdictEntry(s, "runner", model.RecordedVerdict{}, ""))))
		note("end", errOf(tx.Append(ctx, store.EndEntry(s, "runner"))))
		delete(read, "")
		return read
	}
	// The pool hands out the connection that it had back last, so these share their plans.
	playMany := func(sessions int) (last map[string]int) {
		for range sessions {
			require.NoError(t, db.Update(ctx, "blog", func(tx *store.Tx) error {
				last = play(tx)
				return nil
			}))
		}
		return last
	}

	for _, statistics := range []string{"none", "old"} {
		early := playMany(8)
		for call, rows := range playMany(60) {
			assert.LessOrEqual(t, rows, early[call]+20, "%s, with statistics %s", call, statistics)
		}
		require.NoError(t, errOf(db.sql.Exec(ctx, `ANALYZE charter.ledger`)))
	}
}
