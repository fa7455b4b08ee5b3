package sessions

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/mask"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

const (
	agentTokenTTL = 7 * 24 * time.Hour
	maxDepth      = 32
	// maxStoredTaskBytes keeps a pasted log out of every cached session. Routing takes the task whole.
	maxStoredTaskBytes = 8192
)

// StartRequest describes a new session. A child takes what it leaves empty from its parent, and all of its labels.
type StartRequest struct {
	model.SessionInfo
	WorkspaceID, ExternalID string
	// FollowsExternalID names the session that this one carries on, and whose halt, marks and limits it takes.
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
	err := m.Runner.Run(ctx, Target{SessionID: request.ParentID, OrFleet: true, Fleet: request.Fleet}, func(s *Step) (err error) {
		started, err = start(ctx, s, request)
		return err
	})
	return started, err
}

// start runs in the step of the parent session, or else of the fleet.
func start(ctx context.Context, s *Step, request StartRequest) (Started, error) {
	session, err := newSession(s.Caller, s.SessionState, request, s.Compiled.Masker())
	if err != nil {
		return Started{}, err
	}
	known, err := s.byExternalID(ctx, request.ExternalID)
	if err != nil {
		return Started{}, err
	}
	followed, err := s.byExternalID(ctx, request.FollowsExternalID)
	if err != nil {
		return Started{}, err
	}
	started := Started{SessionState: known, Created: known.Session.ID == ""}
	if started.Created {
		started.SessionState = store.SessionState{Session: session, Fleet: s.Fleet, Version: store.Version{Scope: store.SessionScope(session.ID)}}
	}
	if followed.Session.Halt.Reason == "" || started.Session.Halt.Reason != "" {
		return started, started.commit(ctx, s, request, followed.Session)
	}

	l, err := s.Lock()
	if err != nil {
		return Started{}, err
	}
	if err := started.commit(ctx, s, request, followed.Session); err != nil {
		return Started{}, err
	}
	l.Session = started.Session
	reason := followed.Session.Halt.Reason
	if err := l.halt(ctx, model.System, reason, store.TakenOverOpening+followed.Session.ID+", which is halted: "+reason); err != nil {
		return Started{}, err
	}
	started.SessionState, err = l.Tx.Session(ctx, allFleets, l.Session.ID)
	return started, err
}

// byExternalID returns the zero state if the caller has no such session in the fleet.
func (s *Step) byExternalID(ctx context.Context, externalID string) (store.SessionState, error) {
	if externalID == "" {
		return store.SessionState{}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, auth.FirstQueryTimeout)
	defer cancel()
	state, _, err := s.DB.SessionByExternalID(ctx, &s.Caller, s.Fleet.Name, externalID)
	if err != nil {
		return state, fmt.Errorf("finding a session by its external id: %w", err)
	}
	return state, nil
}

// commit stores or reopens the session, and issues its token.
func (started *Started) commit(ctx context.Context, s *Step, request StartRequest, followed model.Session) error {
	session, actor := &started.Session, s.Caller.Name
	var entries []store.Entry
	if started.Created {
		if s.Session.EndedAt != nil {
			return ErrEnded(s.Session)
		}
		entry, err := store.StartEntry(*session, s.Compiled.SettingsOrDefault().IdleTimeout)
		if err != nil {
			return err
		}
		if entries = append(entries, entry); session.ExternalID != "" {
			s.DependOn(store.UnusedExternalID(*session))
		}
	} else if s.DependOn(started.Version); session.EndedAt != nil {
		entries = append(entries, store.ReopenEntry(*session, actor))
	}
	carriedOn, err := started.carryOn(ctx, s, followed)
	if err != nil {
		return err
	}
	entries = append(entries, carriedOn...)
	var tokenID *string
	if !request.OmitAgentToken {
		entry, token, secret := store.TokenEntry(session.Fleet, actor, store.NewToken{
			Principal: actor, TTL: agentTokenTTL, SessionID: session.ID, IssuedWith: s.Caller.Token.ID,
		})
		entries, tokenID, started.AgentToken = append(entries, entry), &token.ID, secret
	}
	// Hooks ask on every event. The read that found the session shows by its epoch that the caller is still valid.
	if len(entries) == 0 && s.tx == nil && started.Fleet.Epoch == s.Fleet.Epoch {
		s.confirm()
		s.runner.keepRead(started.SessionState)
		return nil
	}

	outcome, err := s.Commit(ctx, entries...)
	if err != nil {
		return fmt.Errorf("starting the session: %w", err)
	}
	if started.Created {
		session.StartedAt = outcome.Now
	} else if session.EndedAt != nil {
		session.EndedAt, session.Idle, started.Version.Number = nil, false, outcome.Version
	}
	if len(carriedOn) > 0 {
		started.Version.Number = outcome.Version
	}
	if s.tx == nil {
		s.runner.keep(started.SessionState, nil, tokenID)
	}
	return nil
}

// newSession describes the session that a request asks for. With no parent session, parent holds only the fleet.
func newSession(caller model.Caller, parent store.SessionState, request StartRequest, masker *mask.Masker) (model.Session, error) {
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
	case above.Owner != "" && above.Owner != caller.Name:
		// The parent's verdicts would tell its member of a session that is not theirs.
		return model.Session{}, model.Refuse(model.KindForbidden, "SESSION_FORBIDDEN", "only %s starts children of their sessions", above.Owner)
	}
	owner := above.Owner
	if above.ID == "" {
		owner = caller.OnlySessionsOf()
	}
	return model.Session{
		SessionInfo: model.SessionInfo{
			ID: id, Fleet: parent.Fleet.Name, Agent: request.Agent, Task: strings.Clone(masker.Prompt(request.Task, maxStoredTaskBytes)),
			TaskType: cmp.Or(request.TaskType, above.TaskType), WorkspaceRoot: cmp.Or(root, above.WorkspaceRoot),
			ParentID: above.ID, Labels: inheritLabels(masker.Labels(request.Labels), above.Labels),
		},
		WorkspaceID: cmp.Or(above.WorkspaceID, request.WorkspaceID, id),
		ExternalID:  request.ExternalID,
		Owner:       owner,
		CarriesOn:   above.CarriesOn,
		Lineage:     append(slices.Clip(above.Lineage), id),
		StartedBy:   caller.Name,
		Halt:        above.Halt, FleetHaltReason: parent.Fleet.HaltReason,
	}, nil
}

// inheritLabels lets a child add labels, but neither drop nor change one by which a rule binds its parent.
func inheritLabels(own, parents map[string]string) map[string]string {
	if len(own) == 0 {
		return parents
	}
	labels := maps.Clone(own)
	maps.Copy(labels, parents)
	return labels
}
