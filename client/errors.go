package client

import (
	"strings"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

// Reason returns the stable name that the server gave an error, such as "SELF_APPROVAL", or "" if
// it gave none. The error may be wrapped.
func Reason(err error) string {
	for _, detail := range status.Convert(err).Details() {
		if info, ok := detail.(*errdetails.ErrorInfo); ok {
			return info.GetReason()
		}
	}
	return ""
}

// invalidArgument refuses a request as the server would. The message starts with the field at fault.
func invalidArgument(message string) error {
	refusal, err := status.New(codes.InvalidArgument, message).WithDetails(&errdetails.ErrorInfo{Reason: "INVALID_FIELD"})
	if err != nil {
		return err
	}
	return refusal.Err()
}

// Permitted reports whether an action with this effect may run. An effect that this version of
// the package does not know is a denial.
func Permitted(effect charterv1.Effect) bool {
	return effect == charterv1.Effect_EFFECT_ALLOW || effect == charterv1.Effect_EFFECT_WARN
}

// DeniedError says that [Session.Guard] did not run an action because Charter did not permit it.
// Its text is fit to show to the agent.
type DeniedError struct {
	// Decision is Charter's answer. If its effect is EFFECT_ASK, guard the same action again once
	// a person has approved its escalation.
	Decision *charterv1.CheckActionResponse
}

func (e *DeniedError) Error() string {
	parts := []string{"action denied"}
	switch {
	case e.Decision.GetHalted():
		parts[0] = "session halted"
	case e.Decision.GetEffect() == charterv1.Effect_EFFECT_ASK:
		parts[0] = "action awaits approval of escalation " + e.Decision.GetEscalationId()
	}
	for _, violation := range e.Decision.GetViolations() {
		parts = append(parts, violation.GetRuleId()+": "+violation.GetMessage())
	}
	return strings.Join(parts, "; ")
}
