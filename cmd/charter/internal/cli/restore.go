package cli

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/charter-governance/charter/cmd/charter/internal/datadir"
	"github.com/charter-governance/charter/cmd/charter/internal/disk"
	"github.com/charter-governance/charter/cmd/charter/internal/secrets"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
	"github.com/charter-governance/charter/store/audit"
	"github.com/charter-governance/charter/store/backup"
	"github.com/charter-governance/charter/store/localpg"
)

// besideSuffix ends the name of a backup's token where the data folder has another.
const besideSuffix = ".from-backup"

// restoration is one run of charter restore.
type restoration struct {
	installation
	out         *printer
	archive     *backup.Archive
	allowBroken bool

	// missing are the backup's files that the installation lacks, and written those of them that are in place so far.
	missing, written []string
	ledgers          []*charterv1.VerifyLedgerResponse
	logins           []string
	gaps             []model.Gap
}

func newRestoreCommand() *cobra.Command {
	var db database
	var r restoration
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Put a backup into an empty database, and verify its ledger",
		Long: "Put a backup into an empty database, and its keys into the data folder, and verify the ledger. It overwrites nothing, and if it\n" +
			"fails it leaves nothing. With no database URL it makes a private PostgreSQL. All that followed the backup is undone, revocations too.",
		Example: "  charter restore charter.backup --data-dir ~/charter-restored",
	}
	db.addFlags(cmd.Flags())
	db.addKeysFlag(cmd.Flags())
	cmd.Flags().BoolVar(&r.allowBroken, "allow-broken", false, "keep the restored database even if its ledger fails verification")
	return local(cmd, func(out *printer, args []string) (err error) {
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		if r.installation, err = findInstallation(cmd, &db); err != nil {
			return err
		}
		out.notef("checking the file")
		if r.archive, err = backup.Open(ctx, args[0]); err != nil {
			return err
		}
		defer r.archive.Close()
		r.out = out
		if err := r.run(ctx, &db); err != nil {
			return err
		}
		summary := backupSummary(args[0], r.archive.Manifest)
		summary["files"], summary["sql_logins"] = append([]string{}, r.written...), append([]string{}, r.logins...)
		summary["intact"], summary["ledgers"], summary["gaps"] = r.intact(), jsonList(r.ledgers), gapsAsJSON(r.gaps)
		return out.result(summary, r.print)
	})
}

func (r *restoration) run(ctx context.Context, db *database) error {
	if err := r.compareFiles(); err != nil {
		return err
	}
	url, err := db.givenURL()
	if err != nil {
		return err
	}
	private := url == ""
	if private {
		if err := datadir.RefuseIfOutside(r.dir); err != nil {
			return fmt.Errorf("%w, or restore into a new --data-dir", err)
		}
		postgres, err := localpg.Start(ctx, localpg.Options{Dir: r.dir, Logger: slog.Default()})
		if err != nil {
			return err
		}
		defer postgres.Stop()
		url = postgres.URL()
	}
	err = r.archive.Restore(ctx, url, backup.Steps{
		Progress: rowProgress(r.out, "loading"), Show: func(line string) { r.out.notef("%s", line) },
		BeforeCommit: r.writeFiles, Verify: func() error { return r.verify(ctx, url) },
	})
	if err != nil {
		for _, name := range r.written {
			_ = os.Remove(filepath.Join(r.dir, filepath.FromSlash(name))) // The first error is the one to tell.
		}
	}
	switch {
	case errors.Is(err, backup.ErrNotEmpty):
		return fmt.Errorf("%w: give %s", err, either(private, "a new --data-dir, or move the folder "+filepath.Join(r.dir, "postgres")+" away", "the URL of an empty one"))
	case err == nil && !private && slices.Contains(r.written, secrets.SigningKeyFile):
		// A server that is started without the URL must not make a new database beside these keys. A folder that
		// had its keys already may be a live server's, whose owner is only trying the backup out.
		return datadir.NoteOutsideDatabase(r.dir, store.Describe(url))
	}
	return err
}

// compareFiles refuses keys that differ from the backup's. A token or a checkpoint that is there already is the newer, and stays.
func (r *restoration) compareFiles() error {
	present, err := r.read()
	if err != nil {
		return err
	}
	for _, name := range r.archive.Files {
		if _, known := r.sources()[name]; !known {
			continue
		}
		switch have, found := present[name]; {
		case !found:
			r.missing = append(r.missing, name)
		case name == secrets.SigningKeyFile, name == backupCheckpoint, bytes.Equal(have, r.archive.Contents[name]):
		case name == secrets.ConsoleKeyFile:
			return r.errKeyDiffers(name)
		case name == secrets.WebhookKeyFile:
			r.out.notef("The backup has another %s than the one given, so its webhooks may not be readable.", name)
		default:
			r.out.notef("%s stays as it is. If the restored database refuses it, put the backup's in its place: %s", name, filepath.Join(r.dir, name+besideSuffix))
			if _, err := os.Lstat(filepath.Join(r.dir, name+besideSuffix)); err != nil {
				r.missing = append(r.missing, name+besideSuffix)
			}
		}
	}
	if present[secrets.SigningKeyFile] == nil {
		return nil
	}
	key, err := r.keys.SigningKey(r.dir).PublicKey()
	if err != nil {
		return err
	}
	// A ledger that names no key takes whichever is there, unless the backup has its own.
	theirs := r.archive.Contents[secrets.SigningKeyFile]
	if named := r.archive.PublicKey; named != "" && named != hex.EncodeToString(key) || named == "" && theirs != nil && !bytes.Equal(theirs, present[secrets.SigningKeyFile]) {
		return r.errKeyDiffers(secrets.SigningKeyFile)
	}
	return nil
}

