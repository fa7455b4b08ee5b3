package client

import (
	"context"
	"crypto/rand"
	mathrand "math/rand/v2"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

// callPolicy gives a call its deadline and its retries.
type callPolicy struct {
	timeout  time.Duration
	attempts int
}

func (p callPolicy) intercept(ctx context.Context, method string, req, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
	req, err := withValidText(method, req)
	if err != nil {
		return err
	}
	req, safe := repeatable(method, req)
	if !safe {
		p.attempts = 1
	}
	if _, bounded := ctx.Deadline(); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, p.timeout)
		defer cancel()
	}
	deadline, _ := ctx.Deadline()
	return p.retry(ctx, deadline, func() error { return invoke(ctx, method, req, reply, conn, opts...) })
}

// retry tries call until the server answers, or the attempts or the time are spent.
func (p callPolicy) retry(ctx context.Context, deadline time.Time, call func() error) error {
	for attempt := 1; ; attempt++ {
		err := call()
		if attempt >= p.attempts || status.Code(err) != codes.Unavailable {
			return err
		}
		waiting, cancel := context.WithDeadline(ctx, deadline)
		live := pause(waiting, attempt)
		cancel()
		if !live {
			return err
		}
	}
}

// pause waits after a failed attempt, longer after each, and reports whether ctx is still live.
func pause(ctx context.Context, attempt int) bool {
	least := 40 * time.Millisecond << min(attempt, 6)
	select {
	case <-time.After(least + mathrand.N(least/2)):
		return true
	case <-ctx.Done():
		return false
	}
}

// repeatable reports whether a call may be sent again when its outcome is unknown, and returns
// the request to send: a copy with an id, where the server needs one to recognise a repeat.
//
// The protos mark the other safe calls. They leave out those that would make a second thing
// (CreateToken), and those that could undo what somebody did between the attempts (Publish, ResumeFleet).
func repeatable(method string, req any) (any, bool) {
	switch req := req.(type) {
	case *charterv1.CheckActionRequest:
		return withCallID(req), true
	case *charterv1.VerifyEvidenceRequest:
		return withRequestID(req), true
	case *charterv1.StartSessionRequest:
		return req, req.GetExternalId() != ""
	case *charterv1.RouteRulesRequest:
		// A repeat would leave out the rules of an answer that was lost.
		return req, !req.GetOnlyNew()
	case *charterv1.PublishRequest:
		return req, req.GetDryRun()
	}
	return req, isIdempotent(method)
}

// isIdempotent reads the idempotency_level of a method, named as /package.Service/Method.
func isIdempotent(method string) bool {
	name := strings.ReplaceAll(strings.TrimPrefix(method, "/"), "/", ".")
	found, err := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(name))
	if err != nil {
		return false
	}
	options, _ := found.Options().(*descriptorpb.MethodOptions)
	return options.GetIdempotencyLevel() != descriptorpb.MethodOptions_IDEMPOTENCY_UNKNOWN
}

func withCallID(req *charterv1.CheckActionRequest) *charterv1.CheckActionRequest {
	if req.GetCallId() != "" {
		return req
	}
	// A shallow copy, as this is the hot path. TestCallIDCopyKeepsEveryField guards it.
	return &charterv1.CheckActionRequest{SessionId: req.GetSessionId(), Action: req.GetAction(), CallId: newID(), Aliases: req.GetAliases()}
}

func withRequestID(req *charterv1.VerifyEvidenceRequest) *charterv1.VerifyEvidenceRequest {
	if req.GetRequestId() != "" {
		return req
	}
	identified := &charterv1.VerifyEvidenceRequest{RequestId: newID()}
	proto.Merge(identified, req)
	return identified
}

// newID returns 80 random bits: an id need only be unique in its session, and the ledger stores it.
func newID() string { return rand.Text()[:16] }
