package server

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// entryKinds reads the constants from their source, so that a new kind is tested without being listed again.
func entryKinds(t *testing.T) (kinds []string) {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), "model/entries.go", nil, 0)
	require.NoError(t, err)
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.ValueSpec); ok {
			if typeName, ok := spec.Type.(*ast.Ident); ok && typeName.Name == "EntryKind" {
				kind, err := strconv.Unquote(spec.Values[0].(*ast.BasicLit).Value)
				require.NoError(t, err)
				kinds = append(kinds, kind)
			}
		}
	}
	return kinds
}

func eventOf(kind string, body []byte) protoreflect.Message {
	return eventToProto(store.Event{Receipt: store.Receipt{Hash: make([]byte, 32)}, Kind: model.EntryKind(kind), Body: body}).ProtoReflect()
}

func TestEveryKindOfEventHasAPayload(t *testing.T) {
	t.Parallel()
	kinds := entryKinds(t)
	assert.Len(t, kinds, payloadFields.Len())
	for _, kind := range kinds {
		event := eventOf(kind, []byte(`{}`))
		payload := event.WhichOneof(event.Descriptor().Oneofs().ByName("payload"))
		if assert.NotNil(t, payload, "Event.payload has no field %s", kind) {
			assert.EqualValues(t, kind, payload.Name())
		}
	}
}

func TestPayloadsHaveAFieldForEveryKeyOfTheBody(t *testing.T) {
	t.Parallel()
	bodies := map[protoreflect.Name]any{
		"EmptyEvent": struct{}{}, "HaltEvent": model.Reasoned{}, "DecisionEvent": model.Decision{}, "ResultEvent": model.RecordedResult{},
		"DeliveryEvent": model.Delivery{}, "VerdictEvent": model.RecordedVerdict{}, "SessionStartedEvent": model.SessionStarted{},
		"EscalationRaisedEvent": model.EscalationRaised{}, "EscalationResolvedEvent": model.EscalationResolved{}, "EscalationVotedEvent": model.EscalationVoted{},
		"PublishedEvent": model.Published{}, "PrincipalEvent": model.PrincipalChanged{}, "TokenEvent": model.TokenChanged{},
		"SQLLoginEvent": model.SQLLoginChanged{}, "SigningKeyEvent": model.SigningKeyCreated{}, "LedgerPrunedEvent": model.LedgerPruned{},
		"SessionCarriedOnEvent": model.SessionCarriedOn{},
		"TextErasedEvent":       model.TextErased{}, "SkillChangedEvent": model.SkillChanged{}, "SkillActivatedEvent": model.SkillActivated{},
		"ExceptionGrantedEvent": model.ExceptionGranted{}, "ExceptionRevokedEvent": model.ExceptionRevoked{},
		"WebhookEvent": model.WebhookChanged{}, "GapFoundEvent": model.GapFound{}, "GapAcceptedEvent": model.GapAccepted{},
	}
	for i := range payloadFields.Len() {
		message := payloadFields.Get(i).Message()
		require.Contains(t, bodies, message.Name())
		assertCovers(t, message, reflect.TypeOf(bodies[message.Name()]))
	}
}

func assertCovers(t *testing.T, message protoreflect.MessageDescriptor, body reflect.Type) {
	t.Helper()
	for _, member := range reflect.VisibleFields(body) {
		key, _, _ := strings.Cut(member.Tag.Get("json"), ",")
		if member.Anonymous || key == "-" || key == "facts" {
			continue
		}
		field := fieldForKey(message, key)
		if !assert.NotNil(t, field, "%s has no field for the key %q", message.Name(), key) {
			continue
		}
		inner := member.Type
		if inner.Kind() == reflect.Slice || inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		if inner.Kind() == reflect.Struct && inner != reflect.TypeFor[time.Time]() {
			assertCovers(t, field.Message(), inner)
		}
	}
}

func TestPayloadsCarryTheBodysValues(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		kind string
		body any
		want string
	}{
		{"decision",
			model.Decision{Action: model.Action{Tool: "refund", Arguments: map[string]any{"rules": 2}}, Effect: model.Deny, RuleIDs: []string{"cap"}, Revision: 3},
			`{"action": {"tool": "refund", "arguments": {"rules": 2}}, "effect": "EFFECT_DENY", "ruleIds": ["cap"], "revision": "3"}`},
		{"result",
			model.RecordedResult{DecisionSeq: 7, ExitCode: new(0), Facts: model.ResultFacts{Runs: []model.RunResult{{Check: "tests", Status: model.RunPassed}}}},
			`{"decisionSeq": "7", "exitCode": 0, "facts": {"runs": [{"check": "tests", "status": "CHECK_STATUS_PASSED"}]}}`},
		{"verdict",
			model.GateVerdict{Outcome: model.Rejected, Findings: []model.GateFinding{{Mode: model.PhantomVerification, Seq: 4, FalseClaim: true}}},
			`{"outcome": "OUTCOME_REJECTED", "findings": [{"failureMode": "FAILURE_MODE_PHANTOM_VERIFICATION", "citedSeq": "4", "falseClaim": true}]}`},
		{"session_started", model.SessionStarted{Labels: map[string]string{"team": "web"}}, `{"labels": {"team": "web"}}`},
		{"ledger_pruned", model.LedgerPruned{Before: time.Unix(86400, 5e8).UTC()}, `{"before": "1970-01-02T00:00:00.500Z"}`},
		{"decision", json.RawMessage(`{"call_id": "kept", "effect": 1, "rules": {}, "revision": "x", "action": null}`), `{"callId": "kept", "action": {}}`},
	} {
		body, err := json.Marshal(c.body)
		require.NoError(t, err)
		got, err := protojson.Marshal(eventOf(c.kind, body).Get(payloadFields.ByName(protoreflect.Name(c.kind))).Message().Interface())
		require.NoError(t, err)
		assert.JSONEq(t, c.want, string(got))
	}
}
