package store_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// Postgres sends the function's result before it commits.
func TestAnAppendThatFailsAtCommitGivesNoReceipt(t *testing.T) {
	t.Parallel()
	db := openWithFleets(t, "blog")
	for range 3 {
		_, err := db.Append(t.Context(), decision("blog", "ls"))
		require.NoError(t, err)
	}
	_, err := db.sql.Exec(t.Context(), `
		CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON charter.ledger INITIALLY DEFERRED
		FOR EACH ROW EXECUTE FUNCTION charter.refuse_change()`)
	require.NoError(t, err)

	for _, replica := range []*store.Store{db.Store, db.replica(t)} {
		receipt, err := replica.Append(t.Context(), decision("blog", "ls"))
		require.ErrorContains(t, err, "is refused")
		require.Zero(t, receipt)
	}
	require.Equal(t, "3", db.text(t, `SELECT count(*)::text FROM charter.ledger WHERE kind = 'decision'`))
}

func TestAppendsKeepTheirPlansOnADirectConnection(t *testing.T) {
	t.Parallel()
	db := openWithFleets(t, "blog")
	_, err := db.sql.Exec(t.Context(), `
		CREATE TABLE public.prepared (statement text);
		CREATE FUNCTION public.note_prepared() RETURNS trigger LANGUAGE plpgsql AS $$
		BEGIN
			INSERT INTO public.prepared SELECT statement FROM pg_prepared_statements WHERE statement = current_query() AND generic_plans + custom_plans > 0;
			RETURN NULL;
		END $$;
		CREATE TRIGGER note AFTER INSERT ON charter.ledger EXECUTE FUNCTION public.note_prepared()`)
	require.NoError(t, err)
	for range 3 {
		_, err := db.Append(t.Context(), decision("blog", "ls"))
		require.NoError(t, err)
	}
	require.Equal(t, "1", db.text(t, `SELECT count(DISTINCT statement)::text FROM public.prepared`))
}

func TestAnAppendWaitsForAHeadWhateverTheDefaultIsolation(t *testing.T) {
	t.Parallel()
	db, ctx := openWithFleets(t, "blog"), t.Context()
	require.NoError(t, errOf(db.sql.Exec(ctx, `ALTER DATABASE `+db.sql.Config().Database+` SET default_transaction_isolation = serializable`)))
	replica := db.replica(t)
	var queued *store.Queued
	require.NoError(t, db.Update(ctx, "blog", func(tx *store.Tx) error {
		queued = replica.Enqueue(store.Group{Fleet: "blog", Entries: []store.Entry{decision("blog", "second")}})
		for db.text(t, `SELECT count(*)::text FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`) == "0" {
			require.NoError(t, ctx.Err())
		}
		return errOf(tx.Append(ctx, decision("blog", "first")))
	}))
	if err := queued.Wait(ctx)[0].Err; !errors.Is(err, store.ErrHeld) { // A slow machine may outlast the writer's patience.
		require.NoError(t, err)
	}
}

// If two of these differed, memory would never be found current.
func TestEveryReadGivesTheSameAccessEpoch(t *testing.T) {
	t.Parallel()
	db, ctx := openWithRunner(t), t.Context()
	var secret string
	require.NoError(t, db.Update(ctx, model.Org, func(tx *store.Tx) (err error) {
		_, secret, err = tx.IssueToken(ctx, "admin", store.NewToken{Principal: "runner", TTL: time.Hour})
		return err
	}))
	caller, err := db.Authenticate(ctx, secret)
	require.NoError(t, err)
	fleet, err := db.Fleet(ctx, "blog")
	require.NoError(t, err)
	awaited, err := db.Awaited(ctx, nil)
	require.NoError(t, err)
	require.Equal(t, caller.AccessEpoch, fleet.AccessEpoch)
	require.Equal(t, caller.AccessEpoch, awaited.AccessEpoch)
}
