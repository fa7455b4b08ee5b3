package store

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/segmentio/encoding/json"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/ledger"
	"github.com/charter-governance/charter/store/internal/pg"
)

// History extends known, an earlier answer or nil, with the decisions and results of the
// session's workspace. Entries commit in order, so the bulk of a history can be read before the
// head is locked and only the rest under the lock. Sessions that were over before this one's tree
// began are left out: their passes are not its evidence.
func (r Reader) History(ctx context.Context, s model.Session, known []model.Event) ([]model.Event, error) {
	var after int64
	if len(known) > 0 {
		after = known[len(known)-1].Seq
	}
	events, err := pg.Collect(ctx, r.db, scanHistoryEvent, `
		SELECT entry.seq, entry.occurred_at, peer.id::text, $3 = ANY (peer.lineage), entry.kind = 'decision', entry.body::text
		FROM charter.sessions AS peer JOIN charter.ledger AS entry ON entry.fleet = peer.fleet AND entry.session_id = peer.id
		WHERE peer.fleet = $1 AND peer.workspace_id = $2 AND entry.seq > $5 AND entry.kind IN ('decision', 'result')
		  AND (peer.quiet_seq IS NULL OR peer.quiet_seq >= (SELECT started_seq FROM charter.sessions WHERE id = $4 AND fleet = $1))`,
		s.Fleet, s.WorkspaceID, s.ID, s.Lineage[0], after)
	// Postgres would sort the bodies too, on disk for a long history, before it sent the first row.
	slices.SortFunc(events, func(a, b model.Event) int { return cmp.Compare(a.Seq, b.Seq) })
	return append(slices.Clip(known), events...), err
}

// scanHistoryEvent is most of what a verdict costs, hence a faster decoder than the standard one.
func scanHistoryEvent(row pgx.CollectableRow) (event model.Event, err error) {
	var isDecision bool
	var body pgtype.DriverBytes
	if err := row.Scan(&event.Seq, &event.At, &event.SessionID, &event.Own, &isDecision, &body); err != nil {
		return event, err
	}
	if isDecision {
		err = json.Unmarshal(body, &event.Decision)
	} else {
		err = json.Unmarshal(body, &event.Result)
	}
	return event, err
}

// RecordedDecision is a decision with the receipt of its entry.
type RecordedDecision struct {
	Receipt
	model.Decision
}

const selectDecisions = `SELECT fleet, seq, hash, body FROM charter.ledger WHERE kind = 'decision' AND fleet = $1`

func scanDecision(row pgx.CollectableRow) (d RecordedDecision, err error) {
	err = row.Scan(&d.Fleet, &d.Seq, &d.Hash, &d.Decision)
	return d, err
}

// Decision returns one of a session's decisions by its id.
func (r Reader) Decision(ctx context.Context, s model.Session, id string) (RecordedDecision, error) {
	seq, ok := ledger.SeqOfID(id)
	if !ok {
		return RecordedDecision{}, model.Invalid("decision_id", "%q is not an id that CheckAction returns", id)
	}
	decision, found, err := r.DecisionAt(ctx, s, seq)
	if err == nil && (!found || decision.ID() != id) {
		err = model.Refuse(model.KindNotFound, "DECISION_NOT_FOUND", "the session has no decision %q", id)
	}
	return decision, err
}

// DecisionAt finds a session's decision by its seq.
func (r Reader) DecisionAt(ctx context.Context, s model.Session, seq int64) (RecordedDecision, bool, error) {
	return pg.Find(ctx, r.db, scanDecision, selectDecisions+` AND session_id = $2 AND seq = $3`, s.Fleet, s.ID, seq)
}

// DecisionOfCall returns the session's latest decision that has the caller's own id.
func (r Reader) DecisionOfCall(ctx context.Context, s model.Session, callID string) (RecordedDecision, error) {
	missing := model.Refuse(model.KindNotFound, "DECISION_NOT_FOUND", "the session has no decision with call_id %q", callID)
	return pg.Get(ctx, r.db, scanDecision, missing,
		selectDecisions+` AND session_id = $2 AND body ->> 'call_id' = $3 ORDER BY seq DESC LIMIT 1`, s.Fleet, s.ID, callID)
}

// ResultOf finds the result that was recorded for a decision.
func (r Reader) ResultOf(ctx context.Context, decision Receipt) (model.RecordedResult, bool, error) {
	return pg.Find(ctx, r.db, pgx.RowTo[model.RecordedResult],
		`SELECT body FROM charter.ledger WHERE fleet = $1 AND answers_seq = $2`, decision.Fleet, decision.Seq)
}

// RecentDecisions returns up to limit of a fleet's decisions before the given entry, newest
// first, each with its session.
func (r Reader) RecentDecisions(ctx context.Context, fleet string, beforeSeq int64, limit int) ([]SessionDecision, error) {
	return pg.Collect(ctx, r.db, func(row pgx.CollectableRow) (d SessionDecision, err error) {
		s := &d.Session
		err = row.Scan(&d.Fleet, &d.Seq, &d.Hash, &d.Decision, &s.ID, &s.Agent, &s.Task, &s.TaskType, &s.WorkspaceRoot, &s.ParentID, &s.Labels)
		s.Fleet = d.Fleet
		return d, err
	}, `
		SELECT entry.fleet, entry.seq, entry.hash, entry.body, s.id, s.agent, s.task, s.task_type, s.workspace_root,
		       coalesce(s.lineage[cardinality(s.lineage) - 1]::text, ''), s.labels
		FROM (
			SELECT * FROM charter.ledger WHERE fleet = $1 AND seq < $2 AND kind = 'decision' ORDER BY seq DESC LIMIT $3
		) AS entry JOIN charter.sessions AS s ON s.id = entry.session_id AND s.fleet = entry.fleet
		ORDER BY entry.seq DESC`, fleet, beforeSeq, limit)
}

// SessionDecision is a decision with the session that asked for it.
type SessionDecision struct {
	RecordedDecision
	Session model.SessionInfo
}

// Deliveries returns what the session was shown under a revision since its last compaction and,
// unless withinActions is 0, within that many of its latest actions.
func (r Reader) Deliveries(ctx context.Context, s model.Session, revision int64, withinActions int) ([]model.Delivery, error) {
	return pg.Collect(ctx, r.db, pgx.RowTo[model.Delivery], `
		WITH own AS NOT MATERIALIZED (SELECT seq, kind, body FROM charter.ledger WHERE fleet = $1 AND session_id = $2)
		SELECT body FROM own
		WHERE kind = 'delivery' AND (body ->> 'revision')::bigint = $3 AND seq > greatest(
			0,
			(SELECT max(seq) FROM own WHERE kind = 'compaction'),
			(SELECT seq FROM own WHERE kind = 'decision' AND $4 > 0 ORDER BY seq DESC OFFSET greatest($4 - 1, 0) LIMIT 1)
		)`, s.Fleet, s.ID, revision, withinActions)
}
