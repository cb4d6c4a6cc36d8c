package ingest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/projection"
)

// hideHeader is added to a clipped dead letter if what is left of it would give
// another hide than the whole record did. It holds a [hide].
const hideHeader = "projector-hide"

// hide is what a refused record does to a vessel. The zero hide does nothing.
type hide struct {
	Vessel uuid.UUID `json:"vessel"`
	Time   int64     `json:"time"` // in microseconds
}

// refuse gives v a dead letter, and the facts of a hide if the record counts as one.
func (v *Verdict) refuse(r *topic.Record, remains events.Remains, reason error) {
	h, kept := hideOf(r, remains), clip(*r)
	if kept.Truncated && h != hideOf(&kept, events.Salvage(asEventRecord(&kept))) {
		note, _ := json.Marshal(h) // a UUID and a number always encode
		kept.Headers = append(kept.Headers, topic.Header{Key: hideHeader, Value: note})
	}
	key, _ := uuid.ParseBytes(r.Key)
	v.DeadLetter = &store.DeadLetter{Record: kept, Reason: reason.Error(), Subject: cmp.Or(h.Vessel, remains.Subject, key)}
	if h.Vessel != uuid.Nil {
		v.Vessel, v.Recorded = h.Vessel, max(0, r.Timestamp.UnixMilli())
		v.Facts.Hidden = projection.Mark{Time: h.Time, Partition: int32(r.Partition), Offset: r.Offset}
	}
}

// hideOf dates a hide by its record. If that has no timestamp it takes the event's
// own time, and failing that the earliest, so that a reveal can still undo it.
func hideOf(r *topic.Record, remains events.Remains) (h hide) {
	for _, header := range slices.Backward(r.Headers) {
		if r.Truncated && header.Key == hideHeader && json.Unmarshal(header.Value, &h) == nil {
			return h
		}
	}
	switch recorded := r.Timestamp.UnixMilli(); {
	case !remains.Hides():
		return hide{}
	case recorded > 0:
		return hide{remains.Subject, time.UnixMilli(recorded).UnixMicro()}
	}
	return hide{remains.Subject, max(1, remains.Time.UnixMicro())}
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
