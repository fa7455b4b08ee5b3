package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/charter-governance/charter/store/internal/pg"
)

var (
	// ErrStale means that an entry was decided under an epoch that has passed, and was not appended.
	ErrStale = errors.New("the fleet's epoch has changed")
	// ErrDuplicate means that an entry repeats an answer or an escalation, and was not appended.
	ErrDuplicate = errors.New("the entry is in the ledger already")
)

const appendSQL = `SELECT seqs, hashes FROM charter.append($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)`

// Statements are those that append. They are worth preparing on every connection.
var Statements = []string{appendSQL, appendChainedSQL}

// Append appends entries within a transaction, which holds their heads from then on, and returns the receipt of the first.
func Append(ctx context.Context, tx pgx.Tx, entries ...Entry) (Receipt, error) {
	rows, err := encodeEntries(entries)
	if err != nil {
		return Receipt{}, err
	}
	if err := appendGroups(ctx, tx.Conn(), []group{rows}); err != nil {
		return Receipt{}, err
	}
	return rows[0].Receipt, rows[0].Err
}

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
	if err := pg.CallBinary(ctx, conn, appendSQL, appendParams(rows), &seqs, (*pgtype.FlatArray[[]byte])(&hashes)); err != nil {
		return fmt.Errorf("append to the ledger: %w", err)
	}
	for i, r := range rows {
		switch seq := seqs[i]; {
		case seq > 0:
			r.Outcome = Outcome{Receipt: Receipt{Fleet: r.Fleet, Seq: seq, Hash: hashes[i]}}
		case seq == 0:
			r.Outcome = Outcome{Err: ErrDuplicate}
		default:
			r.Outcome = Outcome{Err: ErrStale}
		}
	}
	return nil
}

// appendParams returns the arguments of charter.append.
func appendParams(rows []*row) [][]byte {
	const besideText = 160 // Enough for a row's other fields, as a rule.
	n, size := len(rows), besideText
	var fleets []string
	for _, r := range rows {
		if at, found := slices.BinarySearch(fleets, r.Fleet); !found {
			fleets = slices.Insert(fleets, at, r.Fleet)
		}
		size += len(r.Body) + len(r.Attachment) + besideText
	}

	a := arrays{buffer: make([]byte, 0, size)}
	a.add(pgtype.TextOID, len(fleets), func(to []byte, i int) []byte { return appendField(to, fleets[i]) })
	a.add(pgtype.Int4OID, n, func(to []byte, i int) []byte {
		slot, _ := slices.BinarySearch(fleets, rows[i].Fleet)
		return appendInt4(to, slot+1)
	})
	a.add(pgtype.Int8OID, n, func(to []byte, i int) []byte { return appendInt8(to, rows[i].epoch) })
	a.add(pgtype.TextOID, n, func(to []byte, i int) []byte { return appendField(to, rows[i].Kind) })
	a.add(pgtype.TextOID, n, func(to []byte, i int) []byte { return appendField(to, rows[i].Actor) })
	a.add(pgtype.UUIDOID, n, func(to []byte, i int) []byte { return appendUUID(to, &rows[i].SessionID) })
	a.add(pgtype.Int8OID, n, func(to []byte, i int) []byte { return appendInt8(to, rows[i].AnswersSeq) })
	a.add(pgtype.JSONOID, n, func(to []byte, i int) []byte { return appendField(to, rows[i].Body) })
	a.add(pgtype.TextOID, n, func(to []byte, i int) []byte { return appendField(to, rows[i].Attachment) })
	a.add(pgtype.TextOID, n, func(to []byte, i int) []byte { return appendField(to, rows[i].escalationID) })
	a.add(pgtype.ByteaOID, n, func(to []byte, i int) []byte { return appendField(to, rows[i].digest[:]) })
	return a.params
}
