package model

import "fmt"

// ErrorKind classifies a refusal. The server maps each kind to one gRPC code.
type ErrorKind uint8

// The kinds of refusal.
const (
	KindInvalid ErrorKind = iota + 1
	KindNotFound
	KindExists
	KindPrecondition
	KindUnauthenticated
	KindForbidden
	KindOverloaded
	KindUnavailable
	KindDataLoss
)

// Error is a refusal whose message is fit to show to the caller.
type Error struct {
	Kind ErrorKind
	// Reason is a stable name in upper snake case, such as "SELF_APPROVAL".
	Reason  string
	Message string
	// Field is the request field at fault, if one is.
	Field string
	// Problems are the faults of a governance folder that was refused.
	Problems []Problem
	// Cause is for the server's log, and never shown to the caller.
	Cause error
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.Cause }

// Refuse returns an Error of the given kind.
func Refuse(kind ErrorKind, reason, format string, args ...any) error {
	return &Error{Kind: kind, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Invalid refuses a request because of one field, which the message names.
func Invalid(field, format string, args ...any) error {
	return &Error{Kind: KindInvalid, Reason: "INVALID_FIELD", Field: field, Message: field + ": " + fmt.Sprintf(format, args...)}
}
