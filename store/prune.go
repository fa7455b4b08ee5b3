package store

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/hex"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
)

// Prune says what to drop from one ledger.
type Prune struct {
	Fleet, Actor string
	Before       time.Time
	Key          ed25519.PrivateKey
	// Trust is what the ledger is verified against first.
	Trust Trust
}

// Pruning is how far a prune has come.
type Pruning struct {
	Fleet             string
	Pruned, AnchorSeq int64
	// HeldBy is the session at work whose history stopped the prune early, if one did.
	HeldBy string
}

// Prune drops old decisions, results and deliveries from the front of a ledger, a stretch at a
// time, and calls progress after each. It verifies first: a signed anchor must not vouch for a fault.
func (s *Store) Prune(ctx context.Context, p Prune, progress func(Pruning) error) (Pruning, error) {
	verified, err := s.Verify(ctx, p.Fleet, p.Trust, func(Verification) error { return nil })
	run := pruner{Store: s, request: p, lastSeq: verified.HeadSeq, Pruning: Pruning{Fleet: p.Fleet}}
	if err == nil && len(verified.Faults) > 0 {
		err = &verified.Faults[0]
	}
	if err == nil {
		for err = errAnchorMoved; errors.Is(err, errAnchorMoved); {
			err = run.fromAnchor(ctx, progress)
		}
	}
	if fault, ok := errors.AsType[*Fault](err); ok {
		err = model.Refuse(model.KindDataLoss, "LEDGER_BROKEN", "ledger %q fails verification, and pruning would hide that: %s", p.Fleet, fault)
	}
	return run.Pruning, err
}

type pruner struct {
	*Store
	Pruning
	request Prune
	// lastSeq is the last entry that was verified.
	lastSeq int64
}

// fromAnchor recomputes the chain as it goes, so that it signs only what it has itself just read.
func (p *pruner) fromAnchor(ctx context.Context, progress func(Pruning) error) error {
	st, err := p.readStretch(ctx, p.Fleet, math.MaxInt64)
	if err != nil {
		return err
	}
	current := st.anchor
	if err := current.check(p.request.Trust); err != nil {
		return err
	}
	p.AnchorSeq = current.Seq
	read := &front{chain: chain{current.Seq, current.Hash}, kept: current.kept}
	for more := true; more; {
		if st, err = p.readStretch(ctx, current.Fleet, read.seq); err != nil {
			return err
		}
		if st.anchor.Seq != current.Seq {
			return errAnchorMoved
		}
		droppable, err := p.oldAndUnneeded(ctx, st.links)
		if err != nil {
			return err
		}
		more = len(droppable) == stretchLength
		spared, err := p.spareTasks(ctx, droppable)
		if err != nil {
			return err
		}
		next, count, err := read.take(current, droppable)
		if err != nil {
			return err
		}
		if count == 0 {
			continue
		}
		if err := p.drop(ctx, current, next, count, spared); err != nil {
			return err
		}
		current, p.AnchorSeq, p.Pruned = next, next.Seq, p.Pruned+count
		if err := progress(p.Pruning); err != nil {
			return err
		}
	}
	return nil
}

// front is the chain from the anchor on, with the digest of all that a prune would keep of it.
type front struct {
	chain
	kept []byte
}

// take extends the front, and moves the anchor to the last of the links that can be dropped.
func (f *front) take(a anchor, links []chainLink) (_ anchor, dropped int64, _ error) {
	for _, l := range links {
		if err := f.extend(l); err != nil {
			return a, 0, err
		}
		if l.prunable {
			a.Seq, a.Hash, a.kept = l.seq, l.hash, f.kept
			dropped++
		} else {
			f.kept = l.keptAfter(f.kept)
		}
	}
	return a, dropped, nil
}

