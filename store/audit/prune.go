package audit

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/ledger"
	"github.com/charter-governance/charter/store/internal/pg"
)

// PruneRequest says what to drop.
type PruneRequest struct {
	// Request selects the ledgers, which are verified first. Its PublicKey is taken from Key.
	Request
	Actor  string
	Before time.Time
	Key    ed25519.PrivateKey
}

// Pruning is how far a prune has come.
type Pruning struct {
	Fleet             string
	Pruned, AnchorSeq int64
	// HeldBy is the session at work whose history stopped the prune early, if one did.
	HeldBy string
	// Done is set on the last report about a ledger.
	Done bool
}

// Prune drops old decisions, results and deliveries from the start of each ledger. It reports after
// each batch, and at the end of each ledger.
func (a *Auditor) Prune(ctx context.Context, req PruneRequest, report func(Pruning) error) error {
	req.PublicKey = func() (ed25519.PublicKey, error) { return publicHalf(req.Key), nil }
	return a.eachLedger(ctx, req.Request, func(fleet string, checkpoint ledger.Receipt) error {
		p := pruner{Auditor: a, request: req, Pruning: Pruning{Fleet: fleet}}
		err := p.run(ctx, checkpoint, report)
		if fault, ok := errors.AsType[*Fault](err); ok {
			return model.Refuse(model.KindDataLoss, "LEDGER_BROKEN", "ledger %q fails verification, and pruning would hide that: %s", fleet, fault)
		}
		return err
	})
}

type pruner struct {
	*Auditor
	Pruning
	request PruneRequest
	// lastSeq is the last entry that was verified.
	lastSeq int64
}

// run verifies the ledger first, because a signed anchor would hide any fault before it.
func (p *pruner) run(ctx context.Context, checkpoint ledger.Receipt, report func(Pruning) error) error {
	verified, err := p.verifyLedger(ctx, p.request.Request, p.Fleet, checkpoint, func(Verification) error { return nil })
	if err != nil {
		return err
	}
	if len(verified.Faults) > 0 {
		return &verified.Faults[0]
	}
	p.lastSeq = verified.HeadSeq
	for err = errAnchorMoved; errors.Is(err, errAnchorMoved); {
		err = p.fromAnchor(ctx, report)
	}
	if err != nil {
		return err
	}
	p.Done = true
	return report(p.Pruning)
}

