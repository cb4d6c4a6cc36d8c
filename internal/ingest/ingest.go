// Package ingest gives the one verdict on a record: facts about a vessel, a
// dead letter, or someone else's event.
//
// The verdict rests on the record and its schema alone, so a replay or a
// verification reaches the same verdict as the projector did.
package ingest

import (
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/ingest/registry"
	"github.com/vesselprojector/vessel-projector/internal/ingest/salvage"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Verdict is what a record amounts to: facts, a DeadLetter or a ForeignType. A refused hide or deletion
// has both a DeadLetter and the facts of a hide. A verdict keeps no reference to its record.
type Verdict struct {
	Vessel      uuid.UUID
	Facts       projection.Facts
	Recorded    int64  // the record's timestamp in milliseconds, or 0
	Unkeyed     bool   // the key of an accepted event is not its vessel's UUID
	TraceParent string // set only with Options.Traces
	// OddAttributes is the source of a Created whose attributes have a shape that is not read.
	OddAttributes string

	// OtherHides has the facts of the hides after the first, in a refused record with several.
	OtherHides []Verdict

	DeadLetter *store.DeadLetter
	// NeedsSchema says that the verdict on a dead letter could differ with another registry.
	NeedsSchema bool
	ForeignType string
}

// Applies reports whether the verdict has facts. It may have a dead letter too.
func (v *Verdict) Applies() bool {
	return v.DeadLetter == nil && v.ForeignType == "" || v.Facts.Hidden.Set()
}

// Options is what judging needs beside the record.
type Options struct {
	Registry *registry.Client // nil if there is none
	Traces   bool             // find each event's trace parent
}

// Judge returns the verdict on a record. It fails, with no verdict, only if the
// record needs a registry that does not answer.
func Judge(ctx context.Context, r *topic.Record, o Options) (v Verdict, err error) {
	_, err = v.judge(ctx, r, o)
	return v, err
}

// judge fills in an empty verdict. If the record is refused, the result has a reading.
func (v *Verdict) judge(ctx context.Context, r *topic.Record, o Options) (decoded, error) {
	d, err := decode(ctx, r, o.Registry)
	if e := &d.event; err == nil {
		key, _ := uuid.ParseBytes(r.Key) // no event has the zero UUID
		v.Vessel, v.Facts = e.Subject, projection.FactsOf(*e, r.Partition, r.Offset)
		v.Recorded, v.Unkeyed = max(0, r.Timestamp.UnixMilli()), key != e.Subject
		if e.Unknown != "" {
			v.OddAttributes = fmt.Sprintf("%.200s", e.Source)
		}
		if o.Traces {
			v.TraceParent = events.TraceParent(events.Record{Value: d.value, Headers: r.Headers})
		}
		return d, nil
	}
	if foreign, ok := errors.AsType[*events.ForeignError](err); ok {
		v.ForeignType = fmt.Sprintf("%.200s", foreign.Type)
		return d, nil
	}
	_, invalid := errors.AsType[*events.FieldError](err)
	_, v.NeedsSchema = errors.AsType[*registry.UnreadableError](err)
	if !invalid && !v.NeedsSchema {
		return d, err
	}
	if d.reading == nil { // the Avro starts with a valid event
		d.reading = salvage.Read(&topic.Record{Value: d.value, Headers: r.Headers, Timestamp: r.Timestamp})
	}
	d.reading.Unread = d.reading.Unread || d.unread
	v.refuse(r, d.reading, err)
	return d, nil
}
