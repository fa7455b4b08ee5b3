package ledger

import (
	"math/rand/v2"
	"slices"
	"time"
)

// Scope names a part of a fleet's state that has a version of its own, such as a session or a workspace.
type Scope [16]byte

// Version is a scope as it was read. One that has never been moved has the number 0.
type Version struct {
	Scope  Scope
	Number int64
}

// Group is entries of one fleet that are appended together or not at all. With no entries, it only
// confirms its conditions.
type Group struct {
	Fleet string
	// Epoch, unless 0, and Read are what the entries were decided from. All must still stand.
	Epoch   int64
	Read    []Version
	Entries []Entry
}

// Outcome is what became of a group, and of its first entry.
type Outcome struct {
	Receipt Receipt
	// Body is the entry's JSON.
	Body []byte
	// Version is the new number of each scope that the group moved.
	Version int64
	// Now is what now() was to the group's changes.
	Now time.Time
	Err error
}

// group is a Group in the form that the database takes.
type group struct {
	fleet string
	epoch int64
	read  []Version
	moves []Scope
	rows  []row
	// version is random, so that a restored database cannot repeat one that a replica has cached.
	version int64
	outcome Outcome
}

func (g *group) fail(err error) { g.outcome = Outcome{Err: err} }

func (g *group) encode(from Group) error {
	*g = group{fleet: from.Fleet, epoch: from.Epoch, read: from.Read, rows: make([]row, len(from.Entries)), version: rand.Int64() | 1}
	for i := range from.Entries {
		if err := g.rows[i].encode(from.Fleet, &from.Entries[i]); err != nil {
			return err
		}
		g.moves = append(g.moves, from.Entries[i].Moves...)
	}
	return nil
}

// withoutConflicts marks as stale each group that reads what an earlier one moves or gives the same
// answer, and returns the others. If the earlier one turns out stale too, that costs only a retry.
func withoutConflicts(groups []*group) []*group {
	type answer struct {
		fleet string
		seq   int64
	}
	moved, answered := map[Scope]bool{}, map[answer]bool{}
	return slices.DeleteFunc(slices.Clone(groups), func(g *group) bool {
		if slices.ContainsFunc(g.read, func(v Version) bool { return moved[v.Scope] }) {
			g.fail(ErrStale)
			return true
		}
		// Only a group with conditions has a caller that tries again.
		if len(g.read) > 0 && len(g.rows) > 0 && g.rows[0].AnswersSeq != 0 {
			key := answer{g.fleet, g.rows[0].AnswersSeq}
			if answered[key] {
				g.fail(ErrStale)
				return true
			}
			answered[key] = true
		}
		for _, scope := range g.moves {
			moved[scope] = true
		}
		return false
	})
}
