package store

import "github.com/charter-governance/charter/store/internal/pg"

// ReaderOf lets a test read within a transaction of its own.
func ReaderOf(db pg.Querier) Reader { return Reader{db} }

// QuerierOf lets a test run SQL of its own within the store's transaction.
func QuerierOf(tx *Tx) pg.Querier { return tx.db }

// HistoryPage is how many entries History reads at a time.
const HistoryPage = historyPage

// InTurn orders the addresses of a host's name.
var InTurn = inTurn

// RootCertOf returns the sslrootcert of the logins of a server that has this URL, which must be valid.
func RootCertOf(databaseURL string) string {
	parsed, _ := parseSettings(databaseURL)
	return parsed.rootCert()
}
