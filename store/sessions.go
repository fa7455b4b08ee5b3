package store

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/ledger"
	"github.com/charter-governance/charter/store/internal/pg"
)

// SessionState is a session and its fleet, read in one snapshot with the fleet's epoch and the session's version.
type SessionState struct {
	Session model.Session
	Fleet   model.Fleet
	Version Version
}

var sessionColumns = `
	s.id, s.agent, s.task, s.task_type, s.workspace_root, s.workspace_id, coalesce(s.external_id, ''), s.owner, s.labels,
	s.lineage, s.started_by, s.started_at, s.ended_at, s.quiet_seq IS NOT NULL, coalesce(halt.id::text, ''), coalesce(halt.halt_reason, ''),
	EXISTS (SELECT FROM charter.activations WHERE fleet = s.fleet AND session_id = s.id AND notice IS NOT NULL),
	` + carriesOn + `, s.failures,
	` + versionOf("s.id", "s.fleet") + `, ` + fleetColumns

// carriesOn is the tree that the root of session s carries on, or else empty.
const carriesOn = `coalesce(CASE cardinality(s.lineage) WHEN 1 THEN s.carries_on ELSE (
	SELECT carries_on FROM charter.sessions WHERE fleet = s.fleet AND id = s.lineage[1]) END::text, '')`

// lineageRows is the rows of the session s and its ancestors. With `id = ANY (s.lineage)`, a kept plan may read the whole table.
const lineageRows = `unnest(s.lineage) WITH ORDINALITY AS above (id, depth), LATERAL (
	SELECT halt_reason, accepted_seq, settled_seq FROM charter.sessions WHERE fleet = s.fleet AND id = above.id OFFSET 0
) AS state`

const sessionTables = `charter.sessions AS s JOIN (` + fleetTables + `) ON fleets.name = s.fleet LEFT JOIN LATERAL (
	SELECT id, halt_reason FROM ` + lineageRows + ` WHERE halt_reason <> '' ORDER BY depth LIMIT 1
) AS halt ON true`

var (
	selectSessions         = `SELECT ` + sessionColumns + ` FROM ` + sessionTables
	sessionSQL             = selectSessions + ` WHERE s.id = $1`
	sessionByExternalIDSQL = selectSessions + `
		WHERE s.fleet = $1 AND s.external_id = $2 AND (s.started_by = $3 OR s.owner = '' AND NOT $4) ORDER BY s.started_by = $3 DESC, s.started_seq LIMIT 1`
)

func scanSession(row pgx.CollectableRow) (SessionState, error) { return scanSessionAnd(row) }

func scanSessionAnd(row pgx.CollectableRow, more ...any) (state SessionState, err error) {
	s := &state.Session
	err = row.Scan(slices.Concat([]any{
		&s.ID, &s.Agent, &s.Task, &s.TaskType, &s.WorkspaceRoot, &s.WorkspaceID, &s.ExternalID, &s.Owner, &s.Labels,
		&s.Lineage, &s.StartedBy, &s.StartedAt, &s.EndedAt, &s.Idle, &s.Halt.SessionID, &s.Halt.Reason, &s.HasNotices,
		&s.CarriesOn, &s.Failures, &state.Version.Number,
	}, fleetFields(&state.Fleet), more)...)
	s.Fleet, state.Fleet.Revision.Fleet = state.Fleet.Name, state.Fleet.Name
	s.FleetHaltReason, state.Version.Scope = state.Fleet.HaltReason, SessionScope(s.ID)
	if depth := len(s.Lineage); depth > 1 {
		s.ParentID = s.Lineage[depth-2]
	}
	return state, err
}

// Session returns a session of a fleet within scope. One out of scope is not found, so that
// its id tells a stranger nothing.
func (r Reader) Session(ctx context.Context, scope model.FleetScope, id string) (SessionState, error) {
	state, found, err := pg.Find(ctx, r.db, scanSession, sessionSQL, pg.UUID(id))
	if err == nil && (!found || !scope.Includes(state.Fleet.Name)) {
		return SessionState{}, ErrNoSession(id)
	}
	return state, err
}

// SessionFor is Session for a caller, to whom a colleague's session may be out of reach too.
func (r Reader) SessionFor(ctx context.Context, caller *model.Caller, id string) (SessionState, error) {
	state, err := r.Session(ctx, caller.FleetScope, id)
	if err == nil && !caller.Reaches(&state.Session) {
		return SessionState{}, ErrNoSession(id)
	}
	return state, err
}

// ErrNoSession is the one answer for a session that does not exist and for one that is out of reach.
func ErrNoSession(id string) error {
	return model.Refuse(model.KindNotFound, "SESSION_NOT_FOUND", "there is no session %q", id)
}

