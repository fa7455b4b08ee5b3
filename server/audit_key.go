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

	"github.com/charter-governance/charter/server/model"
)

// signingKeyFile, in the data folder, is the one thing that the database's owner cannot forge.
const signingKeyFile = "signing.key"

// signingKey returns the key that signs checkpoints and anchors, and makes it on first use. The
// ledger names the key from then on, so a replica that lacks it cannot quietly start another.
func (s *Server) signingKey(ctx context.Context) (ed25519.PrivateKey, error) {
	recorded, named, err := s.store.SigningKey(ctx)
	if err != nil {
		return nil, err
	}
	key, err := readSigningKey(s.dataDir)
	if errors.Is(err, fs.ErrNotExist) && !named && s.dataDir != "" {
		if err := createSigningKey(s.dataDir); err != nil {
			return nil, errUnusableKey("cannot be written", err)
		}
		key, err = readSigningKey(s.dataDir)
	}
	if err != nil {
		return nil, explainKeyError(err)
	}
	public := key.Public().(ed25519.PublicKey)
	if !named {
		if recorded, err = s.store.RecordSigningKey(ctx, callerOf(ctx).Name, public); err != nil {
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
	key, err := readSigningKey(dataDir)
	if err != nil {
		return nil, explainKeyError(err)
	}
	return key.Public().(ed25519.PublicKey), nil
}

func explainKeyError(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return model.Refuse(model.KindPrecondition, "SIGNING_KEY_MISSING",
			"the data folder has no %s; copy it from another replica or a backup, or verify with --public-key", signingKeyFile)
	}
	return errUnusableKey("cannot be read as an Ed25519 private key in PEM", err)
}

func errUnusableKey(why string, cause error) error {
	return &model.Error{Kind: model.KindPrecondition, Reason: "SIGNING_KEY_UNUSABLE", Message: signingKeyFile + " in the data folder " + why, Cause: cause}
}

func readSigningKey(dataDir string) (ed25519.PrivateKey, error) {
	if dataDir == "" {
		return nil, fs.ErrNotExist
	}
	text, err := os.ReadFile(filepath.Join(dataDir, signingKeyFile))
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

// createSigningKey links a finished file into place. Among replicas that race, one link succeeds,
// and nobody can read half a key.
func createSigningKey(dataDir string) error {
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
	draft, err := os.CreateTemp(dataDir, signingKeyFile+".*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := errors.Join(pem.Encode(draft, &pem.Block{Type: "PRIVATE KEY", Bytes: encoded}), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), filepath.Join(dataDir, signingKeyFile)); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	// The ledger is about to name this key, so it must outlive a crash.
	dir, err := os.Open(dataDir)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
