package store

import (
	"context"
	"crypto/sha256"
	"time"
)

// NoteConsoleKey records that a replica uses a key, by its digest. It reports whether another key
// was in use within memory, or was the last one in use.
func (s *Store) NoteConsoleKey(ctx context.Context, key [32]byte, memory time.Duration) (others bool, err error) {
	digest := sha256.Sum256(append([]byte("charter console key\n"), key[:]...))
	err = s.db.QueryRow(ctx, `
		WITH noted AS (
			INSERT INTO charter.console_keys VALUES ($1, now()) ON CONFLICT (digest) DO UPDATE SET used_at = now()
		), forgotten AS (
			DELETE FROM charter.console_keys WHERE digest IN (
				SELECT digest FROM charter.console_keys WHERE digest <> $1 AND used_at < now() - $2::interval FOR UPDATE SKIP LOCKED)
		)
		SELECT EXISTS (
			SELECT FROM charter.console_keys
			WHERE digest <> $1 AND used_at >= least(now() - $2::interval, (SELECT max(used_at) FROM charter.console_keys)))`,
		digest[:], memory).Scan(&others)
	return others, err
}
