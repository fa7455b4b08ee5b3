package store

import (
	"context"
	"errors"
	"fmt"
)

// identitySQL tells one Charter database from another: the organisation's first entry is never pruned.
const identitySQL = `SELECT encode(hash, 'hex') FROM charter.ledger WHERE fleet = '@org' AND seq = 1`

// Reconnector moves a Store to a new password, role or address of its database. It is not for concurrent use.
type Reconnector struct {
	store    *Store
	identity string
}

// Reconnector needs a database that has been set up.
func (s *Store) Reconnector(ctx context.Context) (*Reconnector, error) {
	r := &Reconnector{store: s}
	return r, s.db.QueryRow(ctx, identitySQL).Scan(&r.identity)
}

// Use connects with a URL from now on, if it or a file that it names has changed. It changes nothing unless
// the URL leads to the primary of the same database. Calls in flight finish, unless the primary has moved.
func (r *Reconnector) Use(ctx context.Context, databaseURL string) (changed bool, _ error) {
	primary := r.store.primary
	next, err := parseSettings(databaseURL)
	if err != nil || next.equal(primary.currentSettings()) {
		return false, err
	}
	candidate := newPrimaryMonitor(next, primary.writable)
	defer candidate.close()
	ctx, cancel := context.WithTimeout(ctx, 10*probeTimeout)
	defer cancel()
	if err := candidate.probe(ctx); err != nil {
		return false, err
	}
	results, err := candidate.conn.Exec(ctx, identitySQL).ReadAll()
	if err != nil {
		return false, fmt.Errorf("identify the database: %w", err)
	}
	if rows := results[0].Rows; len(rows) == 0 || string(rows[0][0]) != r.identity {
		return false, errors.New("the URL leads to another Charter's database; only a restart changes that")
	}
	primary.adopt(candidate)
	r.store.resetPools()
	return true, nil
}
