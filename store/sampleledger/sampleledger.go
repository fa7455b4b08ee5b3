// Package sampleledger fills a database with months of made-up work, for benchmarks and for tests of query plans.
package sampleledger

import (
	"context"
	_ "embed"
	"fmt"

	"github.com/jackc/pgx/v5"
)

//go:embed fill.sql
var fill string

// entriesPerSession is the mean of what fill.sql makes.
const entriesPerSession = 68

// Fill adds about so many entries to a migrated database that has no sessions, perDay of them a day
// up to now. A larger sample has the same recent past as a smaller one, and goes further back.
// The entries' hashes are not chained, so the ledger does not verify.
func Fill(ctx context.Context, conn *pgx.Conn, entries, perDay int) error {
	size := fmt.Sprintf(`CREATE TEMP TABLE size ON COMMIT DROP AS SELECT %d AS sessions, interval '1 day' * %d / %d AS gap;`,
		entries/entriesPerSession, entriesPerSession, perDay)
	if _, err := conn.Exec(ctx, size+fill); err != nil {
		return fmt.Errorf("fill the ledger: %w", err)
	}
	// As autovacuum would have, which never analyzes a partitioned table.
	_, err := conn.Exec(ctx, `VACUUM (ANALYZE) charter.ledger, charter.heads, charter.fleets, charter.sessions, charter.escalations, charter.activations`)
	return err
}
