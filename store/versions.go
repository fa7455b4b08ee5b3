package store

import (
	"context"
	"crypto/sha256"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/ledger"
	"github.com/charter-governance/charter/store/internal/pg"
)

type (
	// Scope names a part of a fleet's state that has a version of its own.
	Scope = ledger.Scope
	// Version is a scope as it was read.
	Version = ledger.Version
)

// SessionScope covers a session's own state: whether it is at work, its task, the scoped rules that it
// has been brought, and the answers to its escalations. Its halts are covered by the fleet's epoch.
func SessionScope(id string) Scope { return pg.UUID(id).Bytes }

// WorkspaceScope covers what the gate reads of a workspace: its sessions, their writes, runs of checks and verdicts,
// and the skills that they hold.
func WorkspaceScope(s model.Session) Scope { return namedScope(s, "workspace", s.WorkspaceID) }

// returnsScope moves when a session of the workspace that had ended or gone idle is heard from again. Only
// then can a history gain entries that are not found among the sessions at work since it was last read.
func returnsScope(s model.Session) Scope { return namedScope(s, "returns", s.WorkspaceID) }

// UnusedExternalID is the version that stands until a session takes the id.
func UnusedExternalID(s model.Session) Version {
	return Version{Scope: namedScope(s, "external id", s.ExternalID)}
}

// namedScope is for a name that holds within a session's fleet, and among the sessions of its owner.
func namedScope(s model.Session, kind, name string) Scope {
	sum := sha256.Sum256([]byte(s.Fleet + "\x00" + kind + s.Owner + "\x00" + name))
	return Scope(sum[:len(Scope{})])
}

// SessionEntry returns an entry about a session, which moves the scopes that its kind concerns.
func SessionEntry(s model.Session, kind model.EntryKind, actor string, body any) Entry {
	entry := Entry{Fleet: s.Fleet, SessionID: s.ID, Kind: kind, Actor: actor, Body: body}
	switch kind {
	case model.EntryDecision:
		if decision, ok := body.(*model.Decision); ok && decision.IsWork() {
			entry.Moves = []Scope{WorkspaceScope(s)}
		}
	case model.EntryVerdict, model.EntrySkillActivated:
		entry.Moves = []Scope{WorkspaceScope(s)}
	case model.EntryCompaction:
		entry.Moves = []Scope{SessionScope(s.ID)}
	case model.EntrySessionEnded:
		entry.Moves = []Scope{SessionScope(s.ID), WorkspaceScope(s)}
	case model.EntrySessionReopened:
		entry.Moves = returnMoves(s)
	}
	return entry
}

func returnMoves(s model.Session) []Scope {
	return []Scope{SessionScope(s.ID), WorkspaceScope(s), returnsScope(s)}
}

// versionOf is SQL for the number of a scope, both given as SQL.
func versionOf(scope, fleet string) string {
	return `coalesce((SELECT version FROM charter.versions WHERE versions.scope = ` + scope + ` AND versions.fleet = ` + fleet + `), 0)`
}

// move gives scopes of the locked fleet a new version, for a change that has no entry.
func (tx *Tx) move(ctx context.Context, scopes ...Scope) error {
	for _, scope := range scopes {
		_, err := tx.db.Exec(ctx, `
			INSERT INTO charter.versions (scope, version, fleet) VALUES ($1, charter.new_epoch(), $2)
			ON CONFLICT (scope, fleet) DO UPDATE SET version = excluded.version`, [16]byte(scope), tx.fleet)
		if err != nil {
			return err
		}
	}
	return nil
}
