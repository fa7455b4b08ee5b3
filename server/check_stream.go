package server

import (
	"context"
	"errors"
	"io"
	"runtime"
	"sync"

	"google.golang.org/grpc/status"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
)

// maxChecksInFlight bounds one stream's unanswered checks. Past it the stream is not read, and
// flow control slows the sender.
const maxChecksInFlight = 512

func (s actionService) CheckActions(stream charterv1.ActionService_CheckActionsServer) error {
	secret, err := bearerToken(stream.Context())
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	c := &checkStream{
		server: s.Server, stream: stream, secret: secret,
		slots: make(chan struct{}, maxChecksInFlight), answers: make(chan *charterv1.StreamedAnswer, maxChecksInFlight),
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
	slots   chan struct{}
	answers chan *charterv1.StreamedAnswer
}

// receive starts each check as it arrives, and closes answers once the last has finished.
func (c *checkStream) receive(ctx context.Context) error {
	var workers sync.WaitGroup
	idle := make(chan *charterv1.StreamedCheck)
	defer close(c.answers)
	defer workers.Wait()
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
		for _, check := range request.GetChecks() {
			select {
			case c.slots <- struct{}{}:
			case <-ctx.Done():
				return ctx.Err()
			}
			select {
			case idle <- check:
			default:
				workers.Go(func() { c.work(ctx, check, idle) })
			}
		}
	}
}

// work answers one check and stays for more, as a new goroutine would have to grow its stack again.
func (c *checkStream) work(ctx context.Context, first *charterv1.StreamedCheck, more <-chan *charterv1.StreamedCheck) {
	c.answers <- c.answer(ctx, first)
	for check := range more {
		c.answers <- c.answer(ctx, check)
	}
}

func (c *checkStream) answer(ctx context.Context, check *charterv1.StreamedCheck) *charterv1.StreamedAnswer {
	response, err := func() (_ *charterv1.CheckActionResponse, err error) {
		defer c.server.finishCall(ctx, charterv1.ActionService_CheckActions_FullMethodName, &err)
		return c.server.check(ctx, c.secret, check.GetRequest())
	}()
	if err == nil {
		return &charterv1.StreamedAnswer{Id: check.GetId(), Outcome: &charterv1.StreamedAnswer_Response{Response: response}}
	}
	refusal := status.Convert(err)
	return &charterv1.StreamedAnswer{Id: check.GetId(), Outcome: &charterv1.StreamedAnswer_Error{
		Error: &charterv1.StreamedError{Code: uint32(refusal.Code()), Reason: reasonOf(refusal), Message: refusal.Message()},
	}}
}

// send puts all the answers that are ready into each message.
func (c *checkStream) send() error {
	for first := range c.answers {
		// The other checks of the same commit can run now, and get to join this message.
		runtime.Gosched()
		ready := append(make([]*charterv1.StreamedAnswer, 0, 1+len(c.answers)), first)
		for len(ready) < cap(ready) {
			ready = append(ready, <-c.answers)
		}
		if err := c.stream.Send(&charterv1.CheckActionsResponse{Answers: ready}); err != nil {
			return err
		}
		for range ready {
			<-c.slots
		}
	}
	return nil
}
