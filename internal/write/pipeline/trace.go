package pipeline

import (
	"context"
	"errors"
	"slices"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/vesselprojector/vessel-projector/internal/store"
)

// maxLinks is what OpenTelemetry keeps of a span's links by default.
const maxLinks = 128

// links is the first sampled spans that published a round's events.
type links []trace.Link

func (l *links) add(traceParent string) {
	if traceParent == "" || len(*l) == maxLinks {
		return
	}
	carrier := propagation.MapCarrier{"traceparent": traceParent}
	span := trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), carrier))
	linked := func(link trace.Link) bool { return link.SpanContext.Equal(span) }
	if span.IsSampled() && !slices.ContainsFunc(*l, linked) {
		*l = append(*l, trace.Link{SpanContext: span})
	}
}

// startSpan starts a round's span, if the round has records, and returns a function that ends it.
func (r *runner) startSpan(ctx context.Context, round *round) (end func(error)) {
	records := round.applied + round.skipped + len(round.deadLetters)
	if r.Tracer == nil || records == 0 {
		return func(error) {}
	}
	_, span := r.Tracer.Start(ctx, "process "+r.Topic.Name(),
		trace.WithSpanKind(trace.SpanKindConsumer), trace.WithLinks(round.links...), trace.WithAttributes(
			attribute.String("messaging.system", "kafka"),
			attribute.String("messaging.operation.name", "process"),
			attribute.String("messaging.operation.type", "process"),
			attribute.String("messaging.destination.name", r.Topic.Name()),
			attribute.Int("messaging.batch.message_count", records),
			attribute.String("db.namespace", r.Keyspace),
			attribute.Int("projector.vessels", len(round.vessels)),
			attribute.Int("projector.dead_letters", len(round.deadLetters)),
		))
	return func(err error) {
		if err != nil {
			span.SetAttributes(attribute.String("error.type", errorType(err)))
			span.SetStatus(codes.Error, err.Error())
		}
		span.End()
	}
}

// errorType names the few kinds of failure that the conventions ask for.
func errorType(err error) string {
	switch {
	case errors.Is(err, store.ErrRejected):
		return "rejected"
	case errors.Is(err, context.Canceled), errors.Is(err, errRevoked):
		return "abandoned"
	}
	return "_OTHER"
}
