package ingest

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/registry"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

// ErrNoRegistry is the refusal of what may be Avro, for want of a registry.
var ErrNoRegistry = &registry.UnreadableError{Cause: "what follows its schema registry prefix is not JSON; " +
	"if it is Avro, give the projector the schema registry's URL, and replay with it"}

// mayBeAvro reports whether a record was refused for a value that a registry could explain.
func mayBeAvro(r *topic.Record, err error) bool {
	refusal, ok := errors.AsType[*events.FieldError](err)
	return ok && slices.Contains([]string{"value", "data", "specversion"}, refusal.Field) &&
		len(r.Value) <= events.MaxValueBytes && registry.Needed(r.Value)
}

// fromAvro returns the record as it would be in JSON.
func fromAvro(ctx context.Context, schemas *registry.Client, r events.Record) (events.Record, error) {
	if schemas == nil {
		return r, ErrNoRegistry
	}
	doc, err := schemas.JSON(ctx, r.Value, r.Timestamp)
	if err != nil {
		return r, err
	}
	r.Value, r.Headers = doc, slices.Clone(r.Headers)
	for i, h := range r.Headers {
		if strings.EqualFold(h.Key, "content-type") && bytes.HasPrefix(bytes.ToLower(h.Value), []byte("application/cloudevents+avro")) {
			r.Headers[i].Value = []byte(events.ContentType)
		}
	}
	return r, nil
}
