package store

import "github.com/charter-governance/charter/store/internal/pg"

// ReaderOf lets a test read within a transaction of its own.
func ReaderOf(db pg.Querier) Reader { return Reader{db} }

// QuerierOf lets a test run SQL of its own within the store's transaction.
func QuerierOf(tx *Tx) pg.Querier { return tx.db }

// HistoryPage is how many entries History reads at a time.
const HistoryPage = historyPage
