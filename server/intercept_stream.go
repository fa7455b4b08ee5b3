package server

import (
	"context"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/internal/sliceutil"
)

func (m *method) stream(desc grpc.StreamDesc) grpc.StreamHandler {
	return func(service any, stream grpc.ServerStream) (err error) {
		defer m.meter.record(time.Now(), &err)
		defer m.finishCall(stream.Context(), m.name, &err)
		ctx, q, err := m.enter(stream.Context(), m.admission.openStreams, true)
		if err != nil {
			return err
		}
		if !desc.ClientStreams {
			call := unaryCall{receiver: newReceiver(ctx, q), ctx: ctx, validates: m.validates()}
			defer call.leave()
			return desc.Handler(service, replyStream{stream, &call})
		}

		defer q.leave(1)
		d := &dialogue{ServerStream: stream, receiver: newReceiver(ctx, q), method: m, ctx: ctx, settled: make(chan struct{})}
		defer d.close()
		// Only the end of the call can interrupt a read, so the handler runs beside this goroutine.
		done := make(chan error, 1)
		go func() {
			var err error
			defer func() { done <- err }()
			defer m.finishCall(ctx, m.name, &err)
			err = desc.Handler(service, d)
		}()
		return d.await(done)
	}
}

// replyStream is a call with one request and a stream of replies.
type replyStream struct {
	grpc.ServerStream
	call *unaryCall
}

func (s replyStream) Context() context.Context  { return s.call.ctx }
func (s replyStream) RecvMsg(message any) error { return s.call.receive(message) }

// dialogue is a call with a stream of requests: CheckActions or reflection. Each check counts
// against the caller's quota until it is answered.
type dialogue struct {
	grpc.ServerStream
	receiver
	method *method
	ctx    context.Context

	sending sync.Mutex // A refusal is sent from the goroutine that receives.

	mu         sync.Mutex
	unanswered int64
	roomByID   map[uint64]int64
	stopping   bool
	// settled is closed once the dialogue is stopping and has no check unanswered.
	settled chan struct{}
}

func (d *dialogue) Context() context.Context { return d.ctx }

// await returns the handler's result or, when the replica stops, errDraining after the last answer that is due.
func (d *dialogue) await(done <-chan error) error {
	select {
	case err := <-done:
		return err
	case <-d.method.draining:
	}
	d.mu.Lock()
	d.stopping = true
	d.noteIfSettled()
	d.mu.Unlock()
	select {
	case err := <-done:
		return err
	case <-d.settled:
		return errDraining
	}
}

func (d *dialogue) noteIfSettled() {
	if d.stopping && d.unanswered == 0 {
		close(d.settled)
	}
}

func (d *dialogue) RecvMsg(message any) error {
	for {
		room, err := d.next(d.ctx, message)
		if err != nil {
			return err
		}
		request, ok := message.(*charterv1.CheckActionsRequest)
		if !ok {
			d.quota.freeRoom(room)
			return nil
		}
		refusal := d.open(request.GetChecks(), room)
		if refusal == nil {
			return nil
		}
		if err := d.refuse(request.GetChecks(), refusal); err != nil {
			return err
		}
	}
}

// open takes on checks, and keeps for each its part of the room that their message took.
func (d *dialogue) open(checks []*charterv1.StreamedCheck, room int64) error {
	defer func() { d.quota.freeRoom(room) }()
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.stopping {
		return errDraining
	}
	if len(checks) > maxCallsOfAgentToken {
		checks = nil // The handler ends the stream, saying how many a message may hold.
	}
	if err := d.quota.enter(int64(len(checks))); err != nil {
		return err
	}
	d.unanswered += int64(len(checks))
	if room > 0 && d.roomByID == nil {
		d.roomByID = map[uint64]int64{}
	}
	for i := 0; room > 0 && i < len(checks); i++ {
		part := min(room, int64(proto.Size(checks[i])))
		d.roomByID[checks[i].GetId()] += part
		room -= part
	}
	return nil
}

// refuse answers each check with an error, and so spares a stream that many agents share.
func (d *dialogue) refuse(checks []*charterv1.StreamedCheck, cause error) error {
	outcome := streamedError(d.method.statusOf(d.ctx, d.method.name, cause))
	return d.send(&charterv1.CheckActionsResponse{Answers: sliceutil.Map(checks, func(check *charterv1.StreamedCheck) *charterv1.StreamedAnswer {
		return &charterv1.StreamedAnswer{Id: check.GetId(), Outcome: outcome}
	})})
}

func (d *dialogue) SendMsg(message any) error {
	err := d.send(message)
	response, ok := message.(*charterv1.CheckActionsResponse)
	if !ok {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	answered := min(int64(len(response.GetAnswers())), d.unanswered)
	if answered == 0 {
		return err
	}
	for i := 0; len(d.roomByID) > 0 && i < len(response.GetAnswers()); i++ {
		id := response.GetAnswers()[i].GetId()
		d.quota.freeRoom(d.roomByID[id])
		delete(d.roomByID, id)
	}
	d.quota.leave(answered)
	d.unanswered -= answered
	d.noteIfSettled()
	return err
}

func (d *dialogue) send(message any) error {
	if response, ok := message.(*charterv1.CheckActionsResponse); ok {
		d.method.metrics.answered(response.GetAnswers())
	}
	d.sending.Lock()
	defer d.sending.Unlock()
	return d.ServerStream.SendMsg(message)
}

// close gives back what the checks that will never be answered still hold.
func (d *dialogue) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, room := range d.roomByID {
		d.quota.freeRoom(room)
	}
	d.quota.leave(d.unanswered)
	d.stopping, d.unanswered, d.roomByID = true, 0, nil
}
