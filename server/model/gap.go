package model

import (
	"slices"
	"time"
)

// GapFound records that the database no longer holds all that a replica had seen.
type GapFound struct {
	// ID is the digest of what the replica had seen, so that it records this once.
	ID string `json:"id"`
	// SeenAt is the time of the latest entry that it had seen.
	SeenAt  time.Time    `json:"seen_at"`
	Ledgers []LostLedger `json:"ledgers"`
	Changes []LostChange `json:"changes,omitempty"`
}

// LostLedger is a ledger that lacks an entry which a replica had seen.
type LostLedger struct {
	Fleet    string `json:"fleet"`
	SeenSeq  int64  `json:"seen_seq"`
	SeenHash string `json:"seen_hash"`
	// FoundSeq is where the ledger ended instead; 0 if the fleet was gone.
	FoundSeq int64 `json:"found_seq"`
}

// State says in words what became of the ledger.
func (l LostLedger) State() string {
	switch {
	case l.FoundSeq == 0:
		return "gone"
	case l.FoundSeq < l.SeenSeq:
		return "behind"
	}
	return "forked"
}

// LostChange is an entry that changed what is permitted, such as a revocation. It holds nobody's free text.
type LostChange struct {
	Fleet      string    `json:"fleet"`
	Seq        int64     `json:"entry_seq"`
	Hash       string    `json:"hash"`
	OccurredAt time.Time `json:"occurred_at"`
	Kind       EntryKind `json:"kind"`
	Actor      string    `json:"actor"`
	// Subject is the token, principal, skill, session or revision that it was about.
	Subject string `json:"subject,omitempty"`
}

// GapAccepted records that an admin goes on from the database as it is. It closes every gap before it.
type GapAccepted struct {
	Reason string `json:"reason"`
	// DatabaseRole is the one on whose credentials that was done.
	DatabaseRole string `json:"database_role"`
	// Signature, in hex, is the signing key's over SignedAt and the entry before this one. It may be empty.
	SignedAt  time.Time `json:"signed_at"`
	Signature string    `json:"signature,omitempty"`
}

// Gap is one time that the database went back: all that the replicas found of it, and what ended it.
type Gap struct {
	IDs             []string
	FoundAt, SeenAt time.Time
	Ledgers         []LostLedger
	Changes         []LostChange
	// Accepted is nil while the gap is open.
	Accepted   *GapAccepted
	AcceptedAt time.Time
}

// Add takes in what one more replica found.
func (g *Gap) Add(found GapFound) {
	if g.IDs = append(g.IDs, found.ID); found.SeenAt.After(g.SeenAt) {
		g.SeenAt = found.SeenAt
	}
	for _, lost := range found.Ledgers {
		if i := slices.IndexFunc(g.Ledgers, func(l LostLedger) bool { return l.Fleet == lost.Fleet }); i < 0 {
			g.Ledgers = append(g.Ledgers, lost)
		} else if known := &g.Ledgers[i]; lost.SeenSeq > known.SeenSeq {
			known.SeenSeq, known.SeenHash = lost.SeenSeq, lost.SeenHash
		}
	}
	g.Changes = MergeChanges(g.Changes, found.Changes)
}

// Lists reports whether the gap names a change as lost.
func (g *Gap) Lists(change LostChange) bool {
	return slices.ContainsFunc(g.Changes, func(c LostChange) bool { return c.Hash == change.Hash })
}

// MergeChanges returns the changes of both lists, each once, the oldest first.
func MergeChanges(a, b []LostChange) (merged []LostChange) {
	known := map[string]bool{}
	for _, change := range slices.Concat(a, b) {
		if !known[change.Hash] {
			known[change.Hash], merged = true, append(merged, change)
		}
	}
	slices.SortStableFunc(merged, func(x, y LostChange) int { return x.OccurredAt.Compare(y.OccurredAt) })
	return merged
}
