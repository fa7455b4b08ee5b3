package audit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/ledger"
)

// Verification is how far a ledger has been verified, and what is wrong with it.
type Verification struct {
	Fleet                        string
	Verified, HeadSeq, AnchorSeq int64
	// CheckpointSeq is the entry at which the ledger agreed with the checkpoint. CheckpointPruned
	// is set instead when that entry is gone, so that the checkpoint tells nothing.
	CheckpointSeq    int64
	CheckpointPruned bool
	// GapsAccepted counts, for the organisation, the times that an admin went on from a database that had gone back.
	GapsAccepted int64
	// Faults has the first bad entry first.
	Faults []Fault
	// Done is set on the last report about a ledger.
	Done bool
}

// errAnchorMoved means that a prune dropped entries that a verifier had yet to read.
var errAnchorMoved = errors.New("the anchor moved")

// Verify recomputes each ledger up to its present head, and reconciles the live state with it. It
// reports after each batch of entries, and at the end of each ledger. It writes nothing, takes no
// lock, and holds no snapshot between batches.
func (a *Auditor) Verify(ctx context.Context, req Request, report func(Verification) error) error {
	return a.eachLedger(ctx, req, func(fleet string, checkpoint ledger.Receipt) error {
		verification, err := a.verifyLedger(ctx, req, fleet, checkpoint, report)
		if err != nil {
			return err
		}
		return report(verification)
	})
}

func (a *Auditor) verifyLedger(ctx context.Context, req Request, fleet string, checkpoint ledger.Receipt, progress func(Verification) error) (Verification, error) {
	var v verifier
	err := errAnchorMoved
	for errors.Is(err, errAnchorMoved) {
		v = verifier{Verification: Verification{Fleet: fleet}, checkpoint: checkpoint}
		err = v.run(ctx, a, req, progress)
	}
	if fault, ok := errors.AsType[*Fault](err); ok {
		v.Faults = append(v.Faults, *fault)
	} else if err != nil {
		return Verification{}, err
	}
	forged, err := a.checkSeal(ctx, req, fleet)
	if err != nil {
		return Verification{}, fmt.Errorf("check the erasures: %w", err)
	}
	unexplained, err := a.reconcile(ctx, req, fleet)
	v.Faults, v.Done = slices.Concat(v.Faults, forged, unexplained), true
	if err == nil && fleet == model.Org {
		err = a.reconcileGaps(ctx, &v.Verification)
	}
	return v.Verification, err
}

// verifier is one pass over a ledger: first the entries kept up to its anchor, then the chain.
type verifier struct {
	Verification
	anchor           anchor
	head, checkpoint ledger.Receipt
	chain            chain
	kept             []byte
	anchored         bool
}

func (v *verifier) run(ctx context.Context, a *Auditor, req Request, progress func(Verification) error) error {
	b, err := a.readBatch(ctx, v.Fleet, math.MinInt64)
	if err != nil {
		return err
	}
	v.anchor, v.head, v.HeadSeq, v.AnchorSeq = b.anchor, b.head, b.head.Seq, b.anchor.Seq
	v.kept, v.chain.hash = zeroHash, zeroHash
	lastSeq := b.lastSeq
	if err := a.checkAnchor(ctx, v.anchor, req); err != nil {
		return err
	}
	for len(b.entries) > 0 {
		for _, e := range b.entries {
			if e.seq > lastSeq {
				return v.finish()
			}
			if err := v.take(e); err != nil {
				return err
			}
		}
		if v.chain.seq == lastSeq {
			break
		}
		if err := progress(v.Verification); err != nil {
			return err
		}
		if b, err = a.readBatch(ctx, v.Fleet, v.chain.seq); err != nil {
			return err
		}
		if b.anchor.Seq > max(v.anchor.Seq, v.chain.seq) {
			return errAnchorMoved
		}
	}
	return v.finish()
}

// checkAnchor reports a forgery, and not a missing key file, when the ledger never named a key.
// The auditor must not be sent looking for a file that never existed.
func (a *Auditor) checkAnchor(ctx context.Context, stored anchor, req Request) error {
	keyErr := stored.check(req.PublicKey)
	if _, isFault := errors.AsType[*Fault](keyErr); keyErr == nil || isFault {
		return keyErr
	}
	_, found, err := recordedKey(ctx, a.pool)
	if err != nil {
		return err
	}
	if found {
		return keyErr
	}
	return faultAt(0, "the anchor at entry %d was forged: the ledger names no key that could have signed it", stored.Seq)
}

func (v *verifier) take(e storedEntry) (err error) {
	if e.erasedBy != 0 && !e.explained {
		return faultAt(e.seq, "it says that entry %d erased its text, and no erasure there left it as it is: it was blanked or edited", e.erasedBy)
	}
	if e.seq > 0 && e.seq <= v.anchor.Seq {
		err = v.takeKept(e)
	} else if err = v.reachAnchor(); err == nil {
		err = v.chain.extend(e)
	}
	if err != nil {
		return err
	}
	v.Verified++
	return v.compareCheckpoint()
}

// takeKept can name a bad entry only where the one before it was kept too. The anchor covers the rest.
func (v *verifier) takeKept(e storedEntry) error {
	v.kept = e.addToKept(v.kept)
	if e.seq == v.chain.seq+1 {
		return v.chain.extend(e)
	}
	if e.seq == v.checkpoint.Seq+1 && v.checkpoint.Seq > 0 {
		if !e.follows(v.checkpoint.Hash) {
			return faultAt(e.seq, "it does not follow the checkpoint: it was edited, or history before it was rewritten")
		}
		v.CheckpointSeq = v.checkpoint.Seq
	}
	v.chain = chain{e.seq, e.hash}
	return nil
}

// reachAnchor compares the kept entries with what the anchor signed, and lets the chain go on from the anchor.
func (v *verifier) reachAnchor() error {
	if v.anchored {
		return nil
	}
	if !bytes.Equal(v.kept, v.anchor.Kept) {
		return faultAt(0, "the entries kept up to the anchor at %d are not the ones that it signed: one was edited, removed or put in", v.anchor.Seq)
	}
	v.chain, v.anchored = chain{v.anchor.Seq, v.anchor.Hash}, true
	return v.compareCheckpoint()
}

func (v *verifier) compareCheckpoint() error {
	if v.checkpoint.Seq == 0 || v.chain.seq != v.checkpoint.Seq {
		return nil
	}
	if !bytes.Equal(v.chain.hash, v.checkpoint.Hash) {
		return faultAt(v.chain.seq, "its hash is not the checkpoint's: history up to here was rewritten, or restored from an older backup")
	}
	v.CheckpointSeq = v.checkpoint.Seq
	return nil
}

func (v *verifier) finish() error {
	switch err := v.reachAnchor(); {
	case err != nil:
		return err
	case v.chain.seq < v.head.Seq:
		return faultAt(v.chain.seq+1, "it is missing; the head is at %d", v.head.Seq)
	case v.chain.seq > v.head.Seq:
		return faultAt(v.head.Seq+1, "it lies beyond the head")
	case !bytes.Equal(v.chain.hash, v.head.Hash):
		return faultAt(v.head.Seq, "its hash is not the head's")
	case v.checkpoint.Seq > v.head.Seq:
		return faultAt(v.head.Seq+1, "it is missing; the checkpoint reaches %d: the ledger was cut short, or restored from an older backup", v.checkpoint.Seq)
	}
	v.CheckpointPruned = v.CheckpointSeq != v.checkpoint.Seq
	return nil
}
