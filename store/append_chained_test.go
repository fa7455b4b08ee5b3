package store_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// noteChainers makes the database note, for each commit, which function inserted its entries.
func (db database) noteChainers(t *testing.T) (last func() string) {
	t.Helper()
	_, err := db.sql.Exec(t.Context(), `
		CREATE TABLE public.chainers (n serial, name text);
		CREATE FUNCTION public.note_chainer() RETURNS trigger LANGUAGE plpgsql AS $$
		BEGIN
			INSERT INTO public.chainers (name) VALUES (substring(current_query() FROM 'charter\.(\w+)'));
			RETURN NULL;
		END $$;
		CREATE TRIGGER note AFTER INSERT ON charter.ledger EXECUTE FUNCTION public.note_chainer()`)
	require.NoError(t, err)
	return func() string { return db.text(t, `SELECT name FROM public.chainers ORDER BY n DESC LIMIT 1`) }
}

func escalation(fleet, id string) store.Entry {
	return store.Entry{Fleet: fleet, Kind: model.EntryEscalationRaised, Actor: "a", Body: model.EscalationRaised{ID: id, Kind: model.EscalationViolation}}
}

func TestAReplicaChainsForItselfOnlyWhileItWritesAlone(t *testing.T) {
	t.Parallel()
	db := openWithFleets(t, "blog")
	other, last := db.replica(t), db.noteChainers(t)
	var chainers []string
	for _, replica := range []*store.Store{db.Store, db.Store, db.Store, other, db.Store, db.Store, db.Store} {
		_, err := replica.Append(t.Context(), decision("blog", "ls"), escalation("blog", "esc_1"))
		require.NoError(t, err)
		chainers = append(chainers, last())
	}
	assert.Equal(t, []string{"append", "append", "append_chained", "append", "append", "append", "append_chained"}, chainers)
	assert.Equal(t, "1", db.text(t, `SELECT count(*)::text FROM audit.escalations`))
	db.requireSoundChains(t)
}

// Whichever function appends them, entries must have the outcomes that a simple model gives.
func TestOutcomesDoNotDependOnWhoChains(t *testing.T) {
	t.Parallel()
	fleets := []string{"api", "blog", "ops"}
	db := openWithFleets(t, fleets...)
	other := db.replica(t)
	db.noteChainers(t)
	random := rand.New(rand.NewPCG(7, 7))
	epochs, oldEpochs, seqs, taken := map[string]int64{}, map[string]int64{}, map[string]int64{}, map[string]bool{}
	renew := func(fleet string) {
		require.NoError(t, db.Update(t.Context(), fleet, func(tx *store.Tx) error { return tx.NewEpoch(t.Context()) }))
		state, err := db.Fleet(t.Context(), fleet)
		require.NoError(t, err)
		oldEpochs[fleet], epochs[fleet] = epochs[fleet], state.Epoch
	}
	for _, fleet := range fleets {
		renew(fleet)
		renew(fleet)
		var seq int64
		require.NoError(t, db.sql.QueryRow(t.Context(), `SELECT seq FROM charter.heads WHERE fleet = $1`, fleet).Scan(&seq))
		seqs[fleet] = seq
	}
	// expect is the model. It returns the entry's seq, or why it has none.
	expect := func(entry store.Entry) (int64, error) {
		key := ""
		if raised, ok := entry.Body.(model.EscalationRaised); ok {
			key = entry.Fleet + raised.ID
		} else if entry.AnswersSeq != 0 {
			key = fmt.Sprint(entry.Fleet, entry.AnswersSeq)
		}
		switch {
		case entry.Epoch != 0 && entry.Epoch != epochs[entry.Fleet]:
			return 0, store.ErrStale
		case key != "" && taken[key]:
			return 0, store.ErrDuplicate
		}
		taken[key] = true
		seqs[entry.Fleet]++
		return seqs[entry.Fleet], nil
	}

	for round := range 400 {
		replica := db.Store
		switch random.IntN(30) {
		case 0:
			replica = other
		case 1:
			renew(fleets[random.IntN(len(fleets))])
		}
		groups := make([][]store.Entry, 1+random.IntN(3))
		for i := range groups {
			fleet := fleets[random.IntN(len(fleets))]
			groups[i] = [][]store.Entry{
				{decision(fleet, "ls")},
				{decision(fleet, "rm"), escalation(fleet, fmt.Sprint("esc_", random.IntN(40)))},
				{escalation(fleet, fmt.Sprint("esc_", random.IntN(200)))},
				{{Fleet: fleet, Kind: model.EntryResult, Actor: "a", AnswersSeq: 1 + random.Int64N(200)}},
			}[random.IntN(4)]
			epoch := []int64{0, epochs[fleet]}[random.IntN(2)]
			if random.IntN(20) == 0 {
				epoch = oldEpochs[fleet]
			}
			for j := range groups[i] {
				groups[i][j].Epoch = epoch
			}
		}
		for i, outcome := range replica.AppendEach(t.Context(), groups) {
			seq, err := expect(groups[i][0])
			require.ErrorIs(t, outcome.Err, err, "round %d", round)
			require.Equal(t, seq, outcome.Receipt.Seq, "round %d", round)
			for _, entry := range groups[i][1:] {
				_, _ = expect(entry)
			}
		}
	}

	for fleet, seq := range seqs {
		assert.Equal(t, fmt.Sprint(seq), db.text(t, `SELECT seq::text FROM charter.heads WHERE fleet = $1`, fleet))
	}
	db.requireSoundChains(t)
	assert.Equal(t,
		db.text(t, `SELECT string_agg(concat_ws(' ', fleet, body ->> 'id', body ->> 'kind', occurred_at, body), ',' ORDER BY fleet, body ->> 'id' COLLATE "C") FROM charter.ledger WHERE kind = 'escalation_raised'`),
		db.text(t, `SELECT string_agg(concat_ws(' ', fleet, id, kind, raised_at, body), ',' ORDER BY fleet, id) FROM charter.escalations`))
	assert.Equal(t, "append,append_chained", db.text(t, `
		SELECT string_agg(name, ',' ORDER BY name) FROM (SELECT name FROM public.chainers GROUP BY name HAVING count(*) > 100) AS often`))
}

