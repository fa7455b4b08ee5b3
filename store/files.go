package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/pg"
)

// SaveFiles stores a set of files under its digest. A set means nothing until a revision or a
// skill names it, so a large one can be saved before the head is locked.
func (s *Store) SaveFiles(ctx context.Context, files []model.File) error {
	return saveFiles(ctx, s.db, files)
}

// SaveFiles stores a set of files under its digest.
func (tx *Tx) SaveFiles(ctx context.Context, files []model.File) error {
	return saveFiles(ctx, tx.db, files)
}

func saveFiles(ctx context.Context, db pg.Querier, files []model.File) error {
	paths, digests, contents := make([]string, len(files)), make([]string, len(files)), make([][]byte, len(files))
	for i, file := range files {
		paths[i], digests[i], contents[i] = file.Path, model.Digest(file.Data), file.Data
	}
	// Both inserts are ordered, so that two saves of overlapping sets cannot deadlock.
	_, err := db.Exec(ctx, `
		WITH given (path, digest, data) AS (SELECT * FROM unnest($2::text[], $3::text[], $4::bytea[])),
		saved AS (
			INSERT INTO charter.blobs SELECT digest, coalesce(data, '') FROM given ORDER BY digest ON CONFLICT DO NOTHING
		)
		INSERT INTO charter.files SELECT $1, path, digest FROM given ORDER BY path ON CONFLICT DO NOTHING`,
		model.DigestFiles(files), paths, digests, contents)
	return err
}

// Files returns the set with the given digest, sorted by path; the empty digest has no files.
// A set that no longer matches its digest is never returned.
func (r Reader) Files(ctx context.Context, digest string) ([]model.File, error) {
	if digest == "" {
		return nil, nil
	}
	files, err := pg.Collect(ctx, r.db, pgx.RowToStructByPos[model.File], `
		SELECT path, data FROM charter.files JOIN charter.blobs ON blobs.digest = blob
		WHERE set_digest = $1 ORDER BY path`, digest)
	if err != nil {
		return nil, err
	}
	if model.DigestFiles(files) != digest {
		return nil, model.Refuse(model.KindDataLoss, "FILES_ALTERED", "the stored files no longer match their digest %s", digest)
	}
	return files, nil
}
