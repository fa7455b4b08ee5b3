package server_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/servertest"
)

func TestDeletingSpentCountsFreesNoBudget(t *testing.T) {
	t.Parallel()
	s, session := startUnder(t, `{tool: refund, limit: {sum: arguments.amount, max: 1000, per: fleet}}`)
	for _, amount := range []float64{100, 200, 300, 50, 60} {
		requireEffect(t, session, refundOf(amount), allow)
	}
	_, err := session.End(t.Context())
	require.NoError(t, err)
	asOwner(t, s, `UPDATE charter.counts SET counted_at = counted_at - CASE WHEN total <= 600 THEN interval '400 days' ELSE '364 days' END`)
	totals := func() []string {
		require.NoError(t, s.Store.DeleteSpent(t.Context()))
		return servertest.Column[string](t, s, `SELECT total::text FROM charter.counts ORDER BY seq`)
	}
	require.Len(t, totals(), 5, "verification needs a row while the ledger has its entry")

	asOwner(t, s, `UPDATE charter.counts AS c SET counted_at = occurred_at FROM charter.ledger AS e WHERE (e.fleet, e.seq) = (c.fleet, c.seq)`)
	_, err = pruneLedger(t, s.Admin, nil)
	require.NoError(t, err)
	asOwner(t, s, `UPDATE charter.counts SET counted_at = counted_at - CASE WHEN total <= 600 THEN interval '400 days' ELSE '364 days' END`)
	require.Equal(t, []string{"600", "650", "710"}, totals())
	assert.Empty(t, ledgerFaults(t, s.Admin, nil))

	requireEffect(t, s.Session(t), refundOf(291), deny, "past")
	s.Apply(t, onlyRule(`{tool: refund, limit: {sum: arguments.amount, max: 1000, per: fleet, within: 365d}}`))
	requireEffect(t, s.Session(t), refundOf(891), deny, "past")
	requireEffect(t, s.Session(t), refundOf(890), allow)
}

func TestDeletingSpentLeasesRevivesNoToken(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	// Each token's description says whether its lease must stay.
	asOwner(t, s, `
		WITH made (id, kind, expires, revoked, grace, description) AS (VALUES
			('in use', 'login', 9, false, 1, 'stays'), ('lapsed', 'login', 9, false, -29, 'stays'), ('unused', 'login', 9, false, -31, 'goes'),
			('revoked', 'login', 9, true, 1, 'goes'), ('expired', 'console', -2, false, -2, 'goes'),
			('unused console', 'console', 9, false, -31, 'stays'), ('issuer', 'console', -2, false, -2, 'stays')
		), tokens AS (
			INSERT INTO charter.tokens (id, hash, principal, description, kind, expires_at, revoked_at)
			SELECT id, sha256(id::bytea), 'admin', description, kind, now() + expires * interval '1 day', CASE WHEN revoked THEN now() END FROM made
		)
		INSERT INTO charter.leases SELECT id, '', now(), now(), now() + grace * interval '1 day' FROM made;
		INSERT INTO charter.tokens (id, hash, principal, description, kind, expires_at, issued_with) VALUES ('issued', 'x', 'admin', '', 'console', now() + '1h', 'issuer')`)
	require.NoError(t, s.Store.DeleteSpent(t.Context()))
	assert.ElementsMatch(t,
		servertest.Column[string](t, s, `SELECT id FROM charter.tokens WHERE description = 'stays'`),
		servertest.Column[string](t, s, `SELECT token_id FROM charter.leases`))
	_, err := s.Store.Authenticate(t.Context(), "unused")
	var refusal *model.Error
	require.ErrorAs(t, err, &refusal)
	assert.Equal(t, "TOKEN_REVOKED", refusal.Reason)
}
