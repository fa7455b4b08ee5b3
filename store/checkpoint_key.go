package store

import (
	"context"
	"crypto/ed25519"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
)

// keyEntry is the body of an entry that names the signing key. The latest one counts.
type keyEntry struct {
	model.SigningKeyCreated
	// FormerKeys are all those that it replaces, the oldest first. Signature is its own, over both.
	FormerKeys []string `json:"former_keys,omitempty"`
	Signature  string   `json:"signature,omitempty"`
	Reason     string   `json:"reason,omitempty"`
}

func (e keyEntry) text() []byte {
	return fmt.Appendf(nil, "charter key v1\n%s\n%s\n", e.PublicKey, strings.Join(e.FormerKeys, " "))
}

// vouchedFor returns the former keys, if the trusted key signed the list.
func (e keyEntry) vouchedFor(trusted ed25519.PublicKey) []string {
	if signature, err := hex.DecodeString(e.Signature); err != nil || !ed25519.Verify(trusted, e.text(), signature) {
		return nil
	}
	return e.FormerKeys
}

func (r Reader) keyEntry(ctx context.Context) (entry keyEntry, found bool, _ error) {
	body, found, err := find(ctx, r.db, pgx.RowTo[[]byte], `
		SELECT body FROM charter.ledger WHERE kind = 'signing_key_created' AND fleet = '@org' ORDER BY seq DESC LIMIT 1`)
	_ = json.Unmarshal(body, &entry) // An altered entry names no key, which verification reports.
	return entry, found, err
}

// SigningKey returns the public key that the organisation's ledger names, in hex, if it names one.
func (r Reader) SigningKey(ctx context.Context) (string, bool, error) {
	entry, found, err := r.keyEntry(ctx)
	return entry.PublicKey, found, err
}

// FormerKeys returns, in hex, the keys that the trusted one says it has replaced.
func (r Reader) FormerKeys(ctx context.Context, trusted ed25519.PublicKey) ([]string, error) {
	entry, _, err := r.keyEntry(ctx)
	return entry.vouchedFor(trusted), err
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

// ReplaceSigningKey names a new key in place of the trusted one, and signs with it the anchors that
// the trusted one signed. A forged anchor is left as it is, and so goes on failing verification.
// makeKey runs under the lock, so that of two rotations only the one that can commit makes a key.
func (s *Store) ReplaceSigningKey(ctx context.Context, trusted ed25519.PublicKey, makeKey func() (ed25519.PrivateKey, error), reason string) error {
	return s.Update(ctx, model.Org, func(tx *Tx) error {
		current, _, err := tx.keyEntry(ctx)
		if err != nil {
			return err
		}
		if current.PublicKey != hex.EncodeToString(trusted) {
			return errOtherKey(current.PublicKey, trusted)
		}
		next, err := makeKey()
		if err != nil {
			return err
		}
		if err := tx.signAnchorsAgain(ctx, trusted, next); err != nil {
			return err
		}
		entry := keyEntry{FormerKeys: append(current.vouchedFor(trusted), current.PublicKey), Reason: reason}
		entry.PublicKey = hex.EncodeToString(next.Public().(ed25519.PublicKey))
		entry.Signature = hex.EncodeToString(ed25519.Sign(next, entry.text()))
		_, err = tx.Append(ctx, Entry{Fleet: model.Org, Kind: model.EntrySigningKeyCreated, Actor: model.System, Body: entry})
		return err
	})
}

func (tx *Tx) signAnchorsAgain(ctx context.Context, trusted ed25519.PublicKey, next ed25519.PrivateKey) error {
	anchors, err := collect(ctx, tx.db, func(row pgx.CollectableRow) (a anchor, err error) {
		err = row.Scan(&a.Fleet, &a.Seq, &a.Hash, &a.kept, &a.signature)
		return a, err
	}, `SELECT fleet, seq, hash, kept, signature FROM charter.anchors`)
	for _, a := range anchors {
		if err == nil && ed25519.Verify(trusted, a.text(), a.signature) {
			_, err = tx.db.Exec(ctx, `UPDATE charter.anchors SET signature = $2 WHERE fleet = $1`, a.Fleet, ed25519.Sign(next, a.text()))
		}
	}
	return err
}

func errOtherKey(recorded string, key ed25519.PublicKey) error {
	return model.Refuse(model.KindPrecondition, "SIGNING_KEY_DIFFERS", "the ledger names signing key %.64s, and not %x", recorded, key)
}
