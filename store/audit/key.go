package audit

import (
	"context"
	"crypto/ed25519"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/ledger"
	"github.com/charter-governance/charter/store/internal/pg"
)

var errNoKeyToReplace = model.Refuse(model.KindPrecondition, "SIGNING_KEY_MISSING", "there is no key to replace; the first checkpoint makes one")

// keyEntry is the body of an entry that names the signing key. The latest one counts.
type keyEntry model.SigningKeyCreated

func (e keyEntry) signedText() []byte {
	return fmt.Appendf(nil, "charter key v1\n%s\n%s\n", e.PublicKey, strings.Join(e.FormerKeys, " "))
}

func (e keyEntry) names(key ed25519.PublicKey) bool { return e.PublicKey == hex.EncodeToString(key) }

// key returns the key that the entry names or, if it was altered, nil.
func (e keyEntry) key() ed25519.PublicKey {
	key, err := hex.DecodeString(e.PublicKey)
	if err != nil || len(key) != ed25519.PublicKeySize {
		return nil
	}
	return key
}

// require refuses any key but the one that the entry names.
func (e keyEntry) require(key ed25519.PublicKey) error {
	if e.names(key) {
		return nil
	}
	return model.Refuse(model.KindPrecondition, "SIGNING_KEY_DIFFERS", "the ledger names signing key %.64s, and not %x", e.PublicKey, key)
}

// formerKeysSignedBy returns the former keys, or none unless the trusted key signed the list.
func (e keyEntry) formerKeysSignedBy(trusted ed25519.PublicKey) []string {
	if signature, err := hex.DecodeString(e.Signature); err == nil && ed25519.Verify(trusted, e.signedText(), signature) {
		return e.FormerKeys
	}
	return nil
}

func (e keyEntry) record(ctx context.Context, tx pgx.Tx, actor string) error {
	_, err := ledger.Append(ctx, tx, ledger.Entry{Fleet: model.Org, Kind: model.EntrySigningKeyCreated, Actor: actor, Body: e})
	return err
}

func recordedKey(ctx context.Context, db pg.Querier) (entry keyEntry, found bool, _ error) {
	body, found, err := pg.Find(ctx, db, pgx.RowTo[[]byte], `
		SELECT body FROM charter.ledger WHERE kind = 'signing_key_created' AND fleet = '@org' ORDER BY seq DESC LIMIT 1`)
	if err != nil {
		return entry, false, fmt.Errorf("read the ledger's signing key: %w", err)
	}
	_ = json.Unmarshal(body, &entry) // An altered entry names no key, which verification reports.
	return entry, found, nil
}

// SigningKey returns the key that signs checkpoints, anchors and erasures, and makes one in the data folder on first
// use. The ledger names the key from then on, so a replica that lacks it cannot quietly start another.
func (a *Auditor) SigningKey(ctx context.Context, source KeySource, actor string) (ed25519.PrivateKey, error) {
	recorded, found, err := recordedKey(ctx, a.pool)
	if err != nil {
		return nil, err
	}
	key, err := source.read()
	if errors.Is(err, fs.ErrNotExist) && !found && source.Dir != "" {
		if err := createKey(source.Dir, keyFile); err != nil {
			return nil, source.unusable("cannot be written", err)
		}
		key, err = source.read()
	}
	if errors.Is(err, fs.ErrNotExist) && found {
		return nil, model.Refuse(model.KindPrecondition, "SIGNING_KEY_MISSING",
			"the data folder has no %s, and the ledger names key %.64s; copy it from another replica or a backup or, if it is lost, run `charter audit rotate-key`",
			keyFile, recorded.PublicKey)
	}
	if err != nil {
		return nil, source.explain(err)
	}
	if !found {
		if recorded, err = a.recordFirstKey(ctx, actor, publicHalf(key)); err != nil {
			return nil, fmt.Errorf("record the signing key: %w", err)
		}
	}
	if !recorded.names(publicHalf(key)) {
		return nil, model.Refuse(model.KindPrecondition, "SIGNING_KEY_DIFFERS",
			"%s is key %x, and the ledger names key %.64s; every replica needs the same signing key", source, publicHalf(key), recorded.PublicKey)
	}
	return key, nil
}

// CheckKey returns the error that SigningKey would. It has the ledger name a given key if it names none, and makes no key.
func (a *Auditor) CheckKey(ctx context.Context, source KeySource) error {
	_, found, err := recordedKey(ctx, a.pool)
	if err == nil && (found || source.Given != nil) {
		_, err = a.SigningKey(ctx, source, model.System)
	}
	return err
}

