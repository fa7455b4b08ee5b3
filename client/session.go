package client

import (
	"context"
	"errors"
	"fmt"
	"strings"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

// maxOutputBytes is the most output that RecordResult accepts.
const maxOutputBytes = 16 << 20

// maxFailureBytes is how much of its end may be sent to find rules by.
const maxFailureBytes = 16 << 10

// Session is a handle on one agent's session. It is safe for concurrent use.
type Session struct {
	// ID is Charter's id for the session.
	ID string

	// AgentToken is the token to hand to the agent itself. Only [Client.StartSession] sets it.
	AgentToken string

	client *Client
}

// StartSession starts a session, or finds the one that has the request's external id. Only with
// an external id is the call safe to repeat, and so retried.
func (c *Client) StartSession(ctx context.Context, req *charterv1.StartSessionRequest) (*Session, error) {
	started, err := c.Sessions.StartSession(ctx, req)
	if err != nil {
		return nil, err
	}
	return &Session{ID: started.GetSession().GetId(), AgentToken: started.GetAgentToken(), client: c}, nil
}

// Session returns a handle on a session that exists already. It makes no call.
func (c *Client) Session(id string) *Session { return &Session{ID: id, client: c} }

// Check asks whether an action may run. A denial is an answer, not an error: see [Permitted].
func (s *Session) Check(ctx context.Context, action *charterv1.Action) (*charterv1.CheckActionResponse, error) {
	return s.client.Actions.CheckAction(ctx, &charterv1.CheckActionRequest{SessionId: s.ID, Action: action})
}

// Result is what happened when an action ran.
type Result struct {
	// ExitCode is nil when it is not known, which Charter never takes for zero.
	ExitCode *int

	// Output is standard output and error. It may hold any bytes; past 16 MiB its middle is left out.
	Output string

	// Background says that the action is still running, and so proves nothing.
	Background bool

	// JUnitXML is the report that the run wrote, if any.
	JUnitXML string

	// WorkspaceDigest is any digest of the workspace's files as the action ended.
	WorkspaceDigest string

	// WantRules asks for the rules about the failure, if the action failed. Set it only if you show the
	// agent the context that [Session.Record] returns, since they then count as delivered.
	WantRules bool
}

// Record records the result of a permitted action. It needs an orchestrator's token.
func (s *Session) Record(ctx context.Context, decisionID string, result Result) (*charterv1.RecordResultResponse, error) {
	req := &charterv1.RecordResultRequest{
		SessionId:       s.ID,
		DecisionId:      decisionID,
		Output:          fitOutput(result.Output),
		Background:      result.Background,
		JunitXml:        result.JUnitXML,
		WorkspaceDigest: result.WorkspaceDigest,
	}
	if result.ExitCode != nil {
		req.ExitCode = new(int32(*result.ExitCode))
	}
	if result.WantRules {
		req.FailureText = strings.ToValidUTF8(result.Output[max(0, len(result.Output)-maxFailureBytes):], "")
	}
	return s.client.Evidence.RecordResult(ctx, req)
}

// Guard checks an action, calls run only if it is permitted, and records the result. It records
// also when run fails or ctx ends meanwhile, since the action may have had its effect.
//
// The error is a [*DeniedError] if the action is not permitted. Any other error comes from the
// check, from run or from the recording. The decision is nil only if the check failed; show the
// agent its violations and context.
func (s *Session) Guard(ctx context.Context, action *charterv1.Action, run func(context.Context) (Result, error)) (*charterv1.CheckActionResponse, error) {
	decision, err := s.Check(ctx, action)
	if err != nil {
		return nil, fmt.Errorf("check the action: %w", err)
	}
	if !Permitted(decision.GetEffect()) {
		return decision, &DeniedError{Decision: decision}
	}
	result, runErr := run(ctx)
	result.WantRules = false // The answer to the result is not returned.
	if _, err := s.Record(context.WithoutCancel(ctx), decision.GetDecisionId(), result); err != nil {
		return decision, errors.Join(runErr, fmt.Errorf("record the result of an action that ran: %w", err))
	}
	return decision, runErr
}

// Verify checks a completion report against the recorded actions and results. A rejection is an answer, not an error.
func (s *Session) Verify(ctx context.Context, report *charterv1.Report) (*charterv1.VerifyEvidenceResponse, error) {
	return s.client.Evidence.VerifyEvidence(ctx, &charterv1.VerifyEvidenceRequest{SessionId: s.ID, Report: report})
}

// End ends the session and its descendants. Work with no accepted report is recorded as unverified.
func (s *Session) End(ctx context.Context) (*charterv1.EndSessionResponse, error) {
	return s.client.Sessions.EndSession(ctx, &charterv1.EndSessionRequest{SessionId: s.ID})
}

// fitOutput makes a program's output a string that protobuf and the server accept. It keeps the
// end, where test runners print their totals.
func fitOutput(output string) string {
	output = strings.ToValidUTF8(output, replacement)
	if len(output) <= maxOutputBytes {
		return output
	}
	const gap = "\n[output left out]\n"
	half := (maxOutputBytes - len(gap)) / 2
	return strings.ToValidUTF8(output[:half]+gap+output[len(output)-half:], "")
}
