package httpapi

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

const (
	// smallRequestBytes is the most that is read before the server has vouched for the token.
	smallRequestBytes = 32 << 10
	// maxRequestBytes is the server's own limit in base64. The server applies that one after decoding.
	maxRequestBytes = 64 << 20
)

// identify has the server vouch for the token, before the caller is given memory or time.
func (c *call) identify(ctx context.Context) error {
	if c.payer != nil {
		return nil
	}
	caller, err := charterv1.NewAccessServiceClient(c.conn).WhoAmI(ctx, &charterv1.WhoAmIRequest{})
	if err != nil {
		return err
	}
	c.payer = newPayer(c.r.Header.Get("Authorization"), caller.GetPrincipal().GetRole())
	_ = c.control.SetReadDeadline(time.Now().Add(transferTimeout))
	return nil
}

// readBody reads a body that is one request. Call release when the request is done with, also after an error.
func (c *call) readBody(ctx context.Context) (text []byte, release func(), _ error) {
	request := &buffer{call: c}
	// A stated length is judged first, so that a client that waits for "100 Continue" sends nothing in vain.
	if err := request.allow(ctx, c.r.ContentLength); err != nil {
		return nil, request.release, err
	}
	_, err := request.fill(ctx, bufio.NewReader(c.r.Body), false)
	return request.text, request.release, err
}

// sendLines sends each line of the body as a request, until the body or the stream ends.
func (c *call) sendLines(ctx context.Context, stream grpc.ClientStream) error {
	body := bufio.NewReader(c.r.Body)
	// gRPC may hold a request until it accepts the next, so each is paid for until then.
	previous := &buffer{call: c}
	defer func() { previous.release() }()
	for number, more := 1, true; more; number++ {
		line := &buffer{call: c}
		var err error
		if more, err = line.fill(ctx, body, true); err == nil && len(bytes.TrimSpace(line.text)) == 0 {
			line.release()
			continue
		}
		request := newMessage(c.method.Input())
		if err == nil {
			err = decode(line.text, number, request)
		}
		if err == nil {
			err = stream.SendMsg(request)
		}
		previous.release()
		previous, line.text = line, nil
		if errors.Is(err, io.EOF) {
			break // The stream has ended, and whoever receives from it learns why.
		} else if err != nil {
			return err
		}
	}
	return nil
}

// buffer is the text of one request. Past smallRequestBytes, its bytes are paid for as they arrive.
type buffer struct {
	call *call
	text []byte
	paid int
}

// allow says whether the caller may send a request of this size.
func (b *buffer) allow(ctx context.Context, size int64) error {
	if size <= smallRequestBytes {
		return nil
	}
	if err := b.call.identify(ctx); err != nil {
		return err
	}
	if size > maxRequestBytes {
		return refuse(codes.ResourceExhausted, reasonTooLarge, "the request has more than %d bytes of JSON", maxRequestBytes)
	}
	return nil
}

// fill reads to the end of the body, or of a line, and reports whether the body goes on.
func (b *buffer) fill(ctx context.Context, body *bufio.Reader, oneLine bool) (more bool, _ error) {
	for {
		part, readErr := body.ReadSlice('\n')
		size := len(b.text) + len(part)
		if err := b.allow(ctx, int64(size)); err != nil {
			return false, err
		}
		if size > smallRequestBytes {
			if !b.call.budget.take(b.call.payer, size-b.paid) {
				return false, refuse(codes.ResourceExhausted, "TOO_MANY_BYTES", "too many large requests are in flight; try again shortly")
			}
			b.paid = size
		}
		b.text = append(b.text, part...)
		switch {
		case errors.Is(readErr, io.EOF):
			return false, nil
		case readErr != nil && !errors.Is(readErr, bufio.ErrBufferFull):
			return false, malformed("the request was cut short, or took too long to arrive")
		case readErr == nil && oneLine:
			return true, nil
		}
	}
}

func (b *buffer) release() {
	if b.paid > 0 {
		b.call.budget.give(b.call.payer, b.paid)
		b.paid = 0
	}
}
