package server

import (
	"cmp"
	"context"
	"time"

	"github.com/google/uuid"
	"google.golang.org/protobuf/types/known/timestamppb"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/paging"
	"github.com/charter-governance/charter/server/internal/sessions"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/mask"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

const (
	agentTokenTTL   = 7 * 24 * time.Hour
	maxSessionDepth = 32
	// maxStoredTaskBytes keeps a pasted log out of every cached seat; routing takes the task whole.
	maxStoredTaskBytes = 8192
)

type sessionService struct {
	charterv1.UnsafeSessionServiceServer
	*Server
}

func (s sessionService) StartSession(ctx context.Context, req *charterv1.StartSessionRequest) (*charterv1.StartSessionResponse, error) {
	parent, err := s.lookup.SessionOrFleet(ctx, req.GetParentId(), req.GetFleet())
	if err != nil {
		return nil, err
	}
	session, err := newSession(auth.Caller(ctx), parent, req)
	if err != nil {
		return nil, err
	}
	// Hooks ask on every event, so finding a session takes no lock.
	if session.ExternalID != "" && req.GetOmitAgentToken() {
		known, found, err := s.store.SessionByExternalID(ctx, session.Fleet, session.ExternalID)
		if err != nil || found && known.Session.EndedAt == nil {
			return &charterv1.StartSessionResponse{Session: sessionToProto(known)}, err
		}
	}
	g, err := s.revisions.Get(ctx, parent.Fleet.Revision)
	if err != nil {
		return nil, err
	}

	response := &charterv1.StartSessionResponse{}
	return response, s.store.Update(ctx, session.Fleet, func(tx *store.Tx) error {
		id, err := findOrStart(ctx, tx, session, g.SettingsOrDefault().IdleTimeout)
		if err != nil {
			return err
		}
		if caller := auth.Caller(ctx); !req.GetOmitAgentToken() {
			_, response.AgentToken, err = tx.IssueToken(ctx, caller.Name,
				store.NewToken{Principal: caller.Name, TTL: agentTokenTTL, SessionID: id, IssuedWith: caller.Token.ID})
			if err != nil {
				return err
			}
		}
		response.Created = id == session.ID
		response.Session, err = currentSession(ctx, tx, id)
		return err
	})
}

// newSession describes the session that a request asks for. parent holds just the fleet when there is no parent.
func newSession(caller model.Caller, parent store.SessionState, req *charterv1.StartSessionRequest) (model.Session, error) {
	root, err := workspaceRoot(req.GetWorkspaceRoot())
	above, id := parent.Session, uuid.Must(uuid.NewV7()).String()
	switch {
	case err != nil:
		return model.Session{}, err
	case parent.Fleet.Name == model.Org:
		return model.Session{}, model.Invalid("fleet", "must be a fleet, not the organisation")
	case len(above.Lineage) >= maxSessionDepth:
		return model.Session{}, model.Invalid("parent_id", "sessions nest at most %d deep", maxSessionDepth)
	case above.ID != "" && cmp.Or(req.GetWorkspaceId(), above.WorkspaceID) != above.WorkspaceID:
		return model.Session{}, model.Invalid("workspace_id", "a child shares its parent's workspace")
	}
	return model.Session{
		SessionInfo: model.SessionInfo{
			ID: id, Fleet: parent.Fleet.Name, Agent: req.GetAgent(), Task: model.Clip(mask.Secrets(req.GetTask()), maxStoredTaskBytes),
			TaskType: cmp.Or(req.GetTaskType(), above.TaskType), WorkspaceRoot: cmp.Or(root, above.WorkspaceRoot),
			ParentID: above.ID, Labels: req.GetLabels(),
		},
		WorkspaceID: cmp.Or(above.WorkspaceID, req.GetWorkspaceId(), id),
		ExternalID:  req.GetExternalId(),
		Lineage:     append(above.Lineage, id),
		StartedBy:   caller.Name,
	}, nil
}

// findOrStart returns the id of the session that has the same external id, else starts this one.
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
		parent, err := tx.Session(ctx, model.FleetScope{AllFleets: true}, session.ParentID)
		if err != nil {
			return "", err
		}
		if parent.Session.EndedAt != nil {
			return "", sessions.ErrEnded(parent.Session)
		}
	}
	return session.ID, tx.StartSession(ctx, session, idleTimeout)
}

