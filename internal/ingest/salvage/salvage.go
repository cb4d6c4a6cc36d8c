// Package salvage reads a record leniently, into a list of the events that it may
// hold: misspelled, wrapped, batched, cut off or not quite JSON.
//
// A refused record's reason, the vessels that it hides, and the doubt that stops
// its dismissal all come from that list.
package salvage

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Event is what can be read of an event. A field that cannot be read is zero.
type Event struct {
	ID, Source string
	Type       events.Type // as written, so it may be none of the four
	Subject    uuid.UUID

	visibility events.Visibility
	time       string
	uncertain  bool // the event is only quoted in another event's data, or its subject is from the headers
}

// Hides reports whether the sender plainly wanted a vessel out of sight. Such an
// event counts as a hide, although it is refused.
func (e Event) Hides() bool {
	return e.Subject != uuid.Nil && !e.uncertain && hides(e.Type, e.visibility)
}

func hides(kind events.Type, visibility events.Visibility) bool {
	return kind == events.TypeDeleted || kind == events.TypeVisibilityChanged && visibility == events.CreationCenterOnly
}

// Time returns the event's own time, if that is valid.
func (e Event) Time() time.Time {
	// The decoder has the rules for times, so give it an event with nothing else in doubt.
	probe := events.Record{Headers: []events.Header{
		{Key: "ce_specversion", Value: []byte("1.0")}, {Key: "ce_type", Value: []byte(events.TypeDeleted)},
		{Key: "ce_id", Value: []byte("1")}, {Key: "ce_source", Value: []byte("/")},
		{Key: "ce_subject", Value: []byte(uuid.Max.String())}, {Key: "ce_time", Value: []byte(e.time)},
	}}
	if decoded, err := events.Decode(probe); err == nil {
		return decoded.Time
	}
	return time.Time{}
}

// Reading is the events that a record may hold. It points into the record.
type Reading struct {
	// Events is never empty. The first stands for the record, even if nothing could be read of it.
	Events []Event
	// Several says that the record is a batch.
	Several bool
	// Unread says that a part of the record, which could hold more events, is past a limit or cut away.
	Unread bool

	record  topic.Record
	inValue []Event // the vessel events in the record's value
	first   object
	wrapper string
}

// Read parses a record. An event in the value comes before the headers, which may
// be left over from another record.
func Read(record *topic.Record) *Reading {
	var p parser
	says := p.document(record.Value[:min(len(record.Value), maxBytes)])
	for i := range p.quoted {
		p.quoted[i].uncertain = true
	}
	r := &Reading{
		Several: len(p.found) > 1 || p.outermost > 1,
		// A dead letter keeps only MaxValueBytes of a longer value.
		Unread: p.unread || len(record.Value) > maxBytes || record.Truncated && len(record.Value) == events.MaxValueBytes,
		record: *record, inValue: append(p.found, p.quoted...), first: p.first, wrapper: p.wrapper,
	}
	r.record.Headers = record.Headers[:min(len(record.Headers), topic.MaxHeaders)]
	own := object{visibility: says}
	for _, h := range Attributes(r.record.Headers) {
		own.add(h.Key, bytes.Trim(h.Value, `"`), "")
	}
	if !own.has("type") || len(p.found) == 0 && p.first.has("specversion") && p.first.has("type") {
		own = p.first
	}
	r.Events = slices.Concat(r.inValue, p.others)
	switch {
	case len(p.found) == 0:
		r.Events = slices.Insert(r.Events, 0, own.event())
		headers := len(record.Headers)
		r.Unread = r.Unread || headers > topic.MaxHeaders || record.Truncated && headers == topic.MaxHeaders
	case p.found[0].Subject == uuid.Nil: // then only the headers may tell which vessel is in doubt
		r.Events[0].Subject, r.Events[0].uncertain = own.event().Subject, true
	}
	return r
}

// missesHides reports whether a value with several events names more hides or deletions than were
// found with their subjects. That is so if it is badly quoted, in UTF-16, or in Avro.
func (r *Reading) missesHides() bool {
	text := bytes.ReplaceAll(r.record.Value, []byte{0}, nil)
	count := func(kind events.Type) int { return bytes.Count(text, []byte(kind)) }
	named := count(events.TypeDeleted) + count(events.TypeVisibilityChanged)
	if named+count(events.TypeCreated)+count(events.TypeDepartureRecorded) < 2 {
		return false
	}
	for _, e := range r.inValue {
		if e.Subject != uuid.Nil && (e.Type == events.TypeDeleted || e.Type == events.TypeVisibilityChanged) {
			named--
		}
	}
	return named > 0
}

// Effect is what a refused record means for vessels. A dead letter may keep it as JSON.
type Effect struct {
	Hides []Hide `json:"hides,omitempty"`
	// Doubts is the vessels that the record does not hide, but may have been meant to.
	Doubts []uuid.UUID `json:"doubts,omitempty"`
	// Unread says that any other vessel may be in doubt too.
	Unread bool `json:"unread,omitempty"`
}

// Hide is a vessel that a refused record hides.
type Hide struct {
	Vessel uuid.UUID `json:"vessel"`
	Time   int64     `json:"time"` // in microseconds
}

// Facts returns the facts of the hide, with the partition and offset of its record.
func (h Hide) Facts(r *topic.Record) projection.Facts {
	return projection.Facts{Hidden: projection.Mark{Time: h.Time, Partition: int32(r.Partition), Offset: r.Offset}}
}

// Effect returns what the record means for vessels. An event with no subject puts the vessel unnamed in doubt.
//
// A hide is dated by its record's timestamp, or else by the event's own time. With
// neither it gets the earliest possible time, so that a reveal can still undo it.
func (r *Reading) Effect(unnamed uuid.UUID) Effect {
	effect, doubted := Effect{Unread: r.Unread || r.missesHides()}, map[uuid.UUID]bool{uuid.Nil: true}
	opaque := r.record.Value == nil || r.record.Truncated || bytes.IndexByte(r.record.Value, 0) >= 0
	recorded := r.record.Timestamp.UnixMilli()
	for _, e := range r.Events {
		switch {
		case e.Hides() && recorded > 0:
			effect.Hides = append(effect.Hides, Hide{e.Subject, time.UnixMilli(recorded).UnixMicro()})
			// A producer whose clock is ahead may have dated an earlier reveal after this record.
			if e.Time().UnixMilli() <= recorded {
				continue
			}
		case e.Hides(): // the vessel is in doubt too, because the hide may be dated too early to count
			effect.Hides = append(effect.Hides, Hide{e.Subject, max(1, e.Time().UnixMicro())})
		}
		if vessel := cmp.Or(e.Subject, unnamed); !doubted[vessel] && e.mayRestrict(opaque) {
			effect.Doubts, doubted[vessel] = append(effect.Doubts, vessel), true
		}
	}
	return effect
}

// restrictingType matches a type, however spelled, that can take a vessel out of sight.
var restrictingType = regexp.MustCompile(`(?i)delet|remov|hid|visib|creat`)

// mayRestrict is true of a misspelled type or visibility, a Created that restricts
// its vessel, and an opaque record, such as a null value or unreadable Avro.
func (e Event) mayRestrict(opaque bool) bool {
	if e.Type == "" {
		return opaque || e.visibility == events.CreationCenterOnly
	}
	return e.Type == events.TypeDeleted || e.visibility != events.AllCenters && restrictingType.MatchString(string(e.Type))
}
