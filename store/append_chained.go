package store

import (
	"cmp"
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

const appendChainedSQL = `SELECT charter.append_chained($1, $2, $3, $4, $5)`

// chained is a batch whose rows have their places and hashes already.
type chained struct {
	stamp time.Time
	// moves are sorted by fleet.
	moves []*headMove
	rows  []*row
	// repeated are the escalations that were left out, as raised before.
	repeated []escalationKey
}

type headMove struct {
	fleet    string
	epoch    int64
	from, to tip
}

// requireEpoch makes the move depend on an epoch, unless that is 0, and reports whether it still can succeed.
func (m *headMove) requireEpoch(epoch int64) bool {
	m.epoch = cmp.Or(m.epoch, epoch)
	return epoch == 0 || epoch == m.epoch
}

// append commits the batch if the heads are as it expects, and otherwise changes nothing.
func (c *chained) append(ctx context.Context, conn *pgx.Conn, a *arrays) (appended bool, err error) {
	var raising []*row
	for _, r := range c.rows {
		if r.escalationID != "" {
			raising = append(raising, r)
		}
	}
	stamp, err := conn.TypeMap().Encode(pgtype.TimestamptzOID, pgx.BinaryFormatCode, c.stamp, nil)
	if err != nil {
		return false, err
	}
	a.reset()
	a.params = append(a.params, stamp)
	a.add(ownTypeOID, len(c.moves), func(to []byte, i int) []byte {
		m := c.moves[i]
		return beginRecord(to).text(m.fleet).int8(m.epoch).bytea(m.from.hash).int8(m.to.seq).bytea(m.to.hash).end()
	})
	a.add(ownTypeOID, len(c.rows), func(to []byte, i int) []byte {
		r := c.rows[i]
		return beginRecord(to).int8(r.Receipt.Seq).int8OrNull(r.answersSeq).uuid(&r.sessionID).text(r.fleet).text(r.kind).text(r.actor).
			bytea(r.Receipt.Hash).json(r.body).textOrNull(r.attachment).end()
	})
	a.add(ownTypeOID, len(raising), func(to []byte, i int) []byte {
		r := raising[i]
		return beginRecord(to).text(r.escalationID).text(r.fleet).uuid(&r.sessionID).text(r.escalationKind).json(r.body).end()
	})
	a.add(ownTypeOID, len(c.repeated), func(to []byte, i int) []byte {
		return beginRecord(to).text(c.repeated[i].id).text(c.repeated[i].fleet).end()
	})
	err = callBinary(ctx, conn, appendChainedSQL, a.params, &appended)
	return appended, err
}
