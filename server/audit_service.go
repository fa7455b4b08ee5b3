package server

import (
	"context"
	"crypto/ed25519"
	"encoding/hex"
	"errors"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/timestamppb"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/catalog"
	"github.com/charter-governance/charter/server/internal/integrity"
	"github.com/charter-governance/charter/server/internal/privacy"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/internal/watch"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
	"github.com/charter-governance/charter/store/audit"
)

// progressInterval spaces the messages about a ledger that is not done yet.
const progressInterval = time.Second

type auditService struct {
	charterv1.UnsafeAuditServiceServer
	watcher    *watch.Watcher
	auditor    *audit.Auditor
	eraser     *privacy.Eraser
	keeper     *integrity.Keeper
	authorizer *auth.Authorizer
	lookup     auth.Lookup
	keys       audit.KeySource
	draining   <-chan struct{}
}

func (s auditService) ListEvents(ctx context.Context, req *charterv1.ListEventsRequest) (*charterv1.ListEventsResponse, error) {
	filter := store.EventFilter{Fleet: req.GetFleet(), SessionID: req.GetSessionId(), Kinds: req.GetKinds(), NewestFirst: req.GetNewestFirst()}
	events, next, err := s.watcher.List(ctx, filter, req)
	return &charterv1.ListEventsResponse{Events: sliceutil.Map(events, eventToProto), NextPageToken: next}, err
}

func (s auditService) ListHistory(ctx context.Context, req *charterv1.ListHistoryRequest) (*charterv1.ListHistoryResponse, error) {
	found, next, err := s.watcher.History(ctx, req.GetFleet(), store.ApprovalFilter{Kinds: req.GetKinds(), Search: req.GetSearch()}, req)
	return &charterv1.ListHistoryResponse{NextPageToken: next, Entries: sliceutil.Map(found, func(a store.Approval) *charterv1.HistoryEntry {
		return &charterv1.HistoryEntry{Event: eventToProto(a.Event), Agent: a.Agent, Task: a.Task, Summary: a.Summary, Action: actionToProto(a.Action)}
	})}, err
}

func (s auditService) WatchEvents(req *charterv1.WatchEventsRequest, stream grpc.ServerStreamingServer[charterv1.WatchEventsResponse]) error {
	return untilDraining(stream.Context(), s.draining, func(ctx context.Context) error {
		return s.watcher.Watch(ctx, watch.Request{
			Filter: store.EventFilter{Fleet: req.GetFleet(), SessionID: req.GetSessionId(), Kinds: req.GetKinds()},
			Cursor: req.GetCursor(), FromStart: req.GetFromStart(),
			Readmit: func(ctx context.Context) (context.Context, error) {
				return s.authorizer.Admit(ctx, charterv1.AuditService_WatchEvents_FullMethodName)
			},
			Send: func(events []store.Event, cursor string) error {
				return stream.Send(&charterv1.WatchEventsResponse{Events: sliceutil.Map(events, eventToProto), Cursor: cursor})
			},
		})
	})
}

func (s auditService) CreateCheckpoint(ctx context.Context, req *charterv1.CreateCheckpointRequest) (*charterv1.CreateCheckpointResponse, error) {
	scope, err := s.lookup.ListScope(ctx, req.GetFleet())
	if err != nil {
		return nil, err
	}
	key, err := s.auditor.SigningKey(ctx, s.keys, auth.Caller(ctx).Name)
	if err != nil {
		return nil, err
	}
	checkpoint, err := s.auditor.Checkpoint(ctx, scope, key)
	if err == nil {
		err = s.keeper.RequireExtended(ctx, scope)
	}
	return &charterv1.CreateCheckpointResponse{Checkpoint: checkpointToProto(checkpoint)}, err
}

func (s auditService) VerifyLedger(req *charterv1.VerifyLedgerRequest, stream grpc.ServerStreamingServer[charterv1.VerifyLedgerResponse]) error {
	return untilDraining(stream.Context(), s.draining, func(ctx context.Context) error {
		return VerifyLedgers(ctx, s.auditor, auth.Caller(ctx).FleetScope, s.keys.PublicKey, s.keeper.Series, req, stream.Send)
	})
}

// VerifyLedgers is the VerifyLedger RPC for one who has the database and trusts no server. It
// writes nothing, and needs the public key only for a checkpoint or a ledger that was pruned.
func VerifyLedgers(
	ctx context.Context, auditor *audit.Auditor, scope model.FleetScope, publicKey func() (ed25519.PublicKey, error),
	series audit.Series, req *charterv1.VerifyLedgerRequest, send func(*charterv1.VerifyLedgerResponse) error,
) error {
	request, err := auditRequest(scope, req.GetFleet(), req.GetCheckpoint())
	if err != nil {
		return err
	}
	request.PublicKey, request.Series, send = publicKey, series, throttled(send)
	return auditor.Verify(ctx, request, func(v audit.Verification) error { return send(verificationToProto(v)) })
}

