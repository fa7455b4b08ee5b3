package middleware

import (
	"context"
	"sync"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
)

// serveRequestStream runs a call that has a stream of requests, and ends it when the replica stops.
func (c *Chain) serveRequestStream(ctx context.Context, q *quota, service any, stream grpc.ServerStream, handler grpc.StreamHandler) error {
	s := &requestStream{ServerStream: stream, receiver: newReceiver(ctx, q), chain: c, drained: make(chan struct{})}
	defer s.close()
	// Only the end of the call can interrupt a read, so the handler runs beside this goroutine.
	done := make(chan error, 1)
	go func() { done <- handleSafely(service, s, handler) }()
	return s.await(done)
}

// requestStream is an admitted call with a stream of requests: CheckActions or reflection. Each
// check counts against the caller's quota until it is answered.
type requestStream struct {
	grpc.ServerStream
	receiver
	chain *Chain

	sending sync.Mutex // A refusal is sent from the goroutine that receives.

	mu           sync.Mutex
	unanswered   int64
	reservedByID map[uint64]int64
	stopping     bool
	// drained is closed once the stream is stopping and has no check unanswered.
	drained chan struct{}
}

func (s *requestStream) Context() context.Context { return s.ctx }

// await returns the handler's result or, when the replica stops, errDraining after the last answer that is due.
func (s *requestStream) await(done <-chan error) error {
	select {
	case err := <-done:
		return err
	case <-s.chain.Draining:
	}
	s.mu.Lock()
	s.stopping = true
	s.noteIfDrained()
	s.mu.Unlock()
	select {
	case err := <-done:
		return err
	case <-s.drained:
		return errDraining
	}
}

func (s *requestStream) noteIfDrained() {
	if s.stopping && s.unanswered == 0 {
		close(s.drained)
	}
}

func (s *requestStream) RecvMsg(message any) error {
	for {
		reserved, err := s.next(message)
		if err != nil {
			return err
		}
		request, ok := message.(*charterv1.CheckActionsRequest)
		if !ok {
			s.quota.releaseBytes(reserved)
			return nil
		}
		// The handler validates each check, so that a bad one does not end the stream.
		if v := boundsOf(request.ProtoReflect().Descriptor())[0].checkCount(len(request.GetChecks())); v != nil {
			s.quota.releaseBytes(reserved)
			return model.Invalid("checks", "%s", v.cause)
		}
		refusal := s.open(request.GetChecks(), reserved)
		if refusal == nil {
			return nil
		}
		if err := s.refuse(request.GetChecks(), refusal); err != nil {
			return err
		}
	}
}

// open counts checks against the quota, and keeps for each its part of the bytes that their message reserved.
func (s *requestStream) open(checks []*charterv1.StreamedCheck, reserved int64) error {
	defer func() { s.quota.releaseBytes(reserved) }()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopping {
		return errDraining
	}
	if err := s.quota.enter(int64(len(checks))); err != nil {
		return err
	}
	s.unanswered += int64(len(checks))
	if reserved > 0 && s.reservedByID == nil {
		s.reservedByID = map[uint64]int64{}
	}
	for i := 0; reserved > 0 && i < len(checks); i++ {
		part := min(reserved, int64(proto.Size(checks[i])))
		s.reservedByID[checks[i].GetId()] += part
		reserved -= part
	}
	return nil
}

// refuse answers each check with an error. Ending the stream would fail all the agents that share it.
func (s *requestStream) refuse(checks []*charterv1.StreamedCheck, cause error) error {
	outcome := StreamedError(s.chain.Status(s.ctx, charterv1.ActionService_CheckActions_FullMethodName, cause))
	return s.send(&charterv1.CheckActionsResponse{Answers: sliceutil.Map(checks, func(check *charterv1.StreamedCheck) *charterv1.StreamedAnswer {
		return &charterv1.StreamedAnswer{Id: check.GetId(), Outcome: outcome}
	})})
}

func (s *requestStream) SendMsg(message any) error {
	err := s.send(message)
	response, ok := message.(*charterv1.CheckActionsResponse)
	if !ok {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	answered := min(int64(len(response.GetAnswers())), s.unanswered)
	if answered == 0 {
		return err
	}
	for i := 0; len(s.reservedByID) > 0 && i < len(response.GetAnswers()); i++ {
		id := response.GetAnswers()[i].GetId()
		s.quota.releaseBytes(s.reservedByID[id])
		delete(s.reservedByID, id)
	}
	s.quota.leave(answered)
	s.unanswered -= answered
	s.noteIfDrained()
	return err
}

func (s *requestStream) send(message any) error {
	if response, ok := message.(*charterv1.CheckActionsResponse); ok {
		s.chain.Metrics.answered(response.GetAnswers())
	}
	s.sending.Lock()
	defer s.sending.Unlock()
	return s.ServerStream.SendMsg(message)
}

// close gives back what the checks that will never be answered still hold.
func (s *requestStream) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, reserved := range s.reservedByID {
		s.quota.releaseBytes(reserved)
	}
	s.quota.leave(s.unanswered)
	s.stopping, s.unanswered, s.reservedByID = true, 0, nil
}

// StreamedError is a status in the form that one answer of a stream carries.
func StreamedError(refusal *status.Status) *charterv1.StreamedAnswer_Error {
	return &charterv1.StreamedAnswer_Error{
		Error: &charterv1.StreamedError{Code: uint32(refusal.Code()), Reason: Reason(refusal), Message: refusal.Message()},
	}
}

// Reason returns the ErrorInfo reason of a status, for replies that carry an error as a field.
func Reason(s *status.Status) string {
	for _, detail := range s.Details() {
		if info, ok := detail.(*errdetails.ErrorInfo); ok {
			return info.GetReason()
		}
	}
	return ""
}
