package store

import (
	"fmt"
	"time"
)

// Checkpoint is a statement of where ledgers stood, to be signed and kept outside the database.
type Checkpoint struct {
	Heads     []Receipt
	CreatedAt time.Time
}

// Text is what a checkpoint's signature covers.
func (c Checkpoint) Text() []byte {
	text := fmt.Appendf(nil, "charter checkpoint v1\n%d\n", c.CreatedAt.UnixNano())
	for _, head := range c.Heads {
		text = fmt.Appendf(text, "%q %d %x\n", head.Fleet, head.Seq, head.Hash)
	}
	return text
}

// anchor stands in for the pruned front of a ledger. That of a ledger never pruned is at 0, and unsigned.
type anchor struct {
	Receipt
	// kept is the digest of the entries up to the anchor that were not dropped.
	kept      []byte
	signature []byte
}

func (a anchor) text() []byte {
	return fmt.Appendf(nil, "charter anchor v1\n%q %d %x %x\n", a.Fleet, a.Seq, a.Hash, a.kept)
}
