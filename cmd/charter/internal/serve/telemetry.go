package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"go.opentelemetry.io/contrib/instrumentation/google.golang.org/grpc/otelgrpc"
	"go.opentelemetry.io/contrib/instrumentation/google.golang.org/grpc/otelgrpc/filters"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/exemplar"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"google.golang.org/grpc"
)

// flushTimeout is how long a collector that is away can delay the exit.
const flushTimeout = 2 * time.Second

var httpEndpoint = regexp.MustCompile(`^(?i:https?)://`)

// telemetry is a server's metrics and, if the environment asks for them, its traces.
type telemetry struct {
	meter   metric.Meter
	metrics prometheus.Gatherer
	traces  *sdktrace.TracerProvider
}

func startTelemetry(ctx context.Context, version string, log *slog.Logger) (*telemetry, error) {
	logTelemetryTo(log)
	ignoreBadSettings(log)
	service, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", "charter"), attribute.String("service.version", version)),
		resource.WithFromEnv())
	if err != nil {
		otel.Handle(err) // The resource holds the rest.
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	reader, err := otelprometheus.New(otelprometheus.WithRegisterer(registry), otelprometheus.WithoutScopeInfo())
	if err != nil {
		return nil, fmt.Errorf("set up the metrics: %w", err)
	}
	meters := sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader), sdkmetric.WithResource(service), sdkmetric.WithExemplarFilter(exemplar.AlwaysOffFilter),
		// Only admins add to the labels. Past the default limit, some fleets' series would be merged.
		sdkmetric.WithCardinalityLimit(0))
	t := &telemetry{meter: meters.Meter("charter"), metrics: registry}

	if exporter, err := traceExporter(ctx); err != nil {
		log.Warn("traces are off", "error", err)
	} else if exporter != nil {
		t.traces = sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(service))
	}
	return t, nil
}

// traceExporter returns nil unless the standard variables ask for traces. The exporters read the rest of them.
func traceExporter(ctx context.Context) (sdktrace.SpanExporter, error) {
	setting := func(name string) string {
		return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
	}
	switch kind, endpoint := os.Getenv("OTEL_TRACES_EXPORTER"), setting("ENDPOINT"); {
	case os.Getenv("OTEL_SDK_DISABLED") == "true", kind == "none", kind == "" && endpoint == "":
		return nil, nil
	case setting("PROTOCOL") == "grpc":
		return otlptracegrpc.New(ctx)
	case endpoint != "" && !httpEndpoint.MatchString(endpoint):
		return nil, errors.New("the OTLP endpoint must start with http:// or https://, unless the protocol is grpc")
	}
	return otlptracehttp.New(ctx)
}

// serverOptions is empty without traces, so that calls pay nothing for them.
func (t *telemetry) serverOptions() []grpc.ServerOption {
	if t.traces == nil {
		return nil
	}
	return []grpc.ServerOption{grpc.StatsHandler(otelgrpc.NewServerHandler(
		otelgrpc.WithTracerProvider(t.traces), otelgrpc.WithPropagators(propagation.TraceContext{}),
		otelgrpc.WithFilter(filters.ServicePrefix("charter.")),
	))}
}

func (t *telemetry) flush() {
	if t.traces == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	if err := t.traces.Shutdown(ctx); err != nil {
		otel.Handle(err)
	}
}
