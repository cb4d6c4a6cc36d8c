package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/registry"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

var (
	errNoRegistry = &registry.UnreadableError{Cause: "what follows its schema registry prefix is not JSON; " +
		"if it is Avro, give the projector the schema registry's URL, and replay with it"}
	errTooLarge = &events.FieldError{Field: "value", Cause: fmt.Sprintf(
		"the record is too large to read, and the limit for a value is %d KiB", events.MaxValueBytes>>10)}
)

// Decode returns a record's event, as [events.Decode] does, and the record with
// any Avro turned into JSON. It also has the errors of [registry.Client.JSON].
func Decode(ctx context.Context, r *topic.Record, schemas *registry.Client) (events.Event, events.Record, error) {
	plain := asEventRecord(r)
	if r.Truncated {
		return events.Event{}, plain, errTooLarge
	}
	e, err := events.Decode(plain)
	if err == nil || !registry.Needed(r.Value) {
		return e, plain, err
	}
	refusal, refused := errors.AsType[*events.FieldError](err)
	// Avro explains a refusal of the value. After any other, it is still opened
	// if only the data can tell whether the event is a hide.
	explains := refused && slices.Contains([]string{"value", "data", "specversion"}, refusal.Field) && len(r.Value) <= events.MaxValueBytes
	if !explains && (!refused || !mayHide(plain)) {
		return e, plain, err
	}
	doc, avroErr := toJSON(ctx, schemas, r)
	if avroErr == nil {
		plain.Value = doc
	}
	_, unreadable := errors.AsType[*registry.UnreadableError](avroErr)
	switch {
	case unreadable && explains:
		err = fmt.Errorf("value: %w", avroErr)
	case unreadable:
		err = fmt.Errorf("%w; and its value: %w", err, avroErr)
	case avroErr != nil:
		err = avroErr
	case explains:
		e, err = events.Decode(plain)
	}
	return e, plain, err
}

func mayHide(r events.Record) bool {
	kind := events.Salvage(r).Type
	return kind == events.TypeVisibilityChanged || kind == ""
}

func toJSON(ctx context.Context, schemas *registry.Client, r *topic.Record) ([]byte, error) {
	if schemas == nil {
		return nil, errNoRegistry
	}
	return schemas.JSON(ctx, r.Value, r.Timestamp)
}

func asEventRecord(r *topic.Record) events.Record {
	return events.Record{Value: r.Value, Headers: r.Headers, Timestamp: r.Timestamp}
}
