package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/ledger"
	"github.com/charter-governance/charter/store/internal/pg"
)

// gateColumns are the gate's state of the session s, and need gateOfLineage among the tables.
const (
	gateColumns   = `s.rejections, s.last_verdict_seq, line.accepted_seq, line.settled_seq`
	gateOfLineage = `LATERAL (
		SELECT max(accepted_seq) AS accepted_seq, max(settled_seq) AS settled_seq FROM ` + lineageRows + `
	) AS line`
)

func gateFields(g *model.GateState) []any {
	return []any{&g.Rejections, &g.LastVerdictSeq, &g.AcceptedSeq, &g.SettledSeq}
}

const moveGateSQL = `
	UPDATE charter.sessions SET last_verdict_seq = appended.seq,
	       accepted_seq = CASE WHEN $4 = 'accepted' THEN appended.seq ELSE accepted_seq END,
	       settled_seq = CASE WHEN $4 = 'rejected' THEN settled_seq ELSE appended.seq END,
	       rejections = CASE WHEN $4 = 'rejected' THEN rejections + 1 ELSE 0 END
	FROM ` + ledger.Appended + ` WHERE id = $2 AND fleet = $3`

// VerdictEntry returns the entry of a verdict, with the report that it answers. It moves the session's gate state.
func VerdictEntry(s model.Session, actor string, verdict model.RecordedVerdict, report string) Entry {
	entry := SessionEntry(s, model.EntryVerdict, actor, verdict)
	entry.Attachment, entry.Change = report, change(moveGateSQL, s.ID, s.Fleet, string(verdict.Outcome))
	return entry
}

const verdictAtSQL = `SELECT body FROM charter.ledger WHERE fleet = $1 AND seq = $2 AND kind = 'verdict'`

// VerdictAt returns the verdict at a seq of a fleet's ledger, or the zero verdict if there is none.
func (r Reader) VerdictAt(ctx context.Context, fleet string, seq int64) (verdict model.RecordedVerdict, err error) {
	if seq > 0 {
		verdict, _, err = pg.Find(ctx, r.db, pgx.RowTo[model.RecordedVerdict], verdictAtSQL, fleet, seq)
	}
	return verdict, err
}

var turnStartSQL = `
	SELECT seq FROM charter.ledger WHERE ` + entriesOf(`$2`, firstSeq, lastSeq) + ` AND kind = 'delivery' AND body ->> 'only_new' = 'true'` + newestFirst + ` LIMIT 1`

// TurnStart returns the entry of the session's latest prompt, which is its latest delivery of new rules only, or zero.
func (r Reader) TurnStart(ctx context.Context, s model.Session) (int64, error) {
	seq, _, err := pg.Find(ctx, r.db, pgx.RowTo[int64], turnStartSQL, s.Fleet, s.ID)
	return seq, err
}

const openUnverifiedSQL = `
	SELECT id FROM charter.escalations WHERE fleet = $1 AND session_id = $2 AND kind = 'unverified' AND state = 'open'
	ORDER BY raised_at DESC LIMIT 1`

// OpenUnverified returns the id of the open escalation about the session's unverified work, or "".
func (r Reader) OpenUnverified(ctx context.Context, s model.Session, gate model.GateState) (id string, err error) {
	if gate.LastVerdictSeq > 0 {
		id, _, err = pg.Find(ctx, r.db, pgx.RowTo[string], openUnverifiedSQL, s.Fleet, s.ID)
	}
	return id, err
}

const owedChecksSQL = `
	SELECT json_object_agg(owed.name, held.name ORDER BY held.name)
	FROM ` + treeIDs + `,
	     LATERAL (SELECT name, checks FROM charter.activations WHERE fleet = $1 AND session_id = tree.id OFFSET 0) AS held, unnest(held.checks) AS owed (name)`

// OwedChecks maps each check that a skill held by the session or a descendant adds to the gate to that skill's name.
func (r Reader) OwedChecks(ctx context.Context, s model.Session) (map[string]string, error) {
	var owed map[string]string
	err := r.db.QueryRow(ctx, owedChecksSQL, s.Fleet, s.ID, s.Lineage[0]).Scan(&owed)
	return owed, err
}
