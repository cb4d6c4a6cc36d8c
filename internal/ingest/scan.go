package ingest

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/ingest/registry"
	"github.com/vesselprojector/vessel-projector/internal/ingest/salvage"
	"github.com/vesselprojector/vessel-projector/internal/progress"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/projection"
)

// ErrNeedsSchema means that a scan lacks the schema of a record that the
// projector has not refused, and so would miss an event.
var ErrNeedsSchema = errors.New("a record needs a schema")

// Scan reads the topic beside the projector, and reaches the same verdicts.
type Scan struct {
	Log         topic.Source
	Registry    *registry.Client       // nil if there is none
	DeadLetters store.DeadLetterReader // the projector's

	// Wanted, if set, limits the scan to some vessels. It is called concurrently.
	// A dead letter belongs to its Subject, which may be the zero UUID, and to the vessel of each event in it.
	Wanted func(uuid.UUID) bool
	// Only, if set, limits the scan to one vessel, and spares decoding most other records.
	Only uuid.UUID
	// Window limits the scan to the records with those timestamps, and spares reading most others.
	Window Window
	// SkipSchemas lets the scan miss the records whose schema it lacks.
	SkipSchemas bool
	Progress    progress.Func
}

// Window is a span of timestamps, with both its ends. A zero end is open.
type Window struct{ Since, Until time.Time }

// Holds reports whether a record's timestamp is in the window.
func (w Window) Holds(t time.Time) bool {
	return (w.Since.IsZero() || t.UnixMilli() >= w.Since.UnixMilli()) && (w.Until.IsZero() || !t.After(w.Until))
}

// brokerSkew is how far timestamps are expected to go back when a partition gets a new leader.
const brokerSkew = time.Second

// endsIn reports whether the window has no record after that fetch. A producer may give a record any
// past timestamp, so a partition that producers date is read to its end.
func (w Window) endsIn(f topic.Fetch) bool {
	return f.BrokerDated && !w.Until.IsZero() && f.Records[len(f.Records)-1].Timestamp.Sub(w.Until) > brokerSkew
}

// Judged is a record and the verdict on it, for one vessel. A refused record comes
// once for each vessel that it names, and has no OtherHides.
type Judged struct {
	Verdict
	Record *topic.Record
	// Event has no Data if it was refused, and then only what could be read of
	// its ID, Source and Subject.
	Event events.Event
	Type  events.Type // as written
}

const (
	partitionsAtOnce = 4
	judgedAtOnce     = 512
)

// Run gives visit the vessel events and dead letters in the ranges, some at a
// time and each partition's in order. The calls do not overlap, and what they
// are given is valid until they return. It fails with [ErrNeedsSchema] if it may
// have missed a wanted event.
func (s Scan) Run(ctx context.Context, ranges []topic.Range, visit func([]Judged) error) error {
	ranges = slices.Clone(ranges)
	if !s.Window.Since.IsZero() {
		first, err := s.Log.OffsetsAt(ctx, s.Window.Since)
		if err != nil {
			return err
		}
		for i, r := range ranges {
			if first[r.Partition] > r.From.Next {
				ranges[i].From = topic.Position{Next: first[r.Partition]}
			}
		}
	}
	ranges = slices.DeleteFunc(ranges, func(r topic.Range) bool { return r.From.Next >= r.Until })
	var done atomic.Int64
	var total int64
	for _, r := range ranges {
		total += r.Until - r.From.Next
	}
	// This lock is a channel because a visit may wait for a database, and the
	// simulation's clock cannot advance while another goroutine waits for a mutex.
	turn := make(chan struct{}, 1)
	visitAlone := func(judged []Judged) error {
		turn <- struct{}{}
		defer func() { <-turn }()
		return visit(judged)
	}
	return topic.Scan(ctx, s.Log, ranges, partitionsAtOnce, func(left topic.Range, f topic.Fetch) error {
		records := f.Records
		for len(records) > 0 && records[len(records)-1].Offset >= left.Until {
			records = records[:len(records)-1]
		}
		s.Progress.Report("reading the topic", done.Add(min(f.Next, left.Until)-left.From.Next), total)
		err := s.judgeAll(ctx, records, visitAlone)
		if err == nil && s.Window.endsIn(f) {
			return topic.ErrEnough
		}
		return err
	})
}

