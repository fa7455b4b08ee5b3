// Package store holds all of Charter's SQL and transactions, and the ledger writer.
//
// Reads are methods of Reader, which both Store and Tx embed. A change runs in Store.Update,
// under the lock of its fleet's head, and appends its ledger entry in the same transaction.
// Decisions that read no history skip that and go through Store.Append, which commits in groups.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	connectTimeout = 3 * time.Second
	// commitTimeout bounds a commit, which ignores its caller's cancellation.
	commitTimeout = 5 * time.Second
	// defaultPoolSize holds unless the URL has pool_max_conns.
	defaultPoolSize = 12
)

type querier interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// Reader reads committed state or, within a Tx, the state under its locks.
type Reader struct{ db querier }

// Store is a migrated Charter database.
type Store struct {
	Reader
	pool   *pgxpool.Pool
	writer *writer
	link   *link
	// Transactions queue apart for people and for agents, and together leave connections for reads.
	urgent, ordinary *turnstile
}

// Open connects to a database whose schema is current.
func Open(ctx context.Context, databaseURL string) (*Store, error) {
	config, err := pgxpool.ParseConfig(databaseURL)
	if err != nil {
		// The parser's own error may quote the password.
		return nil, errors.New("the database URL is not valid")
	}
	// Only prepareHot names statements, since PgBouncer in transaction mode would lose them.
	config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	config.AfterConnect = prepareHot
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	if !strings.Contains(databaseURL, "pool_max_conns") {
		config.MaxConns = defaultPoolSize
	}
	config.PingTimeout = cmp.Or(config.PingTimeout, probeTimeout)
	link := newLink(&config.ConnConfig.Config)
	link.tie(config)
	// The writer has a connection to itself, so that slow reads never hold up a decision.
	writerConfig := config.Copy()
	writerConfig.MinConns, writerConfig.MaxConns = 0, 1

	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	if err := link.ask(ctx); err != nil {
		pool.Close()
		return nil, fmt.Errorf("connect to the database: %w", err)
	}
	writerPool, err := pgxpool.NewWithConfig(ctx, writerConfig)
	if err != nil {
		pool.Close()
		link.close()
		return nil, err
	}
	return &Store{
		Reader: Reader{pool}, pool: pool, writer: startWriter(writerPool), link: link,
		urgent: newTurnstile(config.MaxConns / 4), ordinary: newTurnstile(config.MaxConns / 2),
	}, nil
}

func (s *Store) resetPools() {
	s.pool.Reset()
	s.writer.pool.Reset()
}

// Close commits what is queued, if the database lets it do so in good time, and disconnects.
func (s *Store) Close() {
	defer s.link.close()
	defer time.AfterFunc(commitTimeout, s.link.cut).Stop()
	s.writer.stop()
	s.pool.Close()
}

// collect runs a query and scans every row.
func collect[T any](ctx context.Context, db querier, scan pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
	rows, err := db.Query(ctx, sql, args...)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, scan)
}

// find runs a query and scans its first row, if it has one.
func find[T any](ctx context.Context, db querier, scan pgx.RowToFunc[T], sql string, args ...any) (value T, found bool, err error) {
	values, err := collect(ctx, db, scan, sql, args...)
	if err != nil || len(values) == 0 {
		return value, false, err
	}
	return values[0], true, nil
}

// emptyIfNil keeps a nil slice from becoming SQL's NULL.
func emptyIfNil(values []string) []string {
	if values == nil {
		return []string{}
	}
	return values
}
