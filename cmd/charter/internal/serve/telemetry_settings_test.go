package serve

import (
	"bytes"
	"log/slog"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// setOnly gives the test these telemetry variables and no others.
func setOnly(t *testing.T, variables ...string) {
	t.Helper()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "")
		}
	}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
}

func TestTelemetrySettingsAreCleanedOrIgnored(t *testing.T) {
	for _, c := range []struct {
		variable, left string
		warns          bool
	}{
		{"OTEL_SDK_DISABLED=TRUE\r", "true", false},
		{"OTEL_SDK_DISABLED=1", "", true},
		{"OTEL_EXPORTER_OTLP_PROTOCOL=GRPC", "grpc", false},
		{"OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=thrift", "", true},
		{"OTEL_TRACES_EXPORTER=console, OTLP", "otlp", true},
		{"OTEL_TRACES_EXPORTER=otlp,none", "otlp", false},
		{"OTEL_TRACES_EXPORTER= ", "", false},
		{"OTEL_TRACES_SAMPLER_ARG=NaN", "", true},
		{"OTEL_TRACES_SAMPLER_ARG=0.25", "0.25", false},
		{"OTEL_RESOURCE_ATTRIBUTES=team=a%2Cb, zone=", "team=a%2Cb, zone=", false},
		{"OTEL_RESOURCE_ATTRIBUTES=team=web,=x", "", true},
		{"OTEL_RESOURCE_ATTRIBUTES=team=%ff", "", true},
		{"OTEL_BSP_SCHEDULE_DELAY=-5", "", true},
		{"OTEL_SPAN_EVENT_COUNT_LIMIT=many", "", true},
		{"OTEL_EXPORTER_OTLP_ENDPOINT=http://user:hidden@[", "", true},
	} {
		t.Run(c.variable, func(t *testing.T) {
			setOnly(t, c.variable)
			var log bytes.Buffer
			ignoreBadSettings(slog.New(slog.NewTextHandler(&log, nil)))
			name, _, _ := strings.Cut(c.variable, "=")
			assert.Equal(t, c.left, os.Getenv(name))
			assert.Equal(t, c.warns, strings.Contains(log.String(), name), log.String())
			assert.NotContains(t, log.String(), "hidden")
		})
	}
}

func TestAnEndpointWithoutASchemeTurnsTracesOff(t *testing.T) {
	setOnly(t, "OTEL_EXPORTER_OTLP_ENDPOINT=localhost:1")
	var log bytes.Buffer
	started, err := startTelemetry(t.Context(), "test", slog.New(slog.NewTextHandler(&log, nil)))
	require.NoError(t, err)
	assert.Nil(t, started.traces)
	assert.Contains(t, log.String(), "must start with http://")
}
