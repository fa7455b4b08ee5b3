// Command incident plays the failure that Charter exists to stop: an agent learns a publishing
// skill that leaves out the citation check. It runs no command; it only tells Charter about them.
//
//	charter apply client/examples/incident/governance
//	go run ./client/examples/incident
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/charter-governance/charter/client"
)

func main() {
	log.SetFlags(0)
	home, _ := os.UserHomeDir()
	dataHome := cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(home, ".local", "share"))
	dataDir := flag.String("data-dir", cmp.Or(os.Getenv("CHARTER_DATA_DIR"), filepath.Join(dataHome, "charter")), "the data folder of charter serve")
	flag.Parse()
	if err := run(context.Background(), *dataDir, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, dataDir string, out io.Writer) error {
	orchestrator, err := dial(dataDir, "orchestrator.token")
	if err != nil {
		return err
	}
	defer orchestrator.Close()
	admin, err := dial(dataDir, "admin.token")
	if err != nil {
		return err
	}
	defer admin.Close()
	return (&story{orchestrator: orchestrator, approver: admin, out: out}).play(ctx)
}

func dial(dataDir, tokenFile string) (*client.Client, error) {
	addr, addrErr := os.ReadFile(filepath.Join(dataDir, "addr"))
	token, tokenErr := os.ReadFile(filepath.Join(dataDir, tokenFile))
	if err := errors.Join(addrErr, tokenErr); err != nil {
		return nil, fmt.Errorf("is charter serve running? %w", err)
	}
	return client.Dial(strings.TrimSpace(string(addr)), client.Options{Token: strings.TrimSpace(string(token))})
}
