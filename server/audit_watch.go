package server

import (
	"context"
	"errors"
	"time"

	"google.golang.org/grpc"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

const (
	watchBatchSize   = 500
	watchReadTimeout = 30 * time.Second
	// cursorInterval spaces the messages that only move the cursor over filtered-out entries.
	cursorInterval = time.Second
)

// watch is one WatchEvents stream. It pulls from the ledger at its reader's pace, so it buffers
// one message at most and holds a connection only while it reads.
type watch struct {
	*Server
	stream grpc.ServerStreamingServer[charterv1.WatchEventsResponse]
	// filter names a fleet if the watch is of one ledger only.
	filter store.EventFilter
	cursor cursor
	caller model.Caller
	// authorizedAt is the organisation's head when the caller was last authorised. Every change
	// to a principal or its tokens moves that head.
	authorizedAt int64
	sentAt       time.Time
	cursorUnsent bool
}

func (s auditService) WatchEvents(req *charterv1.WatchEventsRequest, stream grpc.ServerStreamingServer[charterv1.WatchEventsResponse]) error {
	return s.untilDraining(stream.Context(), func(ctx context.Context) (err error) {
		w := &watch{
			Server: s.Server, stream: stream, caller: auth.Caller(ctx), authorizedAt: -1,
			filter: store.EventFilter{SessionID: req.GetSessionId(), Kinds: req.GetKinds()},
		}
		if req.GetFleet() != "" || req.GetSessionId() != "" {
			if w.filter.Fleet, err = s.ledgerOf(ctx, req.GetSessionId(), req.GetFleet()); err != nil {
				return err
			}
		}
		if err := w.begin(ctx, req); err != nil {
			return err
		}
		return w.follow(ctx)
	})
}

// untilDraining runs a stream's work under a context that also ends when the replica stops.
func (s *Server) untilDraining(ctx context.Context, work func(context.Context) error) error {
	stopping := model.Refuse(model.KindUnavailable, "SERVER_STOPPING", "this server is stopping; call again")
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		select {
		case <-s.draining:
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

func (w *watch) covers(fleet string) bool {
	return readsLedger(w.caller, fleet) && (w.filter.Fleet == "" || w.filter.Fleet == fleet)
}

// begin settles where the watch starts, and tells the reader.
func (w *watch) begin(ctx context.Context, req *charterv1.WatchEventsRequest) (err error) {
	w.cursor = cursor{}
	if req.GetCursor() != "" {
		if w.cursor, err = parseCursor(req.GetCursor()); err != nil {
			return err
		}
	}
	for fleet, at := range w.cursor {
		if w.covers(fleet) {
			if err := w.checkPlace(ctx, fleet, at); err != nil {
				return err
			}
		}
	}
	// The shared heads may be from before this call, and so are not "the present".
	heads, err := w.store.Heads(ctx)
	if err != nil {
		return err
	}
	for _, head := range heads {
		if !w.covers(head.Fleet) {
			continue
		}
		if at := w.placeIn(head); req.GetCursor() == "" && !req.GetFromStart() {
			w.cursor[head.Fleet] = at.movedTo(head.Receipt)
		}
	}
	return w.send(ctx, nil)
}

// placeIn returns the watch's place in a ledger. One that is new to it is read from the start.
func (w *watch) placeIn(head store.Head) place {
	if _, known := w.cursor[head.Fleet]; !known {
		w.cursor[head.Fleet] = place{prunedBefore: head.AnchorSeq, mark: markOf(make([]byte, len(head.Hash)))}
	}
	return w.cursor[head.Fleet]
}

func (w *watch) follow(ctx context.Context) error {
	for {
		heads, staleAt, err := w.heads.latest(ctx)
		if err != nil {
			return err
		}
		behind, err := w.round(ctx, heads)
		if err != nil {
			return err
		}
		if behind {
			continue
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Until(staleAt)):
		}
	}
}

// round sends one batch from each ledger that has moved, so that a busy one cannot starve the rest.
func (w *watch) round(ctx context.Context, heads []store.Head) (behind bool, _ error) {
	if err := w.reauthorize(ctx, heads[0]); err != nil {
		return false, err
	}
	for _, head := range heads {
		if !w.covers(head.Fleet) {
			continue
		}
		events, more, err := w.advance(ctx, head)
		if err == nil && len(events) > 0 {
			err = w.send(ctx, events)
		}
		if err != nil {
			return false, err
		}
		behind = behind || more
	}
	if w.cursorUnsent && time.Since(w.sentAt) >= cursorInterval {
		return behind, w.send(ctx, nil)
	}
	return behind, nil
}

// reauthorize runs after the heads were read, so nothing committed after a revocation is sent.
func (w *watch) reauthorize(ctx context.Context, org store.Head) error {
	if org.Seq == w.authorizedAt && time.Now().Before(w.caller.Token.ExpiresAt) {
		return nil
	}
	ctx, err := w.authorizer.Admit(ctx, charterv1.AuditService_WatchEvents_FullMethodName)
	if err != nil {
		return err
	}
	w.caller, w.authorizedAt = auth.Caller(ctx), org.Seq
	if fleet := w.filter.Fleet; fleet != "" && !w.covers(fleet) {
		return auth.ErrForeignFleet(fleet)
	}
	return nil
}

// advance reads the next entries up to a head, and moves the cursor past them.
func (w *watch) advance(ctx context.Context, head store.Head) (events []store.Event, more bool, err error) {
	at := w.placeIn(head)
	if at == at.movedTo(head.Receipt) {
		return nil, false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, watchReadTimeout)
	defer cancel()
	filter := w.filter
	filter.Fleet, filter.After, filter.Before = head.Fleet, at.seq, head.Seq+1
	if events, more, err = w.store.Events(ctx, filter, watchBatchSize); err != nil {
		return nil, false, err
	}
	// After the read, so that a prune that ran meanwhile is seen. A sound place may be ahead of
	// the head: it can come from a replica that polled later.
	if err := w.checkPlace(ctx, head.Fleet, at); err != nil || head.Seq <= at.seq {
		return nil, false, err
	}
	reached := head.Receipt
	if more {
		reached = events[len(events)-1].Receipt
	}
	w.cursor[head.Fleet], w.cursorUnsent = at.movedTo(reached), true
	return events, more, nil
}

// checkPlace refuses a place from which the stream could not go on without a gap.
func (w *watch) checkPlace(ctx context.Context, fleet string, at place) error {
	hash, anchorSeq, err := w.store.HashAt(ctx, fleet, at.seq)
	switch {
	case err != nil:
		return err
	case hash == nil && at.seq > anchorSeq, hash != nil && markOf(hash) != at.mark:
		return model.Refuse(model.KindPrecondition, "CURSOR_DIVERGED",
			"ledger %q no longer has the cursor's entry %d: the database was restored, altered or replaced; watch again without a cursor", fleet, at.seq)
	case anchorSeq > max(at.seq, at.prunedBefore) && wantsPrunable(w.filter.Kinds):
		return model.Refuse(model.KindPrecondition, "CURSOR_PRUNED",
			"ledger %q was pruned through entry %d, and the cursor is at %d; watch again without a cursor", fleet, anchorSeq, at.seq)
	}
	return nil
}

// send gives up on a reader that has stalled. Ending the call is what releases the blocked Send.
func (w *watch) send(ctx context.Context, events []store.Event) error {
	response := &charterv1.WatchEventsResponse{Events: sliceutil.Map(events, eventToProto), Cursor: w.cursor.String()}
	sent := make(chan error, 1)
	go func() { sent <- w.stream.Send(response) }()
	select {
	case err := <-sent:
		w.sentAt, w.cursorUnsent = time.Now(), false
		return err
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(w.heads.stallLimit):
		return model.Refuse(model.KindOverloaded, "READER_TOO_SLOW", "the stream was not read for %s; resume from the last cursor", w.heads.stallLimit)
	}
}
