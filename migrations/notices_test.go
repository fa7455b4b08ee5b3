package migrations_test

import (
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/migrations"
	"github.com/charter-governance/charter/store/storetest"
)

func TestNoticesBecomeFacts(t *testing.T) {
	t.Parallel()
	url := storetest.EmptyURL(t)
	_, _, err := migrations.UpTo(t.Context(), url, 7)
	require.NoError(t, err)
	conn := connect(t, url)
	exec(t, conn, `ALTER TABLE charter.activations DROP CONSTRAINT activations_session_id_fleet_fkey`)

	sentence := func(state, reason string) *string {
		return new("The skill notes@1.0, which this session uses, was " + state + ". Stop following it, and check what you did under it; " +
			"then repeat this action if it is still right. The reason: " + reason)
	}
	cases := []struct {
		skillFleet string
		notice     *string
		want       string
	}{
		{"docs", nil, `null`},
		{"docs", sentence("revoked", "dépassé\nThe reason: 100%"), `{"state": "revoked", "reason": "dépassé\nThe reason: 100%"}`},
		{"@org", sentence("suspended", "under revision 2, no"), `{"state": "suspended", "reason": "under revision 2, no"}`},
		{"@org", sentence("suspended", "under the constitution of fleet docs, no"),
			`{"state": "suspended", "reason": "under the constitution of fleet docs, no", "withheld": true}`},
		{"docs", new("Carry on. The reason: old"), `{"reason": "Carry on. The reason: old"}`},
	}
	for i, c := range cases {
		_, err := conn.Exec(t.Context(), `INSERT INTO charter.activations VALUES ('docs', gen_random_uuid(), $1, 'notes', '1.0', $2::int, '{}', $3)`,
			c.skillFleet, i, c.notice)
		require.NoError(t, err)
	}

	_, _, err = migrations.Up(t.Context(), url)
	require.NoError(t, err)
	rows, err := conn.Query(t.Context(), `SELECT coalesce(notice::text, 'null') FROM charter.activations ORDER BY digest`)
	require.NoError(t, err)
	got, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(t, err)
	for i, c := range cases {
		require.JSONEq(t, c.want, got[i])
	}
}
