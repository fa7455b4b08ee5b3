package store_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
	"github.com/charter-governance/charter/store/storetest"
)

type database struct {
	*store.Store
	url string
	sql *pgx.Conn
}

func openWithFleets(t *testing.T, fleets ...string) database {
	t.Helper()
	db := database{url: storetest.URL(t)}
	db.Store = db.replica(t)
	var err error
	db.sql, err = pgx.Connect(t.Context(), db.url)
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.sql.Close(context.Background()) })
	for _, fleet := range fleets {
		require.NoError(t, db.Update(t.Context(), model.Org, func(tx *store.Tx) error { return tx.CreateFleet(t.Context(), "admin", fleet) }))
	}
	return db
}

func (db database) replica(t *testing.T) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), db.url)
	require.NoError(t, err)
	t.Cleanup(s.Close)
	return s
}

func (db database) text(t *testing.T, sql string, args ...any) (value string) {
	t.Helper()
	require.NoError(t, db.sql.QueryRow(t.Context(), sql, args...).Scan(&value))
	return value
}

func decision(fleet, command string) store.Entry {
	return store.Entry{Fleet: fleet, Kind: model.EntryDecision, Actor: "orchestrator", Body: &model.Decision{Action: model.Action{Tool: "Bash", Command: command}}}
}

func TestConcurrentAppendsFormOneGaplessChainAFleet(t *testing.T) {
	t.Parallel()
	fleets := []string{"blog", "api", "ops"}
	db := openWithFleets(t, fleets...)
	replicas := []*store.Store{db.Store, db.replica(t)}

	const callers, rounds = 30, 20
	var commandByID sync.Map
	var running sync.WaitGroup
	for caller := range callers {
		running.Go(func() {
			for round := range rounds {
				command := fmt.Sprint("echo ", caller, " ", round)
				receipt, err := replicas[caller%2].Append(t.Context(), decision(fleets[(caller+round)%3], command))
				if assert.NoError(t, err) {
					commandByID.Store(receipt.ID(), command)
				}
			}
		})
	}
	running.Wait()

	rows, err := db.sql.Query(t.Context(), `SELECT decision_id, command FROM audit.decisions`)
	require.NoError(t, err)
	var id, command string
	tag, err := pgx.ForEachRow(rows, []any{&id, &command}, func() error {
		acknowledged, _ := commandByID.Load(id)
		assert.Equal(t, command, acknowledged, id)
		return nil
	})
	require.NoError(t, err)
	assert.EqualValues(t, callers*rounds, tag.RowsAffected())

	db.requireSoundChains(t)
}

// requireSoundChains works the chains out again in SQL, from their documented definition.
func (db database) requireSoundChains(t *testing.T) {
	t.Helper()
	require.Equal(t, "0", db.text(t, `
		SELECT count(*)::text FROM charter.heads AS head LEFT JOIN charter.ledger USING (fleet, seq, hash, occurred_at) WHERE seq > 0 AND kind IS NULL`))
	require.Equal(t, "0", db.text(t, `
		WITH linked AS (
			SELECT *, row_number() OVER chain AS place, lag(occurred_at, 1, '-infinity') OVER chain AS previous_time,
			       lag(hash, 1, decode(repeat('00', 32), 'hex')) OVER chain AS previous
			FROM charter.ledger WINDOW chain AS (PARTITION BY fleet ORDER BY seq)
		)
		SELECT count(*)::text FROM linked
		WHERE seq <> place OR occurred_at < previous_time OR hash <> sha256(
			previous || int8send(seq) || int8send((extract(epoch FROM occurred_at) * 1000000)::bigint) || sha256(
				int4send(length(fleet)) || fleet::bytea || int4send(length(kind)) || kind::bytea || int4send(length(actor)) || actor::bytea ||
				int4send(0) || int8send(coalesce(answers_seq, 0)) || int4send(length(body::text)) || body::text::bytea || int4send(0)))`))
}

func TestAnEntryDecidedUnderAnOldEpochIsNotAppended(t *testing.T) {
	t.Parallel()
	db := openWithFleets(t, "blog", "api")
	at := func(fleet string) store.Group {
		state, err := db.Fleet(t.Context(), fleet)
		require.NoError(t, err)
		return store.Group{Fleet: fleet, Epoch: state.Epoch, Entries: []store.Entry{decision(fleet, "ls")}}
	}
	commit := func(g store.Group) error { return db.Enqueue(g).Wait(t.Context())[0].Err }
	renew := func(fleet string) {
		require.NoError(t, db.Update(t.Context(), fleet, func(tx *store.Tx) error { return tx.NewEpoch(t.Context()) }))
	}
	blog, api := at("blog"), at("api")

	renew("blog")
	require.ErrorIs(t, commit(blog), store.ErrStale)
	require.NoError(t, commit(api), "another fleet's epoch stands")

	renew(model.Org)
	require.ErrorIs(t, commit(api), store.ErrStale, "the organisation's change is every fleet's")
	assert.Equal(t, "1", db.text(t, `SELECT count(*)::text FROM audit.decisions`))
}

