package serve

import (
	"fmt"
	"log/slog"
	"net/http"

	"github.com/charter-governance/charter/cmd/charter/internal/secrets"
	"github.com/charter-governance/charter/server"
	"github.com/charter-governance/charter/server/console"
)

func startConsole(charter *server.Server, key console.Key, log *slog.Logger) (_ http.Handler, stop func(), _ error) {
	conn, stop, err := connectInMemory(charter.GRPC())
	if err != nil {
		return nil, nil, err
	}
	return console.New(conn, console.Options{Logger: log, Key: key}), stop, nil
}

// loadConsoleKey returns the key in the data folder, and makes it if there is none.
func loadConsoleKey(dataDir string) (console.Key, error) {
	source, err := secrets.InFolder(dataDir, secrets.ConsoleKeyFile, true)
	if err != nil {
		return console.Key{}, err
	}
	key, err := readConsoleKey(source)
	if err != nil {
		return key, fmt.Errorf("%w; delete it, and the next start makes another", err)
	}
	return key, nil
}

func readConsoleKey(source secrets.Source) (console.Key, error) {
	keys, err := secrets.HexKeys(source)
	if err != nil {
		return console.Key{}, err
	}
	if len(keys) > 1 {
		return console.Key{}, fmt.Errorf("%s holds more than one key", source)
	}
	return keys[0], nil
}
