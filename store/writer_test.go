package store_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// appendEach queues a group for each list of entries, all at once.
func (db database) appendEach(t *testing.T, lists [][]store.Entry) []store.Outcome {
	var groups []store.Group
	for _, entries := range lists {
		groups = append(groups, store.Group{Fleet: entries[0].Fleet, Entries: entries})
	}
	return db.Enqueue(groups...).Wait(t.Context())
}

func TestAHeldHeadHoldsUpOnlyItsOwnFleet(t *testing.T) {
	t.Parallel()
	db := openWithFleets(t, "api", "blog")
	both := [][]store.Entry{{decision("api", "ls")}, {decision("blog", "ls")}}
	for range 3 {
		require.NoError(t, db.appendEach(t, both)[1].Err)
	}
	waited := make(chan error, 1)
	require.NoError(t, db.replica(t).Update(t.Context(), "blog", func(*store.Tx) error {
		for range 2 {
			outcomes := db.appendEach(t, both)
			assert.NoError(t, outcomes[0].Err)
			assert.ErrorIs(t, outcomes[1].Err, store.ErrHeld)
		}
		go func() {
			_, err := db.Append(t.Context(), decision("blog", "ls"))
			waited <- err
		}()
		for waiting := "0"; waiting == "0" && len(waited) == 0; {
			waiting = db.text(t, `SELECT count(*)::text FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`)
		}
		assert.Empty(t, waited, "Append waits for the head")
		return nil
	}))
	require.NoError(t, <-waited)
	outcomes := db.appendEach(t, both)
	require.NoError(t, errors.Join(outcomes[0].Err, outcomes[1].Err))
	assert.Equal(t, "api 6,blog 5", db.text(t, `
		SELECT string_agg(fleet || ' ' || n, ',' ORDER BY fleet) FROM (SELECT fleet, count(*) AS n FROM audit.decisions GROUP BY fleet) AS counted`))
	db.requireSoundChains(t)
}

func TestOnlyTheWaitForAHeadIsTimed(t *testing.T) {
	t.Parallel()
	db := openWithFleets(t, "blog")
	_, err := db.sql.Exec(t.Context(), `
		CREATE TABLE public.timeouts (setting text);
		CREATE FUNCTION public.note_timeout() RETURNS trigger LANGUAGE plpgsql AS $$
		BEGIN
			INSERT INTO public.timeouts VALUES (current_setting('statement_timeout'));
			RETURN NULL;
		END $$;
		CREATE TRIGGER note AFTER UPDATE ON charter.heads EXECUTE FUNCTION public.note_timeout()`)
	require.NoError(t, err)
	require.NoError(t, db.Update(t.Context(), "blog", func(tx *store.Tx) error { return tx.NewEpoch(t.Context()) }))
	assert.Equal(t, db.text(t, `SHOW statement_timeout`), db.text(t, `SELECT setting FROM public.timeouts`))
}

func TestTheQueueIsBoundedInAppendsAndInBytes(t *testing.T) {
	t.Parallel()
	db := openWithFleets(t, "blog")
	small, large := decision("blog", "ls"), decision("blog", "ls")
	large.Attachment = strings.Repeat("x", 1<<20)
	for _, flood := range [][][]store.Entry{slices.Repeat([][]store.Entry{{small}}, 4097), slices.Repeat([][]store.Entry{{large}}, 128)} {
		err := db.appendEach(t, flood)[0].Err
		refusal, ok := errors.AsType[*model.Error](err)
		require.True(t, ok, "%v", err)
		assert.Equal(t, "LEDGER_BUSY", refusal.Reason)
		_, err = db.Append(t.Context(), large)
		require.NoError(t, err, "a refused append gives its room back")
	}
	assert.Equal(t, "2", db.text(t, `SELECT count(*)::text FROM audit.decisions`))
}

func TestEachGroupHasItsOwnOutcome(t *testing.T) {
	t.Parallel()
	db := openWithFleets(t, "blog")
	unencodable, unstorable := decision("blog", "ls"), decision("blog", "ls")
	unencodable.Body, unstorable.Actor = func() {}, "nul\x00"
	for range 3 {
		outcomes := db.appendEach(t, [][]store.Entry{
			{unencodable}, {decision("blog", "first")}, {decision("blog", "lost"), unstorable}, {decision("nowhere", "ls")}, {decision("blog", "last")},
		})
		for i, want := range []string{"", "first", "", "", "last"} {
			if assert.Equal(t, want == "", outcomes[i].Err != nil, "group %d: %v", i, outcomes[i].Err) && want != "" {
				assert.Equal(t, want, db.text(t, `SELECT command FROM audit.decisions WHERE decision_id = $1`, outcomes[i].Receipt.ID()))
			}
		}
	}
	assert.Equal(t, "6", db.text(t, `SELECT count(*)::text FROM audit.decisions`))
	db.requireSoundChains(t)
}
