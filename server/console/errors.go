package console

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/charter-governance/charter/server/model"
)

// pageError is an error as its page shows it.
type pageError struct {
	Status  int
	Message string
}

func (r *pageError) Error() string { return r.Message }

func refuse(code int, message string) error { return &pageError{Status: code, Message: message} }

var (
	errUnknownButton = refuse(http.StatusBadRequest, "The form does not say what to do.")
	errNoneSelected  = refuse(http.StatusBadRequest, "Nothing was selected. Tick at least one row.")
)

var statusOfCode = map[codes.Code]int{
	codes.InvalidArgument:    http.StatusBadRequest,
	codes.NotFound:           http.StatusNotFound,
	codes.AlreadyExists:      http.StatusConflict,
	codes.FailedPrecondition: http.StatusConflict,
	codes.PermissionDenied:   http.StatusForbidden,
	codes.ResourceExhausted:  http.StatusTooManyRequests,
	codes.Unavailable:        http.StatusServiceUnavailable,
	codes.DeadlineExceeded:   http.StatusGatewayTimeout,
	codes.Canceled:           http.StatusRequestTimeout,
}

var titleOfStatus = map[int]string{
	http.StatusBadRequest:          "Check what you sent",
	http.StatusForbidden:           "Not allowed",
	http.StatusNotFound:            "Not found",
	http.StatusConflict:            "That cannot be done now",
	http.StatusGone:                "This page is out of date",
	http.StatusInternalServerError: "Something went wrong",
}

// fail answers with the page of an error. The server writes its refusals for people, so they are shown as they are.
func (c *console) fail(v *visit, err error) {
	if status.Code(err) == codes.Unauthenticated {
		_ = v.askToSignIn(err) // A redirect cannot fail.
		return
	}
	page := c.pageErrorOf(v, err)
	v.Problem = nil
	title, ok := titleOfStatus[page.Status]
	if !ok {
		title = http.StatusText(page.Status)
	}
	if err := v.render(page.Status, "error", title, page); err != nil {
		http.Error(v.w, c.pageErrorOf(v, err).Message, http.StatusInternalServerError)
	}
}

func (c *console) pageErrorOf(v *visit, err error) *pageError {
	if refusal := refusalOf(err); refusal != nil {
		return refusal
	}
	c.log.ErrorContext(v.ctx, "console page failed", "route", v.r.Pattern, "error", err)
	return &pageError{Status: http.StatusInternalServerError, Message: "The page could not be made. The server's log has the cause."}
}

// refusalOf returns nil unless the error was written for a person to read.
func refusalOf(err error) *pageError {
	if own, ok := errors.AsType[*pageError](err); ok {
		return own
	}
	if code, ok := statusOfCode[status.Code(err)]; ok {
		return &pageError{Status: code, Message: messageOf(err)}
	}
	return nil
}

// fieldLabels holds the API's fields that the pages call by another name.
var fieldLabels = map[string]string{
	"page_token": "page in the address", "started_by": "person", "from_revision": "revision", "paths": "list of files", "id": "name in the address",
}

// messageOf returns the server's refusal as a sentence. One about a field starts with the field's
// name in the API, as in "reject[0].reason: is required", which means nothing on a page.
func messageOf(err error) string {
	refusal := status.Convert(err)
	for _, detail := range refusal.Details() {
		bad, ok := detail.(*errdetails.BadRequest)
		if !ok || len(bad.GetFieldViolations()) == 0 {
			continue
		}
		field := bad.GetFieldViolations()[0].GetField()
		cause := strings.TrimPrefix(refusal.Message(), field+": ")
		if !model.HasAnyPrefix(cause, "is ", "has ", "holds ", "must ") {
			return sentence(cause)
		}
		name, _, _ := strings.Cut(field[strings.LastIndex(field, ".")+1:], "[")
		return sentence("the " + cmp.Or(fieldLabels[name], word(name)) + " " + cause)
	}
	return sentence(refusal.Message())
}
