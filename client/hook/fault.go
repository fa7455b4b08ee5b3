package hook

import (
	"errors"
	"fmt"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/status"

	"github.com/charter-governance/charter/client"
)

// FaultPrefix starts every message that reports a fault and not a verdict.
const FaultPrefix = "Charter fault, not a rule: "

// progress is how far the handling of an event has come, which decides the answer to a fault.
type progress struct {
	eventName string
	// callsSkill is set for a prompt that would load a skill.
	callsSkill bool
	client     *client.Client
}

// fault says what went wrong, what follows from it at this kind of event, and how to fix it.
func (p progress) fault(host Host, err error) reply {
	cause, remedy := p.diagnose(err)
	explain := func(consequence string) string {
		return fmt.Sprintf("%s%s. %s To mend it, a person should %srun `charter doctor` in this project.", FaultPrefix, cutBytes(cause, 2000), consequence, remedy)
	}
	switch kind := host.kindOf(p.eventName); {
	case kind == beforeTool, kind == beforeSkillShell:
		text := explain("The call is denied because it could not be checked; do not try another way round.")
		return reply{permission: deny, reason: text, notice: text}
	case kind == commandExpansion, p.callsSkill:
		return reply{block: true, reason: explain("The command is blocked because it could not be checked.")}
	case kind == afterTool, kind == afterFailedTool:
		return reply{notice: explain("The tool's result is not on record.")}
	case kind == turnEnd, kind == sessionEnd:
		return reply{notice: explain("The work of this turn is not verified.")}
	default:
		text := explain("No rules were delivered, and tools are denied while this lasts.")
		return reply{notice: text, context: text}
	}
}

// diagnose returns an error in plain words, and the step that comes before doctor, if there is one.
func (p progress) diagnose(err error) (cause, remedy string) {
	cause = err.Error()
	if failed, ok := errors.AsType[interface {
		error
		GRPCStatus() *status.Status
	}](err); ok {
		cause = failed.GRPCStatus().Message()
	}
	switch code := status.Code(err); {
	case client.Reason(err) == "DATABASE_UNAVAILABLE":
		return "the server is running, but its database is away", "bring Postgres back (the server's log says what failed), then "
	case client.Reason(err) == "DATABASE_WENT_BACK":
		return "the server's database has gone back to an earlier state, as after a restore", "have an admin read `charter audit gaps` and run `charter audit accept-gap`, then "
	case code == codes.DeadlineExceeded && p.client != nil && p.client.Conn().GetState() == connectivity.Ready:
		return "the server is running, but did not answer in time (" + cause + ")", "look at its log and its Postgres, then "
	case code == codes.Unavailable, code == codes.DeadlineExceeded:
		plain := strings.NewReplacer("connection error: desc = ", "", "transport: ", "", `"`, "").Replace(cause)
		return "the server did not answer (" + plain + ")", "start `charter serve` or correct CHARTER_ADDR, then "
	case code == codes.Unauthenticated, code == codes.PermissionDenied:
		return cause, "put a member's or an orchestrator's token in CHARTER_TOKEN, then "
	}
	return cause, ""
}
