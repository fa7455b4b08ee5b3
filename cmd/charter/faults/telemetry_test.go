package faults_test

import (
	"context"
	"encoding/hex"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/charter-governance/charter/client"
	"github.com/charter-governance/charter/server/servertest"
	"github.com/charter-governance/charter/store/storetest"
)

func TestMetrics(t *testing.T) {
	t.Parallel()
	p := serve(t)
	for _, series := range []string{`charter_decisions_total{effect="ask"}`, `charter_decisions_total{effect="deny"}`,
		`charter_call_errors_total{code="UNAVAILABLE"}`, `charter_streamed_check_errors_total{code="UNAVAILABLE"}`,
	} {
		assert.Zero(t, p.metric(t, series), "%s exists before its first event", series)
	}
	session := p.Session(t)
	streamed := streaming(t, p.Server)
	effectOf(t, session, harmless)
	effectOf(t, session, forcePush)
	effectOf(t, streamed.Session(session.ID), harmless)
	require.Error(t, errOf(session.Check(t.Context(), nil)))
	require.Error(t, errOf(streamed.Session(session.ID).Check(t.Context(), nil)))

	// What is counted in the database may be a scrape behind.
	eventually(t, "the violation is counted", func() bool {
		_, page := p.get(t, "/metrics")
		return strings.Contains(page, "\n"+`charter_open_items{fleet="default",kind="violation"} 1`)
	})
	for series, want := range map[string]float64{
		`charter_call_duration_seconds_count{code="OK",method="charter.v1.ActionService/CheckAction"}`:               2,
		`charter_call_duration_seconds_count{code="INVALID_ARGUMENT",method="charter.v1.ActionService/CheckAction"}`: 1,
		`charter_streamed_check_errors_total{code="INVALID_ARGUMENT"}`:                                               1,
		`charter_decisions_total{effect="allow"}`:                                                                    2,
		`charter_decisions_total{effect="deny"}`:                                                                     1,
		`charter_call_errors_total{code="INVALID_ARGUMENT"}`:                                                         1,
		`charter_commit_queued`:                                0,
		`charter_open_items{fleet="default",kind="violation"}`: 1,
	} {
		assert.InDelta(t, want, p.metric(t, series), 0, series)
	}
	for _, series := range []string{`charter_commit_entries_sum`, `charter_commit_duration_seconds_sum`, `charter_pool_connections{state="idle"}`, `charter_pool_wait_seconds_total`,
		`charter_open_items_oldest_age_seconds{fleet="default",kind="violation"}`,
	} {
		assert.Positive(t, p.metric(t, series), series)
	}
}

func TestAGaugeSaysThatTheDatabaseIsAway(t *testing.T) {
	t.Parallel()
	p, l := serveOverLink(t)
	counted := func() bool {
		_, page := p.get(t, "/metrics")
		return strings.Contains(page, "charter_admin_token_remaining_seconds")
	}
	eventually(t, "tokens are counted", counted)
	assert.InDelta(t, 1, p.metric(t, "charter_database_up"), 0)
	l.goSilent(t)
	eventually(t, "the gauge falls", func() bool { return p.metric(t, "charter_database_up") == 0 })
	assert.False(t, counted(), "no old value is served")
	l.mend(t)
	eventually(t, "the gauge rises", func() bool { return p.metric(t, "charter_database_up") == 1 })
}

func TestBadTelemetrySettingsOnlyWarn(t *testing.T) {
	t.Parallel()
	c := spanCollector{exports: make(chan *collector.ExportTraceServiceRequest, 16)}
	bad := []string{
		"OTEL_TRACES_EXPORTER=zipkin", "OTEL_EXPORTER_OTLP_PROTOCOL=thrift", "OTEL_SDK_DISABLED=yes", "OTEL_RESOURCE_ATTRIBUTES=team",
		"OTEL_TRACES_SAMPLER=xray", "OTEL_BSP_MAX_QUEUE_SIZE=99999999999999999", "OTEL_BSP_SCHEDULE_DELAY=5s",
		"OTEL_EXPORTER_OTLP_COMPRESSION=zstd", "OTEL_EXPORTER_OTLP_TIMEOUT=-1", "OTEL_EXPORTER_OTLP_HEADERS=Bearer collector-secret",
	}
	p := launch(t, t.TempDir(), storetest.URL(t), append(bad, "OTEL_EXPORTER_OTLP_ENDPOINT="+c.listen(t, "http/protobuf"))).await(t).connect(t)
	effectOf(t, p.Session(t), harmless)
	assert.InDelta(t, 1, p.metric(t, `charter_decisions_total{effect="allow"}`), 0)
	p.stop(t)

	assert.NotEmpty(t, c.exports, "the defaults stand in, so traces still arrive")
	for _, setting := range bad {
		name, _, _ := strings.Cut(setting, "=")
		assert.Regexp(t, `"level":"WARN".*`+name, p.log(t))
	}
	assert.NotRegexp(t, `(?m)^[^{\n]|collector-secret`, p.log(t), "every line is JSON, and none holds a header")
}

