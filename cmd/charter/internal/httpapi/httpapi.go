// Package httpapi serves every RPC as JSON over HTTP. It is a gRPC client of the server, so a call
// meets the same authentication, quotas, validation and ledger as any other.
//
// The transcoders in common use want a protocol's own headers, which `curl -d` does not send, read
// a body before they know its sender, and round large numbers.
package httpapi

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"
)

// Prefix starts the path of every RPC.
const Prefix = "/charter.v1."

// transferTimeout is how long a known caller has to send a large request, and anyone to take one reply.
const transferTimeout = 2 * time.Minute

// forwarded names the only headers that reach the server, with the most bytes of each. A cookie is not among them.
var forwarded = map[string]int{"authorization": 24 << 10, "traceparent": 512, "tracestate": 512}

type handler struct {
	conn    grpc.ClientConnInterface
	origins *http.CrossOriginProtection
	budget  *budget
}

// New returns the handler of the paths that start with Prefix.
func New(conn grpc.ClientConnInterface) http.Handler {
	return &handler{conn: conn, origins: http.NewCrossOriginProtection(), budget: newBudget(maxRequestBytes)}
}

// call is one HTTP request on its way through an RPC.
type call struct {
	*handler
	method  protoreflect.MethodDescriptor
	w       http.ResponseWriter
	r       *http.Request
	control *http.ResponseController
	// payer is set once the server has vouched for the token.
	payer *payer
	// streaming is set once a line of a stream is written, and with it the HTTP status.
	streaming bool
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	c := &call{handler: h, method: findMethod(r.URL.Path), w: w, r: r, control: http.NewResponseController(w)}
	ctx := metadata.NewOutgoingContext(r.Context(), metadataOf(r.Header))
	err := c.check()
	switch {
	case err != nil:
	case c.method.IsStreamingClient():
		err = c.serveRequestStream(ctx)
	default:
		err = c.serveRequest(ctx)
	}
	// This also bounds what net/http writes once the handler has returned.
	_ = c.control.SetWriteDeadline(time.Now().Add(transferTimeout))
	if err != nil {
		c.writeError(err)
	}
}

// findMethod returns the RPC at a path, or nil.
func findMethod(path string) protoreflect.MethodDescriptor {
	service, method, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	found, _ := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(service))
	if found, ok := found.(protoreflect.ServiceDescriptor); ok && strings.HasPrefix(path, Prefix) {
		return found.Methods().ByName(protoreflect.Name(method))
	}
	return nil
}

// metadataOf leaves out a header that is repeated or that gRPC cannot carry, so that the server answers as if it were missing.
func metadataOf(header http.Header) metadata.MD {
	md := metadata.MD{}
	for name, limit := range forwarded {
		values := header.Values(name)
		if len(values) == 1 && len(values[0]) <= limit && !strings.ContainsFunc(values[0], func(r rune) bool { return r < ' ' || r > '~' }) {
			md[name] = values
		}
	}
	return md
}

// check refuses what is no call at all. It ignores Content-Type, since curl calls every body a form.
func (c *call) check() error {
	switch encoding := c.r.Header.Get("Content-Encoding"); {
	case c.method == nil:
		return refuse(codes.Unimplemented, reasonNoMethod, "%s is no RPC; a path is %sSERVICE/METHOD", c.r.URL.Path, Prefix)
	case c.r.Method != http.MethodPost:
		c.w.Header().Set("Allow", http.MethodPost)
		return refuse(codes.Unimplemented, reasonNotPost, "call an RPC with POST, not %s", c.r.Method)
	case c.origins.Check(c.r) != nil:
		return refuse(codes.PermissionDenied, "CROSS_ORIGIN", "a page of another site may not call the API")
	case encoding != "" && encoding != "identity":
		return refuse(codes.Unimplemented, reasonCompressed, "compressed requests are not supported")
	case c.r.URL.RawQuery != "":
		return malformed("the URL has a query; send the request's fields as JSON in the body")
	}
	return nil
}

// serveRequest runs an RPC that takes one request.
func (c *call) serveRequest(ctx context.Context) error {
	text, release, err := c.readBody(ctx)
	defer release()
	if err != nil {
		return err
	}
	c.liftDeadlines()
	request := newMessage(c.method.Input())
	if err := decode(text, 1, request); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := c.open(ctx)
	if err != nil {
		return err
	}
	if err := stream.SendMsg(request); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	return c.relayReplies(stream)
}

// serveRequestStream runs an RPC that takes a request from each line of the body, and answers while it reads.
func (c *call) serveRequestStream(ctx context.Context) error {
	// The call may end with part of its body unread.
	c.w.Header().Set("Connection", "close")
	// Otherwise net/http would wait for the end of the body before it wrote an answer.
	if err := c.control.EnableFullDuplex(); err != nil {
		return err
	}
	if err := c.identify(ctx); err != nil {
		return err
	}
	c.liftDeadlines()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := c.open(ctx)
	if err != nil {
		return err
	}
	sent := make(chan error, 1)
	go func() {
		sent <- c.sendLines(ctx, stream)
		// After a bad line too, so that the lines before it get their answers.
		_ = stream.CloseSend()
	}()
	err = c.relayReplies(stream)
	// The body may not be read once the handler has returned.
	cancel()
	_ = c.control.SetReadDeadline(time.Now())
	if sendErr := <-sent; err == nil {
		return sendErr
	}
	return err
}

// liftDeadlines frees a call from the listener's timeouts, which would cut a wait or a stream short.
// The server bounds the time of every other call.
func (c *call) liftDeadlines() {
	_ = c.control.SetReadDeadline(time.Time{})
	_ = c.control.SetWriteDeadline(time.Time{})
}

func (c *call) open(ctx context.Context) (grpc.ClientStream, error) {
	kind := &grpc.StreamDesc{ClientStreams: c.method.IsStreamingClient(), ServerStreams: c.method.IsStreamingServer()}
	return c.conn.NewStream(ctx, kind, c.r.URL.Path)
}

func (c *call) relayReplies(stream grpc.ClientStream) error {
	for {
		reply := newMessage(c.method.Output())
		if err := stream.RecvMsg(reply); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := c.writeReply(reply); err != nil || !c.method.IsStreamingServer() {
			return err
		}
	}
}

// newMessage prefers the generated type, which is faster.
func newMessage(descriptor protoreflect.MessageDescriptor) proto.Message {
	if generated, err := protoregistry.GlobalTypes.FindMessageByName(descriptor.FullName()); err == nil {
		return generated.New().Interface()
	}
	return dynamicpb.NewMessage(descriptor)
}
