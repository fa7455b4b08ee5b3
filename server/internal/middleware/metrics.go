package middleware

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

const codeCount = codes.Unauthenticated + 1

// Metrics holds every set of labels ready-made, so that recording allocates nothing and no caller can invent a label.
type Metrics struct {
	calls                   metric.Float64Histogram
	decisions, streamErrors metric.Int64Counter
	callErrors              metric.Int64Counter
	byEffect                map[charterv1.Effect][]metric.AddOption
	byCode                  [codeCount][]metric.AddOption
	// byMethod maps the name of a method to its *callLabels. gRPC intercepts only registered methods.
	byMethod sync.Map
}

// NewMetrics makes the instruments. Even with an error, what it returns can be used.
func NewMetrics(meter metric.Meter, a *Quotas) (*Metrics, error) {
	m := &Metrics{byEffect: map[charterv1.Effect][]metric.AddOption{}}
	for number, name := range charterv1.Effect_name {
		m.byEffect[charterv1.Effect(number)] = []metric.AddOption{labels(attribute.String("effect", strings.ToLower(strings.TrimPrefix(name, "EFFECT_"))))}
	}
	for c := range codeCount {
		m.byCode[c] = []metric.AddOption{labels(codeLabel(c))}
	}
	var errs [5]error
	m.calls, errs[0] = meter.Float64Histogram("charter.call.duration", metric.WithUnit("s"),
		metric.WithDescription("The time from a call's arrival to its end."),
		metric.WithExplicitBucketBoundaries(.0005, .001, .0025, .005, .01, .025, .05, .1, .25, 1, 5))
	m.decisions, errs[1] = meter.Int64Counter("charter.decisions", metric.WithDescription("Checks that were decided, unary or streamed."))
	m.streamErrors, errs[2] = meter.Int64Counter("charter.streamed_check.errors", metric.WithDescription("Streamed checks that were answered with an error."))
	_, errs[3] = meter.Int64ObservableGauge("charter.calls.in_flight",
		metric.WithDescription("Calls and streamed checks that have been admitted and have not ended."),
		metric.WithInt64Callback(func(_ context.Context, o metric.Int64Observer) error {
			for class, q := range map[string]*quota{"agents": a.agents, "people": a.people, "unproven": a.unproven} {
				o.Observe(q.calls.Load(), labels(attribute.String("class", class)))
			}
			return nil
		}))
	// A histogram has no series before its first value, so failed calls are also counted apart.
	m.callErrors, errs[4] = meter.Int64Counter("charter.call.errors", metric.WithDescription("Calls that ended with an error."))
	m.startAtZero()
	return m, errors.Join(errs[:]...)
}

// startAtZero makes every counter's series, since a rate misses the event with which a series appears.
func (m *Metrics) startAtZero() {
	for effect, labels := range m.byEffect {
		if effect != charterv1.Effect_EFFECT_UNSPECIFIED {
			m.decisions.Add(context.Background(), 0, labels...)
		}
	}
	for _, labels := range m.byCode[codes.OK+1:] {
		m.callErrors.Add(context.Background(), 0, labels...)
		m.streamErrors.Add(context.Background(), 0, labels...)
	}
}

func labels(pairs ...attribute.KeyValue) metric.MeasurementOption {
	return metric.WithAttributeSet(attribute.NewSet(pairs...))
}

func codeLabel(c codes.Code) attribute.KeyValue {
	return attribute.String("code", code.Code(c).String())
}

func (m *Metrics) decided(decision *charterv1.CheckActionResponse) {
	m.decisions.Add(context.Background(), 1, m.byEffect[decision.GetEffect()]...)
}

func (m *Metrics) answered(answers []*charterv1.StreamedAnswer) {
	for _, answer := range answers {
		if decision := answer.GetResponse(); decision != nil {
			m.decided(decision)
		} else {
			m.streamErrors.Add(context.Background(), 1, m.byCode[answer.GetError().GetCode()]...)
		}
	}
}

// annotateSpan lets a trace lead to the ledger. The action itself stays out of it.
func annotateSpan(ctx context.Context, decision *charterv1.CheckActionResponse) {
	if span := trace.SpanFromContext(ctx); span.IsRecording() {
		span.SetAttributes(attribute.String("charter.decision_id", decision.GetDecisionId()),
			attribute.String("charter.effect", decision.GetEffect().String()))
	}
}

type callLabels [codeCount][]metric.RecordOption

func (m *Metrics) labelsOf(method string) *callLabels {
	if known, ok := m.byMethod.Load(method); ok {
		return known.(*callLabels)
	}
	var byCode callLabels
	for c := range codeCount {
		byCode[c] = []metric.RecordOption{labels(attribute.String("method", strings.TrimPrefix(method, "/")), codeLabel(c))}
	}
	m.byMethod.Store(method, &byCode)
	return &byCode
}

func (m *Metrics) timeCall(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	start := time.Now()
	err := handler(service, stream)
	m.calls.Record(context.Background(), time.Since(start).Seconds(), m.labelsOf(info.FullMethod)[status.Code(err)]...)
	if err != nil {
		m.callErrors.Add(context.Background(), 1, m.byCode[status.Code(err)]...)
	}
	return err
}
