package serve

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"regexp"

	"github.com/charter-governance/charter/cmd/charter/internal/datadir"
	"github.com/charter-governance/charter/server"
	"github.com/charter-governance/charter/server/console"
)

const consoleKeyFile = "console.key"

var consoleKeyPattern = regexp.MustCompile(`^[[:xdigit:]]{64}$`)

func startConsole(charter *server.Server, dataDir string, log *slog.Logger) (_ http.Handler, stop func(), _ error) {
	key, err := loadConsoleKey(dataDir)
	if err != nil {
		// A replica with a read-only data folder can still serve.
		log.Warn("console sign-ins will hold on this replica only, until it stops", "error", err)
	}
	conn, stop, err := connectInMemory(charter.GRPC())
	if err != nil {
		return nil, nil, err
	}
	return console.New(conn, console.Options{Logger: log, Key: key}), stop, nil
}

// loadConsoleKey returns the key in the data folder, and makes it if there is none.
func loadConsoleKey(dataDir string) (console.Key, error) {
	path := filepath.Join(dataDir, consoleKeyFile)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err := createConsoleKey(path); err != nil {
			return console.Key{}, err
		}
	}
	text, err := datadir.ReadValue(path)
	if err != nil {
		return console.Key{}, err
	}
	if !consoleKeyPattern.MatchString(text) {
		return console.Key{}, fmt.Errorf("%s is not 64 hex digits; delete it, and the next start makes another", path)
	}
	key, _ := hex.DecodeString(text) // The pattern admits only hex.
	return console.Key(key), nil
}

// createConsoleKey links a finished file into place, so that replicas that race all read the winner's.
func createConsoleKey(path string) error {
	key, draft := console.NewKey(), path+"."+rand.Text()
	if err := datadir.SaveValue(draft, hex.EncodeToString(key[:])); err != nil {
		return err
	}
	defer os.Remove(draft)
	return ignore(os.Link(draft, path), fs.ErrExist)
}
