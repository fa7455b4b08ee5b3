package store

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

var (
	// ErrStale means that an entry was decided under an epoch that has passed, and was not appended.
	ErrStale = errors.New("the fleet's epoch has changed")
	// ErrDuplicate means that an entry repeats an answer or an escalation, and was not appended.
	ErrDuplicate = errors.New("the entry is in the ledger already")
)

const appendSQL = `SELECT seqs, hashes FROM charter.append($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)`

// appendGroups chains and inserts the groups' rows in one round trip, and sets their outcomes.
func appendGroups(ctx context.Context, conn *pgx.Conn, groups []group) error {
	rows := make([]*row, 0, 2*len(groups))
	for _, g := range groups {
		for i := range g {
			rows = append(rows, &g[i])
		}
	}
	var seqs []int64
	var hashes [][]byte
	if err := callBinary(ctx, conn, appendSQL, appendParams(rows), &seqs, (*pgtype.FlatArray[[]byte])(&hashes)); err != nil {
		return err
	}
	for i, r := range rows {
		switch seq := seqs[i]; {
		case seq > 0:
			r.Outcome = Outcome{Receipt: Receipt{Fleet: r.fleet, Seq: seq, Hash: hashes[i]}}
		case seq == 0:
			r.Outcome = Outcome{Err: ErrDuplicate}
		default:
			r.Outcome = Outcome{Err: ErrStale}
		}
	}
	return nil
}

// callBinary runs one of hotStatements with parameters that are encoded already, and scans its row.
func callBinary(ctx context.Context, conn *pgx.Conn, sql string, params [][]byte, results ...any) error {
	binary := []int16{pgx.BinaryFormatCode}
	var reader *pgconn.ResultReader
	if name, prepared := conn.PgConn().CustomData()[sql].(string); prepared {
		reader = conn.PgConn().ExecPrepared(ctx, name, params, binary, binary)
	} else {
		reader = conn.PgConn().ExecParams(ctx, sql, params, nil, binary, binary)
	}
	// This reads on to the end of the result, which comes only once the commit has.
	_, err := pgx.ForEachRow(pgx.RowsFromResultReader(conn.TypeMap(), reader), results, func() error { return nil })
	return err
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
