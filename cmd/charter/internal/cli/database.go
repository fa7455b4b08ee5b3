package cli

import (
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
	"github.com/charter-governance/charter/cmd/charter/internal/secrets"
	"github.com/charter-governance/charter/migrations"
	"github.com/charter-governance/charter/store"
	"github.com/charter-governance/charter/store/audit"
	"github.com/charter-governance/charter/store/localpg"
)

// database is how a command reaches Postgres itself: by URL, else the private one in the data folder.
type database struct {
	url, urlFile, passwordFile, dataDir, keysDir string
	// flags tell a flag that is empty from one that was left out.
	flags *pflag.FlagSet
}

func (d *database) addFlags(flags *pflag.FlagSet) {
	d.flags = flags
	flags.StringVar(&d.url, "database-url", "", "the PostgreSQL `URL` (default $CHARTER_DATABASE_URL, else a private one in the data folder)")
	flags.StringVar(&d.urlFile, "database-url-file", "", "read the URL from this `file` (default $CHARTER_DATABASE_URL_FILE)")
	flags.StringVar(&d.passwordFile, "database-password-file", "", "read the database's password from this `file` (default $CHARTER_DATABASE_PASSWORD_FILE)")
	flags.StringVar(&d.dataDir, "data-dir", "", dataDirUsage)
}

// addKeysFlag is for a command that uses the server's keys.
func (d *database) addKeysFlag(flags *pflag.FlagSet) {
	d.flags = flags
	flags.StringVar(&d.keysDir, "keys-dir", "", "the `folder` that charter keys generate filled (default $CHARTER_KEYS_DIR, else the keys are the data folder's)")
}

// given returns the outside database that the flags or the variables name, if they name one.
func (d *database) given() (secrets.Database, error) {
	if err := refuseEmptyIn(d.flags, "database-url", "database-url-file", "database-password-file"); err != nil {
		return secrets.Database{}, err
	}
	return secrets.FindDatabase(d.url, d.urlFile, d.passwordFile)
}

// givenURL is empty if no outside database is given.
func (d *database) givenURL() (string, error) {
	given, err := d.given()
	if err != nil || !given.Given() {
		return "", err
	}
	return given.Read()
}

// keys returns the keys that the flag or the variables give.
func (d *database) keys() (secrets.Keys, error) {
	if err := refuseEmptyIn(d.flags, "keys-dir"); err != nil {
		return secrets.Keys{}, err
	}
	return secrets.FindKeys(d.keysDir)
}

// signingKey returns where the signing key is, unless an agent runs the command.
func (d *database) signingKey() (audit.KeySource, error) {
	dir, err := d.folderFor("the signing key")
	if err != nil {
		return audit.KeySource{}, err
	}
	keys, err := d.keys()
	return keys.SigningKey(dir), err
}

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
	if url, err := d.givenURL(); url != "" || err != nil {
		return url, func() {}, err
	}
	dir, err := d.folderFor("the database's password")
	if err != nil {
		return "", nil, err
	}
	if err := datadir.RefuseIfOutside(dir); err != nil {
		return "", nil, fmt.Errorf("%w, or give --database-url", err)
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

func migrateAny(ctx context.Context, url string) error {
	_, _, err := migrations.UpWithProgress(ctx, url, func(line string) { slog.Info(line) })
	return err
}

// migrateExisting leaves an empty database empty, which may be the wrong one or await a restore.
func migrateExisting(ctx context.Context, url string) error {
	version, err := migrations.Version(ctx, url)
	if err != nil {
		return err
	}
	if version == 0 {
		return errors.New("this database holds no Charter: restore a backup into it, or start `charter serve` to begin afresh")
	}
	return migrateAny(ctx, url)
}

// withStore runs work on the database that locate finds, after migrate if that is not nil.
func (d *database) withStore(ctx context.Context, migrate func(ctx context.Context, url string) error, work func(*store.Store) error) error {
	url, stop, err := d.locate(ctx)
	if err != nil {
		return err
	}
	defer stop()
	if migrate != nil {
		if err := migrate(ctx, url); err != nil {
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