func TestTheLogHoldsNoSecret(t *testing.T) {
	t.Parallel()
	direct := storetest.URL(t)
	b := newBridge(t, direct)
	if b.target.Password == "" {
		b.target.Password = "ignored-by-this-postgres"
	}
	p := serveOn(t, t.TempDir(), b.urlAt(b.addr.String()), "--log-level", "debug")
	session, stranger := p.Session(t), "charter_NEVERISSUED"
	require.Error(t, errOf(dial(t, p.Addr, client.Options{Token: stranger}).Session(session.ID).Check(t.Context(), harmless)))
	holdHead(t, p.Server)
	require.Error(t, errOf(p.Orchestrator.StartSession(t.Context(), newAgent)))
	refused, err := run(t, "serve", "--log-level", "debug", "--database-url", b.urlAt(b.addr.String())+"&dbname=absent")
	require.Error(t, err)

	assert.Contains(t, p.log(t), `"level":"DEBUG"`)
	for _, secret := range []string{p.AdminToken, p.OrchestratorToken, session.AgentToken, stranger, b.target.Password} {
		assert.NotContains(t, p.log(t)+refused, secret)
	}
}

// spanCollector receives OTLP over gRPC and over HTTP.
type spanCollector struct {
	collector.UnimplementedTraceServiceServer
	exports chan *collector.ExportTraceServiceRequest
}

func (c spanCollector) Export(_ context.Context, export *collector.ExportTraceServiceRequest) (*collector.ExportTraceServiceResponse, error) {
	c.exports <- export
	return &collector.ExportTraceServiceResponse{}, nil
}

func (c spanCollector) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	export := &collector.ExportTraceServiceRequest{}
	if body, err := io.ReadAll(r.Body); err == nil && r.URL.Path == "/v1/traces" && proto.Unmarshal(body, export) == nil {
		c.exports <- export
	}
}

func (c spanCollector) listen(t *testing.T, protocol string) (url string) {
	if protocol != "grpc" {
		server := httptest.NewServer(c)
		t.Cleanup(server.Close)
		return server.URL
	}
	listener, server := must(net.Listen("tcp", "127.0.0.1:0"))(t), grpc.NewServer()
	collector.RegisterTraceServiceServer(server, c)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return "http://" + listener.Addr().String()
}

func TestTraces(t *testing.T) {
	t.Parallel()
	const traceID = "0123456789abcdef0123456789abcdef"
	for _, protocol := range []string{"http/protobuf", "grpc"} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			c := spanCollector{exports: make(chan *collector.ExportTraceServiceRequest, 16)}
			env := []string{"OTEL_EXPORTER_OTLP_PROTOCOL=" + protocol, "OTEL_EXPORTER_OTLP_ENDPOINT=" + c.listen(t, protocol)}
			p := launch(t, t.TempDir(), storetest.URL(t), env).await(t).connect(t)
			ctx := metadata.AppendToOutgoingContext(t.Context(), "traceparent", "00-"+traceID+"-0123456789abcdef-01")
			decision := must(p.Session(t).Check(ctx, servertest.Bash("cat private-plans")))(t)
			p.stop(t)

			spans := map[string]string{}
			for range len(c.exports) {
				for _, span := range (<-c.exports).GetResourceSpans()[0].GetScopeSpans()[0].GetSpans() {
					spans[hex.EncodeToString(span.GetTraceId())] = prototext.Format(span)
				}
			}
			assert.Contains(t, spans[traceID], "charter.v1.ActionService/CheckAction")
			assert.Contains(t, spans[traceID], decision.GetDecisionId())
			assert.NotContains(t, spans[traceID], "private-plans")
			assert.NotContains(t, spans[traceID], p.OrchestratorToken)
		})
	}
}
