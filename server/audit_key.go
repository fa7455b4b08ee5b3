package server

import (
	"context"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// signingKeyFile, in the data folder, is the one thing that the database's owner cannot forge.
const signingKeyFile = "signing.key"

// nextKeyFile holds a new key from before the ledger names it until it is put in place.
const nextKeyFile = signingKeyFile + ".next"

// signingKey returns the key that signs checkpoints and anchors, and makes it on first use. The
// ledger names the key from then on, so a replica that lacks it cannot quietly start another.
func (s *Server) signingKey(ctx context.Context) (ed25519.PrivateKey, error) {
	recorded, named, err := s.store.SigningKey(ctx)
	if err != nil {
		return nil, err
	}
	key, err := readKey(s.dataDir, signingKeyFile)
	if errors.Is(err, fs.ErrNotExist) && !named && s.dataDir != "" {
		if err := createKey(s.dataDir, signingKeyFile); err != nil {
			return nil, errUnusableKey("cannot be written", err)
		}
		key, err = readKey(s.dataDir, signingKeyFile)
	}
	if err != nil {
		return nil, explainKeyError(err)
	}
	public := key.Public().(ed25519.PublicKey)
	if !named {
		if recorded, err = s.store.RecordSigningKey(ctx, auth.Caller(ctx).Name, public); err != nil {
			return nil, err
		}
	}
	if recorded != hex.EncodeToString(public) {
		return nil, model.Refuse(model.KindPrecondition, "SIGNING_KEY_DIFFERS",
			"%s in the data folder is key %x, and the ledger names key %.64s; every replica needs the same file", signingKeyFile, public, recorded)
	}
	return key, nil
}

// PublicKeyIn returns the public half of the signing key in a data folder. It never makes one.
func PublicKeyIn(dataDir string) (ed25519.PublicKey, error) {
	key, err := readKey(dataDir, signingKeyFile)
	if err != nil {
		return nil, explainKeyError(err)
	}
	return key.Public().(ed25519.PublicKey), nil
}

// RotateSigningKey puts a new key in the data folder, in place of the one that the ledger names, and
// returns its public half. It needs only the old key's public half, so it also replaces a key that
// is lost. If it is cut short, running it again finishes the work.
func RotateSigningKey(ctx context.Context, s *store.Store, dataDir string, trusted func() (ed25519.PublicKey, error), reason string) (ed25519.PublicKey, error) {
	recorded, named, err := s.SigningKey(ctx)
	if err != nil {
		return nil, err
	}
	if !named {
		return nil, model.Refuse(model.KindPrecondition, "SIGNING_KEY_MISSING", "there is no key to replace; the first checkpoint makes one")
	}
	next, err := readKey(dataDir, nextKeyFile)
	if err != nil || recorded != hex.EncodeToString(next.Public().(ed25519.PublicKey)) {
		old, err := trusted()
		if err != nil {
			return nil, err
		}
		makeKey := func() (_ ed25519.PrivateKey, err error) {
			next, err = freshNextKey(dataDir)
			return next, err
		}
		if err := s.ReplaceSigningKey(ctx, old, makeKey, reason); err != nil {
			return nil, err
		}
	}
	if err := os.Rename(filepath.Join(dataDir, nextKeyFile), filepath.Join(dataDir, signingKeyFile)); err != nil {
		return nil, err
	}
	return next.Public().(ed25519.PublicKey), syncFolder(dataDir)
}

// freshNextKey discards the key of a rotation that never committed: it may have leaked with the rest.
func freshNextKey(dataDir string) (ed25519.PrivateKey, error) {
	if err := errors.Join(os.RemoveAll(filepath.Join(dataDir, nextKeyFile)), createKey(dataDir, nextKeyFile)); err != nil {
		return nil, err
	}
	return readKey(dataDir, nextKeyFile)
}

func explainKeyError(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return model.Refuse(model.KindPrecondition, "SIGNING_KEY_MISSING",
			"the data folder has no %s; copy it from another replica or a backup, or give --public-key", signingKeyFile)
	}
	return errUnusableKey("cannot be read as an Ed25519 private key in PEM", err)
}

func errUnusableKey(why string, cause error) error {
	return &model.Error{Kind: model.KindPrecondition, Reason: "SIGNING_KEY_UNUSABLE", Message: signingKeyFile + " in the data folder " + why, Cause: cause}
}

func readKey(dataDir, name string) (ed25519.PrivateKey, error) {
	if dataDir == "" {
		return nil, fs.ErrNotExist
	}
	text, err := os.ReadFile(filepath.Join(dataDir, name))
	if err != nil {
		return nil, err
	}
	block, _ := pem.Decode(text)
	if block == nil {
		return nil, errors.New("no PEM block")
	}
	parsed, err := x509.ParsePKCS8PrivateKey(block.Bytes)
	key, ok := parsed.(ed25519.PrivateKey)
	if err == nil && !ok {
		err = errors.New("a key of another type")
	}
	return key, err
}

// createKey links a finished file into place. Among replicas that race, one link succeeds,
// and nobody can read half a key.
func createKey(dataDir, name string) error {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	encoded, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(dataDir, name+".*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := errors.Join(pem.Encode(draft, &pem.Block{Type: "PRIVATE KEY", Bytes: encoded}), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), filepath.Join(dataDir, name)); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncFolder(dataDir) // The ledger is about to name this key, so it must outlive a crash.
}

func syncFolder(dataDir string) error {
	dir, err := os.Open(dataDir)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
