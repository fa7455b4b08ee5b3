// Package middleware is what every call passes through on its way to a handler: metrics, the
// mapping of errors, authentication, quotas and the validation of requests.
package middleware

import (
	"context"
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/model"
)

const (
	// maxRequestBytes is enough for the largest governance folder.
	maxRequestBytes = 48 << 20
	// callTimeout bounds a unary call whose caller set no deadline.
	callTimeout = 2 * time.Minute
)

// errDraining ends the streams of a replica that is stopping. Clients take it as a cue to reconnect.
var errDraining = model.Refuse(model.KindUnavailable, "SERVER_STOPPING", "this replica is stopping; connect again")

// Chain holds the interceptors of one replica.
type Chain struct {
	Authorizer *auth.Authorizer
	Quotas     *Quotas
	Metrics    *Metrics
	// Status maps an error to what the caller is told.
	Status func(ctx context.Context, method string, err error) *status.Status
	// OnForbidden has hooks by the full name of their method.
	OnForbidden map[string]ForbiddenHook
	// Draining is closed when the replica begins to stop.
	Draining <-chan struct{}
}

// ForbiddenHook records a call that was refused for its token's role. The context holds the
// caller, and receive reads the request if it is small and valid.
type ForbiddenHook func(ctx context.Context, receive func(any) error, refusal *model.Error)

// Interceptors returns the chain, outermost first. Services must be registered through Registrar.
func (c *Chain) Interceptors() []grpc.StreamServerInterceptor {
	return []grpc.StreamServerInterceptor{c.Metrics.timeCall, c.mapErrors, c.admit}
}

func (c *Chain) mapErrors(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	if err := handleSafely(service, stream, handler); err != nil {
		return c.Status(stream.Context(), info.FullMethod, err).Err()
	}
	return nil
}

func handleSafely(service any, stream grpc.ServerStream, handler grpc.StreamHandler) (err error) {
	defer Recover(&err)
	return handler(service, stream)
}

// Recover turns a panic into an error. Defer it in any goroutine that a handler starts.
func Recover(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
	}
}

// isPublic reports whether a method needs no token, as health and reflection do not.
func isPublic(method string) bool { return !strings.HasPrefix(method, "/charter.") }

// isCheckAction reports whether a method is the unary check. For speed, its use case authenticates
// from a cache and sets its own timeout, and its handler validates the request.
func isCheckAction(method string) bool {
	return method == charterv1.ActionService_CheckAction_FullMethodName
}
