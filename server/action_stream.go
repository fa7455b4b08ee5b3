package server

import (
	"context"
	"errors"
	"io"
	"runtime"
	"sync"

	"golang.org/x/sync/semaphore"
	"google.golang.org/protobuf/proto"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/decide"
	"github.com/charter-governance/charter/server/internal/middleware"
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
		actionService: s, stream: stream, secret: secret,
		slots: semaphore.NewWeighted(maxChecksInFlight), answers: make(chan []*charterv1.StreamedAnswer, maxChecksInFlight),
	}
	received := make(chan error, 1)
	go func() { received <- c.receive(ctx) }()
	if err := c.send(); err != nil {
		return err
	}
	return <-received
}

// checkStream runs the checks of one CheckActions call, and sends their answers as they come.
type checkStream struct {
	actionService
	stream charterv1.ActionService_CheckActionsServer
	secret string
	// A check takes a slot until its answer is sent, so a send on answers never blocks.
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

// work answers one run and waits for more, because a new goroutine would have to grow its stack again.
func (c *checkStream) work(ctx context.Context, first []*charterv1.StreamedCheck, more <-chan []*charterv1.StreamedCheck) {
	c.answerRun(ctx, first)
	for run := range more {
		c.answerRun(ctx, run)
	}
}

// answerRun commits together the checks that are decided from memory. Each of the others gets a goroutine.
func (c *checkStream) answerRun(ctx context.Context, run []*charterv1.StreamedCheck) {
	ready, ids := make([]decide.PendingDecision, 0, len(run)), make([]uint64, 0, len(run))
	answers := make([]*charterv1.StreamedAnswer, 0, len(run))
	for _, check := range run {
		switch pending, err := c.begin(ctx, check.GetRequest()); {
		case err != nil:
			answers = append(answers, c.answer(ctx, check.GetId(), decide.Decision{}, err))
		case pending.Ready():
			ready, ids = append(ready, pending), append(ids, check.GetId())
		default:
			c.answerAlone(ctx, check.GetId(), pending)
		}
	}
	c.checker.CommitAll(ctx, ready, func(i int, decision decide.Decision, err error) {
		if errors.Is(err, decide.ErrUnfinished) {
			c.answerAlone(ctx, ids[i], ready[i])
			return
		}
		answers = append(answers, c.answer(ctx, ids[i], decision, err))
	})
	if len(answers) > 0 {
		c.answers <- answers
	}
}

func (c *checkStream) begin(ctx context.Context, req *charterv1.CheckActionRequest) (_ decide.PendingDecision, err error) {
	defer middleware.Recover(&err)
	return c.checker.Begin(ctx, checkFromProto(c.secret, req)), nil
}

func (c *checkStream) answerAlone(ctx context.Context, id uint64, pending decide.PendingDecision) {
	c.working.Go(func() {
		decision, err := func() (_ decide.Decision, err error) {
			defer middleware.Recover(&err)
			return c.checker.Finish(ctx, &pending)
		}()
		c.answers <- []*charterv1.StreamedAnswer{c.answer(ctx, id, decision, err)}
	})
}

func (c *checkStream) answer(ctx context.Context, id uint64, decision decide.Decision, err error) *charterv1.StreamedAnswer {
	if err != nil {
		refusal := c.errors.statusOf(ctx, charterv1.ActionService_CheckActions_FullMethodName, err)
		return &charterv1.StreamedAnswer{Id: id, Outcome: middleware.StreamedError(refusal)}
	}
	return &charterv1.StreamedAnswer{Id: id, Outcome: &charterv1.StreamedAnswer_Response{Response: decisionToProto(decision)}}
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
