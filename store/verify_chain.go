package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/charter-governance/charter/server/model"
)

// stretchLength is how many entries one snapshot reads, and so the most that one prune transaction drops.
const stretchLength = 5000

// Fault is something wrong with a ledger, or with the state that it should explain.
type Fault struct {
	// Seq is the entry at fault; 0 when no single one is.
	Seq     int64
	Message string
}

func (f *Fault) Error() string {
	if f.Seq == 0 {
		return f.Message
	}
	return fmt.Sprintf("entry %d: %s", f.Seq, f.Message)
}

func faultAt(seq int64, format string, args ...any) error {
	return &Fault{Seq: seq, Message: fmt.Sprintf(format, args...)}
}

// chainLink is a stored entry, reduced to what the chain needs.
type chainLink struct {
	seq        int64
	occurredAt time.Time
	prunable   bool
	digest     [sha256.Size]byte
	hash       []byte
}

// after returns the hash that the entry must have if it follows the given one. It is written apart
// from charter.append, so that verification rests on no code in the database.
func (l chainLink) after(previous []byte) []byte {
	content := append(make([]byte, 0, 2*sha256.Size+16), previous...)
	content = binary.BigEndian.AppendUint64(content, uint64(l.seq))
	content = binary.BigEndian.AppendUint64(content, uint64(l.occurredAt.UnixMicro()))
	sum := sha256.Sum256(append(content, l.digest[:]...))
	return sum[:]
}

func (l chainLink) follows(previous []byte) bool { return bytes.Equal(l.after(previous), l.hash) }

// keptAfter adds the entry, and its stored hash, to the digest of the entries that a prune keeps.
func (l chainLink) keptAfter(kept []byte) []byte {
	sum := sha256.Sum256(append(l.after(kept), l.hash...))
	return sum[:]
}

// chain is a ledger as far as it has been recomputed.
type chain struct {
	seq  int64
	hash []byte
}

// extend takes the next entry, if it is the one that the chain calls for.
func (c *chain) extend(l chainLink) error {
	switch {
	case l.seq > c.seq+1:
		return faultAt(c.seq+1, "it is missing; the next entry is %d", l.seq)
	case l.seq <= c.seq:
		return faultAt(l.seq, "it is one entry too many at this place")
	case !l.follows(c.hash):
		return faultAt(l.seq, "it does not match its hash: it was edited, moved or put in")
	}
	c.seq, c.hash = l.seq, l.hash
	return nil
}

// stretch is a part of a ledger, and the ledger's two ends, as of one moment.
type stretch struct {
	anchor anchor
	head   Receipt
	// lastSeq is the highest place that any entry has.
	lastSeq int64
	links   []chainLink
}

// readStretch reads the entries after a place. It hashes each as it arrives, so their size costs no memory.
func (s *Store) readStretch(ctx context.Context, fleet string, after int64) (st stretch, _ error) {
	st.anchor.Fleet, st.head.Fleet = fleet, fleet
	snapshot := pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}
	err := pgx.BeginTxFunc(ctx, s.pool, snapshot, func(tx pgx.Tx) (err error) {
		_, found, err := find(ctx, tx, func(row pgx.CollectableRow) (bool, error) {
			a := &st.anchor
			return true, row.Scan(&st.head.Seq, &st.head.Hash, &a.Seq, &a.Hash, &a.kept, &a.signature, &st.lastSeq)
		}, `
			SELECT heads.seq, heads.hash, coalesce(anchors.seq, 0), coalesce(anchors.hash, $2), coalesce(anchors.kept, $2), anchors.signature,
			       (SELECT coalesce(max(seq), 0) FROM charter.ledger WHERE fleet = $1)
			FROM charter.heads LEFT JOIN charter.anchors USING (fleet) WHERE fleet = $1`, fleet, make([]byte, sha256.Size))
		if err != nil {
			return err
		}
		if !found {
			return faultAt(0, "the ledger has vanished: the database has no head for it")
		}
		// One entry more than a stretch, so that a repeated place cannot hide at its edge.
		st.links, err = collect(ctx, tx, scanLink(fleet), `
			SELECT seq, occurred_at, hash, kind, actor, session_id, coalesce(answers_seq, 0), body, coalesce(attachment, '')
			FROM charter.ledger WHERE fleet = $1 AND seq > $2 ORDER BY seq LIMIT $3`, fleet, after, stretchLength+1)
		if n := len(st.links); n > stretchLength && st.links[n-1].seq != st.links[n-2].seq {
			st.links = st.links[:stretchLength]
		}
		return err
	})
	return st, err
}

func scanLink(fleet string) pgx.RowToFunc[chainLink] {
	return func(stored pgx.CollectableRow) (l chainLink, err error) {
		r := row{fleet: fleet}
		var at pgtype.Timestamptz // Unlike time.Time, it takes "infinity", which then fails the hash and not the scan.
		err = stored.Scan(&l.seq, &at, &l.hash, &r.kind, &r.actor, &r.sessionID, &r.answersSeq, &r.body, &r.attachment)
		l.occurredAt, l.prunable, l.digest = at.Time, model.EntryKind(r.kind).Prunable(), r.contentDigest()
		return l, err
	}
}
