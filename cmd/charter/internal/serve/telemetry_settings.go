package serve

import (
	"context"
	"log/slog"
	"maps"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"
)

// setting says what a variable takes. Its clean returns the value in the form that the SDK reads,
// less any part that is not understood, and whether all of it was.
type setting struct {
	takes string
	clean func(value string) (cleaned string, ok bool)
}

// telemetrySettings are the standard variables that we or the SDK would misread, or pass over in silence.
func telemetrySettings() map[string]setting {
	const maxSpans, maxNumber = 1 << 20, 1<<31 - 1 // The SDK allocates its queue at start.
	settings := map[string]setting{
		"OTEL_SDK_DISABLED":        oneOf("true", "false"),
		"OTEL_TRACES_EXPORTER":     {"otlp or none", cleanExporters},
		"OTEL_RESOURCE_ATTRIBUTES": accepting("key=value pairs, separated by commas", areAttributes),
		"OTEL_SERVICE_NAME":        accepting("text in UTF-8", utf8.ValidString),
		"OTEL_TRACES_SAMPLER": oneOf("always_on", "always_off", "traceidratio",
			"parentbased_always_on", "parentbased_always_off", "parentbased_traceidratio"),
		"OTEL_TRACES_SAMPLER_ARG": accepting("a number from 0 to 1", func(value string) bool {
			ratio, err := strconv.ParseFloat(value, 64)
			return err == nil && ratio >= 0 && ratio <= 1
		}),
		"OTEL_BSP_MAX_QUEUE_SIZE":        between(1, maxSpans),
		"OTEL_BSP_MAX_EXPORT_BATCH_SIZE": between(1, maxSpans),
		"OTEL_BSP_SCHEDULE_DELAY":        between(1, maxNumber),
		"OTEL_BSP_EXPORT_TIMEOUT":        between(0, maxNumber),
	}
	for _, limited := range strings.Fields(`ATTRIBUTE_COUNT ATTRIBUTE_VALUE_LENGTH SPAN_ATTRIBUTE_COUNT SPAN_ATTRIBUTE_VALUE_LENGTH
		SPAN_EVENT_COUNT SPAN_LINK_COUNT EVENT_ATTRIBUTE_COUNT LINK_ATTRIBUTE_COUNT`) {
		settings["OTEL_"+limited+"_LIMIT"] = between(-1, maxNumber) // To the SDK, -1 is no limit.
	}
	for _, prefix := range []string{"OTEL_EXPORTER_OTLP_", "OTEL_EXPORTER_OTLP_TRACES_"} {
		settings[prefix+"PROTOCOL"] = oneOf("http/protobuf", "http/json", "grpc")
		settings[prefix+"COMPRESSION"] = oneOf("gzip", "none")
		settings[prefix+"INSECURE"] = oneOf("true", "false")
		settings[prefix+"TIMEOUT"] = between(0, maxNumber)
		settings[prefix+"ENDPOINT"] = accepting("a URL", func(value string) bool {
			_, err := url.Parse(value)
			return err == nil
		})
	}
	return settings
}

// ignoreBadSettings does as OpenTelemetry's specification says: it warns of a value that is not understood,
// and goes on as if it were not set. It edits the environment, because the SDK reads that by itself.
// No value is logged, since one may hold a collector's password.
func ignoreBadSettings(log *slog.Logger) {
	settings := telemetrySettings()
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		value, ok := strings.TrimSpace(os.Getenv(name)), true
		if value != "" {
			value, ok = settings[name].clean(value)
		}
		if !ok {
			log.Warn("ignoring a telemetry value that is not understood", "variable", name, "takes", settings[name].takes)
		}
		// These fail only for a name or a value that the environment could not have held.
		if value == "" {
			_ = os.Unsetenv(name)
		} else {
			_ = os.Setenv(name, value)
		}
	}
}

func accepting(takes string, valid func(string) bool) setting {
	return setting{takes, func(value string) (string, bool) {
		if !valid(value) {
			return "", false
		}
		return value, true
	}}
}

func oneOf(words ...string) setting {
	exact := accepting(strings.Join(words, ", "), func(value string) bool { return slices.Contains(words, value) })
	return setting{exact.takes, func(value string) (string, bool) { return exact.clean(strings.ToLower(value)) }}
}

func between(least, most int) setting {
	return accepting("a whole number from "+strconv.Itoa(least)+" to "+strconv.Itoa(most), func(value string) bool {
		number, err := strconv.Atoi(value)
		return err == nil && number >= least && number <= most
	})
}

// cleanExporters reads a list, which other programs on the machine may share.
func cleanExporters(list string) (chosen string, ok bool) {
	ok = true
	for name := range strings.SplitSeq(strings.ToLower(list), ",") {
		if name = strings.TrimSpace(name); name != "otlp" && name != "none" {
			ok = false
		} else if chosen != "otlp" {
			chosen = name
		}
	}
	return chosen, ok
}

func areAttributes(list string) bool {
	for pair := range strings.SplitSeq(list, ",") {
		key, value, found := strings.Cut(pair, "=")
		decoded, err := url.PathUnescape(value)
		if !found || strings.TrimSpace(key) == "" || err != nil || !utf8.ValidString(key+decoded) {
			return false
		}
	}
	return true
}

// logTelemetryTo gives the log what the SDK would print in a format of its own, or drop.
func logTelemetryTo(log *slog.Logger) {
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn("telemetry failed", "error", err) }))
	otel.SetLogger(logr.FromSlogHandler(sdkWarnings{log.Handler()}))
}

// sdkWarnings passes on the SDK's warnings and errors, all as warnings.
type sdkWarnings struct{ slog.Handler }

func (h sdkWarnings) Enabled(ctx context.Context, level slog.Level) bool {
	const sdkWarning = -1 // logr's V(1)
	return level >= sdkWarning && h.Handler.Enabled(ctx, slog.LevelWarn)
}

func (h sdkWarnings) Handle(ctx context.Context, record slog.Record) error {
	record.Level, record.Message = slog.LevelWarn, "telemetry: "+record.Message
	return h.Handler.Handle(ctx, record)
}
