package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/pg"
)

// SessionState is a session and its fleet, read in one snapshot with the fleet's epoch.
type SessionState struct {
	Session model.Session
	Fleet   model.Fleet
}

const selectSessions = `
	SELECT s.id, s.agent, s.task, s.task_type, s.workspace_root, s.workspace_id, coalesce(s.external_id, ''), s.labels,
	       s.lineage, s.started_by, s.started_at, s.ended_at, s.quiet_seq IS NOT NULL, s.rejections, s.last_verdict_seq,
	       line.accepted_seq, line.settled_seq, coalesce(line.halted_ids[1], ''), coalesce(line.halt_reasons[1], ''),
	       EXISTS (SELECT FROM charter.activations WHERE fleet = s.fleet AND session_id = s.id AND notice IS NOT NULL),
	       ` + fleetColumns + `
	FROM charter.sessions AS s JOIN (` + fleetTables + `) ON fleets.name = s.fleet, LATERAL (
		SELECT max(accepted_seq) AS accepted_seq, max(settled_seq) AS settled_seq,
		       array_agg(id::text ORDER BY cardinality(lineage)) FILTER (WHERE halt_reason <> '') AS halted_ids,
		       array_agg(halt_reason ORDER BY cardinality(lineage)) FILTER (WHERE halt_reason <> '') AS halt_reasons
		FROM charter.sessions WHERE fleet = s.fleet AND id = ANY (s.lineage)
	) AS line`

func scanSession(row pgx.CollectableRow) (state SessionState, err error) {
	s := &state.Session
	err = row.Scan(append([]any{
		&s.ID, &s.Agent, &s.Task, &s.TaskType, &s.WorkspaceRoot, &s.WorkspaceID, &s.ExternalID, &s.Labels,
		&s.Lineage, &s.StartedBy, &s.StartedAt, &s.EndedAt, &s.Idle, &s.Gate.Rejections, &s.Gate.LastVerdictSeq,
		&s.Gate.AcceptedSeq, &s.Gate.SettledSeq, &s.Halt.SessionID, &s.Halt.Reason, &s.HasNotices,
	}, fleetFields(&state.Fleet)...)...)
	s.Fleet, state.Fleet.Revision.Fleet = state.Fleet.Name, state.Fleet.Name
	s.FleetHaltReason = state.Fleet.HaltReason
	if depth := len(s.Lineage); depth > 1 {
		s.ParentID = s.Lineage[depth-2]
	}
	return state, err
}

const sessionSQL = selectSessions + ` WHERE s.id = $1`

// Session returns a session of a fleet within scope. One out of scope is not found, so that
// its id tells a stranger nothing.
func (r Reader) Session(ctx context.Context, scope model.FleetScope, id string) (SessionState, error) {
	state, found, err := pg.Find(ctx, r.db, scanSession, sessionSQL, pg.UUID(id))
	if err == nil && (!found || !scope.Includes(state.Fleet.Name)) {
		return SessionState{}, model.Refuse(model.KindNotFound, "SESSION_NOT_FOUND", "there is no session %q", id)
	}
	return state, err
}

// SessionByExternalID finds the fleet's session that has the caller's own id.
func (r Reader) SessionByExternalID(ctx context.Context, fleet, externalID string) (SessionState, bool, error) {
	return pg.Find(ctx, r.db, scanSession, selectSessions+` WHERE s.fleet = $1 AND s.external_id = $2`, fleet, externalID)
}

// Tree returns a session and its descendants, those furthest from the root first.
func (r Reader) Tree(ctx context.Context, root model.Session) ([]SessionState, error) {
	return pg.Collect(ctx, r.db, scanSession, selectSessions+`
		WHERE s.fleet = $1 AND s.workspace_id = $2 AND $3 = ANY (s.lineage)
		ORDER BY cardinality(s.lineage) DESC, s.id`, root.Fleet, root.WorkspaceID, root.ID)
}

