package ingest

import (
	"bytes"
	"cmp"
	"encoding/json"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/ingest/registry"
	"github.com/vesselprojector/vessel-projector/internal/ingest/salvage"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

// effectHeader is added to a dead letter whose own bytes do not show the record's
// [salvage.Effect], because they are clipped, purged or in Avro.
const effectHeader = "projector-effect"

// maxNoted bounds each list in that header. The journal has all of the hides.
const maxNoted = 1000

const severalEvents = "value: several events in one record; a batch is not applied, " +
	"so publish each event as a record of its own"

// refuse gives v a dead letter, and the facts of each hide that the record counts as.
func (v *Verdict) refuse(r *topic.Record, reading *salvage.Reading, reason error) {
	key, _ := uuid.ParseBytes(r.Key)
	letter := &store.DeadLetter{Record: clip(*r), Reason: reason.Error(), Subject: cmp.Or(reading.Events[0].Subject, key)}
	if reading.Several {
		letter.Reason = severalEvents
	}
	effect, noted := notedEffect(r)
	if !noted || !r.Truncated {
		effect = reading.Effect(letter.Subject)
	}
	if letter.Truncated || registry.Needed(r.Value) {
		letter.Headers = append(letter.Headers, noteEffect(effect))
	}
	if len(effect.Hides) > 0 {
		hides := make([]Verdict, len(effect.Hides))
		for i, h := range effect.Hides {
			hides[i] = Verdict{Vessel: h.Vessel, Facts: h.Facts(r), Recorded: max(0, r.Timestamp.UnixMilli())}
		}
		v.Vessel, v.Facts, v.Recorded, v.OtherHides = hides[0].Vessel, hides[0].Facts, hides[0].Recorded, hides[1:]
	}
	// Operators hide a doubtful dead letter's vessel by this subject.
	letter.Subject = cmp.Or(v.Vessel, cmp.Or(effect.Doubts...), letter.Subject)
	v.DeadLetter = letter
}

// Purge returns a dismissed dead letter with none of its record's content. It keeps the
// record's effect, which is only UUIDs and times, so that a replay still hides the same vessels.
func Purge(d store.DeadLetter, effect salvage.Effect) store.DeadLetter {
	d.Key, d.Value, d.Headers = nil, nil, []topic.Header{noteEffect(effect)}
	d.Reason, d.Truncated, d.Dismissed = store.PurgedReason, true, true
	return d
}

func noteEffect(effect salvage.Effect) topic.Header {
	note, _ := json.Marshal(salvage.Effect{ // UUIDs and numbers always encode
		Hides: effect.Hides[:min(len(effect.Hides), maxNoted)], Doubts: effect.Doubts[:min(len(effect.Doubts), maxNoted)],
		Unread: effect.Unread || len(effect.Doubts) > maxNoted,
	})
	return topic.Header{Key: effectHeader, Value: note}
}

func notedEffect(r *topic.Record) (effect salvage.Effect, noted bool) {
	if last := len(r.Headers) - 1; last >= 0 && r.Headers[last].Key == effectHeader {
		noted = json.Unmarshal(r.Headers[last].Value, &effect) == nil
	}
	return effect, noted
}

// Reread returns the events in what a dead letter keeps of its record, and the
// effect of the whole record. It needs no registry.
func Reread(d *store.DeadLetter) (*salvage.Reading, salvage.Effect) {
	reading := salvage.Read(&d.Record)
	effect, noted := notedEffect(&d.Record)
	if !noted {
		key, _ := uuid.ParseBytes(d.Key)
		effect = reading.Effect(cmp.Or(d.Subject, key))
	}
	return reading, effect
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
	r.Truncated = r.Truncated || len(headers) > topic.MaxHeaders
	for _, h := range headers[:min(len(headers), topic.MaxHeaders)] {
		size := headerOverhead + len(h.Key) + len(h.Value)
		if h.Key == effectHeader { // a producer must not be able to supply this header
			continue
		}
		if size > room {
			r.Truncated = true
			continue
		}
		room -= size
		r.Headers = append(r.Headers, topic.Header{Key: h.Key, Value: keep(h.Value)})
	}
	return r
}
