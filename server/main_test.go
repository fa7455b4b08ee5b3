package server_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/store/storetest"
)

func TestMain(m *testing.M) { storetest.Main(m) }

const (
	allow = charterv1.Effect_EFFECT_ALLOW
	warn  = charterv1.Effect_EFFECT_WARN
	ask   = charterv1.Effect_EFFECT_ASK
	deny  = charterv1.Effect_EFFECT_DENY
)

// requireRefusal asserts an error's code and its ErrorInfo reason.
func requireRefusal(t *testing.T, err error, code codes.Code, reason string) {
	t.Helper()
	require.Equal(t, code, status.Code(err), "%v", err)
	require.Equal(t, reason, client.Reason(err), "%v", err)
}

// requireEffect checks an action, and asserts its effect and the rules that it breaks.
func requireEffect(t *testing.T, session *client.Session, action *charterv1.Action, want charterv1.Effect, rules ...string) *charterv1.CheckActionResponse {
	t.Helper()
	decision, err := session.Check(t.Context(), action)
	require.NoError(t, err)
	require.Equal(t, want, decision.GetEffect(), "%v: %v", action, decision)
	var broken []string
	for _, violation := range decision.GetViolations() {
		broken = append(broken, violation.GetRuleId())
	}
	require.ElementsMatch(t, rules, broken)
	return decision
}

// perform checks an action that must be allowed, and records its result.
func perform(t *testing.T, session *client.Session, action *charterv1.Action, exitCode int, output string) {
	t.Helper()
	decision := requireEffect(t, session, action, allow)
	_, err := session.Record(t.Context(), decision.GetDecisionId(), client.Result{ExitCode: &exitCode, Output: output})
	require.NoError(t, err)
}