func TestOneBadEntryDoesNotFailItsBatch(t *testing.T) {
	t.Parallel()
	db := openWithFleets(t, "blog")
	errs := make([]error, 40)
	var running sync.WaitGroup
	// Holding the head makes the entries queue up into shared batches.
	require.NoError(t, db.Update(t.Context(), "blog", func(*store.Tx) error {
		var started sync.WaitGroup
		for i := range errs {
			started.Add(1)
			running.Go(func() {
				entry := decision("blog", "ls")
				if i%10 == 0 {
					entry.Actor = "nul\x00"
				}
				started.Done()
				_, errs[i] = db.Append(t.Context(), entry)
			})
		}
		started.Wait()
		return nil
	}))
	running.Wait()
	for i, err := range errs {
		assert.Equal(t, i%10 == 0, err != nil, "entry %d: %v", i, err)
	}
}

func TestTextThatPostgresRefusesIsStoredReadably(t *testing.T) {
	t.Parallel()
	db := openWithFleets(t, "blog")
	entry := decision("blog", "printf 'a\x00b\xff' '\\u0000' <x>")
	entry.Attachment = "out\x00\xfe"
	_, err := db.Append(t.Context(), entry)
	require.NoError(t, err)
	assert.Equal(t, "printf 'a\uFFFDb\uFFFD' '\\u0000' <x>", db.text(t, `SELECT command FROM audit.decisions`))
	assert.Equal(t, "out\uFFFD\uFFFD", db.text(t, `SELECT attachment FROM audit.events WHERE kind = 'decision'`))
}

func TestOnlyTheFirstAnswerAndEscalationAreAppended(t *testing.T) {
	t.Parallel()
	db := openWithFleets(t, "blog")
	for name, entry := range map[string]store.Entry{
		"result":            {Fleet: "blog", Kind: model.EntryResult, Actor: "a", AnswersSeq: 1},
		"escalation_raised": {Fleet: "blog", Kind: model.EntryEscalationRaised, Actor: "a", Body: model.EscalationRaised{ID: "esc_1", Kind: model.EscalationDrift}},
	} {
		errs := make([]error, 16)
		var running sync.WaitGroup
		for i := range errs {
			running.Go(func() { _, errs[i] = db.Append(t.Context(), entry) })
		}
		running.Wait()
		assert.Equal(t, []error{nil}, slices.DeleteFunc(errs, func(err error) bool { return errors.Is(err, store.ErrDuplicate) }), name)
		assert.Equal(t, "1", db.text(t, `SELECT count(*)::text FROM audit.events WHERE kind = $1`, name))
	}
}

func TestAFailedChangeLeavesNothing(t *testing.T) {
	t.Parallel()
	db := openWithFleets(t, "blog")
	refused := errors.New("refused")
	require.ErrorIs(t, db.Update(t.Context(), "blog", func(tx *store.Tx) error {
		return errors.Join(tx.HaltFleet(t.Context(), "admin", "incident"), refused)
	}), refused)
	require.Panics(t, func() { _ = db.Update(t.Context(), "blog", func(*store.Tx) error { panic("bug") }) })

	receipt, err := db.Append(t.Context(), decision("blog", "ls"))
	require.NoError(t, err, "the head is free again")
	assert.EqualValues(t, 2, receipt.Seq)
	fleet, err := db.Fleet(t.Context(), "blog")
	require.NoError(t, err)
	assert.Empty(t, fleet.HaltReason)
}

func TestTriggersKeepHistoryAppendOnly(t *testing.T) {
	t.Parallel()
	db := openWithFleets(t, "blog")
	for table, column := range map[string]string{"ledger": "actor", "revisions": "reason", "files": "path", "blobs": "digest"} {
		for _, statement := range []string{"UPDATE charter.TABLE SET " + column + " = ''", "DELETE FROM charter.TABLE", "TRUNCATE charter.TABLE CASCADE"} {
			_, err := db.sql.Exec(t.Context(), strings.ReplaceAll(statement, "TABLE", table))
			assert.ErrorContains(t, err, "append-only", "%s on %s", statement, table)
		}
	}
}

func TestAlteredFilesAreNeverReturned(t *testing.T) {
	t.Parallel()
	db := openWithFleets(t)
	files := []model.File{{Path: "a.md", Data: []byte("same")}, {Path: "b.md", Data: []byte("same")}, {Path: "empty", Data: []byte{}}}
	require.NoError(t, db.SaveFiles(t.Context(), files))
	stored, err := db.Files(t.Context(), model.DigestFiles(files))
	require.NoError(t, err)
	require.Equal(t, files, stored)

	_, err = db.sql.Exec(t.Context(), `ALTER TABLE charter.blobs DISABLE TRIGGER append_only; UPDATE charter.blobs SET data = 'other'`)
	require.NoError(t, err)
	_, err = db.Files(t.Context(), model.DigestFiles(files))
	assert.ErrorContains(t, err, "no longer match")
}