func (r *restoration) errKeyDiffers(name string) error {
	where := filepath.Join(r.dir, name)
	if given := r.sources()[name]; given.Given() {
		where = given.String()
	}
	return fmt.Errorf("%s is not the backup's %s, and a restore never overwrites a key: restore into a new --data-dir, or move that key away", where, name)
}

func (r *restoration) writeFiles() error {
	for _, name := range r.missing {
		path, content := filepath.Join(r.dir, filepath.FromSlash(name)), r.archive.Contents[strings.TrimSuffix(name, besideSuffix)]
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := disk.CreatePrivate(path, func(file io.Writer) error { _, err := file.Write(content); return err }); err != nil {
			return err
		}
		r.written = append(r.written, name)
	}
	return nil
}

// verify holds the ledger against the backup's own checkpoint. What the data folder has seen since is a gap, and no fault.
func (r *restoration) verify(ctx context.Context, url string) error {
	s, err := store.Open(ctx, url)
	if err != nil {
		return err
	}
	defer s.Close()
	checkpoint, err := r.checkpoint(ctx, s)
	if err != nil && !r.allowBroken {
		return fmt.Errorf("the backup's checkpoint cannot be read (%w); --allow-broken restores without it", err)
	}
	everywhere := model.FleetScope{AllFleets: true}
	r.out.notef("verifying the ledger")
	r.ledgers, err = collectVerified(r.out, &charterv1.VerifyLedgerRequest{Checkpoint: checkpoint},
		func(req *charterv1.VerifyLedgerRequest, take func(*charterv1.VerifyLedgerResponse) error) error {
			return server.VerifyLedgers(ctx, s.Auditor(), everywhere, r.namedKey, "", req, take)
		})
	if _, refused := errors.AsType[*model.Error](err); refused && r.allowBroken {
		r.out.notef("The ledger could not be verified: %s", err)
	} else if err != nil {
		return fmt.Errorf("verify the ledger: %w", err)
	}
	// A gap stays open, whether the backup had it or a replica that was left running has just found it.
	for _, ledger := range r.ledgers {
		ledger.Faults = slices.DeleteFunc(ledger.GetFaults(), func(f *charterv1.LedgerFault) bool { return f.GetMessage() == audit.OpenGap })
	}
	if !r.intact() && !r.allowBroken {
		if !r.out.json {
			printVerified(r.out, r.ledgers)
		}
		return errors.New("the backup's ledger fails verification, so nothing was restored; try an earlier backup, or give --allow-broken")
	}
	return r.findLosses(ctx, s)
}

// checkpoint returns the backup's, unless that is of a history whose loss the key's holder has accepted.
func (r *restoration) checkpoint(ctx context.Context, s *store.Store) (*charterv1.Checkpoint, error) {
	text := r.archive.Contents[backupCheckpoint]
	if text == nil {
		return nil, nil
	}
	parsed, err := audit.ParseCheckpoint(text)
	if err != nil {
		return nil, err
	}
	key, _ := r.namedKey() // If there is none, verification says so.
	if superseded, err := s.Auditor().Supersedes(ctx, parsed, key); superseded || err != nil {
		return nil, err
	}
	saved := &charterv1.CreateCheckpointResponse{}
	err = protojson.Unmarshal(text, saved)
	return saved.GetCheckpoint(), err
}

func (r *restoration) namedKey() (ed25519.PublicKey, error) {
	if key, err := hex.DecodeString(r.archive.PublicKey); err == nil && len(key) == ed25519.PublicKeySize {
		return key, nil
	}
	return r.keys.SigningKey(r.dir).PublicKey()
}

func (r *restoration) intact() bool { return len(r.ledgers) > 0 && countBroken(r.ledgers) == 0 }

func (r *restoration) findLosses(ctx context.Context, s *store.Store) error {
	const all = 1 << 20
	logins, err := s.SQLLogins(ctx, model.FleetScope{AllFleets: true}, "", all)
	if err != nil {
		return err
	}
	for _, login := range logins {
		r.logins = append(r.logins, login.Name)
	}
	if err := s.RecordGap(ctx, r.dir); err != nil {
		return err
	}
	r.gaps, err = s.Auditor().Gaps(ctx)
	r.gaps = slices.DeleteFunc(r.gaps, func(g model.Gap) bool { return g.Accepted != nil })
	return err
}

func (r *restoration) print() {
	out, takenAt := r.out, formatTime(timestamppb.New(r.archive.TakenAt))
	printVerified(out, r.ledgers)
	out.linef("Restored %s, as of %s.%s", entriesOf(r.archive.Manifest), takenAt, ifSet(len(r.written) > 0, fmt.Sprintf(" Put %s in %s.", list(r.written), r.dir)))
	if _, err := r.keys.SigningKey(r.dir).PublicKey(); err != nil && r.archive.PublicKey != "" {
		out.linef("The backup has no signing.key. Put it in %s, or run: charter audit rotate-key --reason lost --public-key %s", r.dir, r.archive.PublicKey)
	}
	if len(r.logins) > 0 {
		out.linef("A backup holds no database roles, so revoke these SQL logins and create them again: %s", list(r.logins))
	}
	for _, gap := range r.gaps {
		printGap(out, gap)
	}
	if len(r.gaps) == 0 {
		out.linef("Whatever happened after %s is undone: tokens and skills that were revoked since work again, halts are lifted,", takenAt)
		out.linef("and erased text is back. Repeat those. A replica that remembers a later state will permit nothing until you accept the gap.")
	}
}
