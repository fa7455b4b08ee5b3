package ledger

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

// maxRememberedEscalations bounds each of two generations.
const maxRememberedEscalations = 1 << 15

// headCache lets the writer chain entries itself, for as long as nobody else writes to their
// ledgers between its commits. The cache may be stale, so charter.append_chained
// checks it under the locks; after a miss, charter.append does the work.
type headCache struct {
	heads map[string]head // by fleet
	// soleWriter is whether the last commit found every head where the one before had left it.
	soleWriter bool
	// A repeated escalation gets no entry, so a chain depends on which have been raised.
	raised, raisedEarlier map[escalationKey]bool
	params                arrays
}

// head is the last entry of a ledger.
type head struct {
	seq  int64
	hash []byte
}

type escalationKey struct{ fleet, id string }

func newHeadCache() *headCache {
	return &headCache{heads: map[string]head{}, raised: map[escalationKey]bool{}}
}

// append commits the groups and sets their outcomes, or else changes nothing.
func (h *headCache) append(ctx context.Context, conn *pgx.Conn, groups []group) error {
	if chain, ok := h.chain(groups, time.Now()); ok {
		appended, err := chain.append(ctx, conn, &h.params)
		if err != nil {
			return err
		}
		if appended {
			h.update(groups)
			return nil
		}
	}
	if err := appendGroups(ctx, conn, groups); err != nil {
		return err
	}
	h.update(groups)
	return nil
}

// chain gives the rows the outcomes that they will have if the cache is right.
func (h *headCache) chain(groups []group, now time.Time) (_ chainedBatch, ok bool) {
	if !h.soleWriter {
		return chainedBatch{}, false
	}
	c := chainedBatch{occurredAt: now, rows: make([]*row, 0, 2*len(groups))}
	moves := map[string]*headMove{}
	for _, g := range groups {
		for i := range g {
			r := &g[i]
			move := moves[r.Fleet]
			if move == nil {
				from, known := h.heads[r.Fleet]
				if !known {
					return chainedBatch{}, false
				}
				move = &headMove{fleet: r.Fleet, from: from, to: from}
				moves[r.Fleet] = move
			}
			if !move.requireEpoch(r.epoch) {
				return chainedBatch{}, false
			}
			// A group's first row is never left out, so that a head moves only with an entry.
			if key := (escalationKey{r.Fleet, r.escalationID}); i > 0 && h.hasRaised(key) {
				r.Outcome, c.repeated = Outcome{Err: ErrDuplicate}, append(c.repeated, key)
				continue
			}
			seq := move.to.seq + 1
			move.to = head{seq, ChainHash(move.to.hash, seq, now, r.digest)}
			r.Outcome = Outcome{Receipt: Receipt{Fleet: r.Fleet, Seq: move.to.seq, Hash: move.to.hash}}
			c.rows = append(c.rows, r)
		}
	}
	for _, fleet := range slices.Sorted(maps.Keys(moves)) {
		c.moves = append(c.moves, moves[fleet])
	}
	return c, true
}

func (h *headCache) hasRaised(key escalationKey) bool {
	return key.id != "" && (h.raised[key] || h.raisedEarlier[key])
}

// update records the outcomes of a commit.
func (h *headCache) update(groups []group) {
	h.soleWriter = true
	for _, g := range groups {
		for i := range g {
			r := &g[i]
			if r.Err == nil {
				h.advance(r.Receipt)
			}
			if r.escalationID != "" && (r.Err == nil || errors.Is(r.Err, ErrDuplicate)) {
				h.noteRaised(escalationKey{r.Fleet, r.escalationID})
			}
		}
	}
}

func (h *headCache) advance(to Receipt) {
	if to.Seq != h.heads[to.Fleet].seq+1 {
		h.soleWriter = false
	}
	h.heads[to.Fleet] = head{to.Seq, to.Hash}
}

func (h *headCache) noteRaised(key escalationKey) {
	if len(h.raised) == maxRememberedEscalations {
		h.raised, h.raisedEarlier = map[escalationKey]bool{}, h.raised
	}
	h.raised[key] = true
}
