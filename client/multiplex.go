package client

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

const (
	// maxBatchChecks is the server's limit on one message.
	maxBatchChecks = 256
	// A check larger than maxStreamedBytes goes alone, so that others do not queue behind it.
	maxStreamedBytes = 64 << 10
	// checksField is the number of CheckActionsRequest.checks.
	checksField = 1
)

// multiplexer is an ActionServiceClient whose CheckAction calls share one CheckActions stream.
type multiplexer struct {
	charterv1.ActionServiceClient
	policy callPolicy
	lastID atomic.Uint64

	mu     sync.Mutex
	stream *checkStream
}

func (m *multiplexer) CheckAction(ctx context.Context, req *charterv1.CheckActionRequest, opts ...grpc.CallOption) (*charterv1.CheckActionResponse, error) {
	req = withCallID(req)
	if proto.Size(req) > maxStreamedBytes {
		return m.ActionServiceClient.CheckAction(ctx, req, opts...)
	}
	var response *charterv1.CheckActionResponse
	err := m.policy.run(ctx, func(ctx context.Context) (err error) {
		response, err = m.live().check(ctx, &charterv1.StreamedCheck{Id: m.lastID.Add(1), Request: req})
		return err
	})
	return response, err
}

// live returns the stream, opening a new one if the last has failed.
func (m *multiplexer) live() *checkStream {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.stream == nil || m.stream.failed.Load() {
		m.stream = &checkStream{
			queue:   make(chan queuedCheck, maxBatchChecks),
			done:    make(chan struct{}),
			waiting: map[uint64]chan *charterv1.StreamedAnswer{},
		}
		go m.stream.run(m.ActionServiceClient)
	}
	return m.stream
}

// checkStream is one CheckActions stream. When it fails, so does every check that waits on it.
type checkStream struct {
	queue chan queuedCheck

	failed atomic.Bool
	done   chan struct{}
	err    error // set before done is closed

	mu      sync.Mutex
	waiting map[uint64]chan *charterv1.StreamedAnswer
}

// queuedCheck is a StreamedCheck that its caller has encoded. So a request that cannot be encoded
// fails alone, and none is read after its caller has given up and may be reusing it.
type queuedCheck struct {
	ctx     context.Context
	encoded []byte
}

func (s *checkStream) check(ctx context.Context, check *charterv1.StreamedCheck) (*charterv1.CheckActionResponse, error) {
	encoded, err := proto.Marshal(check)
	if err != nil {
		return nil, status.Errorf(codes.Internal, "encode the request: %v", err)
	}
	answered := make(chan *charterv1.StreamedAnswer, 1)
	s.mu.Lock()
	s.waiting[check.GetId()] = answered
	s.mu.Unlock()

	queue := s.queue
	for {
		select {
		case queue <- queuedCheck{ctx, encoded}:
			queue = nil
		case answer := <-answered:
			return unpack(answer)
		case <-s.done:
			if len(answered) > 0 {
				return unpack(<-answered)
			}
			return nil, s.err
		case <-ctx.Done():
			s.mu.Lock()
			delete(s.waiting, check.GetId())
			s.mu.Unlock()
			return nil, status.FromContextError(ctx.Err()).Err()
		}
	}
}

// run serves the stream until it fails or the connection is closed.
func (s *checkStream) run(actions charterv1.ActionServiceClient) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	stream, err := actions.CheckActions(ctx)
	if err == nil {
		go s.send(stream)
		err = s.receive(stream)
	}
	s.err = streamError(err)
	s.failed.Store(true)
	close(s.done)
}

func (s *checkStream) send(stream charterv1.ActionService_CheckActionsClient) {
	for {
		select {
		case <-s.done:
			return
		case first := <-s.queue:
			// Callers that can run now get to join this message; nobody is waited for.
			runtime.Gosched()
			encoded := s.batch(first)
			if len(encoded) == 0 {
				continue
			}
			// Unknown fields are written out as they are, and the server reads them as the checks.
			message := &charterv1.CheckActionsRequest{}
			message.ProtoReflect().SetUnknown(encoded)
			if stream.Send(message) != nil {
				return // receive gets the cause
			}
		}
	}
}

// batch encodes first and the checks queued behind it, less those whose callers have given up.
func (s *checkStream) batch(first queuedCheck) []byte {
	count := min(1+len(s.queue), maxBatchChecks)
	encoded := make([]byte, 0, count*min(len(first.encoded)+32, 512))
	for i, check := 0, first; i < count; i++ {
		if i > 0 {
			check = <-s.queue
		}
		if check.ctx.Err() == nil {
			encoded = protowire.AppendTag(encoded, checksField, protowire.BytesType)
			encoded = protowire.AppendBytes(encoded, check.encoded)
		}
	}
	return encoded
}

func (s *checkStream) receive(stream charterv1.ActionService_CheckActionsClient) error {
	for {
		message, err := stream.Recv()
		if err != nil {
			return err
		}
		s.mu.Lock()
		for _, answer := range message.GetAnswers() {
			if answered, ok := s.waiting[answer.GetId()]; ok {
				delete(s.waiting, answer.GetId())
				answered <- answer
			}
		}
		s.mu.Unlock()
	}
}

// unpack returns what a unary call would have.
func unpack(answer *charterv1.StreamedAnswer) (*charterv1.CheckActionResponse, error) {
	if response := answer.GetResponse(); response != nil {
		return response, nil
	}
	failure := answer.GetError()
	detailed, err := status.New(codes.Code(failure.GetCode()), failure.GetMessage()).
		WithDetails(&errdetails.ErrorInfo{Reason: failure.GetReason()})
	if err != nil { // the code is OK
		return nil, status.Error(codes.Internal, "the server answered a check with neither a decision nor an error")
	}
	return nil, detailed.Err()
}
