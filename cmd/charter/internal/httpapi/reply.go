package httpapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/charter-governance/charter/client"
	"github.com/charter-governance/charter/server/model"
)

// The reasons for which HTTP has a closer status than their code's.
const (
	reasonNoMethod   = "METHOD_NOT_FOUND"
	reasonNotPost    = "POST_REQUIRED"
	reasonCompressed = "REQUEST_COMPRESSED"
	reasonTooLarge   = "REQUEST_TOO_LARGE"
)

// maxMessageBytes keeps an error from repeating a large request.
const maxMessageBytes = 512

// encoding is that of the command line's --json.
var encoding = protojson.MarshalOptions{UseProtoNames: true, EmitDefaultValues: true}

// writeReply writes the answer of a unary call, or one line of a stream.
func (c *call) writeReply(reply proto.Message) error {
	text, err := encoding.Marshal(reply)
	if err != nil {
		return refuse(codes.Internal, "INTERNAL", "the answer cannot be written as JSON: %v", err)
	}
	_ = c.control.SetWriteDeadline(time.Now().Add(transferTimeout))
	if !c.method.IsStreamingServer() {
		c.w.Header().Set("Content-Type", "application/json")
		return c.writeLine(json.RawMessage(text))
	}
	if !c.streaming {
		c.streaming = true
		c.w.Header().Set("Content-Type", "application/x-ndjson")
		c.w.Header().Set("X-Accel-Buffering", "no") // nginx would hold lines back.
	}
	if err := c.writeLine(map[string]json.RawMessage{"result": text}); err != nil {
		return err
	}
	if err := c.control.Flush(); err != nil {
		return err
	}
	return c.control.SetWriteDeadline(time.Time{})
}

// writeLine also evens out the spacing, which protojson varies on purpose.
func (c *call) writeLine(value any) error {
	encoder := json.NewEncoder(c.w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// failure is an error as the caller reads it.
type failure struct {
	Code    string            `json:"code"`
	Reason  string            `json:"reason"`
	Message string            `json:"message"`
	Details []json.RawMessage `json:"details"`
}

// writeError writes the whole answer, or the last line of a stream that has begun.
func (c *call) writeError(err error) {
	s := status.Convert(err)
	f := failure{Code: code.Code(s.Code()).String(), Reason: client.Reason(err), Message: s.Message(), Details: []json.RawMessage{}}
	for _, detail := range s.Proto().GetDetails() {
		if text, err := encoding.Marshal(detail); err == nil {
			f.Details = append(f.Details, text)
		}
	}
	if !c.streaming {
		c.w.Header().Set("Content-Type", "application/json")
		if s.Code() == codes.Unauthenticated {
			c.w.Header().Set("WWW-Authenticate", "Bearer")
		}
		c.w.WriteHeader(httpStatus(s.Code(), f.Reason))
	}
	_ = c.writeLine(map[string]failure{"error": f}) // It fails only if the caller has gone.
}

// httpStatus follows google/rpc/code.proto.
func httpStatus(c codes.Code, reason string) int {
	switch reason {
	case reasonNoMethod:
		return http.StatusNotFound
	case reasonNotPost:
		return http.StatusMethodNotAllowed
	case reasonCompressed:
		return http.StatusUnsupportedMediaType
	case reasonTooLarge:
		return http.StatusRequestEntityTooLarge
	}
	switch c {
	case codes.InvalidArgument, codes.FailedPrecondition, codes.OutOfRange:
		return http.StatusBadRequest
	case codes.Unauthenticated:
		return http.StatusUnauthorized
	case codes.PermissionDenied:
		return http.StatusForbidden
	case codes.NotFound:
		return http.StatusNotFound
	case codes.AlreadyExists, codes.Aborted:
		return http.StatusConflict
	case codes.ResourceExhausted:
		return http.StatusTooManyRequests
	case codes.Canceled:
		return 499 // Client Closed Request, which net/http does not name.
	case codes.Unimplemented:
		return http.StatusNotImplemented
	case codes.Unavailable:
		return http.StatusServiceUnavailable
	case codes.DeadlineExceeded:
		return http.StatusGatewayTimeout
	}
	return http.StatusInternalServerError
}

// refuse makes an error of this package's own, in the form of the server's.
func refuse(c codes.Code, reason, format string, args ...any) error {
	plain := status.New(c, model.Clip(fmt.Sprintf(format, args...), maxMessageBytes))
	detailed, err := plain.WithDetails(&errdetails.ErrorInfo{Domain: "charter", Reason: reason})
	if err != nil {
		return plain.Err()
	}
	return detailed.Err()
}

func malformed(format string, args ...any) error {
	return refuse(codes.InvalidArgument, "REQUEST_MALFORMED", format, args...)
}
