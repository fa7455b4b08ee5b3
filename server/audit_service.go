package server

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/paging"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

type auditService struct {
	charterv1.UnsafeAuditServiceServer
	*Server
}

// readsLedger reports whether a caller may read a ledger. The organisation's lists every
// principal and token, which is no business of an orchestrator's.
func readsLedger(caller model.Caller, fleet string) bool {
	return caller.Includes(fleet) && (fleet != model.Org || caller.Role != model.RoleOrchestrator)
}

// ledgerOf returns the one ledger that a request is about.
func (s *Server) ledgerOf(ctx context.Context, sessionID, fleet string) (string, error) {
	state, err := s.lookup.SessionOrFleet(ctx, sessionID, fleet)
	if err == nil && !readsLedger(auth.Caller(ctx), state.Fleet.Name) {
		err = auth.ErrForeignFleet(state.Fleet.Name)
	}
	return state.Fleet.Name, err
}

func (s auditService) ListEvents(ctx context.Context, req *charterv1.ListEventsRequest) (*charterv1.ListEventsResponse, error) {
	fleet, err := s.ledgerOf(ctx, req.GetSessionId(), req.GetFleet())
	if err != nil {
		return nil, err
	}
	filter := store.EventFilter{Fleet: fleet, SessionID: req.GetSessionId(), Kinds: req.GetKinds(), NewestFirst: req.GetNewestFirst()}
	if filter.NewestFirst {
		filter.Before, err = paging.After[int64](req)
	} else {
		filter.After, err = paging.After[int64](req)
	}
	if err != nil {
		return nil, err
	}
	events, more, err := s.store.Events(ctx, filter, paging.Size(req))
	response := &charterv1.ListEventsResponse{Events: sliceutil.Map(events, eventToProto)}
	if more {
		response.NextPageToken, err = paging.Token(events[len(events)-1].Seq)
	}
	return response, err
}

func eventToProto(e store.Event) *charterv1.Event {
	event := &charterv1.Event{
		Fleet: e.Fleet, Seq: e.Seq, OccurredAt: timestamppb.New(e.OccurredAt), Kind: string(e.Kind), Actor: e.Actor,
		SessionId: e.SessionID, Attachment: e.Attachment, Hash: hex.EncodeToString(e.Hash),
	}
	if e.Kind == model.EntryDecision {
		event.DecisionId = e.ID()
	}
	// Only an altered entry has a body that is no object. It is shown without one, and verification names it.
	var body map[string]any
	if json.Unmarshal(e.Body, &body) == nil {
		event.Body = structOf(body)
	}
	return event
}

// wantsPrunable reports whether a filter lets through any kind that pruning drops.
func wantsPrunable(kinds []string) bool {
	return len(kinds) == 0 || slices.ContainsFunc(kinds, func(kind string) bool { return model.EntryKind(kind).Prunable() })
}
