package store

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

var (
	// ErrStale means that an entry was decided under an epoch that has passed, and was not appended.
	ErrStale = errors.New("the fleet's epoch has changed")
	// ErrDuplicate means that an entry repeats an answer or an escalation, and was not appended.
	ErrDuplicate = errors.New("the entry is in the ledger already")
)

// outcome is what became of one row.
type outcome struct {
	receipt Receipt
	err     error
}

// appendRows chains and inserts rows in one round trip.
func appendRows(ctx context.Context, conn *pgx.Conn, rows []*row) ([]outcome, error) {
	const sql = `SELECT seqs, hashes FROM charter.append($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)`
	binary := []int16{pgx.BinaryFormatCode}
	result := pgx.RowsFromResultReader(conn.TypeMap(), conn.PgConn().ExecParams(ctx, sql, appendParams(rows), nil, binary, binary))
	var seqs []int64
	var hashes [][]byte
	// This reads on to the end of the result, which comes only once the commit has.
	if _, err := pgx.ForEachRow(result, []any{&seqs, (*pgtype.FlatArray[[]byte])(&hashes)}, func() error { return nil }); err != nil {
		return nil, err
	}

	outcomes := make([]outcome, len(seqs))
	for i, seq := range seqs {
		switch {
		case seq > 0:
			outcomes[i].receipt = Receipt{Fleet: rows[i].fleet, Seq: seq, Hash: hashes[i]}
		case seq == 0:
			outcomes[i].err = ErrDuplicate
		default:
			outcomes[i].err = ErrStale
		}
	}
	return outcomes, nil
}

// appendParams returns the arguments of charter.append.
func appendParams(rows []*row) [][]byte {
	const besideText = 160 // Enough for a row's other fields, as a rule.
	n, size := len(rows), besideText
	var fleets []string
	for _, r := range rows {
		if at, found := slices.BinarySearch(fleets, r.fleet); !found {
			fleets = slices.Insert(fleets, at, r.fleet)
		}
		size += len(r.body) + len(r.attachment) + besideText
	}

	a := arrays{buffer: make([]byte, 0, size)}
	a.add(pgtype.TextOID, len(fleets), func(to []byte, i int) []byte { return appendField(to, fleets[i]) })
	a.add(pgtype.Int4OID, n, func(to []byte, i int) []byte {
		slot, _ := slices.BinarySearch(fleets, rows[i].fleet)
		return appendInt4(to, slot+1)
	})
	a.add(pgtype.Int8OID, n, func(to []byte, i int) []byte { return appendInt8(to, rows[i].epoch) })
	a.add(pgtype.TextOID, n, func(to []byte, i int) []byte { return appendField(to, rows[i].kind) })
	a.add(pgtype.TextOID, n, func(to []byte, i int) []byte { return appendField(to, rows[i].actor) })
	a.add(pgtype.UUIDOID, n, func(to []byte, i int) []byte { return appendUUID(to, &rows[i].sessionID) })
	a.add(pgtype.Int8OID, n, func(to []byte, i int) []byte { return appendInt8(to, rows[i].answersSeq) })
	a.add(pgtype.JSONOID, n, func(to []byte, i int) []byte { return appendField(to, rows[i].body) })
	a.add(pgtype.TextOID, n, func(to []byte, i int) []byte { return appendField(to, rows[i].attachment) })
	a.add(pgtype.TextOID, n, func(to []byte, i int) []byte { return appendField(to, rows[i].escalationID) })
	a.add(pgtype.ByteaOID, n, func(to []byte, i int) []byte { return appendField(to, rows[i].digest[:]) })
	return a.params
}
