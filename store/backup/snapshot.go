package backup

import (
	"archive/zip"
	"bufio"
	"compress/flate"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/migrations"
	"github.com/charter-governance/charter/store"
	"github.com/charter-governance/charter/store/audit"
)

// Snapshot is a database as of one moment. It holds up no replica, and only a migration waits for it.
type Snapshot struct {
	Manifest
	// Origin is the hash of the database's first entry, in hex. Standby is set if the database may lag its primary.
	Origin  string
	Standby bool
	// GapIsOpen is set if the database went back, and no admin has accepted that.
	GapIsOpen bool

	conn   *pgx.Conn
	tables []catalogTable
}

// Begin takes a snapshot of a database, at whatever version its schema has. It needs only to read schema charter.
func Begin(ctx context.Context, databaseURL string) (*Snapshot, error) {
	conn, err := connect(ctx, databaseURL)
	if err != nil {
		return nil, err
	}
	s := &Snapshot{conn: conn, Manifest: Manifest{Format: format}}
	if err := s.begin(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close ends the snapshot.
func (s *Snapshot) Close() { _ = s.conn.Close(context.Background()) }

func (s *Snapshot) begin(ctx context.Context) error {
	before, err := schemaVersion(ctx, s.conn)
	switch {
	case err != nil:
		return fmt.Errorf("read the schema's version: %w", err)
	case before == 0:
		return errors.New("this database holds no Charter, so there is nothing to back up")
	case before > migrations.Latest():
		return &migrations.NewerSchemaError{Database: before, Known: migrations.Latest()}
	}
	if s.tables, err = listTables(ctx, s.conn); err != nil {
		return err
	}
	// The locks come before the snapshot, to which a table that a migration had since rewritten would look empty.
	_, err = s.conn.Exec(ctx, `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; `+copySettings+`; LOCK TABLE `+qualifiedList(s.tables)+` IN ACCESS SHARE MODE`)
	if err == nil {
		err = s.conn.QueryRow(ctx, `
			SELECT version, statement_timestamp(), pg_is_in_recovery(), `+audit.GapIsOpen+`, `+store.OriginSQL+`, coalesce((
				SELECT body ->> 'public_key' FROM charter.ledger WHERE kind = 'signing_key_created' AND fleet = '@org' ORDER BY seq DESC LIMIT 1), '')
			FROM charter.schema_migrations`).Scan(&s.Schema, &s.TakenAt, &s.Standby, &s.GapIsOpen, &s.Origin, &s.PublicKey)
	}
	switch {
	case err != nil:
		return fmt.Errorf("take a snapshot: %w", err)
	case s.Schema != before:
		return errors.New("the schema is being migrated; back up once that is over")
	}
	s.TakenAt = s.TakenAt.UTC()
	return nil
}

// Issued reports whether a secret is that of one of the database's tokens.
func (s *Snapshot) Issued(ctx context.Context, secret string) (issued bool, _ error) {
	err := s.conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM charter.tokens WHERE hash = $1)`, []byte(store.KeyOf(secret))).Scan(&issued)
	return issued, err
}

// Write writes the backup, with the given files, and fills in the manifest.
func (s *Snapshot) Write(ctx context.Context, to io.Writer, files map[string][]byte, progress Progress) error {
	sum := sha256.New()
	archive := zip.NewWriter(io.MultiWriter(to, sum))
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.BestSpeed) })
	add := func(name string, write func(io.Writer) error) error {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: s.TakenAt}
		header.SetMode(0o600)
		member, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		return write(member)
	}
	for _, listed := range s.tables {
		table := Table{Name: listed.Name, Columns: listed.Columns}
		err := add(tablesFolder+table.Name, func(member io.Writer) error {
			rows := bufio.NewWriterSize(io.MultiWriter(member, &rowCounter{ctx: ctx, table: table.Name, total: listed.Estimate, progress: progress}), 64<<10)
			tag, err := s.conn.PgConn().CopyTo(ctx, rows, `COPY `+table.copyTarget()+` TO STDOUT`)
			if table.Rows = tag.RowsAffected(); err != nil {
				return err
			}
			return rows.Flush()
		})
		if err != nil {
			return fmt.Errorf("copy table %s: %w", table.Name, err)
		}
		s.Tables = append(s.Tables, table)
	}
	s.Files = slices.Sorted(maps.Keys(files))
	for _, name := range s.Files {
		if err := add(filesFolder+name, func(member io.Writer) error { _, err := member.Write(files[name]); return err }); err != nil {
			return err
		}
	}
	if err := add(manifestName, func(member io.Writer) error { return json.NewEncoder(member).Encode(s.Manifest) }); err != nil {
		return err
	}
	if err := archive.Close(); err != nil {
		return err
	}
	_, err := to.Write(sum.Sum(nil))
	return err
}
