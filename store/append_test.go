package store_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// Postgres sends the function's result before it commits.
func TestAnAppendThatFailsAtCommitGivesNoReceipt(t *testing.T) {
	t.Parallel()
	db := openWithFleets(t, "blog")
	_, err := db.sql.Exec(t.Context(), `
		CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON charter.ledger INITIALLY DEFERRED
		FOR EACH ROW EXECUTE FUNCTION charter.refuse_change()`)
	require.NoError(t, err)

	receipt, err := db.Append(t.Context(), decision("blog", "ls"))
	require.ErrorContains(t, err, "is refused")
	require.Zero(t, receipt)
	require.Equal(t, "0", db.text(t, `SELECT count(*)::text FROM charter.ledger WHERE kind = 'decision'`))
}