// fromAnchor recomputes the chain as it goes, so that it signs only what it has itself just read.
func (p *pruner) fromAnchor(ctx context.Context, progress func(Pruning) error) error {
	b, err := p.readBatch(ctx, p.Fleet, math.MaxInt64)
	if err != nil {
		return err
	}
	current := b.anchor
	if err := current.check(p.request.PublicKey); err != nil {
		return err
	}
	p.AnchorSeq = current.Seq
	read := &prefix{chain: chain{current.Seq, current.Hash}, kept: current.Kept}
	for more := true; more; {
		if b, err = p.readBatch(ctx, current.Fleet, read.seq); err != nil {
			return err
		}
		if b.anchor.Seq != current.Seq {
			return errAnchorMoved
		}
		droppable, err := p.oldAndUnneeded(ctx, b.entries)
		if err != nil {
			return err
		}
		more = len(droppable) == batchSize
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

// prefix is the chain from the anchor on, with the digest of all that a prune would keep of it.
type prefix struct {
	chain
	kept []byte
}

// take extends the prefix, and moves the anchor to the last of the entries that can be dropped.
func (p *prefix) take(a anchor, entries []storedEntry) (_ anchor, dropped int64, _ error) {
	for _, e := range entries {
		if err := p.extend(e); err != nil {
			return a, 0, err
		}
		if e.prunable {
			a.Seq, a.Hash, a.Kept = e.seq, e.hash, p.kept
			dropped++
		} else {
			p.kept = e.addToKept(p.kept)
		}
	}
	return a, dropped, nil
}

// oldAndUnneeded cuts entries at the first that is too new, or in the history of a session at work.
func (p *pruner) oldAndUnneeded(ctx context.Context, entries []storedEntry) ([]storedEntry, error) {
	type need struct {
		SessionID string
		FromSeq   int64
	}
	first, needed, err := pg.Find(ctx, p.pool, pgx.RowToStructByPos[need], `
		SELECT working.id, peer.started_seq
		FROM (
			SELECT DISTINCT ON (s.workspace_id) s.id, s.workspace_id, root.started_seq
			FROM charter.sessions AS s JOIN charter.sessions AS root ON root.id = s.lineage[1] AND root.fleet = s.fleet
			WHERE s.fleet = $1 AND s.quiet_seq IS NULL ORDER BY s.workspace_id, root.started_seq
		) AS working JOIN charter.sessions AS peer ON peer.fleet = $1 AND peer.workspace_id = working.workspace_id
		WHERE peer.quiet_seq IS NULL OR peer.quiet_seq >= working.started_seq
		ORDER BY peer.started_seq LIMIT 1`, p.Fleet)
	for i, e := range entries {
		if e.seq > p.lastSeq || !e.occurredAt.Before(p.request.Before) {
			return entries[:i], err
		}
		if needed && e.seq >= first.FromSeq {
			p.HeldBy = first.SessionID
			return entries[:i], err
		}
	}
	return entries, err
}

// spareTasks marks as kept the deliveries that are the only record of a session's task, and returns their seqs.
func (p *pruner) spareTasks(ctx context.Context, entries []storedEntry) ([]int64, error) {
	if len(entries) == 0 {
		return nil, nil
	}
	spared, err := pg.Collect(ctx, p.pool, pgx.RowTo[int64], `
		SELECT first.seq
		FROM (SELECT DISTINCT session_id FROM charter.ledger WHERE fleet = $1 AND seq BETWEEN $2 AND $3 AND kind = 'delivery') AS shown
		JOIN charter.sessions AS s ON s.id = shown.session_id AND s.fleet = $1
		JOIN charter.ledger AS started ON started.fleet = $1 AND started.seq = s.started_seq,
		LATERAL (SELECT delivery.seq `+taskDelivery+`) AS first
		ORDER BY 1`, p.Fleet, entries[0].seq, entries[len(entries)-1].seq)
	for i, e := range entries {
		if _, found := slices.BinarySearch(spared, e.seq); found {
			entries[i].prunable = false
		}
	}
	return spared, err
}

// drop moves the anchor and deletes what it passes. Only the entry that records this takes the
// head's lock, and it comes last, so writers wait for one commit and not for the delete.
func (p *pruner) drop(ctx context.Context, from, to anchor, count int64, spared []int64) error {
	tx, err := p.pool.BeginTx(ctx, pg.UpdateTx)
	if err != nil {
		return err
	}
	defer func() { _ = pg.Finish(ctx, tx.Rollback) }() // It does nothing after a commit.
	tag, err := tx.Exec(ctx, `
		INSERT INTO charter.anchors (fleet, seq, hash, kept, signature) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (fleet) DO UPDATE SET seq = $2, hash = $3, kept = $4, signature = $5 WHERE anchors.seq = $6`,
		to.Fleet, to.Seq, to.Hash, to.Kept, ed25519.Sign(p.request.Key, to.signedText()), from.Seq)
	if err != nil {
		return fmt.Errorf("move the anchor: %w", err)
	}
	if tag.RowsAffected() == 0 {
		return errAnchorMoved
	}
	_, err = tx.Exec(ctx, `
		DELETE FROM charter.ledger
		WHERE fleet = $1 AND seq > $2 AND seq <= $3 AND kind IN ('decision', 'result', 'delivery') AND seq <> ALL (coalesce($4::bigint[], '{}'))`,
		to.Fleet, from.Seq, to.Seq, spared)
	if err != nil {
		return fmt.Errorf("delete the entries: %w", err)
	}
	_, err = ledger.Append(ctx, tx, ledger.Entry{
		Fleet: to.Fleet, Kind: model.EntryLedgerPruned, Actor: p.request.Actor,
		Body: model.LedgerPruned{AnchorSeq: to.Seq, Entries: count, Before: p.request.Before.UTC()},
	})
	if err != nil {
		return err
	}
	// A rotation of the key needs this head too, so none can come between this check and the commit.
	recorded, _, err := recordedKey(ctx, tx)
	if err != nil {
		return err
	}
	if err := recorded.require(publicHalf(p.request.Key)); err != nil {
		return err
	}
	return pg.Finish(ctx, tx.Commit)
}