// SessionByExternalID finds the fleet's session that the caller knows by that id. Orchestrators share their ids, and each member has their own.
func (r Reader) SessionByExternalID(ctx context.Context, caller *model.Caller, fleet, externalID string) (SessionState, bool, error) {
	return pg.Find(ctx, r.db, scanSession, sessionByExternalIDSQL, fleet, externalID, caller.Name, caller.Member)
}

// treeIDs is the ids of the session $2 of fleet $1, whose root is $3, and of its descendants.
const treeIDs = `(
	SELECT $2::uuid AS id UNION ALL
	SELECT id FROM charter.sessions WHERE lineage[1] = $3 AND cardinality(lineage) > 1 AND fleet = $1 AND $2 = ANY (lineage) AND id <> $2
) AS tree`

var treeSQL = `
	SELECT member.* FROM ` + treeIDs + `, LATERAL (
		SELECT ` + sessionColumns + `, ` + gateColumns + ` FROM ` + sessionTables + `, ` + gateOfLineage + `
		WHERE s.fleet = $1 AND s.id = tree.id AND s.ended_at IS NULL OFFSET 0
	) AS member ORDER BY cardinality(member.lineage) DESC, tree.id`

// Member is a session of a tree.
type Member struct {
	SessionState
	Gate model.GateState
}

// Tree returns those of a session and its descendants that have not ended, the furthest from the root first.
func (r Reader) Tree(ctx context.Context, top model.Session) ([]Member, error) {
	return pg.Collect(ctx, r.db, func(row pgx.CollectableRow) (m Member, err error) {
		m.SessionState, err = scanSessionAnd(row, gateFields(&m.Gate)...)
		return m, err
	}, treeSQL, top.Fleet, top.ID, top.Lineage[0])
}

const startSessionSQL = `
	INSERT INTO charter.sessions (id, fleet, agent, task, task_type, workspace_root, workspace_id, external_id,
	                              labels, lineage, started_by, started_seq, idle_check_at, owner)
	SELECT $2, $3, $4, $5, $6, $7, $8, nullif($9, ''), coalesce(nullif($10::jsonb, 'null'), '{}'), $11, $12, seq, now() + $13::interval, $14
	FROM ` + ledger.Appended

// StartEntry returns the entry that stores a new session, to be looked at for idleness after idleTimeout.
func StartEntry(s model.Session, idleTimeout time.Duration) (Entry, error) {
	entry := SessionEntry(s, model.EntrySessionStarted, s.StartedBy, model.SessionStarted{
		Agent: s.Agent, Task: s.Task, TaskType: s.TaskType, WorkspaceRoot: s.WorkspaceRoot,
		WorkspaceID: s.WorkspaceID, ParentID: s.ParentID, ExternalID: s.ExternalID, Labels: s.Labels, Owner: s.Owner,
	})
	if s.ParentID != "" {
		entry.Moves = append(entry.Moves, WorkspaceScope(s)) // The end of an ancestor must not miss it.
	}
	if s.ExternalID != "" {
		entry.Moves = append(entry.Moves, UnusedExternalID(s).Scope)
	}
	labels, err := ledger.EncodeJSON(s.Labels)
	entry.Change = change(startSessionSQL, s.ID, s.Fleet, s.Agent, s.Task, s.TaskType, s.WorkspaceRoot, s.WorkspaceID, s.ExternalID,
		string(labels), s.Lineage, s.StartedBy, idleTimeout, s.Owner)
	return entry, err
}

const setTaskSQL = `UPDATE charter.sessions SET task = $4 FROM ` + ledger.Appended + ` WHERE id = $2 AND fleet = $3`

// SetTask makes a delivery's entry give its task to a session that began with none.
func SetTask(delivery *Entry, task string) {
	delivery.Moves = append(delivery.Moves, SessionScope(delivery.SessionID))
	delivery.Change = change(setTaskSQL, delivery.SessionID, delivery.Fleet, task)
}

// ReopenEntry returns the entry that puts an ended session back to work. Its old agent tokens stay revoked.
func ReopenEntry(s model.Session, actor string) Entry {
	entry := SessionEntry(s, model.EntrySessionReopened, actor, nil)
	entry.Change = change(`UPDATE charter.sessions SET ended_at = NULL, quiet_seq = NULL FROM `+ledger.Appended+` WHERE id = $2 AND fleet = $3`, s.ID, s.Fleet)
	return entry
}

const endSessionSQL = `
	WITH revoked AS (UPDATE charter.tokens SET revoked_at = now() FROM ` + ledger.Appended + ` WHERE session_id = $2 AND revoked_at IS NULL)
	UPDATE charter.sessions SET ended_at = now(), failures = NULL, quiet_seq = appended.seq - 1 FROM ` + ledger.Appended + ` WHERE id = $2 AND fleet = $3`

// EndEntry returns the entry that ends one session and revokes its agent tokens.
func EndEntry(s model.Session, actor string) Entry {
	entry := SessionEntry(s, model.EntrySessionEnded, actor, nil)
	entry.Change = change(endSessionSQL, s.ID, s.Fleet)
	return entry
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
