package server

import (
	"context"
	"errors"
	"io"
	"runtime"
	"sync"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

const (
	// maxChecksInFlight bounds one stream's unanswered checks. Past it the stream is not read, and
	// flow control slows the sender.
	maxChecksInFlight = 512
	// One goroutine judges checks in a row until it has this many, or this much of their text. That
	// is far cheaper than a goroutine each, and leaves none waiting long behind a large one.
	maxRunChecks = 32
	maxRunBytes  = 8 << 10
)

func (s actionService) CheckActions(stream charterv1.ActionService_CheckActionsServer) error {
	secret, err := auth.BearerToken(stream.Context())
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	c := &checkStream{
		server: s.Server, stream: stream, secret: secret,
		slots: semaphore.NewWeighted(maxChecksInFlight), answers: make(chan []*charterv1.StreamedAnswer, maxChecksInFlight),
	}
	received := make(chan error, 1)
	go func() { received <- c.receive(ctx) }()
	if err := c.send(); err != nil {
		return err
	}
	return <-received
}

type checkStream struct {
	server *Server
	stream charterv1.ActionService_CheckActionsServer
	secret string
	// A check takes a slot until its answer is sent, so answers always has room.
	slots   *semaphore.Weighted
	answers chan []*charterv1.StreamedAnswer
	working sync.WaitGroup
}

// receive starts checks as they arrive, and closes answers once the last has finished.
func (c *checkStream) receive(ctx context.Context) error {
	idle := make(chan []*charterv1.StreamedCheck)
	defer close(c.answers)
	defer c.working.Wait()
	defer close(idle)
	for {
		request, err := c.stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if v := boundsOf(request.ProtoReflect().Descriptor())[0].checkCount(len(request.GetChecks())); v != nil {
			return model.Invalid("checks", "%s", v.cause)
		}
		for rest := request.GetChecks(); len(rest) > 0; {
			run := rest[:runLength(rest)]
			rest = rest[len(run):]
			if err := c.slots.Acquire(ctx, int64(len(run))); err != nil {
				return err
			}
			select {
			case idle <- run:
			default:
				c.working.Go(func() { c.work(ctx, run, idle) })
			}
		}
	}
}

// runLength says how many of the checks, one or more, to judge in a row.
func runLength(checks []*charterv1.StreamedCheck) int {
	bytes := 0
	for i, check := range checks {
		action := check.GetRequest().GetAction()
		bytes += len(action.GetCommand()) + len(action.GetContent()) + len(action.GetOldContent()) + proto.Size(action.GetArguments())
		if i == maxRunChecks || i > 0 && bytes > maxRunBytes {
			return i
		}
	}
	return len(checks)
}

// work answers one run and stays for more, as a new goroutine would have to grow its stack again.
func (c *checkStream) work(ctx context.Context, first []*charterv1.StreamedCheck, more <-chan []*charterv1.StreamedCheck) {
	c.answerRun(ctx, first)
	for run := range more {
		c.answerRun(ctx, run)
	}
}

// streamedCheck is a check and the id that its answer must have.
type streamedCheck struct {
	pendingCheck
	id uint64
}

// answerRun commits together the checks that cached seats decide. Each of the others goes its own way.
func (c *checkStream) answerRun(ctx context.Context, run []*charterv1.StreamedCheck) {
	decided, groups := make([]streamedCheck, 0, len(run)), make([][]store.Entry, 0, len(run))
	for _, request := range run {
		switch check, entries, err := c.begin(ctx, request); {
		case err != nil:
			c.answers <- []*charterv1.StreamedAnswer{c.answer(ctx, request.GetId(), nil, err)}
		case entries == nil:
			c.answerAlone(ctx, check, c.server.checkAfresh)
		default:
			decided, groups = append(decided, check), append(groups, entries)
		}
	}
	answers := make([]*charterv1.StreamedAnswer, 0, len(decided))
	for i, outcome := range c.server.store.AppendEach(ctx, groups) {
		switch check := &decided[i]; {
		case outcome.Err == nil:
			answers = append(answers, c.answer(ctx, check.id, check.ruling.response(outcome.Receipt), nil))
		case errors.Is(outcome.Err, store.ErrStale):
			c.answerAlone(ctx, *check, c.server.checkAfresh)
		case errors.Is(outcome.Err, store.ErrHeld):
			c.answerAlone(ctx, *check, c.server.finishCheck)
		default:
			answers = append(answers, c.answer(ctx, check.id, nil, outcome.Err))
		}
	}
	if len(answers) > 0 {
		c.answers <- answers
	}
}

func (c *checkStream) begin(ctx context.Context, request *charterv1.StreamedCheck) (check streamedCheck, _ []store.Entry, err error) {
	defer recoverInto(&err)
	check = streamedCheck{c.server.beginCheck(ctx, c.secret, request.GetRequest()), request.GetId()}
	return check, check.entries(), nil
}

func (c *checkStream) answerAlone(ctx context.Context, check streamedCheck, decide func(context.Context, *pendingCheck) (*charterv1.CheckActionResponse, error)) {
	c.working.Go(func() {
		response, err := func() (_ *charterv1.CheckActionResponse, err error) {
			defer recoverInto(&err)
			return decide(ctx, &check.pendingCheck)
		}()
		c.answers <- []*charterv1.StreamedAnswer{c.answer(ctx, check.id, response, err)}
	})
}

func (c *checkStream) answer(ctx context.Context, id uint64, response *charterv1.CheckActionResponse, err error) *charterv1.StreamedAnswer {
	if err == nil {
		return &charterv1.StreamedAnswer{Id: id, Outcome: &charterv1.StreamedAnswer_Response{Response: response}}
	}
	return &charterv1.StreamedAnswer{Id: id, Outcome: streamedError(c.server.statusOf(ctx, charterv1.ActionService_CheckActions_FullMethodName, err))}
}

func streamedError(refusal *status.Status) *charterv1.StreamedAnswer_Error {
	return &charterv1.StreamedAnswer_Error{
		Error: &charterv1.StreamedError{Code: uint32(refusal.Code()), Reason: reasonOf(refusal), Message: refusal.Message()},
	}
}

// send puts all the answers that are ready into each message.
func (c *checkStream) send() error {
	for ready := range c.answers {
		// The other runs of the same commit can finish now, and get to join this message.
		runtime.Gosched()
		for range len(c.answers) {
			ready = append(ready, <-c.answers...)
		}
		if err := c.stream.Send(&charterv1.CheckActionsResponse{Answers: ready}); err != nil {
			return err
		}
		c.slots.Release(int64(len(ready)))
	}
	return nil
}