func (s auditService) PruneLedger(req *charterv1.PruneLedgerRequest, stream grpc.ServerStreamingServer[charterv1.PruneLedgerResponse]) error {
	if err := req.GetBefore().CheckValid(); err != nil {
		return model.Invalid("before", "is not a valid time")
	}
	caller := auth.Caller(stream.Context())
	request, err := auditRequest(caller.FleetScope, req.GetFleet(), req.GetCheckpoint())
	if err != nil {
		return err
	}
	request.Series = s.keeper.Series
	return untilDraining(stream.Context(), s.draining, func(ctx context.Context) error {
		key, err := s.auditor.SigningKey(ctx, s.keys, caller.Name)
		if err != nil {
			return err
		}
		send := throttled(stream.Send)
		prune := audit.PruneRequest{Request: request, Actor: caller.Name, Before: req.GetBefore().AsTime(), Key: key}
		return s.auditor.Prune(ctx, prune, func(p audit.Pruning) error {
			return send(&charterv1.PruneLedgerResponse{Fleet: p.Fleet, Pruned: p.Pruned, AnchorSeq: p.AnchorSeq, Done: p.Done, HeldBySessionId: p.HeldBy})
		})
	})
}

// untilDraining runs a stream's work under a context that also ends when the replica stops.
func untilDraining(ctx context.Context, draining <-chan struct{}, work func(context.Context) error) error {
	stopping := model.Refuse(model.KindUnavailable, "SERVER_STOPPING", "this server is stopping; call again")
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		select {
		case <-draining:
			cancel(stopping)
		case <-ctx.Done():
		}
	}()
	err := work(ctx)
	if err != nil && errors.Is(context.Cause(ctx), stopping) {
		return stopping
	}
	return err
}

// throttled passes on every result, and of the reports of progress the first and then one at intervals.
func throttled[Report interface{ GetDone() bool }](send func(Report) error) func(Report) error {
	var progressSentAt time.Time
	return func(report Report) error {
		if !report.GetDone() {
			if time.Since(progressSentAt) < progressInterval {
				return nil
			}
			progressSentAt = time.Now()
		}
		return send(report)
	}
}

func auditRequest(scope model.FleetScope, fleet string, checkpoint *charterv1.Checkpoint) (audit.Request, error) {
	if fleet != "" && !scope.Includes(fleet) {
		return audit.Request{}, auth.ErrForeignFleet(fleet)
	}
	return audit.Request{Scope: scope, Fleet: fleet, Checkpoint: checkpointFromProto(checkpoint), Describe: describeSkill}, nil
}

func describeSkill(files []model.File) string {
	return catalog.NewRecord("", model.SkillProposal{Files: files}, "").Description
}

func checkpointToProto(c audit.Checkpoint) *charterv1.Checkpoint {
	return &charterv1.Checkpoint{
		CreatedAt: timestamppb.New(c.CreatedAt), PublicKey: c.PublicKey, Signature: hex.EncodeToString(c.Signature),
		Heads: sliceutil.Map(c.Heads, func(h store.Receipt) *charterv1.Head {
			return &charterv1.Head{Fleet: h.Fleet, Seq: h.Seq, Hash: hex.EncodeToString(h.Hash)}
		}),
	}
}

func checkpointFromProto(c *charterv1.Checkpoint) *audit.Checkpoint {
	if c == nil {
		return nil
	}
	return &audit.Checkpoint{
		CreatedAt: c.GetCreatedAt().AsTime(), PublicKey: c.GetPublicKey(), Signature: hexOrNil(c.GetSignature()),
		Heads: sliceutil.Map(c.GetHeads(), func(h *charterv1.Head) store.Receipt {
			return store.Receipt{Fleet: h.GetFleet(), Seq: h.GetSeq(), Hash: hexOrNil(h.GetHash())}
		}),
	}
}

// hexOrNil gives nil for malformed text, so that the checkpoint fails its signature like any other that was altered.
func hexOrNil(text string) []byte {
	decoded, err := hex.DecodeString(text)
	if err != nil {
		return nil
	}
	return decoded
}

func verificationToProto(v audit.Verification) *charterv1.VerifyLedgerResponse {
	return &charterv1.VerifyLedgerResponse{
		Fleet: v.Fleet, Verified: v.Verified, HeadSeq: v.HeadSeq, AnchorSeq: v.AnchorSeq, Done: v.Done,
		CheckpointSeq: v.CheckpointSeq, CheckpointPruned: v.CheckpointPruned, GapsAccepted: v.GapsAccepted,
		Faults: sliceutil.Map(v.Faults, func(f audit.Fault) *charterv1.LedgerFault {
			return &charterv1.LedgerFault{Seq: f.Seq, Message: model.Clip(f.Message, 2048)}
		}),
	}
}
