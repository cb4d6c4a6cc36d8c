package ingest

import (
	"bytes"
	"cmp"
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

// decode returns a record's event, as [events.Decode] does, and the record with
// any Avro turned into JSON. It also has the errors of [registry.Client.JSON].
func decode(ctx context.Context, r *topic.Record, schemas *registry.Client) (events.Event, events.Record, error) {
	plain := asEventRecord(r)
	if r.Truncated {
		return events.Event{}, plain, errTooLarge
	}
	e, err := events.Decode(plain)
	if _, deletion := e.Data.(events.Deleted); err == nil && !deletion {
		return e, plain, nil
	}
	refusal, refused := errors.AsType[*events.FieldError](err)
	if !refused {
		// A deletion or a foreign type needs no data, so its headers may be left over
		// from another record, and the value a vessel event of its own.
		if schemas == nil || !registry.Needed(r.Value) || !bytes.Contains(r.Value, []byte("vessel.")) {
			return e, plain, err
		}
		doc, avroErr := schemas.JSON(ctx, r.Value, r.Timestamp)
		if _, unreadable := errors.AsType[*registry.UnreadableError](avroErr); unreadable {
			return e, plain, err
		}
		plain.Value = doc
		e, err = events.Decode(plain)
		return e, plain, cmp.Or(avroErr, err)
	}
	// Name the value's format only if the value is what was refused.
	blamesValue := slices.Contains([]string{"value", "data", "specversion"}, refusal.Field) && len(r.Value) <= events.MaxValueBytes
	format := ""
	if blamesValue {
		format = otherFormat(plain)
	}
	if !registry.Needed(r.Value) || !blamesValue && !mayHide(plain) {
		if format != "" {
			err = &events.FieldError{Field: "value", Cause: format}
		}
		return e, plain, err
	}

	doc, avroErr := avroToJSON(ctx, schemas, r)
	if len(doc) > 0 {
		plain.Value = doc // even a part of it may show that the event is a hide
	}
	unreadable, isUnreadable := errors.AsType[*registry.UnreadableError](avroErr)
	switch {
	case isUnreadable && blamesValue:
		err = &registry.UnreadableError{Cause: "value: " + cmp.Or(format, unreadable.Cause)}
	case isUnreadable:
		err = fmt.Errorf("%w; and its value: %w", err, avroErr)
	case avroErr != nil:
		err = avroErr
	case blamesValue:
		e, err = events.Decode(plain)
	}
	return e, plain, err
}

// mayHide reports whether only the Avro of a refused record can tell if it is a hide.
func mayHide(r events.Record) bool {
	kind := events.Salvage(r).Type
	return kind == events.TypeVisibilityChanged || kind == ""
}

func avroToJSON(ctx context.Context, schemas *registry.Client, r *topic.Record) ([]byte, error) {
	if schemas == nil {
		return nil, errNoRegistry
	}
	return schemas.JSON(ctx, r.Value, r.Timestamp)
}

func asEventRecord(r *topic.Record) events.Record {
	return events.Record{Value: r.Value, Headers: r.Headers, Timestamp: r.Timestamp}
}
