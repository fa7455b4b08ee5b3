package store

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/segmentio/encoding/json"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/ledger"
	"github.com/charter-governance/charter/store/internal/pg"
)

// RecordedDecision is a decision with the receipt of its entry.
type RecordedDecision struct {
	Receipt
	model.Decision
}

const (
	selectDecisions = `SELECT fleet, seq, hash, body::text FROM charter.ledger WHERE kind = 'decision' AND `
	decisionAtSQL   = selectDecisions + `fleet = $1 AND session_id = $2 AND seq = $3`
)

var decisionOfCallSQL = selectDecisions + entriesOf(`$2`, firstSeq, lastSeq) + ` AND body ->> 'call_id' = $3` + newestFirst + ` LIMIT 1`

func scanDecision(row pgx.CollectableRow) (RecordedDecision, error) {
	var receipt Receipt
	var body pgtype.DriverBytes
	if err := row.Scan(&receipt.Fleet, &receipt.Seq, &receipt.Hash, &body); err != nil {
		return RecordedDecision{}, err
	}
	return DecodeDecision(receipt, body)
}

// DecodeDecision reads a decision from the body of its entry.
func DecodeDecision(receipt Receipt, body []byte) (RecordedDecision, error) {
	d := RecordedDecision{Receipt: receipt}
	if err := json.Unmarshal(body, &d.Decision); err != nil {
		return d, fmt.Errorf("decode decision %s: %w", receipt.ID(), err)
	}
	return d, nil
}

// ResultEntry returns the entry that answers a decision of the session.
func ResultEntry(s model.Session, actor string, decision *RecordedDecision, result model.RecordedResult, output string) Entry {
	entry := SessionEntry(s, model.EntryResult, actor, result)
	entry.AnswersSeq, entry.AnswersHash, entry.Attachment = decision.Seq, decision.Hash, output
	if decision.IsWork() {
		entry.Moves = append(entry.Moves, WorkspaceScope(s))
	}
	if s.Idle || s.EndedAt != nil {
		entry.Moves = append(entry.Moves, returnsScope(s))
	}
	return entry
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
	return pg.Find(ctx, r.db, scanDecision, decisionAtSQL, s.Fleet, s.ID, seq)
}

// DecisionOfCall returns the session's latest decision that has the caller's own id.
func (r Reader) DecisionOfCall(ctx context.Context, s model.Session, callID string) (RecordedDecision, error) {
	missing := model.Refuse(model.KindNotFound, "DECISION_NOT_FOUND", "the session has no decision with call_id %q", callID)
	return pg.Get(ctx, r.db, scanDecision, missing, decisionOfCallSQL, s.Fleet, s.ID, callID)
}

// ResultOf finds the result that was recorded for a decision.
func (r Reader) ResultOf(ctx context.Context, decision Receipt) (model.RecordedResult, bool, error) {
	return pg.Find(ctx, r.db, pgx.RowTo[model.RecordedResult],
		`SELECT body FROM charter.ledger WHERE fleet = $1 AND answers_seq = $2`, decision.Fleet, decision.Seq)
}

// BeforeLatestDecisions returns the entry after which a fleet has at most so many decisions.
func (r Reader) BeforeLatestDecisions(ctx context.Context, fleet string, count int) (int64, error) {
	seq, _, err := pg.Find(ctx, r.db, pgx.RowTo[int64],
		`SELECT seq FROM charter.ledger WHERE fleet = $1 AND kind = 'decision' ORDER BY seq DESC OFFSET $2 LIMIT 1`, fleet, count)
	return seq, err
}

// DecisionsAfter returns in order up to limit of a fleet's decisions after the given entry, each with
// its session and its result, and with the principal that asked in the groups that it is in now.
func (r Reader) DecisionsAfter(ctx context.Context, fleet string, afterSeq int64, limit int) ([]SessionDecision, error) {
	return pg.Collect(ctx, r.db, func(row pgx.CollectableRow) (d SessionDecision, err error) {
		s := &d.Session
		err = row.Scan(&d.Fleet, &d.Seq, &d.Hash, &d.Decision, &s.ID, &s.Agent, &s.Task, &s.TaskType, &s.WorkspaceRoot, &s.ParentID, &s.Labels,
			&s.Principal.Name, &s.Principal.Groups, &d.At, &d.TreeID, &d.Workspace, &d.Result, &d.EndedAt)
		s.Fleet = d.Fleet
		return d, err
	}, `
		SELECT entry.fleet, entry.seq, entry.hash, entry.body, s.id, s.agent, s.task, s.task_type, s.workspace_root,
		       coalesce(s.lineage[cardinality(s.lineage) - 1]::text, ''), s.labels,
		       entry.actor, (SELECT groups FROM charter.principals WHERE name = entry.actor COLLATE "C"),
		       entry.occurred_at, coalesce(nullif(`+carriesOn+`, ''), s.lineage[1]::text), s.owner || ' ' || s.workspace_id,
		       result.body, coalesce(result.occurred_at, entry.occurred_at)
		FROM (
			SELECT * FROM charter.ledger WHERE fleet = $1 AND seq > $2 AND kind = 'decision' ORDER BY seq LIMIT $3
		) AS entry JOIN charter.sessions AS s ON s.id = entry.session_id AND s.fleet = entry.fleet
		LEFT JOIN LATERAL (SELECT body, occurred_at FROM charter.ledger WHERE fleet = $1 AND answers_seq = entry.seq LIMIT 1) AS result ON true
		ORDER BY entry.seq`, fleet, afterSeq, limit)
}

// SessionDecision is a decision with the session that asked for it.
type SessionDecision struct {
	RecordedDecision
	Session           model.SessionInfo
	TreeID, Workspace string
	// At is when it was recorded, and EndedAt when its Result was, if it has one.
	At, EndedAt time.Time
	Result      *model.RecordedResult
}

// JudgedAt is the time that the rules read, or would have.
func (d *SessionDecision) JudgedAt() time.Time {
	if d.Now.IsZero() {
		return d.At
	}
	return d.Now
}

var (
	ownSeqs       = `SELECT seq FROM charter.ledger WHERE ` + entriesOf(`$2`, firstSeq, lastSeq)
	deliveriesSQL = `
		SELECT body FROM charter.ledger WHERE kind = 'delivery' AND (body ->> 'revision')::bigint = $3 AND ` + entriesOf(`$2`, `greatest(
			0,
			(`+ownSeqs+` AND kind || '' = 'compaction'`+newestFirst+` LIMIT 1),
			(`+ownSeqs+` AND kind = 'decision' AND $4 > 0`+newestFirst+` OFFSET greatest($4 - 1, 0) LIMIT 1)
		)`, lastSeq)
)

// Deliveries returns what the session was shown under a revision since its last compaction and,
// unless withinActions is 0, within that many of its latest actions.
func (r Reader) Deliveries(ctx context.Context, s model.Session, revision int64, withinActions int) ([]model.Delivery, error) {
	return pg.Collect(ctx, r.db, pgx.RowTo[model.Delivery], deliveriesSQL, s.Fleet, s.ID, revision, withinActions)
}
