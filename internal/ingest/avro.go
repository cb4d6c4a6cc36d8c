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

// blamesValue reports whether a refusal is one that an Avro value could explain.
func blamesValue(err error) bool {
	refusal, ok := errors.AsType[*events.FieldError](err)
	return ok && slices.Contains([]string{"value", "data", "specversion"}, refusal.Field)
}

// saysAvroEvent reports whether h is the content type of a whole event in Avro,
// which overrules ce_ headers as that of JSON does.
func saysAvroEvent(h topic.Header) bool {
	const contentType = "application/cloudevents+avro"
	return strings.EqualFold(h.Key, "content-type") && bytes.EqualFold(h.Value[:min(len(h.Value), len(contentType))], []byte(contentType))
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
		if saysAvroEvent(h) {
			r.Headers[i].Value = []byte(events.ContentType)
		}
	}
	return r, nil
}
