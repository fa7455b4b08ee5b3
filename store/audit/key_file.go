package audit

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// keyFile, in the data folder, is the one thing that the database's owner cannot forge.
const keyFile = "signing.key"

// nextKeyFile holds a new key from before the ledger names it until it is put in place.
const nextKeyFile = keyFile + ".next"

func publicHalf(key ed25519.PrivateKey) ed25519.PublicKey { return key.Public().(ed25519.PublicKey) }

// GivenKey is a signing key that is kept outside the data folder, and that Charter never writes.
type GivenKey interface {
	// Read returns the key's text as it is now.
	Read() (string, error)
	// String says where the key comes from.
	String() string
}

// KeySource is where a replica's signing key is: Given if that is set, else in the data folder Dir.
type KeySource struct {
	Dir   string
	Given GivenKey
}

func (s KeySource) String() string {
	if s.Given != nil {
		return s.Given.String()
	}
	return keyFile + " in the data folder"
}

// PublicKey returns the public half of the key. It never makes one.
func (s KeySource) PublicKey() (ed25519.PublicKey, error) {
	key, err := s.read()
	if err != nil {
		return nil, s.explain(err)
	}
	return publicHalf(key), nil
}

func (s KeySource) read() (ed25519.PrivateKey, error) {
	if s.Given == nil {
		return readKey(s.Dir, keyFile)
	}
	text, err := s.Given.Read()
	if err != nil {
		return nil, &model.Error{Kind: model.KindPrecondition, Reason: "SIGNING_KEY_MISSING", Message: "no signing key: " + err.Error()}
	}
	return parseKey(text)
}

func (s KeySource) explain(err error) error {
	if _, explained := errors.AsType[*model.Error](err); explained {
		return err
	}
	if errors.Is(err, fs.ErrNotExist) {
		return model.Refuse(model.KindPrecondition, "SIGNING_KEY_MISSING",
			"the data folder has no %s; copy it from another replica or a backup, or give --public-key", keyFile)
	}
	return s.unusable("cannot be read as an Ed25519 private key in PEM", err)
}

func (s KeySource) unusable(why string, cause error) error {
	return &model.Error{Kind: model.KindPrecondition, Reason: "SIGNING_KEY_UNUSABLE", Message: s.String() + " " + why, Cause: cause}
}

// GenerateKey returns the text of a new signing key.
func GenerateKey() string {
	// Neither can fail with the system's random numbers.
	_, key, _ := ed25519.GenerateKey(nil)
	encoded, _ := x509.MarshalPKCS8PrivateKey(key)
	return strings.TrimSpace(string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded})))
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

func readKey(dataDir, name string) (ed25519.PrivateKey, error) {
	if dataDir == "" {
		return nil, fs.ErrNotExist
	}
	text, err := os.ReadFile(filepath.Join(dataDir, name))
	if err != nil {
		return nil, err
	}
	return parseKey(string(text))
}

// pemFraming is all of a PEM block but its base64, also where a variable has its line ends as "\n" or as spaces.
var pemFraming = regexp.MustCompile(`-----[A-Z ]+-----|\\[rn]|[\s\x{feff}]`)

func parseKey(text string) (ed25519.PrivateKey, error) {
	encoded, err := base64.StdEncoding.DecodeString(pemFraming.ReplaceAllString(text, ""))
	if block, _ := pem.Decode([]byte(text)); block != nil {
		encoded = block.Bytes
	} else if err != nil {
		return nil, errors.New("no PEM block")
	}
	parsed, err := x509.ParsePKCS8PrivateKey(encoded)
	key, ok := parsed.(ed25519.PrivateKey)
	if err == nil && !ok {
		err = errors.New("a key of another type")
	}
	return key, err
}

// createKey links a finished file into place. Among replicas that race, one link succeeds,
// and nobody can read half a key.
func createKey(dataDir, name string) error {
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(dataDir, name+".*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = fmt.Fprintln(draft, GenerateKey())
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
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
