package proxy

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/charter-governance/charter/client"
	"github.com/charter-governance/charter/client/hook"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

const maxUnrecorded = 256

// link is the proxy's connection to Charter, and its session. Both begin with the first call, so that
// a host can start the server and list its tools while Charter is away.
type link struct {
	config     Config
	externalID string
	// opening admits one caller to open. Unlike a mutex, it lets the others give up.
	opening chan struct{}

	mu      sync.Mutex
	client  *client.Client
	session *charterv1.Session
	// recording is closed once the results that the host did not wait for are on record, or in unrecorded.
	recording chan struct{}
	// unrecorded holds the results that came while Charter was away.
	unrecorded []*charterv1.RecordResultRequest
}

func newLink(config Config) *link {
	l := &link{config: config, externalID: "mcp-proxy:" + rand.Text(), opening: make(chan struct{}, 1), recording: make(chan struct{})}
	close(l.recording)
	return l
}

// with runs calls to Charter. If it is away, the next will look for it afresh: a local server may come back at another address.
func (l *link) with(calls func(*client.Client) error) (err error) {
	l.mu.Lock()
	if l.client == nil {
		l.client, err = l.config.Connect()
	}
	c := l.client
	l.mu.Unlock()
	if err != nil {
		return err
	}
	err = calls(c)
	if code := status.Code(err); code == codes.Unauthenticated || code == codes.Unavailable && client.Reason(err) == "" {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.client == c {
			l.client = nil
			time.AfterFunc(l.config.Timeout, func() { _ = c.Close() }) // Other calls may still be using it.
		}
	}
	return err
}

// inSession runs calls in the proxy's session, which it first starts with the given agent and root if need be.
func (l *link) inSession(ctx context.Context, agent, root string, calls func(*client.Client, *charterv1.Session) error) (err error) {
	l.mu.Lock()
	used := l.client
	l.mu.Unlock()
	attempt := func(c *client.Client) error {
		session, err := l.open(ctx, c, agent, root)
		if err != nil {
			return err
		}
		return calls(c, session)
	}
	err = l.with(attempt)
	switch reason := client.Reason(err); {
	case reason == "SESSION_ENDED", reason == "SESSION_NOT_FOUND": // Its external id reopens it, with any halt.
		l.mu.Lock()
		l.session = nil
		l.mu.Unlock()
	case used != nil && reason == "" && status.Code(err) == codes.Unavailable: // It may have moved since the last call.
	default:
		return err
	}
	return l.with(attempt)
}

// open also sends the results that are overdue, since a verdict may depend on them.
func (l *link) open(ctx context.Context, c *client.Client, agent, root string) (*charterv1.Session, error) {
	select {
	case l.opening <- struct{}{}:
		defer func() { <-l.opening }()
	case <-ctx.Done():
		return nil, status.FromContextError(ctx.Err()).Err()
	}
	l.mu.Lock()
	session := l.session
	l.mu.Unlock()
	if session == nil {
		req := &charterv1.StartSessionRequest{
			Agent: agent, Fleet: l.config.Fleet, ParentId: l.config.ParentID, ExternalId: l.externalID, OmitAgentToken: true,
			Labels: map[string]string{"charter.report": "none"}, // No closing message passes through MCP.
		}
		if req.ParentId == "" {
			req.WorkspaceRoot = root
		}
		// A session that began unknown to the proxy would never be ended.
		starting, cancel := context.WithTimeout(context.WithoutCancel(ctx), l.config.Timeout)
		defer cancel()
		started, err := c.Sessions.StartSession(starting, req)
		if err != nil {
			return nil, err
		}
		session = started.GetSession()
		l.mu.Lock()
		l.session = session
		l.mu.Unlock()
	}
	return session, l.catchUp(ctx, c)
}

// catchUp returns once every result so far is on record.
func (l *link) catchUp(ctx context.Context, c *client.Client) error {
	l.mu.Lock()
	recording := l.recording
	l.mu.Unlock()
	select {
	case <-recording:
	case <-ctx.Done():
		return status.FromContextError(ctx.Err()).Err()
	}
	l.mu.Lock()
	overdue := l.unrecorded
	l.unrecorded = nil
	l.mu.Unlock()
	for i, req := range overdue {
		if _, err := c.Evidence.RecordResult(ctx, req); mayPass(err) {
			l.postpone(overdue[i:]...)
			return err
		}
	}
	return nil
}

// mayPass reports whether a call that failed may succeed later as it is.
func mayPass(err error) bool {
	switch status.Code(err) {
	case codes.Unavailable, codes.DeadlineExceeded, codes.Canceled, codes.ResourceExhausted, codes.Unauthenticated, codes.Unknown:
		return true
	}
	return false
}

func (l *link) postpone(results ...*charterv1.RecordResultRequest) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, req := range results[:min(len(results), maxUnrecorded-len(l.unrecorded))] {
		req.FailureText = "" // The model would not see the rules that it brings.
		l.unrecorded = append(l.unrecorded, req)
	}
}

// record goes on when the host has given up, since the call has had its effect.
func (l *link) record(req *charterv1.RecordResultRequest) (recorded *charterv1.RecordResultResponse, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), l.config.Timeout)
	defer cancel()
	err = l.with(func(c *client.Client) (err error) {
		recorded, err = c.Evidence.RecordResult(ctx, req)
		return err
	})
	if mayPass(err) {
		l.postpone(req)
	}
	return recorded, err
}

// recordBehind returns at once. The next check waits for the result, as does the end of the session.
func (l *link) recordBehind(req *charterv1.RecordResultRequest, failed func(error)) {
	done := make(chan struct{})
	l.mu.Lock()
	earlier := l.recording
	l.recording = done
	l.mu.Unlock()
	go func() {
		defer close(done)
		if _, err := l.record(req); err != nil {
			failed(err)
		}
		<-earlier
	}()
}

// await has a connection of its own, which outlasts a restart of Charter.
func (l *link) await(ctx context.Context, escalationID string) error {
	c, err := l.config.Connect()
	if err != nil {
		return err
	}
	defer c.Close()
	_, err = c.Await(ctx, escalationID)
	return err
}

func (l *link) decline(ctx context.Context, escalationID string) error {
	ctx, cancel := context.WithTimeout(ctx, l.config.Timeout)
	defer cancel()
	return l.with(func(c *client.Client) error {
		_, err := c.Escalations.DeclineConfirmation(ctx, &charterv1.DeclineConfirmationRequest{Id: escalationID})
		return err
	})
}

// end ends the session, if there is one, and the connection.
func (l *link) end(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, l.config.Timeout)
	defer cancel()
	l.mu.Lock()
	session := l.session
	l.mu.Unlock()
	if session != nil {
		err = l.with(func(c *client.Client) error {
			if err := l.catchUp(ctx, c); err != nil {
				return err
			}
			_, err := c.Session(session.GetId()).End(ctx)
			return err
		})
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.client != nil {
		_ = l.client.Close() // Every call has had its answer.
	}
	return err
}

// fault says what went wrong, what follows from it, and how to mend it.
func (l *link) fault(err error, consequence string) string {
	l.mu.Lock()
	c := l.client
	l.mu.Unlock()
	cause, remedy := hook.Diagnose(c, err)
	if status.Code(err) == codes.InvalidArgument {
		return fmt.Sprintf("%s%s. %s", hook.FaultPrefix, cause, consequence)
	}
	return fmt.Sprintf("%s%s. %s To mend it, a person should %srun `charter whoami` with the proxy's settings.", hook.FaultPrefix, cause, consequence, remedy)
}
