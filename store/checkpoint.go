package store

import (
	"context"
	"crypto/ed25519"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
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

// SigningKey returns the public key that the organisation's ledger names, in hex, if it names one.
func (r Reader) SigningKey(ctx context.Context) (string, bool, error) {
	return find(ctx, r.db, pgx.RowTo[string], `
		SELECT coalesce(body ->> 'public_key', '') FROM charter.ledger WHERE kind = 'signing_key_created' AND fleet = '@org'
		ORDER BY seq LIMIT 1`)
}

// RecordSigningKey names the key in the organisation's ledger unless one is named already, and returns the one that is.
func (s *Store) RecordSigningKey(ctx context.Context, actor string, key ed25519.PublicKey) (recorded string, _ error) {
	err := s.Update(ctx, model.Org, func(tx *Tx) (err error) {
		var found bool
		if recorded, found, err = tx.SigningKey(ctx); err != nil || found {
			return err
		}
		recorded = hex.EncodeToString(key)
		_, err = tx.Append(ctx, Entry{Fleet: model.Org, Kind: model.EntrySigningKeyCreated, Actor: actor, Body: model.SigningKeyCreated{PublicKey: recorded}})
		return err
	})
	return recorded, err
}
