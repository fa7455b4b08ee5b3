package store

import (
	"context"
	"errors"
	"slices"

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
func appendRows(ctx context.Context, db querier, rows []row) ([]outcome, error) {
	n := len(rows)
	fleets := make([]string, n)
	for i := range rows {
		fleets[i] = rows[i].fleet
	}
	slices.Sort(fleets)
	fleets = slices.Compact(fleets)

	slots, sessionIDs := make([]int32, n), make([]pgtype.UUID, n)
	epochs, answers := make([]int64, n), make([]int64, n)
	kinds, actors, attachments, escalationIDs := make([]string, n), make([]string, n), make([]string, n), make([]string, n)
	bodies, digests := make([][]byte, n), make([][]byte, n)
	for i := range rows {
		r := &rows[i]
		slot, _ := slices.BinarySearch(fleets, r.fleet)
		slots[i], sessionIDs[i] = int32(slot+1), r.sessionID
		epochs[i], answers[i] = r.epoch, r.answersSeq
		kinds[i], actors[i], attachments[i], escalationIDs[i] = r.kind, r.actor, r.attachment, r.escalationID
		bodies[i], digests[i] = r.body, r.digest[:]
	}

	var seqs []int64
	var hashes [][]byte
	err := db.QueryRow(ctx, `SELECT seqs, hashes FROM charter.append($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)`,
		fleets, slots, epochs, kinds, actors, sessionIDs, answers, bodies, attachments, escalationIDs, digests,
	).Scan(&seqs, &hashes)
	if err != nil {
		return nil, err
	}

	outcomes := make([]outcome, n)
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
