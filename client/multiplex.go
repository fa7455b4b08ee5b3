package client

import (
	"context"
	"errors"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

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
	// A check larger than maxStreamedBytes is sent as a unary call, so that others do not queue behind it.
	maxStreamedBytes  = 64 << 10
	typicalCheckBytes = 160
	// checksField is the number of CheckActionsRequest.checks.
	checksField = 1
)

var errNotEncoded = errors.New("the request cannot be encoded")

// multiplexer is an ActionServiceClient whose CheckAction calls share one CheckActions stream.
type multiplexer struct {
	charterv1.ActionServiceClient
	policy       callPolicy
	tokenChanges bool

	mu     sync.Mutex
	stream *checkStream
}

func (m *multiplexer) CheckAction(ctx context.Context, req *charterv1.CheckActionRequest, opts ...grpc.CallOption) (*charterv1.CheckActionResponse, error) {
	req = withCallID(req)
	if proto.Size(req) > maxStreamedBytes {
		return m.ActionServiceClient.CheckAction(ctx, req, opts...)
	}
	var response *charterv1.CheckActionResponse
	// A context with a deadline would be a fifth of the cost of a call.
	deadline, bounded := ctx.Deadline()
	if !bounded {
		deadline = time.Now().Add(m.policy.timeout)
	}
	err := m.policy.retry(ctx, deadline, func() (err error) {
		response, err = m.currentStream().check(ctx, deadline, req)
		return err
	})
	if errors.Is(err, errNotEncoded) {
		// The unary call repairs its text or names the field. Looking first would slow every check.
		return m.ActionServiceClient.CheckAction(ctx, req, opts...)
	}
	return response, err
}

// currentStream returns the stream, opening a new one if the last has failed.
func (m *multiplexer) currentStream() *checkStream {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.stream == nil || m.stream.failed.Load() {
		m.stream = &checkStream{waiting: map[uint64]*pendingCheck{}, queued: make(chan struct{}, 1), tokenChanges: m.tokenChanges}
		go m.stream.run(m.ActionServiceClient)
	}
	return m.stream
}

// checkStream is one CheckActions stream. When it fails, so does every check that waits on it.
type checkStream struct {
	lastID atomic.Uint64
	failed atomic.Bool
	// queued wakes the sender.
	queued       chan struct{}
	tokenChanges bool

	mu      sync.Mutex
	waiting map[uint64]*pendingCheck
	// unsent holds the ids of the waiting calls that the sender has yet to take.
	unsent []uint64
	err    error
}

// pendingCheck is a check that awaits its answer. The caller encodes it, so that a request that cannot
// be encoded fails alone, and no request is read after its caller has given up and may be reusing it.
type pendingCheck struct {
	encoded []byte
	// answered gets nil if the stream fails.
	answered chan *charterv1.StreamedAnswer
	timeout  *time.Timer
}

var checkPool = sync.Pool{New: func() any {
	return &pendingCheck{answered: make(chan *charterv1.StreamedAnswer, 1), timeout: time.NewTimer(math.MaxInt64)}
}}

func (s *checkStream) check(ctx context.Context, deadline time.Time, req *charterv1.CheckActionRequest) (_ *charterv1.CheckActionResponse, err error) {
	if err := ctx.Err(); err != nil {
		return nil, status.FromContextError(err).Err()
	}
	id, c := s.lastID.Add(1), checkPool.Get().(*pendingCheck)
	defer checkPool.Put(c)
	if c.encoded, err = (proto.MarshalOptions{}).MarshalAppend(c.encoded[:0], &charterv1.StreamedCheck{Id: id, Request: req}); err != nil {
		return nil, errNotEncoded
	}
	if err := s.enqueue(id, c); err != nil {
		return nil, err
	}

	c.timeout.Reset(time.Until(deadline))
	select {
	case answer := <-c.answered:
		if answer == nil {
			return nil, s.err
		}
		return unpack(answer)
	case <-ctx.Done():
		err = ctx.Err()
	case <-c.timeout.C:
		err = context.DeadlineExceeded
	}
	s.abandon(id, c)
	return nil, status.FromContextError(err).Err()
}

func (s *checkStream) enqueue(id uint64, c *pendingCheck) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		return s.err
	}
	s.waiting[id], s.unsent = c, append(s.unsent, id)
	if len(s.unsent) == 1 {
		s.wakeSender()
	}
	return nil
}

func (s *checkStream) wakeSender() {
	select {
	case s.queued <- struct{}{}:
	default:
	}
}

// abandon removes every reference to a check and any late answer, so that it can go back to the pool.
func (s *checkStream) abandon(id uint64, c *pendingCheck) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.waiting, id)
	if at := slices.Index(s.unsent, id); at >= 0 {
		s.unsent = slices.Delete(s.unsent, at, at+1)
	}
	if len(c.answered) > 0 {
		<-c.answered
	}
}

// run serves the stream until it fails or the connection is closed.
func (s *checkStream) run(actions charterv1.ActionServiceClient) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	stream, err := actions.CheckActions(ctx)
	if err == nil {
		go s.send(ctx, stream)
		err = s.receive(stream)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.err = streamError(err)
	s.failed.Store(true)
	for _, c := range s.waiting {
		c.answered <- nil
	}
	s.waiting, s.unsent = nil, nil
}

func (s *checkStream) send(ctx context.Context, stream charterv1.ActionService_CheckActionsClient) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.queued:
			// Yield once, so that goroutines that are ready to run can add their checks to this message.
			runtime.Gosched()
			encoded := s.takeUnsent()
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

// takeUnsent encodes as many of the queued checks as one message may hold.
func (s *checkStream) takeUnsent() []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	taken := s.unsent[:min(len(s.unsent), maxBatchChecks)]
	encoded := make([]byte, 0, len(taken)*typicalCheckBytes)
	for _, id := range taken {
		if c, ok := s.waiting[id]; ok {
			encoded = protowire.AppendBytes(protowire.AppendTag(encoded, checksField, protowire.BytesType), c.encoded)
		}
	}
	if s.unsent = slices.Delete(s.unsent, 0, len(taken)); len(s.unsent) > 0 {
		s.wakeSender()
	}
	return encoded
}

func (s *checkStream) receive(stream charterv1.ActionService_CheckActionsClient) error {
	for {
		message, err := stream.Recv()
		if err != nil {
			return err
		}
		if s.tokenChanges && slices.ContainsFunc(message.GetAnswers(), func(a *charterv1.StreamedAnswer) bool { return a.GetError().GetReason() == reasonExpired }) {
			// Every check that waits is tried again, under its own call id, on a stream that has the next token.
			return status.Error(codes.Unavailable, "the stream's token expired")
		}
		s.mu.Lock()
		for _, answer := range message.GetAnswers() {
			if c, ok := s.waiting[answer.GetId()]; ok {
				delete(s.waiting, answer.GetId())
				c.answered <- answer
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
