// Package store holds all of Charter's SQL and transactions. Auditing is in package audit.
//
// Reads are methods of Reader, which both Store and Tx embed. An agent's steps go through
// Store.Enqueue, which commits many together, each on condition of the versions that it read. Other
// changes run in Store.Update, under the lock of their fleet's head. Both append in the same way.
package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/audit"
	"github.com/charter-governance/charter/store/internal/ledger"
	"github.com/charter-governance/charter/store/internal/pg"
)

const (
	connectTimeout = 3 * time.Second
	// defaultPoolSize holds unless the URL has pool_max_conns.
	defaultPoolSize = 12
	// An append must see what was committed while it waited for a head, whatever the database's default. Each of
	// the writer's statements has an index, which a plan that was made while its table was small must use too.
	writerSettings = `SET default_transaction_isolation = 'read committed'; SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET jit = off`
)

// These statements of an agent's path take longer to plan than to run, and have one good plan whatever their arguments.
var (
	agentReads = []string{
		authenticateSQL, fleetSQL, sessionSQL, sessionByExternalIDSQL, treeSQL, historyStateSQL, historyEventsSQL, historyDecisionsSQL,
		decisionAtSQL, decisionOfCallSQL, deliveriesSQL, verdictAtSQL, turnStartSQL, openUnverifiedSQL, owedChecksSQL, latestSkillChangesSQL,
		counterSQL, watchedSinceSQL, latestEventsSQL,
	}
	appends = []string{ledger.AppendSQL, ledger.CountSQL, setFailuresSQL, startSessionSQL, issueTokenSQL, setTaskSQL, moveGateSQL, endSessionSQL}
)

// Reader reads committed state or, within a Tx, the state under its locks.
type Reader struct{ db pg.Querier }

// Store is a migrated Charter database.
type Store struct {
	Reader
	pool *pgxpool.Pool
	// The writer has a connection to itself, so that slow reads never hold up a decision.
	writerPool *pgxpool.Pool
	writer     *ledger.Writer
	primary    *primaryMonitor
	witness    *witness
	// Transactions queue apart for people and for agents, and together leave connections for reads.
	urgent, ordinary *txLimiter
}

// Open connects to a database whose schema is current.
func Open(ctx context.Context, databaseURL string, options ...Option) (*Store, error) {
	settings, err := parseSettings(databaseURL)
	if err != nil {
		return nil, err
	}
	config, primary := settings.pool.Copy(), newPrimaryMonitor(settings, slices.Contains(options, Writable))
	primary.attach(config)
	writerConfig := config.Copy()
	writerConfig.MinConns, writerConfig.MaxConns = 0, 1
	config.AfterConnect, writerConfig.AfterConnect = pg.Prepare("", slices.Concat(agentReads, appends)...), pg.Prepare(writerSettings, appends...)
	witness := &witness{}
	config.AfterConnect, writerConfig.AfterConnect = witness.afterConnect(config.AfterConnect), witness.afterConnect(writerConfig.AfterConnect)

	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("make the connection pool: %w", err)
	}
	if err := primary.probe(ctx); err != nil {
		pool.Close()
		return nil, fmt.Errorf("connect to the database: %w", err)
	}
	writerPool, err := pgxpool.NewWithConfig(ctx, writerConfig)
	if err != nil {
		pool.Close()
		primary.close()
		return nil, fmt.Errorf("make the ledger writer's connection pool: %w", err)
	}
	return &Store{
		Reader: Reader{pool}, pool: pool, writerPool: writerPool, writer: ledger.StartWriter(writerPool), primary: primary, witness: witness,
		urgent: newTxLimiter(config.MaxConns / 4), ordinary: newTxLimiter(config.MaxConns / 2),
	}, nil
}

// Close commits what is queued, if the database lets it do so in good time, and disconnects.
func (s *Store) Close() {
	defer s.primary.close()
	defer time.AfterFunc(pg.CommitTimeout, s.primary.markDown).Stop()
	s.writer.Close()
	s.writerPool.Close()
	s.pool.Close()
}

// Auditor returns what verifies, checkpoints and prunes this database's ledgers.
func (s *Store) Auditor() *audit.Auditor {
	return audit.New(s.pool, func(ctx context.Context, change func(pgx.Tx) error) error {
		return s.Update(ctx, model.Org, func(tx *Tx) error { return change(tx.db.(pgx.Tx)) })
	})
}

// Unavailable reports whether an error of this package means that the database was away, busy or
// too slow. The outcome of a change that met such an error is unknown.
func Unavailable(err error) bool { return pg.Unavailable(err) }

// emptyIfNil keeps a nil slice from becoming SQL's NULL.
func emptyIfNil(values []string) []string {
	if values == nil {
		return []string{}
	}
	return values
}