// oldAndUnneeded cuts links at the first that is too new, or that History may return to a session at work.
func (p *pruner) oldAndUnneeded(ctx context.Context, links []chainLink) ([]chainLink, error) {
	type need struct {
		SessionID string
		FromSeq   int64
	}
	first, needed, err := find(ctx, p.db, pgx.RowToStructByPos[need], `
		SELECT working.id, peer.started_seq
		FROM (
			SELECT DISTINCT ON (s.workspace_id) s.id, s.workspace_id, root.started_seq
			FROM charter.sessions AS s JOIN charter.sessions AS root ON root.id = s.lineage[1] AND root.fleet = s.fleet
			WHERE s.fleet = $1 AND s.quiet_seq IS NULL ORDER BY s.workspace_id, root.started_seq
		) AS working JOIN charter.sessions AS peer ON peer.fleet = $1 AND peer.workspace_id = working.workspace_id
		WHERE peer.quiet_seq IS NULL OR peer.quiet_seq >= working.started_seq
		ORDER BY peer.started_seq LIMIT 1`, p.Fleet)
	for i, l := range links {
		if l.seq > p.lastSeq || !l.occurredAt.Before(p.request.Before) {
			return links[:i], err
		}
		if needed && l.seq >= first.FromSeq {
			p.HeldBy = first.SessionID
			return links[:i], err
		}
	}
	return links, err
}

// spareTasks marks as kept the deliveries that are the only record of a session's task, and returns their places.
func (p *pruner) spareTasks(ctx context.Context, links []chainLink) ([]int64, error) {
	if len(links) == 0 {
		return nil, nil
	}
	spared, err := collect(ctx, p.db, pgx.RowTo[int64], `
		SELECT first.seq
		FROM (SELECT DISTINCT session_id FROM charter.ledger WHERE fleet = $1 AND seq BETWEEN $2 AND $3 AND kind = 'delivery') AS shown
		JOIN charter.sessions AS s ON s.id = shown.session_id AND s.fleet = $1
		JOIN charter.ledger AS started ON started.fleet = $1 AND started.seq = s.started_seq,
		LATERAL (SELECT delivery.seq `+taskDelivery+`) AS first
		ORDER BY 1`, p.Fleet, links[0].seq, links[len(links)-1].seq)
	for i, l := range links {
		if _, found := slices.BinarySearch(spared, l.seq); found {
			links[i].prunable = false
		}
	}
	return spared, err
}

// drop moves the anchor and deletes what it passes. Only the entry that records this takes the
// head's lock, and it comes last, so writers wait for one commit and not for the delete.
func (p *pruner) drop(ctx context.Context, from, to anchor, count int64, spared []int64) error {
	dbTx, err := p.pool.BeginTx(ctx, pgx.TxOptions{BeginQuery: beginUpdate})
	if err != nil {
		return err
	}
	defer func() { _ = finish(ctx, dbTx.Rollback) }() // It does nothing after a commit.
	tag, err := dbTx.Exec(ctx, `
		INSERT INTO charter.anchors (fleet, seq, hash, kept, signature) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (fleet) DO UPDATE SET seq = $2, hash = $3, kept = $4, signature = $5 WHERE anchors.seq = $6`,
		to.Fleet, to.Seq, to.Hash, to.kept, ed25519.Sign(p.request.Key, to.text()), from.Seq)
	if err != nil {
		return err
	}
	if tag.RowsAffected() == 0 {
		return errAnchorMoved
	}
	tx := &Tx{Reader: Reader{dbTx}, fleet: to.Fleet}
	err = tx.record(ctx, Entry{
		Fleet: to.Fleet, Kind: model.EntryLedgerPruned, Actor: p.request.Actor,
		Body: model.LedgerPruned{AnchorSeq: to.Seq, Entries: count, Before: p.request.Before.UTC()},
	}, `
		DELETE FROM charter.ledger
		WHERE fleet = $1 AND seq > $2 AND seq <= $3 AND kind IN ('decision', 'result', 'delivery') AND seq <> ALL (coalesce($4::bigint[], '{}'))`,
		to.Fleet, from.Seq, to.Seq, spared)
	if err != nil {
		return err
	}
	// A rotation needs this head too, so none can come between this look and the commit.
	key := p.request.Key.Public().(ed25519.PublicKey)
	if recorded, _, err := tx.SigningKey(ctx); err != nil || recorded != hex.EncodeToString(key) {
		return cmp.Or(err, errOtherKey(recorded, key))
	}
	return finish(ctx, dbTx.Commit)
}
