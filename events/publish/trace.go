package publish

import (
	"context"

	"go.opentelemetry.io/otel/propagation"

	"github.com/vesselprojector/vessel-projector/events"
)

// tracer returns a function that gives an event the trace of ctx, unless it has its own.
func tracer(ctx context.Context) func(events.Event) events.Event {
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return func(e events.Event) events.Event {
		if len(carrier) > 0 && e.Extensions.Get("traceparent") == "" {
			for name, value := range carrier {
				e.Extensions = e.Extensions.With(name, value)
			}
		}
		return e
	}
}
