package ingest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/ingest/registry"
	"github.com/vesselprojector/vessel-projector/internal/ingest/salvage"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

var (
	errNoRegistry = &registry.UnreadableError{Cause: "what follows its schema registry prefix is not JSON; " +
		"if it is Avro, give the projector the schema registry's URL, and replay with it"}
	errTooLarge = &events.FieldError{Field: "value", Cause: fmt.Sprintf(
		"the record is too large to read; the limits are %d KiB for a value, and %d headers", events.MaxValueBytes>>10, topic.MaxHeaders)}
)

// decoded is what a record holds.
type decoded struct {
	event   events.Event
	value   []byte           // with any Avro turned into JSON
	reading *salvage.Reading // nil for an event with data
	unread  bool             // damaged or unreadable Avro seems to hold more events
}

// decodeJSON reads a record as if it had that value.
func decodeJSON(r *topic.Record, value []byte) (d decoded, err error) {
	d.value = value
	tooLarge := r.Truncated || len(r.Headers) > topic.MaxHeaders
	if !tooLarge {
		d.event, err = events.Decode(events.Record{Value: value, Headers: r.Headers, Timestamp: r.Timestamp})
		// Under another record's headers, a type that needs data lacks it, and so fails.
		if _, deletion := d.event.Data.(events.Deleted); err == nil && (!deletion || len(r.Headers) == 0 || len(value) == 0) {
			return d, nil
		}
	}
	plain := *r
	plain.Value = value
	d.reading = salvage.Read(&plain)
	if tooLarge {
		return d, errTooLarge
	}
	d.event, err = d.reading.Review(d.event, err)
	return d, err
}

// decode has the errors of [events.Decode] and of [registry.Client.JSON].
func decode(ctx context.Context, r *topic.Record, schemas *registry.Client) (decoded, error) {
	d, err := decodeJSON(r, r.Value)
	if d.reading == nil {
		return d, err
	}
	// Even under the headers of a deletion or a foreign type, Avro may be vessel events of its own.
	types := bytes.Count(r.Value, []byte("vessel."))
	refusal, refused := errors.AsType[*events.FieldError](err)
	// Name the value's format only if the value is what was refused.
	blamesValue := refused && refusal != errTooLarge && len(r.Value) <= events.MaxValueBytes &&
		slices.Contains([]string{"value", "data", "specversion"}, refusal.Field)
	format := ""
	if blamesValue {
		format = otherFormat(r)
	}
	kind := d.reading.Events[0].Type
	mayHide := refused && (kind == events.TypeVisibilityChanged || kind == "")
	if !blamesValue && !mayHide && types == 0 || !registry.Needed(r.Value) {
		if format != "" {
			err = &events.FieldError{Field: "value", Cause: format}
		}
		return d, err
	}

	doc, avroErr := avroToJSON(ctx, schemas, r)
	if len(doc) > 0 { // even a part of it may show a hide
		var jsonErr error
		if d, jsonErr = decodeJSON(r, doc); blamesValue || !refused {
			err = jsonErr
		}
	}
	unreadable, isUnreadable := errors.AsType[*registry.UnreadableError](avroErr)
	if !isUnreadable {
		return d, cmp.Or(avroErr, err)
	}
	d.unread = types > 1 || d.reading != nil && d.reading.Several
	switch {
	case blamesValue:
		err = &registry.UnreadableError{Cause: "value: " + cmp.Or(format, unreadable.Cause)}
	case refused:
		err = fmt.Errorf("%w; and its value: %w", refusal, avroErr)
	}
	return d, err
}

func avroToJSON(ctx context.Context, schemas *registry.Client, r *topic.Record) ([]byte, error) {
	if schemas == nil {
		return nil, errNoRegistry
	}
	return schemas.JSON(ctx, r.Value, r.Timestamp)
}
