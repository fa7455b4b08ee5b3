package store

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"math"

	"github.com/jackc/pgx/v5"
)

// Trust is what verification takes from outside the database.
type Trust struct {
	// PublicKey returns the key that signs anchors. Its error counts only for a ledger that has one.
	PublicKey func() (ed25519.PublicKey, error)
	// Heads are those of a checkpoint whose signature has been verified, by fleet.
	Heads    map[string]Receipt
	Describe Describer
}

// Verification is how far a ledger has been verified, and what is wrong with it.
type Verification struct {
	Fleet                        string
	Verified, HeadSeq, AnchorSeq int64
	// CheckpointSeq is the entry at which the ledger agreed with the checkpoint. CheckpointPruned
	// is set instead when that entry is gone, so that the checkpoint tells nothing.
	CheckpointSeq    int64
	CheckpointPruned bool
	// Faults has the first bad entry first.
	Faults []Fault
}

// Ledgers names every ledger that has left a trace, whether or not it still has a head.
func (r Reader) Ledgers(ctx context.Context) ([]string, error) {
	return collect(ctx, r.db, pgx.RowTo[string], `
		SELECT fleet FROM charter.heads UNION SELECT name FROM charter.fleets
		UNION SELECT fleet FROM charter.revisions UNION SELECT fleet FROM charter.skills UNION SELECT fleet FROM charter.activations
		UNION SELECT fleet FROM charter.escalations
		UNION SELECT fleet FROM charter.ledger WHERE kind = 'fleet_created' UNION SELECT '@org' ORDER BY 1`)
}

// errAnchorMoved means that a prune dropped entries that a walk had yet to read.
var errAnchorMoved = errors.New("the anchor moved")

// Verify recomputes a ledger up to its present head, and reconciles the live state with it. It
// takes no lock and holds no snapshot between stretches, after each of which it calls progress.
func (s *Store) Verify(ctx context.Context, fleet string, trust Trust, progress func(Verification) error) (Verification, error) {
	var w walk
	err := errAnchorMoved
	for errors.Is(err, errAnchorMoved) {
		w = walk{Verification: Verification{Fleet: fleet}, checkpoint: trust.Heads[fleet]}
		err = w.run(ctx, s, trust, progress)
	}
	if fault, ok := errors.AsType[*Fault](err); ok {
		w.Faults = append(w.Faults, *fault)
	} else if err != nil {
		return Verification{}, err
	}
	unexplained, err := s.reconcile(ctx, fleet, trust)
	w.Faults = append(w.Faults, unexplained...)
	return w.Verification, err
}

// walk is one pass over a ledger: first the entries kept up to its anchor, then the chain.
type walk struct {
	Verification
	anchor           anchor
	head, checkpoint Receipt
	chain            chain
	kept             []byte
	anchored         bool
}

func (w *walk) run(ctx context.Context, s *Store, trust Trust, progress func(Verification) error) error {
	st, err := s.readStretch(ctx, w.Fleet, math.MinInt64)
	if err != nil {
		return err
	}
	w.anchor, w.head, w.HeadSeq, w.AnchorSeq = st.anchor, st.head, st.head.Seq, st.anchor.Seq
	w.kept = make([]byte, sha256.Size)
	w.chain.hash = w.kept
	lastSeq := st.lastSeq
	if err := s.checkAnchor(ctx, w.anchor, trust); err != nil {
		return err
	}
	for len(st.links) > 0 {
		for _, l := range st.links {
			if l.seq > lastSeq {
				return w.finish()
			}
			if err := w.take(l); err != nil {
				return err
			}
		}
		if w.chain.seq == lastSeq {
			break
		}
		if err := progress(w.Verification); err != nil {
			return err
		}
		if st, err = s.readStretch(ctx, w.Fleet, w.chain.seq); err != nil {
			return err
		}
		if st.anchor.Seq > max(w.anchor.Seq, w.chain.seq) {
			return errAnchorMoved
		}
	}
	return w.finish()
}

