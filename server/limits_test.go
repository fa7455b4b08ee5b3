package server_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/structpb"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

func TestAHeavyCommandGetsAVerdictOrARefusal(t *testing.T) {
	t.Parallel()
	session := servertest.Start(t).Session(t)
	requireEffect(t, session, servertest.Bash("echo $((1"+strings.Repeat("+1", 650_000)+"))"), deny, "charter/too-large")
	requireEffect(t, session, servertest.Bash(strings.Repeat("cd a; touch b;", 9000)), deny, "charter/too-large")
	requireEffect(t, session, servertest.Bash(strings.Repeat("touch b;", 2000)), allow)
}

func TestArgumentsWithTooManyValuesAreNotDecoded(t *testing.T) {
	t.Parallel()
	session := servertest.Start(t).Session(t)
	call := func(values int) *charterv1.Action {
		arguments, err := structpb.NewStruct(map[string]any{"rows": slices.Repeat([]any{true}, values)})
		require.NoError(t, err)
		return &charterv1.Action{Tool: "chart", Arguments: arguments}
	}
	requireEffect(t, session, call(100_000), allow)
	_, err := session.Check(t.Context(), call(200_000))
	requireRefusal(t, err, codes.ResourceExhausted, "REQUEST_TOO_LARGE")
}
