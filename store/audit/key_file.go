package audit

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/charter-governance/charter/server/model"
)

// keyFile, in the data folder, is the one thing that the database's owner cannot forge.
const keyFile = "signing.key"

// nextKeyFile holds a new key from before the ledger names it until it is put in place.
const nextKeyFile = keyFile + ".next"

func publicHalf(key ed25519.PrivateKey) ed25519.PublicKey { return key.Public().(ed25519.PublicKey) }

// PublicKeyIn returns the public half of the signing key in a data folder. It never makes one.
func PublicKeyIn(dataDir string) (ed25519.PublicKey, error) {
	key, err := readKey(dataDir, keyFile)
	if err != nil {
		return nil, explainKeyError(err)
	}
	return publicHalf(key), nil
}

// createNextKey discards the key of a rotation that never committed: it may have leaked with the rest.
func createNextKey(dataDir string) (ed25519.PrivateKey, error) {
	if err := errors.Join(os.RemoveAll(filepath.Join(dataDir, nextKeyFile)), createKey(dataDir, nextKeyFile)); err != nil {
		return nil, err
	}
	return readKey(dataDir, nextKeyFile)
}

func installNextKey(dataDir string) error {
	if err := os.Rename(filepath.Join(dataDir, nextKeyFile), filepath.Join(dataDir, keyFile)); err != nil {
		return fmt.Errorf("put the new key in place: %w", err)
	}
	return syncFolder(dataDir)
}

func explainKeyError(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return model.Refuse(model.KindPrecondition, "SIGNING_KEY_MISSING",
			"the data folder has no %s; copy it from another replica or a backup, or give --public-key", keyFile)
	}
	return errUnusableKey("cannot be read as an Ed25519 private key in PEM", err)
}

func errUnusableKey(why string, cause error) error {
	return &model.Error{Kind: model.KindPrecondition, Reason: "SIGNING_KEY_UNUSABLE", Message: keyFile + " in the data folder " + why, Cause: cause}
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
