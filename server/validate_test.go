package server_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

func TestEveryRequestFieldIsBounded(t *testing.T) {
	t.Parallel()
	var inspect func(protoreflect.MessageDescriptor)
	inspect = func(message protoreflect.MessageDescriptor) {
		for i := range message.Fields().Len() {
			field := message.Fields().Get(i)
			has := func(option protoreflect.ExtensionType) bool { return proto.HasExtension(field.Options(), option) }
			if field.IsList() || field.IsMap() {
				assert.True(t, has(charterv1.E_MaxItems), "%s needs max_items", field.FullName())
			}
			switch kind := field.Kind(); {
			case kind == protoreflect.StringKind, kind == protoreflect.BytesKind, field.IsMap(),
				kind == protoreflect.MessageKind && field.Message().Name() == "Struct":
				assert.True(t, has(charterv1.E_MaxBytes), "%s needs max_bytes", field.FullName())
			case kind == protoreflect.Int32Kind && field.Name() != "exit_code", kind == protoreflect.Int64Kind:
				assert.True(t, has(charterv1.E_MaxValue), "%s needs max_value", field.FullName())
			case kind == protoreflect.MessageKind && field.Message().ParentFile().Package() == "charter.v1":
				inspect(field.Message())
			}
		}
	}
	for _, method := range charterMethods() {
		inspect(method.Input())
	}
}

func TestBadInputNamesItsFieldAndStoresNothing(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	conn, session := dialBare(t, s), s.Session(t)
	methods := map[protoreflect.Name]protoreflect.MethodDescriptor{}
	for _, method := range charterMethods() {
		methods[method.Name()] = method
	}
	before := servertest.Column[int64](t, s, `SELECT count(*) FROM charter.ledger`)

	for _, c := range []struct{ method, request, field string }{
		{"StartSession", `{}`, "agent"},
		{"StartSession", `{"agent":" "}`, "agent"},
		{"StartSession", `{"agent":"a\u0000"}`, "agent"},
		{"StartSession", `{"agent":"` + strings.Repeat("a", 129) + `"}`, "agent"},
		{"StartSession", `{"agent":"a","labels":{"k\u0000":"v"}}`, "labels"},
		{"StartSession", `{"agent":"a","workspace_root":"repo"}`, "workspace_root"},
		{"StartSession", `{"agent":"a","parent_id":"SESSION","workspace_id":"elsewhere"}`, "workspace_id"},
		{"CheckAction", `{"action":{"tool":"Bash","command":"ls"}}`, "session_id"},
		{"CheckAction", `{"session_id":"SESSION"}`, "action"},
		{"CheckAction", `{"session_id":"SESSION","action":{"command":"ls"}}`, "action.tool"},
		{"CheckAction", `{"session_id":"SESSION","action":{"tool":"Bash"}}`, "action.command"},
		{"CheckAction", `{"session_id":"SESSION","action":{"tool":"Write","content":"x"}}`, "action.path"},
		{"CheckAction", `{"session_id":"SESSION","action":{"tool":"Read","path":"a\u0000b"}}`, "action.path"},
		{"RecordResult", `{"session_id":"SESSION"}`, "decision_id"},
		{"RecordResult", `{"session_id":"SESSION","decision_id":"12"}`, "decision_id"},
		{"RouteRules", `{"max_rules":-1}`, "max_rules"},
		{"RouteRules", `{"paths":["a","\u0000"]}`, "paths[1]"},
		{"RouteRules", `{"only_new":true}`, "session_id"},
		{"ListSessions", `{"page_size":1001}`, "page_size"},
		{"ListSessions", `{"page_token":"!"}`, "page_token"},
		{"ListEscalations", `{"kinds":[99]}`, "kinds[0]"},
		{"Publish", `{"files":[{"text":"x"}]}`, "files[0].path"},
		{"Publish", `{"files":[{"path":"../constitution.md","text":"x"}]}`, "files"},
		{"CreateFleet", `{"name":"@org"}`, "name"},
		{"HaltFleet", `{"fleet":"@org","reason":"r"}`, "fleet"},
		{"CreatePrincipal", `{"name":"@charter","role":"ROLE_ADMIN","all_fleets":true}`, "name"},
		{"CreatePrincipal", `{"name":"x","role":"ROLE_AGENT","all_fleets":true}`, "role"},
		{"CreatePrincipal", `{"name":"x","role":"ROLE_ADMIN"}`, "fleets"},
		{"CreateToken", `{"principal":"admin","ttl":"-1s"}`, "ttl"},
	} {
		token := s.OrchestratorToken
		if roles := access[c.method].roles; roles == "admin" || roles == anyReader {
			token = s.AdminToken
		}
		_, err := callRaw(t, conn, token, methods[protoreflect.Name(c.method)], strings.ReplaceAll(c.request, "SESSION", session.ID))
		assert.Equal(t, codes.InvalidArgument, status.Code(err), "%s %s: %v", c.method, c.request, err)
		assert.True(t, strings.HasPrefix(status.Convert(err).Message(), c.field+": "), "%s %s: %v", c.method, c.request, err)
	}
	assert.Equal(t, before, servertest.Column[int64](t, s, `SELECT count(*) FROM charter.ledger`))
}

func TestAnInternalErrorShowsNoSQL(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	_, err := s.SQL(t).Exec(t.Context(), `ALTER TABLE charter.escalations RENAME TO gone`)
	require.NoError(t, err)
	_, err = s.Admin.Escalations.ListEscalations(t.Context(), &charterv1.ListEscalationsRequest{})
	requireRefusal(t, err, codes.Internal, "INTERNAL")
	assert.NotContains(t, err.Error(), "escalations")
}

func TestHealthAndReflectionNeedNoToken(t *testing.T) {
	t.Parallel()
	conn := dialBare(t, servertest.Start(t))
	health, err := grpc_health_v1.NewHealthClient(conn).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{})
	require.NoError(t, err)
	assert.Equal(t, grpc_health_v1.HealthCheckResponse_SERVING, health.GetStatus())

	stream, err := grpc_reflection_v1.NewServerReflectionClient(conn).ServerReflectionInfo(t.Context())
	require.NoError(t, err)
	require.NoError(t, stream.Send(&grpc_reflection_v1.ServerReflectionRequest{MessageRequest: &grpc_reflection_v1.ServerReflectionRequest_ListServices{}}))
	services, err := stream.Recv()
	require.NoError(t, err)
	for _, method := range charterMethods() {
		assert.Contains(t, services.String(), string(method.Parent().FullName()))
	}
}
