package server

import (
	"context"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/internal/sessions"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

type sessionService struct {
	charterv1.UnsafeSessionServiceServer
	sessions *sessions.Manager
}

func (s sessionService) StartSession(ctx context.Context, req *charterv1.StartSessionRequest) (*charterv1.StartSessionResponse, error) {
	started, err := s.sessions.Start(ctx, sessions.StartRequest{
		SessionInfo: model.SessionInfo{
			Fleet: req.GetFleet(), Agent: req.GetAgent(), Task: req.GetTask(), TaskType: req.GetTaskType(),
			WorkspaceRoot: req.GetWorkspaceRoot(), ParentID: req.GetParentId(), Labels: req.GetLabels(),
		},
		WorkspaceID: req.GetWorkspaceId(), ExternalID: req.GetExternalId(), OmitAgentToken: req.GetOmitAgentToken(),
		FollowsExternalID: req.GetFollowsExternalId(),
	})
	return &charterv1.StartSessionResponse{Session: sessionToProto(started.SessionState), Created: started.Created, AgentToken: started.AgentToken}, err
}

func (s sessionService) GetSession(ctx context.Context, req *charterv1.GetSessionRequest) (*charterv1.GetSessionResponse, error) {
	state, err := s.sessions.Get(ctx, req.GetSessionId())
	return &charterv1.GetSessionResponse{Session: sessionToProto(state)}, err
}

func (s sessionService) ListSessions(ctx context.Context, req *charterv1.ListSessionsRequest) (*charterv1.ListSessionsResponse, error) {
	found, next, err := s.sessions.List(ctx, req.GetFleet(), store.SessionFilter{
		Agent: req.GetAgent(), ExternalID: req.GetExternalId(), StartedBy: req.GetStartedBy(), Search: req.GetSearch(),
		Verdict: fromEnum[model.Outcome](req.GetVerdict()), Since: timeFromProto(req.GetStartedSince()), Before: timeFromProto(req.GetStartedBefore()),
	}, req)
	return &charterv1.ListSessionsResponse{NextPageToken: next, Sessions: sliceutil.Map(found, func(listed store.ListedSession) *charterv1.Session {
		session := sessionToProto(listed.SessionState)
		session.Verdict, session.RejectedReports = toEnum[charterv1.Outcome](listed.Verdict), int32(listed.RejectedReports)
		return session
	})}, err
}

func timeFromProto(t *timestamppb.Timestamp) *time.Time {
	if t == nil {
		return nil
	}
	return new(t.AsTime())
}

func (s sessionService) EndSession(ctx context.Context, req *charterv1.EndSessionRequest) (*charterv1.EndSessionResponse, error) {
	state, unverified, err := s.sessions.End(ctx, req.GetSessionId())
	return &charterv1.EndSessionResponse{Session: sessionToProto(state), Unverified: unverified}, err
}

func (s sessionService) HaltSession(ctx context.Context, req *charterv1.HaltSessionRequest) (*charterv1.HaltSessionResponse, error) {
	state, err := s.sessions.Halt(ctx, req.GetSessionId(), reasonOf(req))
	return &charterv1.HaltSessionResponse{Session: sessionToProto(state)}, err
}

func (s sessionService) ResumeSession(ctx context.Context, req *charterv1.ResumeSessionRequest) (*charterv1.ResumeSessionResponse, error) {
	state, err := s.sessions.Resume(ctx, req.GetSessionId(), reasonOf(req))
	return &charterv1.ResumeSessionResponse{Session: sessionToProto(state)}, err
}

func sessionToProto(state store.SessionState) *charterv1.Session {
	s := state.Session
	sessionState := charterv1.SessionState_SESSION_STATE_ACTIVE
	if s.EndedAt != nil {
		sessionState = charterv1.SessionState_SESSION_STATE_ENDED
	} else if s.Halted() {
		sessionState = charterv1.SessionState_SESSION_STATE_HALTED
	}
	return &charterv1.Session{
		Id: s.ID, Fleet: s.Fleet, Agent: s.Agent, Task: s.Task, TaskType: s.TaskType, WorkspaceRoot: s.WorkspaceRoot,
		WorkspaceId: s.WorkspaceID, ParentId: s.ParentID, ExternalId: s.ExternalID, Labels: s.Labels, State: sessionState,
		HaltReason: s.HaltReason(), StartedBy: s.StartedBy, StartedAt: timestamppb.New(s.StartedAt), EndedAt: timeToProto(s.EndedAt),
		FleetHalted: s.FleetHaltReason != "", HaltedSessionId: s.Halt.SessionID,
	}
}
