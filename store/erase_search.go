package store

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/erasure"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/pg"
)

// SessionsStartedBy returns the ids of a principal's sessions in a fleet, oldest first.
func (r Reader) SessionsStartedBy(ctx context.Context, fleet, principal string) ([]string, error) {
	return pg.Collect(ctx, r.db, pgx.RowTo[string], `
		SELECT id FROM charter.sessions WHERE fleet = $1 AND started_by = $2 AND started_at > '-infinity' ORDER BY started_seq`, fleet, principal)
}

// TreeIDs returns the ids of a session and of all its descendants, ended or not.
func (r Reader) TreeIDs(ctx context.Context, top model.Session) ([]string, error) {
	return pg.Collect(ctx, r.db, pgx.RowTo[string], `SELECT id FROM `+treeIDs, top.Fleet, top.ID, top.Lineage[0])
}

// EntriesOfSessions returns the seqs of the sessions' entries of the given kinds, in order.
func (r Reader) EntriesOfSessions(ctx context.Context, fleet string, ids []string, kinds []model.EntryKind) ([]int64, error) {
	return pg.Collect(ctx, r.db, pgx.RowTo[int64], `
		SELECT seq FROM unnest($2::uuid[]) AS id, LATERAL (SELECT seq, kind FROM charter.ledger WHERE fleet = $1 AND session_id = id OFFSET 0) AS own
		WHERE kind = ANY ($3) ORDER BY seq`, fleet, ids, kinds)
}

// Readers returns the sessions whose gate may have read a session's history: those of its own tree, and the others of its workspace.
func (r Reader) Readers(ctx context.Context, s model.Session) (tree, others []string, _ error) {
	err := r.db.QueryRow(ctx, `
		WITH own AS (
			SELECT min(started_seq) AS first_seq, max(coalesce(quiet_seq, 9223372036854775807)) AS last_seq
			FROM `+treeIDs+` JOIN charter.sessions USING (id) WHERE fleet = $1
		)
		SELECT ARRAY(SELECT id::text FROM `+treeIDs+`), ARRAY(
			SELECT peer.id::text FROM own, charter.sessions AS peer JOIN charter.sessions AS root ON root.id = peer.lineage[1] AND root.fleet = $1
			WHERE peer.fleet = $1 AND peer.workspace_id = $4 AND `+atWorkSince+`first_seq AND root.started_seq <= last_seq AND root.id <> $2)`,
		s.Fleet, s.Lineage[0], s.Lineage[0], s.WorkspaceID).Scan(&tree, &others)
	return tree, others, err
}

// TakenOverOpening opens the summary of a halt that a session took over. The halted session's id follows it.
const TakenOverOpening = "Carries on session "

// TakenOverHalts returns the entries by which other sessions took over the halts among the given entries, at any remove.
func (r Reader) TakenOverHalts(ctx context.Context, fleet string, seqs []int64) ([]int64, error) {
	return pg.Collect(ctx, r.db, pgx.RowTo[int64], `
		WITH RECURSIVE halts AS (
			SELECT seq, session_id, body ->> 'reason' AS reason FROM charter.ledger WHERE fleet = $1 AND seq = ANY ($2) AND kind || '' = 'session_halted'
			UNION
			SELECT later.seq, later.session_id, reason FROM halts, charter.ledger AS later
			WHERE later.fleet = $1 AND later.kind = 'session_halted' AND later.seq > halts.seq AND later.body ->> 'reason' = reason
			  AND starts_with((SELECT body ->> 'summary' FROM charter.ledger WHERE fleet = $1 AND seq = later.seq + 1), $3::text || halts.session_id)
		)
		SELECT unnest(ARRAY[seq, seq + 1]) FROM halts WHERE seq <> ALL ($2) ORDER BY 1 DESC`, fleet, seqs, TakenOverOpening)
}

// EachText calls visit with each of the entries that holds text, as that text's erasure would leave it.
func (r Reader) EachText(ctx context.Context, fleet string, seqs []int64, visit func(seq int64, left *erasure.Entry, texts []string)) error {
	for chunk := range slices.Chunk(seqs, eraseBatchSize) {
		entries, err := r.textEntries(ctx, fleet, chunk)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			left, texts, err := entry.erase(false)
			if err != nil {
				return err
			}
			visit(entry.seq, left, texts)
		}
	}
	return nil
}

// EntriesOfCall returns, in order, the entries that record the same call as one of a session's: a decision with its result and
// the escalations and halt that it caused, and every other decision about the same ask.
func (r Reader) EntriesOfCall(ctx context.Context, s model.Session, seq int64) ([]int64, error) {
	return pg.Collect(ctx, r.db, pgx.RowTo[int64], `
		WITH own AS MATERIALIZED (
			SELECT seq, answers_seq, CASE kind WHEN 'decision' THEN body ->> 'escalation_id' WHEN 'escalation_raised' THEN body ->> 'id' END AS escalation,
			       seq = lag(seq) OVER (ORDER BY seq) + 1 AND (kind = 'escalation_raised' OR kind = 'session_halted' AND actor = $4) AS follows
			FROM (SELECT * FROM charter.ledger WHERE fleet = $1 AND session_id = $2 OFFSET 0) AS entry
		), calls AS (
			SELECT *, count(*) FILTER (WHERE follows IS NOT TRUE) OVER (ORDER BY seq) AS call FROM own
		), named AS (
			SELECT seq, escalation FROM calls WHERE call = (SELECT call FROM calls WHERE seq = $3)
		), same AS (
			SELECT seq FROM named UNION SELECT seq FROM own WHERE escalation IN (SELECT escalation FROM named)
		)
		SELECT seq FROM same UNION SELECT seq FROM own WHERE answers_seq IN (TABLE same) ORDER BY seq`, s.Fleet, s.ID, seq, model.System)
}