// recordFirstKey names the key in the ledger unless another replica was first, and returns the entry that counts.
func (a *Auditor) recordFirstKey(ctx context.Context, actor string, key ed25519.PublicKey) (recorded keyEntry, _ error) {
	err := a.lockOrg(ctx, func(tx pgx.Tx) (err error) {
		var found bool
		if recorded, found, err = recordedKey(ctx, tx); err != nil {
			return err
		}
		if found {
			return nil
		}
		recorded.PublicKey = hex.EncodeToString(key)
		return recorded.record(ctx, tx, actor)
	})
	return recorded, err
}

// RotateKey puts a new key in the data folder, in place of the one that the ledger names, and returns
// its public half. It needs only the old key's public half, so it also replaces a key that is lost.
// If it is cut short, running it again finishes the work.
func (a *Auditor) RotateKey(ctx context.Context, dataDir string, trusted func() (ed25519.PublicKey, error), reason string) (ed25519.PublicKey, error) {
	recorded, found, err := recordedKey(ctx, a.pool)
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, errNoKeyToReplace
	}
	next, err := readKey(dataDir, nextKeyFile)
	if committed := err == nil && recorded.names(publicHalf(next)); !committed {
		old, err := trusted()
		if err != nil {
			return nil, err
		}
		err = a.lockOrg(ctx, func(tx pgx.Tx) (err error) {
			next, err = replaceKey(ctx, tx, func() (ed25519.PrivateKey, error) { return createNextKey(dataDir) }, old, reason)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return publicHalf(next), installNextKey(dataDir)
}

// RotateTo is RotateKey for a key that was made elsewhere. It writes no file.
func (a *Auditor) RotateTo(ctx context.Context, given GivenKey, trusted func() (ed25519.PublicKey, error), reason string) (ed25519.PublicKey, error) {
	source := KeySource{Given: given}
	next, err := source.read()
	if err != nil {
		return nil, source.explain(err)
	}
	recorded, found, err := recordedKey(ctx, a.pool)
	switch {
	case err != nil:
		return nil, err
	case !found:
		return nil, errNoKeyToReplace
	case recorded.names(publicHalf(next)):
		return nil, model.Refuse(model.KindPrecondition, "SIGNING_KEY_UNUSABLE", "the ledger names the key in %s already", source)
	case slices.Contains(recorded.FormerKeys, hex.EncodeToString(publicHalf(next))):
		return nil, source.unusable("is a key that was replaced before; make a new one", nil)
	}
	old, err := trusted()
	if err != nil {
		return nil, err
	}
	return publicHalf(next), a.lockOrg(ctx, func(tx pgx.Tx) error {
		_, err := replaceKey(ctx, tx, func() (ed25519.PrivateKey, error) { return next, nil }, old, reason)
		return err
	})
}

// replaceKey makes the next key and names it in the ledger. It runs under the lock, so that of two
// rotations only the one that can commit makes a key.
func replaceKey(ctx context.Context, tx pgx.Tx, makeNext func() (ed25519.PrivateKey, error), old ed25519.PublicKey, reason string) (ed25519.PrivateKey, error) {
	current, _, err := recordedKey(ctx, tx)
	if err != nil {
		return nil, err
	}
	if err := current.require(old); err != nil {
		return nil, err
	}
	next, err := makeNext()
	if err != nil {
		return nil, fmt.Errorf("make the next key: %w", err)
	}
	if err := signAnchorsAgain(ctx, tx, old, next); err != nil {
		return nil, fmt.Errorf("sign the anchors again: %w", err)
	}
	if err := signSealsAgain(ctx, tx, old, next); err != nil {
		return nil, fmt.Errorf("sign the erasures again: %w", err)
	}
	entry := keyEntry{PublicKey: hex.EncodeToString(publicHalf(next)), FormerKeys: append(current.formerKeysSignedBy(old), current.PublicKey), Reason: reason}
	entry.Signature = hex.EncodeToString(ed25519.Sign(next, entry.signedText()))
	return next, entry.record(ctx, tx, model.System)
}

// signAnchorsAgain leaves a forged anchor as it is, so that it goes on failing verification.
func signAnchorsAgain(ctx context.Context, tx pgx.Tx, old ed25519.PublicKey, next ed25519.PrivateKey) error {
	anchors, err := pg.Collect(ctx, tx, pgx.RowToStructByPos[anchor], `SELECT fleet, seq, hash, kept, signature FROM charter.anchors`)
	for _, a := range anchors {
		if err == nil && ed25519.Verify(old, a.signedText(), a.Signature) {
			_, err = tx.Exec(ctx, `UPDATE charter.anchors SET signature = $2 WHERE fleet = $1`, a.Fleet, ed25519.Sign(next, a.signedText()))
		}
	}
	return err
}