func (s sessionService) GetSession(ctx context.Context, req *charterv1.GetSessionRequest) (*charterv1.GetSessionResponse, error) {
	state, err := s.lookup.Session(ctx, req.GetSessionId())
	return &charterv1.GetSessionResponse{Session: sessionToProto(state)}, err
}

func (s sessionService) ListSessions(ctx context.Context, req *charterv1.ListSessionsRequest) (*charterv1.ListSessionsResponse, error) {
	reach, err := s.lookup.ListScope(ctx, req.GetFleet())
	if err != nil {
		return nil, err
	}
	filter := store.SessionFilter{FleetScope: reach, Agent: req.GetAgent(), ExternalID: req.GetExternalId()}
	states, next, err := paging.Fetch(req,
		func(s store.SessionState) store.TimeKey {
			return store.TimeKey{At: s.Session.StartedAt, ID: s.Session.ID}
		},
		func(after store.TimeKey, limit int) ([]store.SessionState, error) {
			return s.store.Sessions(ctx, filter, after, limit)
		})
	return &charterv1.ListSessionsResponse{Sessions: sliceutil.Map(states, sessionToProto), NextPageToken: next}, err
}

func (s sessionService) EndSession(ctx context.Context, req *charterv1.EndSessionRequest) (*charterv1.EndSessionResponse, error) {
	response := &charterv1.EndSessionResponse{}
	var err error
	response.Session, err = s.changeSession(ctx, req.GetSessionId(), func(l sessions.Locked) error {
		response.Unverified, err = endTree(ctx, l, auth.Caller(ctx).Name)
		return err
	})
	return response, err
}

func (s sessionService) HaltSession(ctx context.Context, req *charterv1.HaltSessionRequest) (*charterv1.HaltSessionResponse, error) {
	session, err := s.changeSession(ctx, req.GetSessionId(), func(l sessions.Locked) error {
		return haltByHand(ctx, l, auth.Caller(ctx).Name, req.GetReason())
	})
	return &charterv1.HaltSessionResponse{Session: session}, err
}

func (s sessionService) ResumeSession(ctx context.Context, req *charterv1.ResumeSessionRequest) (*charterv1.ResumeSessionResponse, error) {
	session, err := s.changeSession(ctx, req.GetSessionId(), func(l sessions.Locked) error {
		return resume(ctx, l.Tx, l.Session, auth.Caller(ctx), req.GetReason())
	})
	return &charterv1.ResumeSessionResponse{Session: session}, err
}

// changeSession changes a session under the lock, and returns it as it then stands.
func (s sessionService) changeSession(ctx context.Context, id string, change func(sessions.Locked) error) (changed *charterv1.Session, _ error) {
	state, err := s.lookup.Session(ctx, id)
	if err != nil {
		return nil, err
	}
	err = s.locker.Update(ctx, state, func(l sessions.Locked) error {
		if err := change(l); err != nil {
			return err
		}
		changed, err = currentSession(ctx, l.Tx, l.Session.ID)
		return err
	})
	return changed, err
}

func currentSession(ctx context.Context, tx *store.Tx, id string) (*charterv1.Session, error) {
	state, err := tx.Session(ctx, model.FleetScope{AllFleets: true}, id)
	return sessionToProto(state), err
}

func sessionToProto(state store.SessionState) *charterv1.Session {
	s := state.Session
	stands := charterv1.SessionState_SESSION_STATE_ACTIVE
	if s.EndedAt != nil {
		stands = charterv1.SessionState_SESSION_STATE_ENDED
	} else if s.HaltReason != "" {
		stands = charterv1.SessionState_SESSION_STATE_HALTED
	}
	return &charterv1.Session{
		Id: s.ID, Fleet: s.Fleet, Agent: s.Agent, Task: s.Task, TaskType: s.TaskType, WorkspaceRoot: s.WorkspaceRoot,
		WorkspaceId: s.WorkspaceID, ParentId: s.ParentID, ExternalId: s.ExternalID, Labels: s.Labels, State: stands,
		HaltReason: s.HaltReason, StartedBy: s.StartedBy, StartedAt: timestamppb.New(s.StartedAt), EndedAt: timeToProto(s.EndedAt),
	}
}
