// Package ingest gives the one verdict on a record: facts about a vessel, a
// dead letter, or someone else's event.
//
// The verdict rests on the record and its schema alone, so a replay or a
// verification reaches the same one as the projector did.
package ingest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/registry"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Verdict keeps no reference to its record. It has facts, unless DeadLetter or
// ForeignType is set.
type Verdict struct {
	Vessel      uuid.UUID
	Facts       projection.Facts
	Recorded    int64  // the record's timestamp in milliseconds, or 0
	Unkeyed     bool   // its key is not the vessel's UUID
	TraceParent string // if asked for

	DeadLetter  *store.DeadLetter
	Unread      bool // it is a dead letter that another registry might read
	ForeignType string
}

// Applies reports whether the record is a vessel event.
func (v *Verdict) Applies() bool { return v.DeadLetter == nil && v.ForeignType == "" }

// Options is what judging needs beside the record.
type Options struct {
	Registry *registry.Client // nil if there is none
	Traces   bool             // find each event's trace parent
}

// Judge returns the verdict on a record. It fails, with no verdict, only if the
// record needs a registry that does not answer.
func Judge(ctx context.Context, r *topic.Record, o Options) (Verdict, error) {
	e, plain, err := Decode(ctx, r, o.Registry)
	key, _ := uuid.ParseBytes(r.Key) // no event has the zero UUID
	if err == nil {
		v := Verdict{
			Vessel: e.Subject, Facts: projection.FactsOf(e, r.Partition, r.Offset),
			Recorded: max(0, r.Timestamp.UnixMilli()), Unkeyed: key != e.Subject,
		}
		if o.Traces {
			v.TraceParent = events.TraceParent(plain)
		}
		return v, nil
	}
	if foreign, ok := errors.AsType[*events.ForeignError](err); ok {
		return Verdict{ForeignType: fmt.Sprintf("%.200s", foreign.Type)}, nil
	}
	_, invalid := errors.AsType[*events.FieldError](err)
	_, unread := errors.AsType[*registry.UnreadableError](err)
	if !invalid && !unread {
		return Verdict{}, err
	}
	return Verdict{DeadLetter: &store.DeadLetter{Record: clip(*r), Reason: err.Error(), Subject: cmp.Or(e.Subject, key)}, Unread: unread}, nil
}

// Decode returns a record's event, as [events.Decode] does, and the record with
// any Avro turned into JSON. It also has the errors of [registry.Client.JSON].
func Decode(ctx context.Context, r *topic.Record, schemas *registry.Client) (events.Event, events.Record, error) {
	plain := events.Record{Value: r.Value, Headers: r.Headers, Timestamp: r.Timestamp}
	if r.Truncated {
		return events.Event{}, plain, &events.FieldError{Field: "value", Cause: fmt.Sprintf(
			"the record is too large to read, and the limit for a value is %d KiB", events.MaxValueBytes>>10)}
	}
	e, err := events.Decode(plain)
	structured := slices.ContainsFunc(r.Headers, saysAvroEvent)
	if !structured && !blamesValue(err) || len(r.Value) > events.MaxValueBytes || !registry.Needed(r.Value) {
		return e, plain, err
	}
	if structured {
		e = events.Event{} // the headers may be another record's
	}
	plain, err = fromAvro(ctx, schemas, plain)
	if _, unread := errors.AsType[*registry.UnreadableError](err); unread {
		err = fmt.Errorf("value: %w", err)
	}
	if err == nil {
		e, err = events.Decode(plain)
	}
	return e, plain, err
}

const headerOverhead = 40

// Size is roughly the memory that a record takes.
func Size(r *topic.Record) int {
	size := 512 + len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		size += headerOverhead + len(h.Key) + len(h.Value)
	}
	return size
}

// clip copies a record. Its key, its headers and its value are each kept up to
// the limit of a value.
func clip(r topic.Record) topic.Record {
	keep := func(b []byte) []byte {
		r.Truncated = r.Truncated || len(b) > events.MaxValueBytes
		return bytes.Clone(b[:min(len(b), events.MaxValueBytes)])
	}
	headers, room := r.Headers, events.MaxValueBytes
	r.Key, r.Value, r.Headers = keep(r.Key), keep(r.Value), nil
	for _, h := range headers {
		size := headerOverhead + len(h.Key) + len(h.Value)
		if size > room {
			r.Truncated = true
			continue
		}
		room -= size
		r.Headers = append(r.Headers, topic.Header{Key: h.Key, Value: keep(h.Value)})
	}
	return r
}
