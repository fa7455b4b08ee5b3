package store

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

// forecaster lets the writer chain entries itself, for as long as nobody else writes to their
// ledgers between its commits. What it remembers is only a guess, which charter.append_chained
// checks under the locks; after a wrong one, charter.append does the work.
type forecaster struct {
	tips map[string]tip // by fleet
	// alone is whether the last commit found every tip where the one before had left it.
	alone bool
	// A repeated escalation gets no entry, so a chain depends on which have been raised.
	raised, raisedEarlier map[escalationKey]bool
	params                arrays
}

// tip is the last entry of a ledger.
type tip struct {
	seq  int64
	hash []byte
}

type escalationKey struct{ fleet, id string }

func newForecaster() *forecaster {
	return &forecaster{tips: map[string]tip{}, raised: map[escalationKey]bool{}}
}

// append commits the groups and sets their outcomes, or else changes nothing.
func (f *forecaster) append(ctx context.Context, conn *pgx.Conn, groups []group) error {
	if chain, ok := f.chain(groups, time.Now()); ok {
		appended, err := chain.append(ctx, conn, &f.params)
		if err != nil {
			return err
		}
		if appended {
			f.learn(groups)
			return nil
		}
	}
	if err := appendGroups(ctx, conn, groups); err != nil {
		return err
	}
	f.learn(groups)
	return nil
}

// chain gives the rows the outcomes that they will have if the forecast holds.
func (f *forecaster) chain(groups []group, now time.Time) (_ chained, ok bool) {
	if !f.alone {
		return chained{}, false
	}
	c := chained{stamp: now, rows: make([]*row, 0, 2*len(groups))}
	moves := map[string]*headMove{}
	for _, g := range groups {
		for i := range g {
			r := &g[i]
			move := moves[r.fleet]
			if move == nil {
				from, known := f.tips[r.fleet]
				if !known {
					return chained{}, false
				}
				move = &headMove{fleet: r.fleet, from: from, to: from}
				moves[r.fleet] = move
			}
			if !move.requireEpoch(r.epoch) {
				return chained{}, false
			}
			// A group's first row is never left out, so that a head moves only with an entry.
			if key := (escalationKey{r.fleet, r.escalationID}); i > 0 && f.hasRaised(key) {
				r.Outcome, c.repeated = Outcome{Err: ErrDuplicate}, append(c.repeated, key)
				continue
			}
			link := chainLink{seq: move.to.seq + 1, occurredAt: now, digest: r.digest}
			move.to = tip{link.seq, link.after(move.to.hash)}
			r.Outcome = Outcome{Receipt: Receipt{Fleet: r.fleet, Seq: move.to.seq, Hash: move.to.hash}}
			c.rows = append(c.rows, r)
		}
	}
	for _, fleet := range slices.Sorted(maps.Keys(moves)) {
		c.moves = append(c.moves, moves[fleet])
	}
	return c, true
}

func (f *forecaster) hasRaised(key escalationKey) bool {
	return key.id != "" && (f.raised[key] || f.raisedEarlier[key])
}

// learn takes in the outcomes of a commit.
func (f *forecaster) learn(groups []group) {
	f.alone = true
	for _, g := range groups {
		for i := range g {
			r := &g[i]
			if r.Err == nil {
				f.advance(r.Receipt)
			}
			if r.escalationID != "" && (r.Err == nil || errors.Is(r.Err, ErrDuplicate)) {
				f.noteRaised(escalationKey{r.fleet, r.escalationID})
			}
		}
	}
}

func (f *forecaster) advance(to Receipt) {
	if to.Seq != f.tips[to.Fleet].seq+1 {
		f.alone = false
	}
	f.tips[to.Fleet] = tip{to.Seq, to.Hash}
}

func (f *forecaster) noteRaised(key escalationKey) {
	if len(f.raised) == maxRememberedEscalations {
		f.raised, f.raisedEarlier = map[escalationKey]bool{}, f.raised
	}
	f.raised[key] = true
}
