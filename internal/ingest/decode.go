package ingest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/ingest/registry"
	"github.com/vesselprojector/vessel-projector/internal/ingest/salvage"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/internal/wire"
)

var (
	errNoRegistry = &registry.UnreadableError{Cause: "what follows its schema registry prefix is not JSON; " +
		"if it is Avro, give the projector the schema registry's URL, and replay with it"}
	errTooLarge = &events.FieldError{Field: "value", Cause: fmt.Sprintf(
		"the record is too large to read; the limits are %d KiB for a value, and %d headers",
		events.MaxValueBytes>>10, topic.MaxHeaders)}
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
		// The headers may be left over from another record. Any type but a deletion then fails for lack of
		// its data, so only a deletion with both headers and a value needs a second look.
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

// decode reads a record as JSON, and then as Avro if it needs to. It returns the errors of
// [events.Decode] and of [registry.Client.JSON].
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

// otherFormat names the format of a value that could not be read, or returns ""
// if it knows none.
func otherFormat(r *topic.Record) string {
	const instead = "; send JSON, or Avro behind the 5-byte prefix of a Confluent-compatible registry"
	if payload, _ := wire.Unframe(r.Value); len(r.Value) == 0 || json.Valid(payload) {
		return ""
	}
	saysAvro := false
	for _, h := range r.Headers {
		key := strings.ToLower(h.Key)
		if key == "__value_schema_id" || key == "apicurio.value.globalid" || key == "apicurio.value.contentid" {
			return fmt.Sprintf("its schema's id is in the header %s, which is not read%s", h.Key, instead)
		}
		saysAvro = saysAvro || key == "content-type" && bytes.Contains(bytes.ToLower(h.Value), []byte("avro"))
	}
	switch {
	case registry.HasLongID(r.Value):
		return "it seems to start with an 8-byte schema id, as from Apicurio, which is not read" + instead
	case bytes.HasPrefix(r.Value, []byte("\x03\x00")), bytes.HasPrefix(r.Value, []byte("\x03\x05")):
		return "behind the prefix of AWS Glue's schema registry, only uncompressed JSON is read" + instead
	case bytes.HasPrefix(r.Value, []byte("\xc3\x01")):
		return "Avro's single-object encoding is not read" + instead
	case bytes.HasPrefix(r.Value, []byte("Obj\x01")):
		return "an Avro file, with its schema in it, is not read" + instead
	case saysAvro && !registry.Needed(r.Value):
		return "Avro with no schema registry prefix is not read" + instead
	}
	return ""
}