func (s Scan) judgeAll(ctx context.Context, records []topic.Record, visit func([]Judged) error) error {
	prefilter := newPrefilter(s.Only)
	var judged []Judged
	for some := range slices.Chunk(records, judgedAtOnce) {
		var needSchema []store.RecordID
		judged = judged[:0]
		for i := range some {
			j := Judged{Record: &some[i]}
			if !s.Window.Holds(j.Record.Timestamp) || prefilter.rulesOut(j.Record) {
				continue
			}
			d, err := j.judge(ctx, j.Record, Options{Registry: s.Registry})
			if err != nil {
				return err
			}
			if j.DeadLetter == nil {
				if j.ForeignType == "" && s.wants(j.Vessel) {
					j.Event, j.Type = d.event, d.event.Data.Type()
					judged = append(judged, j)
				}
				continue
			}
			// A record with no readable subject may be a wanted vessel's, whatever its key says.
			if subject := d.reading.Events[0].Subject; j.NeedsSchema && !s.SkipSchemas &&
				(subject == uuid.Nil || s.wants(subject)) {
				needSchema = append(needSchema, j.DeadLetter.ID())
			}
			judged = s.appendRefused(judged, j, d.reading.Events)
		}
		if err := s.checkRefused(ctx, needSchema); err != nil {
			return err
		}
		if len(judged) > 0 {
			if err := visit(judged); err != nil {
				return err
			}
		}
	}
	return nil
}

// appendRefused appends a refused record once for each wanted vessel that it names.
func (s Scan) appendRefused(judged []Judged, refused Judged, held []salvage.Event) []Judged {
	hidden := map[uuid.UUID]projection.Facts{refused.Vessel: refused.Facts}
	for _, hide := range refused.OtherHides {
		hidden[hide.Vessel] = hidden[hide.Vessel].Merge(hide.Facts)
	}
	refused.OtherHides = nil
	indexOf := map[uuid.UUID]int{}
	for _, e := range held {
		vessel := cmp.Or(e.Subject, refused.DeadLetter.Subject)
		if !s.wants(vessel) {
			continue
		}
		j := refused
		j.Vessel, j.Facts = vessel, hidden[vessel]
		j.Event, j.Type = events.Event{ID: e.ID, Source: e.Source, Subject: e.Subject}, e.Type
		if i, seen := indexOf[vessel]; !seen {
			indexOf[vessel] = len(judged)
			judged = append(judged, j)
		} else if e.Hides() {
			judged[i] = j
		}
	}
	return judged
}

func (s Scan) wants(id uuid.UUID) bool {
	return (s.Only == uuid.Nil || s.Only == id) && (s.Wanted == nil || s.Wanted(id))
}

// checkRefused makes sure that the projector refused these records too.
func (s Scan) checkRefused(ctx context.Context, ids []store.RecordID) error {
	missing, err := WithoutDeadLetter(ctx, s.DeadLetters, ids)
	if err != nil || len(missing) == 0 {
		return err
	}
	return fault.Errorf(ErrNeedsSchema,
		"not finished: record %s needs a schema that this command does not have, and the projector has not refused it",
		events.Receipt{Topic: s.Log.Name(), Partition: missing[0].Partition, Offset: missing[0].Offset})
}

// WithoutDeadLetter returns the records that have no dead letter, in the order given.
func WithoutDeadLetter(
	ctx context.Context, letters store.DeadLetterReader, ids []store.RecordID,
) (missing []store.RecordID, err error) {
	for some := range slices.Chunk(ids, store.MaxKeys) {
		stored, err := letters.Get(ctx, some)
		if err != nil {
			return nil, err
		}
		for _, id := range some {
			if !slices.ContainsFunc(stored, func(d store.DeadLetter) bool { return d.ID() == id }) {
				missing = append(missing, id)
			}
		}
	}
	return missing, nil
}
