package tracing_test

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/vesselprojector/vessel-projector/internal/write/tracing"
)

func TestVariablesThatCannotBeUsedGetAWarning(t *testing.T) {
	for name, value := range map[string]string{
		"OTEL_TRACES_EXPORTER":               "console",
		"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": "collector:4317",
		"OTEL_EXPORTER_OTLP_TRACES_PROTOCOL": "thrift",
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("OTEL_SDK_DISABLED", "")
			t.Setenv("OTEL_TRACES_EXPORTER", "otlp")
			t.Setenv(name, value)
			var log strings.Builder
			tracer, stop := tracing.Start(t.Context(), "test", slog.New(slog.NewTextHandler(&log, nil)))
			stop()
			if tracer != nil || !strings.Contains(log.String(), name) {
				t.Errorf("the tracer is %v, and the log %q", tracer, &log)
			}
		})
	}
}

func TestMalformedResourceAttributesLeaveTracingOn(t *testing.T) {
	t.Setenv("OTEL_SDK_DISABLED", "")
	t.Setenv("OTEL_TRACES_EXPORTER", "otlp")
	t.Setenv("OTEL_RESOURCE_ATTRIBUTES", "team=fleet,")
	var log strings.Builder
	tracer, stop := tracing.Start(t.Context(), "test", slog.New(slog.NewTextHandler(&log, nil)))
	stop() // with no span, nothing is sent
	if tracer == nil || !strings.Contains(log.String(), "OTEL_RESOURCE_ATTRIBUTES") {
		t.Errorf("the tracer is %v, and the log %q", tracer, &log)
	}
}