func TestAReplicasClockCannotMisdateAnEntry(t *testing.T) {
	t.Parallel()
	db := openWithFleets(t, "blog")
	move := `
		SELECT charter.append_chained(statement_timestamp() + $1::text::interval, ARRAY[(fleet, 0, hash, seq, hash)::charter.head_move], '{}', '{}', '{}')::text
		FROM charter.heads WHERE fleet = 'blog'`
	_, err := db.sql.Exec(t.Context(), `UPDATE charter.heads SET occurred_at = 'epoch'`)
	require.NoError(t, err)
	assert.Equal(t, "false", db.text(t, move, "1 minute"))
	assert.Equal(t, "false", db.text(t, move, "-1 minute"))
	assert.Equal(t, "true", db.text(t, move, "0"))
	_, err = db.sql.Exec(t.Context(), `UPDATE charter.heads SET occurred_at = 'infinity'`)
	require.NoError(t, err)
	assert.Equal(t, "false", db.text(t, move, "0"), "time never runs backwards in a ledger")
}

func TestWhatARestoreHasUndoneIsNotTakenForDone(t *testing.T) {
	t.Parallel()
	// Six entries are lost. When another replica writes as many, the sequence shows no gap.
	for _, writtenByAnother := range []int{1, 6, 7} {
		t.Run(fmt.Sprint(writtenByAnother), func(t *testing.T) { restoreAndGoOn(t, writtenByAnother) })
	}
}

func restoreAndGoOn(t *testing.T, writtenByAnother int) {
	t.Parallel()
	db := openWithFleets(t, "blog")
	deny := func(times int, escalationID string) {
		for range times {
			_, err := db.Append(t.Context(), decision("blog", "rm"), escalation("blog", escalationID))
			require.NoError(t, err)
		}
	}
	deny(1, "esc_kept")
	_, err := db.sql.Exec(t.Context(), `CREATE TEMP TABLE backup AS SELECT * FROM charter.heads WHERE fleet = 'blog'`)
	require.NoError(t, err)
	deny(5, "esc_lost")
	_, err = db.sql.Exec(t.Context(), `
		SET session_replication_role = replica;
		DELETE FROM charter.ledger USING backup WHERE ledger.fleet = backup.fleet AND ledger.seq > backup.seq;
		DELETE FROM charter.escalations WHERE id = 'esc_lost';
		UPDATE charter.heads SET seq = backup.seq, hash = backup.hash, occurred_at = backup.occurred_at FROM backup WHERE heads.fleet = backup.fleet`)
	require.NoError(t, err)

	_, err = db.replica(t).Append(t.Context(), slices.Repeat([]store.Entry{decision("blog", "ls")}, writtenByAnother)...)
	require.NoError(t, err)
	deny(3, "esc_kept")
	deny(1, "esc_lost")
	assert.Equal(t, "esc_kept,esc_lost", db.text(t, `SELECT string_agg(escalation_id, ',' ORDER BY escalation_id) FROM audit.escalations`))
	db.requireSoundChains(t)
}
