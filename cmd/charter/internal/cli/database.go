package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/charter-governance/charter/cmd/charter/internal/agents"
	"github.com/charter-governance/charter/cmd/charter/internal/datadir"
	"github.com/charter-governance/charter/migrations"
	"github.com/charter-governance/charter/store"
	"github.com/charter-governance/charter/store/localpg"
)

// database is how a command reaches Postgres itself: by URL, else the private one in the data folder.
type database struct{ url, dataDir string }

func (d *database) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&d.url, "database-url", "", "the PostgreSQL `URL` (default $CHARTER_DATABASE_URL, else a private one in the data folder)")
	flags.StringVar(&d.dataDir, "data-dir", "", dataDirUsage)
}

func (d *database) givenURL() string { return cmp.Or(d.url, os.Getenv("CHARTER_DATABASE_URL")) }

// folderFor returns the data folder to a command that will use a secret in it, unless an agent runs that command.
func (d *database) folderFor(secret string) (string, error) {
	dir, err := datadir.Find(d.dataDir)
	if err != nil {
		return "", err
	}
	if agent := agents.Find(dir); agent != nil {
		return "", errUnderAgent(agent, secret)
	}
	return dir, nil
}

// locate returns the database's URL, and a function to call when done with it. It joins a private
// Postgres that is running, starts one that is not, and never makes one.
func (d *database) locate(ctx context.Context) (url string, stop func(), _ error) {
	if url := d.givenURL(); url != "" {
		return url, func() {}, nil
	}
	dir, err := d.folderFor("the database's password")
	if err != nil {
		return "", nil, err
	}
	if url, ok := localpg.Running(dir); ok {
		return url, func() {}, localpg.CheckPassword(ctx, dir, url)
	}
	if _, err := os.Stat(filepath.Join(dir, "postgres")); errors.Is(err, fs.ErrPermission) {
		return "", nil, fmt.Errorf("%w: run this under the server's account", err)
	} else if err != nil {
		return "", nil, fmt.Errorf("no private database in %s: give --database-url, or run charter serve first", dir)
	}
	postgres, err := localpg.Start(ctx, localpg.Options{Dir: dir, Logger: slog.Default()})
	if err != nil {
		return "", nil, err
	}
	return postgres.URL(), postgres.Stop, nil
}

// withStore runs work on the database that locate finds, after migrating it if asked to.
func (d *database) withStore(ctx context.Context, migrate bool, work func(*store.Store) error) error {
	url, stop, err := d.locate(ctx)
	if err != nil {
		return err
	}
	defer stop()
	if migrate {
		if _, _, err := migrations.UpWithProgress(ctx, url, func(line string) { slog.Info(line) }); err != nil {
			return err
		}
	}
	s, err := store.Open(ctx, url)
	if err != nil {
		return err
	}
	defer s.Close()
	return work(s)
}