// SessionEntry returns an entry about a session.
func SessionEntry(s model.Session, kind model.EntryKind, actor string, body any) Entry {
	return Entry{Fleet: s.Fleet, SessionID: s.ID, Kind: kind, Actor: actor, Body: body}
}

// StartSession stores a new session, to be looked at for idleness after idleTimeout.
func (tx *Tx) StartSession(ctx context.Context, s model.Session, idleTimeout time.Duration) error {
	receipt, err := tx.Append(ctx, SessionEntry(s, model.EntrySessionStarted, s.StartedBy, model.SessionStarted{
		Agent: s.Agent, Task: s.Task, TaskType: s.TaskType, WorkspaceRoot: s.WorkspaceRoot,
		WorkspaceID: s.WorkspaceID, ParentID: s.ParentID, ExternalID: s.ExternalID, Labels: s.Labels,
	}))
	if err != nil {
		return err
	}
	_, err = tx.db.Exec(ctx, `
		INSERT INTO charter.sessions (id, fleet, agent, task, task_type, workspace_root, workspace_id, external_id,
		                              labels, lineage, started_by, started_seq, idle_check_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, nullif($8, ''), coalesce($9::jsonb, '{}'), $10, $11, $12, now() + $13::interval)`,
		s.ID, s.Fleet, s.Agent, s.Task, s.TaskType, s.WorkspaceRoot, s.WorkspaceID, s.ExternalID,
		s.Labels, s.Lineage, s.StartedBy, receipt.Seq, idleTimeout)
	return err
}

// SetSessionTask gives a session that began with no task the one that its first delivery records.
func (tx *Tx) SetSessionTask(ctx context.Context, s model.Session, task string) error {
	if _, err := tx.db.Exec(ctx, `UPDATE charter.sessions SET task = $3 WHERE id = $1 AND fleet = $2`, s.ID, s.Fleet, task); err != nil {
		return err
	}
	return tx.NewEpoch(ctx) // Conditions can read the task.
}

// ReopenSession puts an ended session back to work. Its old agent tokens stay revoked.
func (tx *Tx) ReopenSession(ctx context.Context, actor string, s model.Session) error {
	return tx.record(ctx, SessionEntry(s, model.EntrySessionReopened, actor, nil),
		`UPDATE charter.sessions SET ended_at = NULL, quiet_seq = NULL WHERE id = $1 AND fleet = $2`, s.ID, s.Fleet)
}

// EndSession ends one session and revokes its agent tokens. Call NewEpoch too.
func (tx *Tx) EndSession(ctx context.Context, actor string, s model.Session) error {
	return tx.record(ctx, SessionEntry(s, model.EntrySessionEnded, actor, nil), `
		WITH revoked AS (UPDATE charter.tokens SET revoked_at = now() WHERE session_id = $1 AND revoked_at IS NULL)
		UPDATE charter.sessions SET ended_at = now(), quiet_seq = (SELECT seq FROM charter.heads WHERE fleet = $2)
		WHERE id = $1 AND fleet = $2`, s.ID, s.Fleet)
}

// HaltSession halts a session, unless it has a halt of its own already. The reason may not be empty.
func (tx *Tx) HaltSession(ctx context.Context, actor string, s model.Session, reason string) (changed bool, err error) {
	return tx.setSessionHalt(ctx, SessionEntry(s, model.EntrySessionHalted, actor, model.Reasoned{Reason: reason}), reason)
}

// ResumeSession lifts a session's own halt, if it has one.
func (tx *Tx) ResumeSession(ctx context.Context, actor string, s model.Session, reason string) (changed bool, err error) {
	return tx.setSessionHalt(ctx, SessionEntry(s, model.EntrySessionResumed, actor, model.Reasoned{Reason: reason}), "")
}

func (tx *Tx) setSessionHalt(ctx context.Context, entry Entry, haltReason string) (bool, error) {
	return tx.setHalt(ctx, entry,
		`UPDATE charter.sessions SET halt_reason = $3 WHERE id = $1 AND fleet = $2 AND (halt_reason = '') <> ($3 = '')`,
		entry.SessionID, entry.Fleet, pg.Text(haltReason))
}
