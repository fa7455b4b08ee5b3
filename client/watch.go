package client

import (
	"context"
	"errors"
	"io"
	"iter"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

// Watch yields ledger entries as they are committed, in batches, each with the cursor that
// resumes after it. The first batch is empty, and says that the watch has begun.
//
// Once it has begun, a watch outlasts lost connections and restarts, and neither misses nor
// repeats an entry. It ends, with an error as its last value, when ctx ends or the server refuses it.
func (c *Client) Watch(ctx context.Context, req *charterv1.WatchEventsRequest) iter.Seq2[*charterv1.WatchEventsResponse, error] {
	return func(yield func(*charterv1.WatchEventsResponse, error) bool) {
		resume := &charterv1.WatchEventsRequest{}
		proto.Merge(resume, req)
		begun, failures := false, 0
		for {
			err := c.watchOnce(ctx, resume, func(batch *charterv1.WatchEventsResponse) bool {
				begun, failures = true, 0
				if cursor := batch.GetCursor(); cursor != "" {
					resume.Cursor, resume.FromStart = cursor, false
				}
				return yield(batch, nil)
			})
			if err == nil {
				return
			}
			failures++
			transient := status.Code(err) == codes.Unavailable || status.Code(err) == codes.ResourceExhausted ||
				c.tokenChanges && begun && failures == 1 && Reason(err) == reasonExpired
			if !transient || !begun && failures >= c.policy.attempts {
				yield(nil, err)
				return
			}
			if !pause(ctx, failures) {
				yield(nil, status.FromContextError(ctx.Err()).Err())
				return
			}
		}
	}
}

// watchOnce reads one stream. It returns nil only when deliver asks it to stop.
func (c *Client) watchOnce(ctx context.Context, req *charterv1.WatchEventsRequest, deliver func(*charterv1.WatchEventsResponse) bool) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := c.Audit.WatchEvents(ctx, req)
	if err != nil {
		return streamError(err)
	}
	for {
		batch, err := stream.Recv()
		if err != nil {
			return streamError(err)
		}
		if !deliver(batch) {
			return nil
		}
	}
}

// streamError gives a status to the clean end of an endless stream, which means that the server is stopping.
func streamError(err error) error {
	if errors.Is(err, io.EOF) {
		return status.Error(codes.Unavailable, "the server ended the stream")
	}
	return err
}
