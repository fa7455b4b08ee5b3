package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/ledger"
	"github.com/charter-governance/charter/store/internal/pg"
)

// CarryOnEntry returns the entry that makes a session share the marks and limits of an earlier tree.
func CarryOnEntry(s model.Session, actor, treeID string) Entry {
	entry := SessionEntry(s, model.EntrySessionCarriedOn, actor, model.SessionCarriedOn{TreeID: treeID})
	entry.Moves = append(entry.Moves, SessionScope(s.ID))
	entry.Change = change(`UPDATE charter.sessions SET carries_on = $4 FROM `+ledger.Appended+` WHERE id = $2 AND fleet = $3`, s.ID, s.Fleet, treeID)
	return entry
}

// followers selects the sessions of fleet $1 that carry on the tree $2.
const followers = `
	SELECT session_id FROM charter.ledger WHERE kind = 'session_carried_on' AND fleet = $1 AND (body ->> 'tree_id')::uuid = $2
	  AND seq > (SELECT started_seq FROM charter.sessions WHERE id = $2 AND fleet = $1)`

// HasPast reports whether a session has checked an action, started a child or been carried on.
func (r Reader) HasPast(ctx context.Context, s model.Session) (has bool, err error) {
	err = r.db.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM charter.ledger WHERE `+entriesOf(`$2`, firstSeq, lastSeq)+` AND kind = 'decision')
		    OR EXISTS (SELECT FROM charter.sessions WHERE lineage[1] = $2 AND cardinality(lineage) > 1)
		    OR EXISTS (`+followers+`)`, s.Fleet, s.ID).Scan(&has)
	return has, err
}

// Unmarked is the part of a tree's past that was decided before the rules watched for a mark.
type Unmarked struct {
	Sessions []model.SessionInfo
	// BeforeSeq is the publish from which they have.
	BeforeSeq int64
	// Pruned is set if some of that part may be gone.
	Pruned bool
}

// watchedSinceSQL reads the publishes from the newest back, as far as the last one before the tree began.
const watchedSinceSQL = `
	SELECT CASE WHEN since > root.started_seq THEN since ELSE 0 END, coalesce((SELECT seq FROM charter.anchors WHERE fleet = $1), 0) > root.started_seq
	FROM charter.sessions AS root, LATERAL (
		SELECT max(seq) AS newest, max(seq) FILTER (WHERE NOT coalesce((body -> 'marks')::jsonb ? $3, false)) AS unwatched, array_agg(seq) AS seqs
		FROM charter.ledger WHERE kind = 'published' AND fleet = $1 AND seq >= coalesce((
			SELECT max(seq) FROM charter.ledger WHERE kind = 'published' AND fleet = $1 AND seq < root.started_seq), 0)
	) AS published, LATERAL (
		SELECT coalesce(min(seq), newest) FROM unnest(seqs) AS seq WHERE seq > coalesce(unwatched, 0)
	) AS watched (since)
	WHERE root.id = $2 AND root.fleet = $1`

// Unmarked finds that part. It has no sessions if the tree began under rules that watch for the mark.
func (r Reader) Unmarked(ctx context.Context, s model.Session, mark string) (u Unmarked, err error) {
	if err := r.db.QueryRow(ctx, watchedSinceSQL, s.Fleet, s.TreeID(), mark).Scan(&u.BeforeSeq, &u.Pruned); err != nil || u.BeforeSeq == 0 {
		return Unmarked{}, err
	}
	u.Sessions, err = pg.Collect(ctx, r.db, func(row pgx.CollectableRow) (info model.SessionInfo, err error) {
		info.Fleet = s.Fleet
		err = row.Scan(&info.ID, &info.Agent, &info.Task, &info.TaskType, &info.WorkspaceRoot, &info.ParentID, &info.Labels)
		return info, err
	}, `
		SELECT s.id, s.agent, s.task, s.task_type, s.workspace_root, coalesce(s.lineage[cardinality(s.lineage) - 1]::text, ''), s.labels
		FROM (SELECT $2::uuid AS id UNION ALL `+followers+`) AS root, LATERAL (
			SELECT * FROM charter.sessions WHERE id = root.id
			UNION ALL SELECT * FROM charter.sessions WHERE lineage[1] = root.id AND cardinality(lineage) > 1
		) AS s WHERE s.fleet = $1 AND s.started_seq < $3 ORDER BY s.started_seq`, s.Fleet, s.TreeID(), u.BeforeSeq)
	return u, err
}

// DecisionsThatRan returns up to limit of a session's decisions before the given entry, newest first:
// those that permitted their action, or that asked and have a result.
func (r Reader) DecisionsThatRan(ctx context.Context, s model.SessionInfo, beforeSeq int64, limit int) ([]SessionDecision, error) {
	return pg.Collect(ctx, r.db, func(row pgx.CollectableRow) (d SessionDecision, err error) {
		d.Fleet, d.Session = s.Fleet, s
		err = row.Scan(&d.Seq, &d.At, &d.Decision, &d.Session.Principal.Name, &d.Session.Principal.Groups)
		return d, err
	}, `
		SELECT seq, occurred_at, body, actor, (SELECT groups FROM charter.principals WHERE name = entry.actor COLLATE "C")
		FROM charter.ledger AS entry WHERE `+entriesOf(`$2`, firstSeq, `$3::bigint - 1`)+` AND kind = 'decision'
		  AND (body ->> 'effect' IN ('allow', 'warn') OR (SELECT true FROM charter.ledger WHERE fleet = $1 AND answers_seq = entry.seq))`+
		newestFirst+` LIMIT $4`, s.Fleet, s.ID, beforeSeq, limit)
}

const setFailuresSQL = `UPDATE charter.sessions SET failures = nullif($4::jsonb, '[]') FROM ` + ledger.Appended + ` WHERE id = $2 AND fleet = $3`

// SetFailures makes a result's entry store its session's latest failures.
func SetFailures(result *Entry, failures []model.Failure) error {
	encoded, err := ledger.EncodeJSON(append([]model.Failure{}, failures...))
	result.Moves = append(result.Moves, SessionScope(result.SessionID))
	result.Change = change(setFailuresSQL, result.SessionID, result.Fleet, string(encoded))
	return err
}

var latestEventsSQL = `
	SELECT entry.seq, entry.occurred_at, peer.id::text, peer.id = $5, entry.kind = 'decision', entry.body::text
	FROM charter.sessions AS peer, LATERAL (
		SELECT seq, occurred_at, kind, body FROM charter.ledger
		WHERE ` + entriesOf(`peer.id`, `$4::bigint`, lastSeq) + ` AND kind IN ('decision', 'result')` + newestFirst + ` LIMIT 256
	) AS entry
	WHERE peer.fleet = $1 AND peer.workspace_id = $2 AND peer.owner = $3 AND ` + atWorkSince + `$4`

// LatestEvents returns in order the workspace's decisions and results from an entry on, but only the last 256 of each session.
func (r Reader) LatestEvents(ctx context.Context, s model.Session, fromSeq int64) ([]model.Event, error) {
	events, err := pg.Collect(ctx, r.db, scanHistoryEvent, latestEventsSQL, s.Fleet, s.WorkspaceID, s.Owner, fromSeq, s.ID)
	if err != nil {
		return nil, fmt.Errorf("read the latest events: %w", err)
	}
	slices.SortFunc(events, bySeq)
	return events, nil
}
