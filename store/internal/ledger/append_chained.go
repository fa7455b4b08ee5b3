package ledger

import (
	"cmp"
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/charter-governance/charter/store/internal/pg"
)

const appendChainedSQL = `SELECT charter.append_chained($1, $2, $3, $4, $5)`

// chainedBatch is a batch whose rows have their sequence numbers and hashes already.
type chainedBatch struct {
	occurredAt time.Time
	// moves are sorted by fleet.
	moves []*headMove
	rows  []*row
	// repeated are the escalations that were left out, as raised before.
	repeated []escalationKey
}

type headMove struct {
	fleet    string
	epoch    int64
	from, to head
}

// requireEpoch makes the move depend on an epoch, unless that is 0, and reports whether it still can succeed.
func (m *headMove) requireEpoch(epoch int64) bool {
	m.epoch = cmp.Or(m.epoch, epoch)
	return epoch == 0 || epoch == m.epoch
}

// append commits the batch if the heads are as it expects, and otherwise changes nothing.
func (c *chainedBatch) append(ctx context.Context, conn *pgx.Conn, a *arrays) (appended bool, err error) {
	var raising []*row
	for _, r := range c.rows {
		if r.escalationID != "" {
			raising = append(raising, r)
		}
	}
	occurredAt, err := conn.TypeMap().Encode(pgtype.TimestamptzOID, pgx.BinaryFormatCode, c.occurredAt, nil)
	if err != nil {
		return false, err
	}
	a.reset()
	a.params = append(a.params, occurredAt)
	a.add(ownTypeOID, len(c.moves), func(to []byte, i int) []byte {
		m := c.moves[i]
		return beginRecord(to).text(m.fleet).int8(m.epoch).bytea(m.from.hash).int8(m.to.seq).bytea(m.to.hash).end()
	})
	a.add(ownTypeOID, len(c.rows), func(to []byte, i int) []byte {
		r := c.rows[i]
		return beginRecord(to).int8(r.Receipt.Seq).int8OrNull(r.AnswersSeq).uuid(&r.SessionID).text(r.Fleet).text(string(r.Kind)).text(r.Actor).
			bytea(r.Receipt.Hash).json(r.Body).textOrNull(r.Attachment).end()
	})
	a.add(ownTypeOID, len(raising), func(to []byte, i int) []byte {
		r := raising[i]
		return beginRecord(to).text(r.escalationID).text(r.Fleet).uuid(&r.SessionID).text(r.escalationKind).json(r.Body).end()
	})
	a.add(ownTypeOID, len(c.repeated), func(to []byte, i int) []byte {
		return beginRecord(to).text(c.repeated[i].id).text(c.repeated[i].fleet).end()
	})
	err = pg.CallBinary(ctx, conn, appendChainedSQL, a.params, &appended)
	return appended, err
}
