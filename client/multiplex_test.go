package client_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

// echo answers each message backwards, with the command as the decision's id. The commands
// "refuse", "blank" and "ignore" get an error, an empty answer and none.
func echo(stream charterv1.ActionService_CheckActionsServer) error {
	for {
		batch, err := stream.Recv()
		if err != nil {
			return err
		}
		if n := len(batch.GetChecks()); n == 0 || n > 256 {
			return fmt.Errorf("a message of %d checks", n)
		}
		reply := &charterv1.CheckActionsResponse{}
		for _, check := range slices.Backward(batch.GetChecks()) {
			answer := &charterv1.StreamedAnswer{Id: check.GetId()}
			switch command := check.GetRequest().GetAction().GetCommand(); command {
			case "ignore":
				continue
			case "blank":
			case "refuse":
				answer.Outcome = &charterv1.StreamedAnswer_Error{Error: &charterv1.StreamedError{Code: uint32(codes.NotFound), Reason: "NO_SESSION"}}
			default:
				answer.Outcome = &charterv1.StreamedAnswer_Response{Response: &charterv1.CheckActionResponse{DecisionId: command}}
			}
			reply.Answers = append(reply.Answers, answer)
		}
		if err := stream.Send(reply); err != nil {
			return err
		}
	}
}

// countingEcho returns a session on a multiplexing client, and the number of streams it has opened.
func countingEcho(t *testing.T) (*client.Session, *atomic.Int32) {
	var streams atomic.Int32
	server := &fake{
		checks: func(stream charterv1.ActionService_CheckActionsServer) error { streams.Add(1); return echo(stream) },
		unary: func(context.Context, any) (any, error) {
			return &charterv1.CheckActionResponse{DecisionId: "unary"}, nil
		},
	}
	return dial(t, server.serve(t), client.Options{Multiplex: true}).Session("s"), &streams
}

func TestMultiplexedCallersEachGetTheirOwnAnswer(t *testing.T) {
	t.Parallel()
	session, streams := countingEcho(t)
	var callers sync.WaitGroup
	for caller := range 600 {
		callers.Go(func() {
			for call := range 5 {
				command := fmt.Sprint(caller, call)
				if got, err := session.Check(t.Context(), bash(command)); got.GetDecisionId() != command {
					t.Errorf("%q got {%v}, %v", command, got, err)
				}
			}
		})
	}
	callers.Wait()
	if streams.Load() != 1 {
		t.Errorf("%d streams were opened", streams.Load())
	}
}

func TestOneBadCheckLeavesTheStreamAlone(t *testing.T) {
	t.Parallel()
	session, streams := countingEcho(t)
	_, err := session.Check(t.Context(), bash("refuse"))
	wantCode(t, err, codes.NotFound)
	if reason := client.Reason(fmt.Errorf("wrapped: %w", err)); reason != "NO_SESSION" {
		t.Errorf("got the reason %q", reason)
	}
	_, err = session.Check(t.Context(), bash("blank"))
	wantCode(t, err, codes.Internal)
	ctx, cancel := context.WithCancel(t.Context())
	go cancel()
	_, err = session.Check(ctx, bash("ignore"))
	wantCode(t, err, codes.Canceled)
	for command, want := range map[string]string{"ls": "ls", "not UTF-8: \xff": "unary", strings.Repeat("x", 1<<20): "unary"} {
		if got, err := session.Check(t.Context(), bash(command)); got.GetDecisionId() != want {
			t.Errorf("got {%.20v}, %v; want %s", got, err, want)
		}
	}
	if streams.Load() != 1 {
		t.Errorf("%d streams were opened", streams.Load())
	}
}

func TestAMultiplexedCheckEndsAtTheClientsTimeout(t *testing.T) {
	t.Parallel()
	server := &fake{checks: echo}
	session := dial(t, server.serve(t), client.Options{Multiplex: true, Timeout: time.Millisecond}).Session("s")
	var callers sync.WaitGroup
	for caller := range 50 {
		callers.Go(func() {
			_, err := session.Check(t.Context(), bash("ignore"))
			wantCode(t, err, codes.DeadlineExceeded)
			// An answer that comes as its caller gives up must not reach a later call.
			for call := range 20 {
				command := fmt.Sprint(caller, call)
				if got, err := session.Check(t.Context(), bash(command)); got.GetDecisionId() != command {
					wantCode(t, err, codes.DeadlineExceeded)
				}
			}
		})
	}
	callers.Wait()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if got, err := session.Check(ctx, bash("ls")); got.GetDecisionId() != "ls" {
		t.Errorf("with a deadline of its own, a call got {%v}, %v", got, err)
	}
}

func TestLostStreamIsReopenedWithTheSameCallID(t *testing.T) {
	t.Parallel()
	ids := make(chan string, 3)
	server := &fake{checks: func(stream charterv1.ActionService_CheckActionsServer) error {
		if len(ids) == 2 {
			return echo(stream)
		}
		batch, err := stream.Recv()
		if err != nil {
			return err
		}
		ids <- batch.GetChecks()[0].GetRequest().GetCallId()
		return []error{errAway, nil}[len(ids)-1]
	}}
	c := dial(t, server.serve(t), client.Options{Multiplex: true})
	if got, err := c.Session("s").Check(t.Context(), bash("ls")); got.GetDecisionId() != "ls" {
		t.Fatalf("got {%v}, %v", got, err)
	}
	if first, second := <-ids, <-ids; first == "" || first != second {
		t.Errorf("the attempts had the call ids %q and %q", first, second)
	}
	c.Close()
	_, err := c.Session("s").Check(t.Context(), bash("ls"))
	wantCode(t, err, codes.Canceled)
}

// BenchmarkCheck measures both ends of a check that the server answers at once.
func BenchmarkCheck(b *testing.B) {
	server := &fake{checks: echo, unary: func(context.Context, any) (any, error) { return &charterv1.CheckActionResponse{}, nil }}
	for _, multiplex := range []bool{false, true} {
		b.Run(fmt.Sprintf("multiplex=%v", multiplex), func(b *testing.B) {
			session, action := dial(b, server.serve(b), client.Options{Token: "t", Multiplex: multiplex}).Session("s"), bash("go test ./...")
			b.ReportAllocs()
			b.SetParallelism(32)
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					if _, err := session.Check(context.Background(), action); err != nil {
						b.Error(err)
						return
					}
				}
			})
		})
	}
}
