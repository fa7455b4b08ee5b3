package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/charter-governance/charter/store/internal/pg"
)

var (
	// ErrStale means that a group was decided from state that has changed, and was not appended.
	ErrStale = errors.New("the state that the entries were decided from has changed")
	// ErrDuplicate means that an entry repeats an answer or an escalation, and was not appended.
	ErrDuplicate = errors.New("the entry is in the ledger already")
)

// AppendSQL is the one statement that appends. It leaves the entries' seqs in a setting, for the changes that follow it.
const AppendSQL = `
	SELECT stale, seqs, hashes, waited, now(), set_config('charter.seqs', seqs::text, true) IS NULL
	FROM charter.append_groups($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21)`

// Appended is a table for the SQL of a Change. It has one row, with the entry's seq, if the entry was appended.
const Appended = `(SELECT seq FROM (SELECT (current_setting('charter.seqs')::bigint[])[$1::int]) AS own (seq) WHERE seq > 0) AS appended`

// Append appends entries of one fleet within a transaction, which holds its head from then on, and returns the receipt of the first.
func Append(ctx context.Context, tx pgx.Tx, entries ...Entry) (Receipt, error) {
	outcome := AppendGroup(ctx, tx, Group{Fleet: entries[0].Fleet, Entries: entries})
	return outcome.Receipt, outcome.Err
}

// AppendGroup is Append for a group.
func AppendGroup(ctx context.Context, tx pgx.Tx, from Group) Outcome {
	var g group
	err := g.encode(from)
	if err == nil {
		err = new(appender).append(ctx, tx.Conn(), []*group{&g})
	}
	if err != nil {
		return Outcome{Err: err}
	}
	return g.outcome
}

// appender holds a buffer that serves one append after another.
type appender struct {
	arrays
	// waited is how long the last append waited for its heads.
	waited time.Duration
}

// append chains and inserts the groups' entries and makes their changes, in one round trip, and sets their outcomes.
func (a *appender) append(ctx context.Context, conn *pgx.Conn, groups []*group) error {
	groups = withoutConflicts(groups)
	pipeline := pg.NewPipeline(conn)
	pipeline.AddEncoded(AppendSQL, a.encode(groups))
	entry := 0
	for _, g := range groups {
		for i := range g.rows {
			if entry++; g.rows[i].change.SQL == "" {
				continue
			}
			if err := pipeline.Add(g.rows[i].change.SQL, append([]any{entry}, g.rows[i].change.Args...)); err != nil {
				return fmt.Errorf("encode the change of a %s entry: %w", g.rows[i].Kind, err)
			}
		}
	}
	if err := addCounts(pipeline, groups); err != nil {
		return fmt.Errorf("encode the counts: %w", err)
	}
	var stale []int32
	var seqs []int64
	var hashes [][]byte
	var now time.Time
	if err := pipeline.Run(ctx, &stale, &seqs, (*pgtype.FlatArray[[]byte])(&hashes), &a.waited, &now, nil); err != nil {
		return fmt.Errorf("append to the ledger: %w", err)
	}
	for i, g := range groups {
		switch g.outcome = (Outcome{Version: g.version, Now: now}); {
		case slices.Contains(stale, int32(i+1)):
			g.fail(ErrStale)
		case len(g.rows) == 0:
		case seqs[0] == 0:
			g.outcome.Err = ErrDuplicate
		default:
			g.outcome.Receipt, g.outcome.Body = Receipt{Fleet: g.fleet, Seq: seqs[0], Hash: hashes[0]}, g.rows[0].Body
		}
		seqs, hashes = seqs[len(g.rows):], hashes[len(g.rows):]
	}
	return nil
}

// numbered is a value with the number, from 1, of the group or entry that it belongs to.
type numbered[T any] struct {
	number int
	value  T
}

func addNumbers[T any](a *arrays, of []numbered[T]) {
	a.add(pgtype.Int4OID, len(of), func(to []byte, i int) []byte { return appendInt4(to, of[i].number) })
}

func addVersions(a *arrays, versions []numbered[Version]) {
	addNumbers(a, versions)
	a.add(pgtype.UUIDOID, len(versions), func(to []byte, i int) []byte { return appendField(to, versions[i].value.Scope[:]) })
	a.add(pgtype.Int8OID, len(versions), func(to []byte, i int) []byte { return appendInt8(to, versions[i].value.Number) })
}

// encode returns the arguments of charter.append_groups.
func (a *appender) encode(groups []*group) [][]byte {
	var fleets []string
	var moves []numbered[Version]
	var answers []numbered[[]byte]
	var changing []numbered[struct{}]
	read, rows := make([]numbered[Version], 0, len(groups)), make([]numbered[*row], 0, 2*len(groups))
	for i, g := range groups {
		if at, found := slices.BinarySearch(fleets, g.fleet); !found {
			fleets = slices.Insert(fleets, at, g.fleet)
		}
		for _, version := range g.read {
			read = append(read, numbered[Version]{i + 1, version})
		}
		for _, scope := range g.moves {
			moves = append(moves, numbered[Version]{i + 1, Version{scope, g.version}})
		}
		for j := range g.rows {
			if rows = append(rows, numbered[*row]{i + 1, &g.rows[j]}); g.rows[j].AnswersSeq != 0 {
				answers = append(answers, numbered[[]byte]{len(rows), g.rows[j].answersHash})
			}
			if g.rows[j].change.SQL != "" {
				changing = append(changing, numbered[struct{}]{number: len(rows)})
			}
		}
	}

	a.reset()
	a.add(pgtype.TextOID, len(fleets), func(to []byte, i int) []byte { return appendField(to, fleets[i]) })
	a.add(pgtype.Int4OID, len(groups), func(to []byte, i int) []byte {
		slot, _ := slices.BinarySearch(fleets, groups[i].fleet)
		return appendInt4(to, slot+1)
	})
	a.add(pgtype.Int8OID, len(groups), func(to []byte, i int) []byte { return appendInt8(to, groups[i].epoch) })
	addVersions(&a.arrays, read)
	addVersions(&a.arrays, moves)
	addNumbers(&a.arrays, answers)
	a.add(pgtype.ByteaOID, len(answers), func(to []byte, i int) []byte { return appendField(to, answers[i].value) })
	addNumbers(&a.arrays, changing)
	addNumbers(&a.arrays, rows)
	n := len(rows)
	a.add(pgtype.TextOID, n, func(to []byte, i int) []byte { return appendField(to, rows[i].value.Kind) })
	a.add(pgtype.TextOID, n, func(to []byte, i int) []byte { return appendField(to, rows[i].value.Actor) })
	a.add(pgtype.UUIDOID, n, func(to []byte, i int) []byte { return appendUUID(to, &rows[i].value.SessionID) })
	a.add(pgtype.Int8OID, n, func(to []byte, i int) []byte { return appendInt8(to, rows[i].value.AnswersSeq) })
	a.add(pgtype.JSONOID, n, func(to []byte, i int) []byte { return appendField(to, rows[i].value.Body) })
	a.add(pgtype.TextOID, n, func(to []byte, i int) []byte { return appendField(to, rows[i].value.Attachment) })
	a.add(pgtype.TextOID, n, func(to []byte, i int) []byte { return appendField(to, rows[i].value.escalationID) })
	a.add(pgtype.ByteaOID, n, func(to []byte, i int) []byte { return appendField(to, rows[i].value.digest[:]) })
	return a.params
}
