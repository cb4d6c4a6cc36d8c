// Package ingest gives the one verdict on a record: facts about a vessel, a
// dead letter, or someone else's event.
//
// The verdict rests on the record alone, so a replay or a verification reaches
// the same one as the projector did.
package ingest

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Verdict keeps no reference to its record. It has facts, unless DeadLetter or
// ForeignType is set.
type Verdict struct {
	Vessel   uuid.UUID
	Facts    projection.Facts
	Recorded int64 // the record's timestamp in milliseconds, or 0
	Unkeyed  bool  // its key is not the vessel's UUID

	DeadLetter  *store.DeadLetter
	ForeignType string
}

// Applies reports whether the record is a vessel event.
func (v *Verdict) Applies() bool { return v.DeadLetter == nil && v.ForeignType == "" }

// Judge returns the verdict on a record.
func Judge(r *topic.Record) Verdict {
	e, err := Decode(r)
	if err == nil {
		key, _ := uuid.ParseBytes(r.Key) // no event has the zero UUID
		return Verdict{
			Vessel: e.Subject, Facts: projection.FactsOf(e, r.Partition, r.Offset),
			Recorded: max(0, r.Timestamp.UnixMilli()), Unkeyed: key != e.Subject,
		}
	}
	if foreign, ok := errors.AsType[*events.ForeignError](err); ok {
		return Verdict{ForeignType: fmt.Sprintf("%.200s", foreign.Type)}
	}
	return Verdict{DeadLetter: &store.DeadLetter{Record: clip(*r), Reason: err.Error(), Subject: e.Subject}}
}

// Decode returns a record's event, as [events.Decode] does.
func Decode(r *topic.Record) (events.Event, error) {
	if r.Truncated {
		return events.Event{}, &events.FieldError{Field: "value", Cause: fmt.Sprintf(
			"the record is too large to read, and the limit for a value is %d KiB", events.MaxValueBytes>>10)}
	}
	return events.Decode(events.Record{Value: r.Value, Headers: r.Headers, Timestamp: r.Timestamp})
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
