package cli

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/charter-governance/charter/cmd/charter/internal/datadir"
	"github.com/charter-governance/charter/cmd/charter/internal/disk"
	"github.com/charter-governance/charter/cmd/charter/internal/secrets"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
	"github.com/charter-governance/charter/store/audit"
	"github.com/charter-governance/charter/store/backup"
)

// backupCheckpoint is the latest checkpoint's name in a backup, and its path in a data folder.
var backupCheckpoint = path.Join(audit.SeriesFolder, audit.LatestFile)

// installation is the files of a Charter that are not in its database.
type installation struct {
	dir  string
	keys secrets.Keys
}

func findInstallation(cmd *cobra.Command, db *database) (in installation, err error) {
	if err := refuseEmpty(cmd, "data-dir"); err != nil {
		return in, err
	}
	if in.dir, err = db.folderFor("the data folder's secrets"); err != nil {
		return in, err
	}
	in.keys, err = db.keys()
	return in, err
}

// read returns the files that a backup carries, by name: those that are given, else those in the data folder.
func (in installation) read() (map[string][]byte, error) {
	files := map[string][]byte{}
	for name, given := range in.sources() {
		text, err := datadir.ReadValue(filepath.Join(in.dir, filepath.FromSlash(name)))
		if given.Given() {
			text, err = given.Read()
		}
		if err == nil {
			files[name] = []byte(text + "\n")
		} else if given.Given() || !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return files, nil
}

func (in installation) sources() map[string]secrets.Source {
	return map[string]secrets.Source{
		secrets.SigningKeyFile: in.keys.Signing, secrets.ConsoleKeyFile: in.keys.Console, secrets.WebhookKeyFile: in.keys.Webhook,
		datadir.AdminTokenFile: in.keys.AdminToken, datadir.OrchestratorTokenFile: {}, backupCheckpoint: {},
	}
}

func newBackupCommand() *cobra.Command {
	var db database
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Write the database and the keys to one file",
		Long: "Write the database as of one moment, the keys, the first tokens and the latest checkpoint to a new file that only you can read.\n" +
			"The server may be running or not. Progress goes to standard error.",
		Example: "  charter backup charter-$(date +%F).backup",
	}
	db.addFlags(cmd.Flags())
	db.addKeysFlag(cmd.Flags())
	return local(cmd, func(out *printer, args []string) error {
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		in, err := findInstallation(cmd, &db)
		if err != nil {
			return err
		}
		var taken backup.Manifest
		err = disk.CreatePrivate(args[0], func(file io.Writer) (err error) {
			taken, err = writeBackup(ctx, out, &db, in, file)
			return err
		})
		if err != nil {
			return err
		}
		return out.result(backupSummary(args[0], taken), func() {
			out.linef("Backed up %s, as of %s, to %s.", entriesOf(taken), formatTime(timestamppb.New(taken.TakenAt)), args[0])
			if len(taken.Files) > 0 {
				out.linef("It also holds %s, so keep it as you would a password.", list(taken.Files))
			}
		})
	})
}

func entriesOf(m backup.Manifest) string { return number(m.Entries()) + " ledger entries" }

func backupSummary(file string, m backup.Manifest) map[string]any {
	return map[string]any{"file": file, "taken_at": m.TakenAt, "schema": m.Schema, "entries": m.Entries(), "files": append([]string{}, m.Files...)}
}

func writeBackup(ctx context.Context, out *printer, db *database, in installation, file io.Writer) (backup.Manifest, error) {
	url, stop, err := db.locate(ctx)
	if err != nil {
		return backup.Manifest{}, err
	}
	defer stop()
	// The checkpoint is read first, so that the snapshot extends it.
	files, err := in.read()
	if err != nil {
		return backup.Manifest{}, err
	}
	snapshot, err := backup.Begin(ctx, url)
	if err != nil {
		return backup.Manifest{}, err
	}
	defer snapshot.Close()
	if err := in.keepOwn(ctx, out, snapshot, files); err != nil {
		return backup.Manifest{}, err
	}
	err = snapshot.Write(ctx, file, files, rowProgress(out, "copying"))
	return snapshot.Manifest, err
}

// keepOwn drops the files that are not this database's, as the default data folder's may not be.
func (in installation) keepOwn(ctx context.Context, out *printer, snapshot *backup.Snapshot, files map[string][]byte) error {
	key, keyErr := in.keys.SigningKey(in.dir).PublicKey()
	if snapshot.PublicKey != "" && (keyErr != nil || hex.EncodeToString(key) != snapshot.PublicKey) {
		out.notef("Warning: the backup lacks signing.key, because %s does not hold the one that the ledger names. Give --data-dir or --keys-dir, or keep the keys yourself.", in.dir)
		delete(files, secrets.SigningKeyFile)
		delete(files, backupCheckpoint)
	}
	if snapshot.GapIsOpen {
		out.notef("Warning: this database went back, and no admin has accepted that. The backup has that gap, and no checkpoint; see charter audit gaps.")
	}
	if store.OriginIn(in.dir) != snapshot.Origin || snapshot.Standby || snapshot.GapIsOpen {
		delete(files, backupCheckpoint)
	}
	for _, name := range []string{datadir.AdminTokenFile, datadir.OrchestratorTokenFile} {
		issued, err := snapshot.Issued(ctx, strings.TrimSpace(string(files[name])))
		if err != nil {
			return fmt.Errorf("look up %s: %w", name, err)
		}
		if !issued {
			delete(files, name)
		}
	}
	if files[secrets.SigningKeyFile] == nil && files[datadir.AdminTokenFile] == nil {
		for _, name := range []string{secrets.ConsoleKeyFile, secrets.WebhookKeyFile} {
			if !in.sources()[name].Given() {
				delete(files, name)
			}
		}
	}
	return nil
}

// rowProgress says what is being done at once, and then how far it has come every second.
func rowProgress(out *printer, doing string) backup.Progress {
	var shownAt time.Time
	return func(table string, rows, total int64) {
		switch {
		case shownAt.IsZero():
			out.notef("%s the tables", doing)
		case time.Since(shownAt) < time.Second:
			return
		default:
			out.notef("%s %s: %s%s", doing, table, model.Count(rows, "row"), ifSet(total >= rows, fmt.Sprintf(" (%d%%)", 100*rows/max(total, 1))))
		}
		shownAt = time.Now()
	}
}