// checkAnchor does not ask for a key that was never made: an anchor is then a forgery, and the
// auditor must not be sent looking for a lost file.
func (r Reader) checkAnchor(ctx context.Context, a anchor, trust Trust) error {
	err := a.check(trust)
	if _, isFault := errors.AsType[*Fault](err); err == nil || isFault {
		return err
	}
	if _, named, lookupErr := r.SigningKey(ctx); named || lookupErr != nil {
		return cmp.Or(lookupErr, err)
	}
	return faultAt(0, "the anchor at entry %d was forged: the ledger names no key that could have signed it", a.Seq)
}

// check refuses an anchor that the trusted key did not sign.
func (a anchor) check(trust Trust) error {
	none := make([]byte, sha256.Size)
	if a.Seq == 0 && bytes.Equal(a.Hash, none) && bytes.Equal(a.kept, none) {
		return nil
	}
	key, err := trust.PublicKey()
	if err == nil && !ed25519.Verify(key, a.text(), a.signature) {
		err = faultAt(0, "the anchor at entry %d does not bear the signature of key %x: it was forged, or that key is not this database's", a.Seq, key)
	}
	return err
}

func (w *walk) take(l chainLink) (err error) {
	if l.seq > 0 && l.seq <= w.anchor.Seq {
		err = w.takeKept(l)
	} else if err = w.reachAnchor(); err == nil {
		err = w.chain.extend(l)
	}
	if err != nil {
		return err
	}
	w.Verified++
	return w.meetCheckpoint()
}

// takeKept can name a bad entry only where the one before it was kept too. The anchor vouches for the rest.
func (w *walk) takeKept(l chainLink) error {
	w.kept = l.keptAfter(w.kept)
	if l.seq == w.chain.seq+1 {
		return w.chain.extend(l)
	}
	if l.seq == w.checkpoint.Seq+1 && w.checkpoint.Seq > 0 {
		if !l.follows(w.checkpoint.Hash) {
			return faultAt(l.seq, "it does not follow the checkpoint: it was edited, or history before it was rewritten")
		}
		w.CheckpointSeq = w.checkpoint.Seq
	}
	w.chain = chain{l.seq, l.hash}
	return nil
}

// reachAnchor closes the kept entries, and lets the chain go on from the anchor.
func (w *walk) reachAnchor() error {
	if w.anchored {
		return nil
	}
	if !bytes.Equal(w.kept, w.anchor.kept) {
		return faultAt(0, "the entries kept up to the anchor at %d are not the ones that it signed: one was edited, removed or put in", w.anchor.Seq)
	}
	w.chain, w.anchored = chain{w.anchor.Seq, w.anchor.Hash}, true
	return w.meetCheckpoint()
}

func (w *walk) meetCheckpoint() error {
	if w.checkpoint.Seq == 0 || w.chain.seq != w.checkpoint.Seq {
		return nil
	}
	if !bytes.Equal(w.chain.hash, w.checkpoint.Hash) {
		return faultAt(w.chain.seq, "its hash is not the checkpoint's: history up to here was rewritten, or restored from an older backup")
	}
	w.CheckpointSeq = w.checkpoint.Seq
	return nil
}

func (w *walk) finish() error {
	switch err := w.reachAnchor(); {
	case err != nil:
		return err
	case w.chain.seq < w.head.Seq:
		return faultAt(w.chain.seq+1, "it is missing; the head is at %d", w.head.Seq)
	case w.chain.seq > w.head.Seq:
		return faultAt(w.head.Seq+1, "it lies beyond the head")
	case !bytes.Equal(w.chain.hash, w.head.Hash):
		return faultAt(w.head.Seq, "its hash is not the head's")
	case w.checkpoint.Seq > w.head.Seq:
		return faultAt(w.head.Seq+1, "it is missing; the checkpoint reaches %d: the ledger was cut short, or restored from an older backup", w.checkpoint.Seq)
	}
	w.CheckpointPruned = w.CheckpointSeq != w.checkpoint.Seq
	return nil
}
