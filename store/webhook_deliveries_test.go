package store_test

import (
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/store"
	"github.com/charter-governance/charter/store/storetest"
)

func TestLookingForAWebhooksMessagesReadsNoDecisions(t *testing.T) {
	t.Parallel()
	const decisions = 20_000
	conn := fillSample(t, storetest.URL(t), 8000).owner
	_, err := conn.Exec(t.Context(), `
		INSERT INTO charter.webhooks (id, name, format, kinds, all_fleets, fleets, private_network, url, secret, created_by, created_at)
		VALUES (1, 'all', 'standard', '{halt}', true, '{}', false, '', '', '', now());
		INSERT INTO charter.webhook_cursors SELECT 1, fleet, max(seq) FROM charter.ledger GROUP BY fleet`)
	require.NoError(t, err)
	_, err = conn.Exec(t.Context(), `
		INSERT INTO charter.ledger (fleet, seq, occurred_at, kind, actor, hash, body)
		SELECT fleet, seq + n, now(), CASE n WHEN $1 THEN 'fleet_halted' ELSE 'decision' END, '', '', '{}'
		FROM charter.webhook_cursors, generate_series(1, $1::int) AS n WHERE fleet = 'default'`, decisions)
	require.NoError(t, err)

	kinds := []string{"escalation_raised", "skill_changed", "fleet_halted"}
	for _, statistics := range []string{"stale", "fresh"} {
		read := rowsRead(t, conn, func(tx pgx.Tx) {
			cursors, err := store.ReaderOf(tx).UnreadByWebhooks(t.Context(), kinds)
			require.NoError(t, err)
			require.Len(t, cursors, 1)
			events, _, err := store.ReaderOf(tx).Events(t.Context(), store.EventFilter{Fleet: cursors[0].Fleet, Kinds: kinds, After: cursors[0].Seq}, 200)
			require.NoError(t, err)
			require.Len(t, events, 1)
		})
		assert.Less(t, read, 100, "with %s statistics", statistics)
		_, err = conn.Exec(t.Context(), `ANALYZE charter.ledger`)
		require.NoError(t, err)
	}
}
