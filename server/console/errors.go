package console

import (
	"errors"
	"net/http"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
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
	http.StatusInternalServerError: "Something went wrong",
}

// fail answers with the page of an error. The server writes its refusals for people, so they are shown as they are.
func (c *console) fail(v *visit, err error) {
	if status.Code(err) == codes.Unauthenticated {
		_ = v.askToSignIn(err) // A redirect cannot fail.
		return
	}
	page := c.pageErrorOf(v, err)
	title, ok := titleOfStatus[page.Status]
	if !ok {
		title = http.StatusText(page.Status)
	}
	if err := v.render(page.Status, "error", title, page); err != nil {
		http.Error(v.w, c.pageErrorOf(v, err).Message, http.StatusInternalServerError)
	}
}

func (c *console) pageErrorOf(v *visit, err error) *pageError {
	if own, ok := errors.AsType[*pageError](err); ok {
		return own
	}
	if code, ok := statusOfCode[status.Code(err)]; ok {
		return &pageError{Status: code, Message: sentence(status.Convert(err).Message())}
	}
	c.log.ErrorContext(v.ctx, "console page failed", "route", v.r.Pattern, "error", err)
	return &pageError{Status: http.StatusInternalServerError, Message: "The page could not be made. The server's log has the cause."}
}
