package secrets

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/charter-governance/charter/cmd/charter/internal/datadir"
	"github.com/charter-governance/charter/store"
	"github.com/charter-governance/charter/store/audit"
)

// The names of the keys' files. The admin token's is datadir.AdminTokenFile.
const (
	SigningKeyFile = "signing.key"
	ConsoleKeyFile = "console.key"
	WebhookKeyFile = "webhook.key"
)

// Keys are what all replicas must share. One that is not given is the data folder's.
type Keys struct{ Signing, Console, Webhook, AdminToken Source }

type kind struct {
	file, variable string
	// required means that a folder of keys must hold it.
	required bool
	generate func() string
	in       func(*Keys) *Source
}

var kinds = []kind{
	{SigningKeyFile, "CHARTER_SIGNING_KEY", true, audit.GenerateKey, func(k *Keys) *Source { return &k.Signing }},
	{ConsoleKeyFile, "CHARTER_CONSOLE_KEY", true, newHexKey, func(k *Keys) *Source { return &k.Console }},
	{WebhookKeyFile, "CHARTER_WEBHOOK_KEY", false, newHexKey, func(k *Keys) *Source { return &k.Webhook }},
	{datadir.AdminTokenFile, "CHARTER_ADMIN_TOKEN", false, store.NewSecret, func(k *Keys) *Source { return &k.AdminToken }},
}

// FindKeys returns the keys that are given, with the value of --keys-dir. A key's own variable comes before the folder.
func FindKeys(flag string) (keys Keys, err error) {
	dir := File("--keys-dir", flag)
	if flag == "" {
		if dir, err = FindFile("CHARTER_KEYS_DIR"); err != nil {
			return Keys{}, err
		}
	}
	for _, kind := range kinds {
		source, err := Find(kind.variable)
		if err == nil && !source.Given() && dir.Given() {
			path := filepath.Join(dir.file, kind.file)
			// Lstat, so that a link to nothing is reported when it is read.
			if _, err := os.Lstat(path); kind.required || !errors.Is(err, fs.ErrNotExist) {
				source = File(dir.name, path)
			}
		}
		if err == nil {
			*kind.in(&keys), err = source.Settled()
		}
		if err != nil {
			return Keys{}, err
		}
	}
	return keys, nil
}

// SigningKey returns where the signing key is read from.
func (k Keys) SigningKey(dataDir string) audit.KeySource {
	if k.Signing.Given() {
		return audit.KeySource{Given: k.Signing}
	}
	return audit.KeySource{Dir: dataDir}
}

// InFolder returns the file of a hex key in the data folder. If there is none, it makes one or else returns
// the zero Source. Replicas that race to make it all read the winner's.
func InFolder(dataDir, file string, create bool) (Source, error) {
	path := filepath.Join(dataDir, file)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if !create {
			return Source{}, nil
		}
		if err := datadir.CreateValue(path, newHexKey()); err != nil && !errors.Is(err, fs.ErrExist) {
			return Source{}, err
		}
	}
	return File("the data folder", path), nil
}

// HexKeys reads keys of 64 hex digits, with white space or commas between them.
func HexKeys(source Source) (keys [][32]byte, _ error) {
	text, err := source.Read()
	if err != nil {
		return nil, err
	}
	for _, digits := range strings.Fields(strings.ReplaceAll(text, ",", " ")) {
		key, err := hex.DecodeString(digits)
		if err != nil || len(key) != 32 {
			keys = nil
			break
		}
		keys = append(keys, [32]byte(key))
	}
	if keys == nil {
		return nil, fmt.Errorf("%s is not 64 hex digits", source)
	}
	return keys, nil
}

func newHexKey() string {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // It never fails.
	return hex.EncodeToString(key)
}

// Generate fills a folder with the keys that it lacks, and names the files that it made and those that it kept.
func Generate(dir string) (made, kept []string, _ error) {
	made, kept = []string{}, []string{}
	for _, kind := range kinds {
		switch err := datadir.CreateValue(filepath.Join(dir, kind.file), kind.generate()); {
		case errors.Is(err, fs.ErrExist):
			kept = append(kept, kind.file)
		case err != nil:
			return nil, nil, err
		default:
			made = append(made, kind.file)
		}
	}
	return made, kept, nil
}

// GenerateVariables returns new keys by the names of their variables. Each is one word, which needs no quotes.
func GenerateVariables() map[string]string {
	variables := map[string]string{}
	for _, kind := range kinds {
		for line := range strings.Lines(kind.generate()) {
			if !strings.HasPrefix(line, "-----") {
				variables[kind.variable] += strings.TrimSpace(line)
			}
		}
	}
	return variables
}

// WithinReach names the variables that give this process one of a server's secrets: by holding it, or by naming a
// file or a folder that can be opened. It reads none of them.
func WithinReach() (variables []string) {
	values, paths := []string{"CHARTER_DATABASE_URL"}, []string{"CHARTER_DATABASE_PASSWORD_FILE", "CHARTER_KEYS_DIR"}
	for _, kind := range kinds {
		values = append(values, kind.variable)
	}
	for _, variable := range values {
		if paths = append(paths, variable+"_FILE"); os.Getenv(variable) != "" {
			variables = append(variables, variable)
		}
	}
	for _, variable := range paths {
		if file, err := os.Open(os.Getenv(variable)); err == nil {
			file.Close()
			variables = append(variables, variable)
		}
	}
	return variables
}
