package audit

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/ledger"
	"github.com/charter-governance/charter/store/internal/pg"
)

// Advance is the outcome of taking the next of a series of checkpoints.
type Advance struct {
	Checkpoint Checkpoint
	// Broken holds, by fleet, why a ledger does not extend the last checkpoint. The new one repeats its old head.
	Broken map[string]Fault
	// Partial is set if time ran out before the end of some ledger.
	Partial bool
}

// Advance takes the next checkpoint of a series, and keeps it there. It recomputes each chain from the last checkpoint
// on, and signs only as far as that holds. Past the deadline it reads one batch of each ledger, and signs that far.
func (a *Auditor) Advance(ctx context.Context, series Series, key ed25519.PrivateKey, deadline time.Time) (Advance, error) {
	began := time.Now()
	last, err := series.Latest()
	if err != nil {
		return Advance{}, err
	}
	var open bool
	if err := a.pool.QueryRow(ctx, `SELECT `+GapIsOpen).Scan(&open); err != nil {
		return Advance{}, fmt.Errorf("look for a gap: %w", err)
	}
	if open {
		return Advance{}, model.Refuse(model.KindPrecondition, "DATABASE_WENT_BACK", "the database went back, and no admin has accepted that")
	}
	if last != nil {
		superseded, err := a.Supersedes(ctx, last, publicHalf(key))
		if err == nil && superseded {
			last, err = nil, series.keepBeforeGap(*last)
		}
		if err != nil {
			return Advance{}, err
		}
	}
	present, err := pg.Collect(ctx, a.pool, pgx.RowToStructByPos[ledger.Receipt], `SELECT fleet, seq, hash FROM charter.heads ORDER BY fleet`)
	if err != nil {
		return Advance{}, fmt.Errorf("read the heads: %w", err)
	}
	// The first checkpoint has nothing to extend. Verification recomputes all that leads up to it.
	next := Advance{Checkpoint: Checkpoint{Heads: present}}
	if last != nil {
		if next, err = a.extendAll(ctx, last.Heads, present, publicHalf(key), deadline); err != nil {
			return Advance{}, err
		}
	}
	next.Checkpoint.CreatedAt, next.Checkpoint.PublicKey = began, hex.EncodeToString(publicHalf(key))
	next.Checkpoint.Signature = ed25519.Sign(key, next.Checkpoint.signedText())
	return next, series.keep(next.Checkpoint)
}

func (a *Auditor) extendAll(ctx context.Context, last, present []ledger.Receipt, key ed25519.PublicKey, deadline time.Time) (Advance, error) {
	from, to := map[string]ledger.Receipt{}, map[string]ledger.Receipt{}
	for _, head := range present {
		from[head.Fleet], to[head.Fleet] = ledger.Receipt{Fleet: head.Fleet, Hash: zeroHash}, head
	}
	for _, head := range last {
		from[head.Fleet] = head
	}
	next := Advance{Broken: map[string]Fault{}}
	for _, fleet := range slices.Sorted(maps.Keys(from)) {
		head := from[fleet]
		if end, found := to[fleet]; !found || end.Seq != head.Seq || !bytes.Equal(end.Hash, head.Hash) {
			reached, err := a.extend(ctx, head, key, deadline)
			if fault, ok := errors.AsType[*Fault](err); ok {
				next.Broken[fleet] = *fault
			} else if err != nil {
				return Advance{}, fmt.Errorf("read ledger %q: %w", fleet, err)
			} else {
				head.Seq, head.Hash = reached.seq, reached.hash
				next.Partial = next.Partial || reached.seq < end.Seq
			}
		}
		next.Checkpoint.Heads = append(next.Checkpoint.Heads, head)
	}
	return next, nil
}

// extend recomputes a chain from a head that was signed. An erased entry keeps its digest, and a prune leaves a signed anchor.
func (a *Auditor) extend(ctx context.Context, from ledger.Receipt, key ed25519.PublicKey, deadline time.Time) (chain, error) {
	for c := (chain{from.Seq, from.Hash}); ; {
		b, err := a.readBatch(ctx, from.Fleet, c.seq)
		switch {
		case err != nil:
			return c, err
		case b.head.Seq < c.seq:
			return c, faultAt(b.head.Seq+1, "it is missing; the checkpoint reaches %d: the ledger was cut short, or restored from an older backup", c.seq)
		case b.anchor.Seq > c.seq:
			if err := b.anchor.check(func() (ed25519.PublicKey, error) { return key, nil }); err != nil {
				return c, err
			}
			c = chain{b.anchor.Seq, b.anchor.Hash}
			continue
		}
		for _, e := range b.entries {
			if err := c.extend(e); err != nil {
				return c, err
			}
		}
		switch {
		case c.seq == b.head.Seq && bytes.Equal(c.hash, b.head.Hash):
			return c, nil
		case c.seq >= b.head.Seq:
			return c, faultAt(b.head.Seq, "the head does not follow from the checkpoint: history was rewritten, or restored from an older backup")
		case len(b.entries) == 0:
			return c, faultAt(c.seq+1, "it is missing; the head is at %d", b.head.Seq)
		case time.Now().After(deadline):
			return c, nil
		}
	}
}

// inForce returns the checkpoint of a series that the ledgers must extend. It is nil if there is none,
// or if the key's holder has accepted a gap since.
func (a *Auditor) inForce(ctx context.Context, series Series, trusted func() (ed25519.PublicKey, error)) (*Checkpoint, error) {
	latest, err := series.Latest()
	if latest == nil {
		return nil, err
	}
	key, _ := trusted() // If there is none, verification says so.
	if superseded, err := a.Supersedes(ctx, latest, key); superseded || err != nil {
		return nil, err
	}
	return latest, nil
}
