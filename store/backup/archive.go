// Package backup copies a Charter database to one file, and back into an empty database.
//
// The file is a zip archive, followed by its SHA-256. It holds each table of schema charter as the text of COPY, some
// files of the data folder, and a manifest. It holds no SQL: a restore makes the schema by the migrations, and so needs no program
// of PostgreSQL's and works across its versions.
package backup

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/charter-governance/charter/migrations"
)

const (
	format       = 1
	manifestName = "manifest.json"
	tablesFolder = "tables/"
	filesFolder  = "files/"
	// The manifest and each file are read into memory.
	maxFileBytes, maxFiles = 32 << 20, 16
)

// copySettings make COPY's text the same on every server, and let it take as long as it needs.
const copySettings = `SET LOCAL client_encoding = 'UTF8'; SET LOCAL DateStyle = 'ISO, YMD'; SET LOCAL IntervalStyle = 'postgres';
	SET LOCAL extra_float_digits = 3; SET LOCAL row_security = off;
	SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL lock_timeout = '1min'`

// Manifest says what a backup holds.
type Manifest struct {
	Format int  `json:"format"`
	Schema uint `json:"schema"`
	// TakenAt is the time of the snapshot.
	TakenAt time.Time `json:"taken_at"`
	// PublicKey is the signing key that the ledger names, in hex, if it names one.
	PublicKey string `json:"public_key,omitempty"`
	// Tables are in an order in which they can be loaded.
	Tables []Table  `json:"tables"`
	Files  []string `json:"files"`
}

// Table is one table of a backup.
type Table struct {
	Name    string   `json:"name"`
	Columns []string `json:"columns"`
	Rows    int64    `json:"rows"`
}

// Entries counts those of all the ledgers.
func (m Manifest) Entries() int64 {
	for _, table := range m.Tables {
		if table.Name == "ledger" {
			return table.Rows
		}
	}
	return 0
}

// Progress is told how many rows of a table are done, of about how many. Total is 0 if that is not known.
type Progress func(table string, rows, total int64)

// Archive is a backup that has been read through, and found whole.
type Archive struct {
	Manifest
	// Contents holds the files by name.
	Contents map[string][]byte

	file *os.File
	zip  *zip.Reader
}

// Open reads all of a backup, and refuses one that is cut short, damaged or too new.
func Open(ctx context.Context, path string) (*Archive, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	a := &Archive{file: file, Contents: map[string][]byte{}}
	if err = a.readManifest(ctx); err == nil {
		err = a.readFiles()
	}
	if err != nil {
		file.Close()
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("%s %w", path, err))
	}
	return a, nil
}

// Close closes the file.
func (a *Archive) Close() { _ = a.file.Close() }

func damaged(cause error) error { return fmt.Errorf("is damaged (%w)", cause) }

func (a *Archive) readManifest(ctx context.Context) error {
	info, err := a.file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return errors.New("is not a regular file")
	}
	start := make([]byte, 5)
	switch n, _ := a.file.ReadAt(start, 0); { // A short file matches neither.
	case string(start) == "PGDMP":
		return errors.New("was made by pg_dump, and not by charter backup: restore it with pg_restore")
	case n < 2 || string(start[:2]) != "PK":
		return errors.New("is not a backup of Charter")
	}
	size := info.Size() - sha256.Size
	if err := a.checkSum(ctx, size); err != nil {
		return err
	}
	if a.zip, err = zip.NewReader(a.file, size); err != nil {
		return damaged(err)
	}
	text, err := a.read(manifestName)
	if err == nil {
		err = json.Unmarshal(text, &a.Manifest)
	}
	switch {
	case err != nil:
		return fmt.Errorf("is damaged, or is not a backup of Charter (%w)", err)
	case a.Format > format || a.Schema > migrations.Latest():
		return fmt.Errorf("was made by a later Charter, with schema version %d where this one knows %d: upgrade Charter", a.Schema, migrations.Latest())
	case a.Format < 1 || a.Schema < 1 || len(a.Files) > maxFiles:
		return errors.New("is not a backup of Charter")
	}
	return nil
}

// checkSum reads the first size bytes of the file, and compares their digest with what follows them.
func (a *Archive) checkSum(ctx context.Context, size int64) error {
	sum := sha256.New()
	for at := int64(0); at < size; at += maxFileBytes {
		_, err := io.Copy(sum, io.NewSectionReader(a.file, at, min(maxFileBytes, size-at)))
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return fmt.Errorf("cannot be read: %w", err)
		}
	}
	stored := make([]byte, sha256.Size)
	if _, err := a.file.ReadAt(stored, size); err != nil || !bytes.Equal(stored, sum.Sum(nil)) {
		return errors.New("is cut short or damaged: it does not match its checksum")
	}
	return nil
}

func (a *Archive) readFiles() (err error) {
	for _, name := range a.Files {
		if a.Contents[name], err = a.read(filesFolder + name); err != nil {
			return damaged(err)
		}
	}
	return nil
}

func (a *Archive) read(name string) ([]byte, error) {
	member, err := a.zip.Open(name)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(member, maxFileBytes+1))
	if len(data) > maxFileBytes {
		err = fmt.Errorf("%s is too large", name)
	}
	return data, err
}

func connect(ctx context.Context, databaseURL string) (*pgx.Conn, error) {
	// The pool's parser, because the server's URL may carry pool_max_conns and the like.
	config, err := pgxpool.ParseConfig(databaseURL)
	if err != nil {
		return nil, errors.New("the database URL is not valid") // The parser's own error may quote the password.
	}
	config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeExec // A transaction pooler cannot carry prepared statements.
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, 3*time.Second)
	return pgx.ConnectConfig(ctx, config.ConnConfig)
}
