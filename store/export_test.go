package store

import "github.com/charter-governance/charter/store/internal/pg"

// ReaderOf lets a test read within a transaction of its own.
func ReaderOf(db pg.Querier) Reader { return Reader{db} }
