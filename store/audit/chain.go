package audit

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/charter-governance/charter/store/internal/ledger"
	"github.com/charter-governance/charter/store/internal/pg"
)

// batchSize is how many entries one snapshot reads, and so the most that one prune transaction drops.
const batchSize = 5000

// zeroHash is what the first entry of a ledger follows.
var zeroHash = make([]byte, sha256.Size)

var snapshot = pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}

// storedEntry is an entry reduced to what the chain needs.
type storedEntry struct {
	seq        int64
	occurredAt time.Time
	prunable   bool
	// digest is that of the entry as it was written, and remains that of the row. They differ once its text is erased.
	digest, remains [sha256.Size]byte
	hash            []byte
	// erasedBy is the erasure that the row names, and explained is set if that lists the row as it is.
	erasedBy  int64
	explained bool
}

// hashAfter returns the hash that the entry must have if it follows the given one.
func (e storedEntry) hashAfter(previous []byte) []byte {
	return ledger.ChainHash(previous, e.seq, e.occurredAt, e.digest)
}

func (e storedEntry) follows(previous []byte) bool { return bytes.Equal(e.hashAfter(previous), e.hash) }

// addToKept adds the entry, and its stored hash, to the digest of the entries that a prune keeps.
func (e storedEntry) addToKept(kept []byte) []byte {
	sum := sha256.Sum256(append(e.hashAfter(kept), e.hash...))
	return sum[:]
}

// chain is a ledger as far as it has been recomputed.
type chain struct {
	seq  int64
	hash []byte
}

// extend takes the next entry, if it is the one that the chain calls for.
func (c *chain) extend(e storedEntry) error {
	switch {
	case e.seq > c.seq+1:
		return faultAt(c.seq+1, "it is missing; the next entry is %d", e.seq)
	case e.seq <= c.seq:
		return faultAt(e.seq, "it is one entry too many at this place")
	case !e.follows(c.hash):
		return faultAt(e.seq, "it does not match its hash: it was edited, moved or put in")
	}
	c.seq, c.hash = e.seq, e.hash
	return nil
}

// anchor is the signed end of a ledger's pruned part. That of a ledger never pruned is at 0, and unsigned.
type anchor struct {
	ledger.Receipt
	// Kept is the digest of the entries up to the anchor that were not dropped.
	Kept      []byte
	Signature []byte
}

func (a anchor) signedText() []byte {
	return fmt.Appendf(nil, "charter anchor v1\n%q %d %x %x\n", a.Fleet, a.Seq, a.Hash, a.Kept)
}

// check refuses an anchor that the trusted key did not sign.
func (a anchor) check(trusted func() (ed25519.PublicKey, error)) error {
	if a.Seq == 0 && bytes.Equal(a.Hash, zeroHash) && bytes.Equal(a.Kept, zeroHash) {
		return nil
	}
	key, err := trusted()
	if err == nil && !ed25519.Verify(key, a.signedText(), a.Signature) {
		err = faultAt(0, "the anchor at entry %d does not bear the signature of key %x: it was forged, or that key is not this database's", a.Seq, key)
	}
	return err
}

// batch is a run of a ledger's entries, and the ledger's two ends, as of one moment.
type batch struct {
	anchor anchor
	head   ledger.Receipt
	// lastSeq is the highest seq that any entry has.
	lastSeq int64
	entries []storedEntry
}

// readBatch reads the entries after a seq. It hashes each as it arrives, so their size costs no memory.
func (a *Auditor) readBatch(ctx context.Context, fleet string, after int64) (b batch, _ error) {
	err := pgx.BeginTxFunc(ctx, a.pool, snapshot, func(tx pgx.Tx) (err error) {
		b, err = pg.Get(ctx, tx, func(row pgx.CollectableRow) (b batch, err error) {
			b.anchor.Fleet, b.head.Fleet = fleet, fleet
			err = row.Scan(&b.head.Seq, &b.head.Hash, &b.anchor.Seq, &b.anchor.Hash, &b.anchor.Kept, &b.anchor.Signature, &b.lastSeq)
			return b, err
		}, faultAt(0, "the ledger has vanished: the database has no head for it"), `
			SELECT heads.seq, heads.hash, coalesce(anchors.seq, 0), coalesce(anchors.hash, $2), coalesce(anchors.kept, $2), anchors.signature,
			       (SELECT coalesce(max(seq), 0) FROM charter.ledger WHERE fleet = $1)
			FROM charter.heads LEFT JOIN charter.anchors USING (fleet) WHERE fleet = $1`, fleet, zeroHash)
		if err != nil {
			return err
		}
		// Read one entry more than a batch, so that a seq repeated at its edge is seen.
		b.entries, err = pg.Collect(ctx, tx, scanEntry, selectEntries+` WHERE fleet = $1 AND seq > $2 ORDER BY seq LIMIT $3`, fleet, after, batchSize+1)
		if n := len(b.entries); n > batchSize && b.entries[n-1].seq != b.entries[n-2].seq {
			b.entries = b.entries[:batchSize]
		}
		if err != nil {
			return err
		}
		return explainErased(ctx, tx, fleet, b.entries)
	})
	return b, err
}

const selectEntries = `
	SELECT seq, occurred_at, hash, fleet, kind, actor, session_id, coalesce(answers_seq, 0), body, coalesce(attachment, '') FROM charter.ledger`

func scanEntry(row pgx.CollectableRow) (e storedEntry, err error) {
	var c ledger.Content
	var at pgtype.Timestamptz // Unlike time.Time, it takes "infinity", which then fails the hash and not the scan.
	err = row.Scan(&e.seq, &at, &e.hash, &c.Fleet, &c.Kind, &c.Actor, &c.SessionID, &c.AnswersSeq, &c.Body, &c.Attachment)
	e.occurredAt, e.prunable, e.digest = at.Time, c.Kind.Prunable(), c.Digest()
	e.remains = e.digest
	if mark, erased := ledger.MarkOf(c.Body); erased && c.Kind.Erasable() {
		e.digest, e.erasedBy = mark.Digest, mark.By
	}
	return e, err
}
