// Package tracing exports spans as the standard OTEL_* variables say.
package tracing

import (
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/time/rate"
)

const service = "vessel-projector"

// Start returns a nil tracer unless the environment asks for one. Variables that
// it cannot use get only a warning, as they are often set for a whole cluster.
// Stop sends the last spans, waiting two seconds at most.
func Start(ctx context.Context, version string, log *slog.Logger) (tracer trace.Tracer, stop func()) {
	tracer, stop, err := start(ctx, version, log)
	if err != nil {
		log.Warn("running without tracing", "cause", err)
		return nil, func() {}
	}
	return tracer, stop
}

func start(ctx context.Context, version string, log *slog.Logger) (tracer trace.Tracer, stop func(), err error) {
	on, err := wanted()
	if !on {
		return nil, func() {}, err
	}
	// The SDK's own log quotes malformed headers, which hold secrets.
	otel.SetLogger(logr.Discard())
	warnings := &rate.Sometimes{Interval: time.Minute}
	warn := func(err error) { warnings.Do(func() { log.Warn("cannot export spans", "cause", err) }) }
	otel.SetErrorHandler(otel.ErrorHandlerFunc(warn))

	identity, err := resource.New(ctx, resource.WithTelemetrySDK(),
		resource.WithAttributes(attribute.String("service.name", service), attribute.String("service.version", version)),
		resource.WithFromEnv())
	if err != nil {
		// The resource is still usable. The error would quote the variable.
		log.Warn("OTEL_RESOURCE_ATTRIBUTES is malformed; spans carry only those of its items that are like key=value")
	}
	exporter, err := newExporter(ctx)
	if err != nil {
		return nil, nil, err
	}
	provider := sdk.NewTracerProvider(sdk.WithBatcher(exporter), sdk.WithResource(identity))
	return provider.Tracer(service), func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			warn(err)
		}
	}, nil
}

func wanted() (bool, error) {
	exporter := strings.ToLower(os.Getenv("OTEL_TRACES_EXPORTER"))
	name, endpoint := setting("ENDPOINT")
	switch {
	case strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true"), exporter == "none":
		return false, nil
	case exporter != "" && exporter != "otlp":
		return false, fmt.Errorf("OTEL_TRACES_EXPORTER: %q is not supported; use otlp or none", exporter)
	case endpoint == "":
		return exporter == "otlp", nil
	}
	// The exporters would fall back to localhost in silence.
	address, err := url.Parse(endpoint)
	if err != nil || address.Host == "" || address.User != nil {
		return false, fmt.Errorf("%s: not a URL like http://collector:4318, with no credentials in it", name)
	}
	return true, nil
}

func newExporter(ctx context.Context) (sdk.SpanExporter, error) {
	switch name, protocol := setting("PROTOCOL"); protocol {
	case "", "http/protobuf":
		return otlptracehttp.New(ctx)
	case "grpc":
		return otlptracegrpc.New(ctx)
	default:
		return nil, fmt.Errorf("%s: %q is not supported; use http/protobuf or grpc", name, protocol)
	}
}

// setting returns the variable for traces, or else the variable for all signals.
func setting(suffix string) (name, value string) {
	name = "OTEL_EXPORTER_OTLP_TRACES_" + suffix
	if os.Getenv(name) == "" {
		name = "OTEL_EXPORTER_OTLP_" + suffix
	}
	return name, strings.TrimSpace(os.Getenv(name))
}
