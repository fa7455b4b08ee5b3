// Package sessions starts, halts and ends the sessions of agents, and runs other use cases' changes
// to a session under its fleet's lock.
package sessions

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"time"

	"github.com/google/uuid"

	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/paging"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/mask"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

const (
	agentTokenTTL = 7 * 24 * time.Hour
	maxDepth      = 32
	// maxStoredTaskBytes keeps a pasted log out of every cached session. Routing takes the task whole.
	maxStoredTaskBytes = 8192
	maxSummaryBytes    = 1024
)

// Manager runs the life cycle of sessions.
type Manager struct {
	Store     *store.Store
	Lookup    auth.Lookup
	Revisions *revisions.Cache
	Locker    Locker
}

// StartRequest describes a new session. A child takes what it leaves empty from its parent.
type StartRequest struct {
	model.SessionInfo
	WorkspaceID, ExternalID string
	// FollowsExternalID names the session that this one carries on, and whose halt it takes.
	FollowsExternalID string
	OmitAgentToken    bool
}

// Started is a session that Start made or found.
type Started struct {
	store.SessionState
	Created    bool
	AgentToken string
}

// Start starts a session, or returns the one that has the same external id.
func (m *Manager) Start(ctx context.Context, request StartRequest) (started Started, _ error) {
	caller := auth.Caller(ctx)
	parent, err := m.Lookup.SessionOrFleet(ctx, request.ParentID, request.Fleet)
	if err != nil {
		return started, err
	}
	session, err := newSession(caller, parent, request)
	if err != nil {
		return started, err
	}
	// Hooks ask on every event, so finding a session takes no lock.
	if session.ExternalID != "" && request.OmitAgentToken && request.FollowsExternalID == "" {
		known, found, err := m.Store.SessionByExternalID(ctx, session.Fleet, session.ExternalID)
		if err != nil {
			return started, fmt.Errorf("finding the session by its external id: %w", err)
		}
		if found && known.Session.EndedAt == nil {
			return Started{SessionState: known}, nil
		}
	}
	compiled, err := m.Revisions.Get(ctx, parent.Fleet.Revision)
	if err != nil {
		return started, err
	}
	err = m.Store.Update(ctx, session.Fleet, func(tx *store.Tx) error {
		id, err := findOrStart(ctx, tx, session, compiled.SettingsOrDefault().IdleTimeout)
		if err != nil {
			return fmt.Errorf("starting the session: %w", err)
		}
		if request.FollowsExternalID != "" {
			state, err := tx.Session(ctx, allFleets, id)
			if err != nil {
				return err
			}
			if err := (Locked{Tx: tx, Session: state.Session}).inheritHalt(ctx, request.FollowsExternalID); err != nil {
				return err
			}
		}
		if !request.OmitAgentToken {
			token := store.NewToken{Principal: caller.Name, TTL: agentTokenTTL, SessionID: id, IssuedWith: caller.Token.ID}
			if _, started.AgentToken, err = tx.IssueToken(ctx, caller.Name, token); err != nil {
				return fmt.Errorf("issuing the agent's token: %w", err)
			}
		}
		started.Created = id == session.ID
		started.SessionState, err = tx.Session(ctx, allFleets, id)
		return err
	})
	return started, err
}

// allFleets reads a session whose scope has been checked already.
var allFleets = model.FleetScope{AllFleets: true}

// newSession describes the session that a request asks for. With no parent session, parent holds only the fleet.
func newSession(caller model.Caller, parent store.SessionState, request StartRequest) (model.Session, error) {
	root, err := CleanWorkspaceRoot(request.WorkspaceRoot)
	above, id := parent.Session, uuid.Must(uuid.NewV7()).String()
	switch {
	case err != nil:
		return model.Session{}, err
	case parent.Fleet.Name == model.Org:
		return model.Session{}, model.Invalid("fleet", "must be a fleet, not the organisation")
	case len(above.Lineage) >= maxDepth:
		return model.Session{}, model.Invalid("parent_id", "sessions nest at most %d deep", maxDepth)
	case above.ID != "" && cmp.Or(request.WorkspaceID, above.WorkspaceID) != above.WorkspaceID:
		return model.Session{}, model.Invalid("workspace_id", "a child shares its parent's workspace")
	}
	return model.Session{
		SessionInfo: model.SessionInfo{
			ID: id, Fleet: parent.Fleet.Name, Agent: request.Agent, Task: model.Clip(mask.Secrets(request.Task), maxStoredTaskBytes),
			TaskType: cmp.Or(request.TaskType, above.TaskType), WorkspaceRoot: cmp.Or(root, above.WorkspaceRoot),
			ParentID: above.ID, Labels: request.Labels,
		},
		WorkspaceID: cmp.Or(above.WorkspaceID, request.WorkspaceID, id),
		ExternalID:  request.ExternalID,
		Lineage:     append(above.Lineage, id),
		StartedBy:   caller.Name,
	}, nil
}

// findOrStart returns the id of the session that has the same external id, or else starts this one.
func findOrStart(ctx context.Context, tx *store.Tx, session model.Session, idleTimeout time.Duration) (string, error) {
	known, found, err := tx.SessionByExternalID(ctx, session.Fleet, session.ExternalID)
	switch {
	case err != nil:
		return "", err
	case found && known.Session.EndedAt != nil:
		return known.Session.ID, tx.ReopenSession(ctx, session.StartedBy, known.Session)
	case found:
		return known.Session.ID, nil
	}
	if session.ParentID != "" {
		parent, err := tx.Session(ctx, allFleets, session.ParentID)
		if err != nil {
			return "", err
		}
		if parent.Session.EndedAt != nil {
			return "", ErrEnded(parent.Session)
		}
	}
	return session.ID, tx.StartSession(ctx, session, idleTimeout)
}

// List returns one page of the sessions of a fleet, or of all the caller's fleets.
func (m *Manager) List(ctx context.Context, fleet string, filter store.SessionFilter, page paging.Request) (_ []store.SessionState, next string, err error) {
	if filter.FleetScope, err = m.Lookup.ListScope(ctx, fleet); err != nil {
		return nil, "", err
	}
	return paging.Fetch(page,
		func(s store.SessionState) store.TimeKey {
			return store.TimeKey{At: s.Session.StartedAt, ID: s.Session.ID}
		},
		func(after store.TimeKey, limit int) ([]store.SessionState, error) {
			return m.Store.Sessions(ctx, filter, after, limit)
		})
}

// update changes a session under the lock, and returns it as it then stands.
func (m *Manager) update(ctx context.Context, id string, change func(Locked) error) (changed store.SessionState, _ error) {
	state, err := m.Lookup.Session(ctx, id)
	if err != nil {
		return changed, err
	}
	err = m.Locker.Update(ctx, state, func(l Locked) error {
		if err := change(l); err != nil {
			return err
		}
		changed, err = l.Tx.Session(ctx, allFleets, l.Session.ID)
		return err
	})
	return changed, err
}

// CleanWorkspaceRoot returns the shortest form of a root, which must be absolute if it is given.
func CleanWorkspaceRoot(root string) (string, error) {
	switch {
	case root == "":
		return "", nil
	case !path.IsAbs(root):
		return "", model.Invalid("workspace_root", "must be an absolute path with forward slashes")
	}
	return path.Clean(root), nil
}

// Summarize masks and shortens text that may quote an agent, so that it is fit to store.
func Summarize(text string) string { return model.Clip(mask.Secrets(text), maxSummaryBytes) }
