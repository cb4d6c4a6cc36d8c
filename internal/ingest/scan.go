package ingest

import (
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/registry"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

// ErrNeedsSchema means that a scan lacks the schema of a record that the
// projector has not refused, and so would miss an event.
var ErrNeedsSchema = errors.New("a record needs a schema")

// DeadLetters is the part of [store.DeadLetters] that a scan uses.
type DeadLetters interface {
	Get(context.Context, []store.RecordID) ([]store.DeadLetter, error)
}

// Scan reads the topic beside the projector, and reaches the same verdicts.
type Scan struct {
	Log         topic.Log
	Registry    *registry.Client // nil if there is none
	DeadLetters DeadLetters      // the projector's

	// Wanted, if set, limits the scan to some vessels. It is called concurrently.
	// A dead letter counts as its Subject's, which may be the zero UUID.
	Wanted func(uuid.UUID) bool
	// Only, if set, limits it to one vessel, and spares decoding most other records.
	Only uuid.UUID
	// Progress, if set, is told how many offsets have been read.
	Progress func(done, total int64)
}

// Judged is a record and the verdict on it.
type Judged struct {
	Verdict
	Record *topic.Record
	// Event has no Data if it was refused, and then only what could be read of
	// its ID, Source and Subject.
	Event events.Event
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
	ranges = slices.DeleteFunc(slices.Clone(ranges), func(r topic.Range) bool { return r.From.Next >= r.Until })
	var done, total int64
	for _, r := range ranges {
		total += r.Until - r.From.Next
	}
	// A visit may wait for a database. A simulated clock would stop while others
	// waited for a mutex, but not for a channel.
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
		if err := s.judgeAll(ctx, records, visitAlone); err != nil || s.Progress == nil {
			return err
		}
		turn <- struct{}{}
		defer func() { <-turn }()
		done += min(f.Next, left.Until) - left.From.Next
		s.Progress(done, total)
		return nil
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
			if prefilter.rulesOut(j.Record) {
				continue
			}
			var err error
			if j.Event, err = j.judge(ctx, j.Record, Options{Registry: s.Registry}); err != nil {
				return err
			}
			// A record with no readable subject may be a wanted vessel's, whatever its key says.
			if j.NeedsSchema && (j.Event.Subject == uuid.Nil || s.wants(j.Event.Subject)) {
				needSchema = append(needSchema, j.DeadLetter.ID())
			}
			if j.DeadLetter != nil && s.wants(j.DeadLetter.Subject) || j.Event.Data != nil && s.wants(j.Vessel) {
				judged = append(judged, j)
			}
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

func (s Scan) wants(id uuid.UUID) bool {
	return (s.Only == uuid.Nil || s.Only == id) && (s.Wanted == nil || s.Wanted(id))
}

// checkRefused makes sure that the projector refused these records too.
func (s Scan) checkRefused(ctx context.Context, ids []store.RecordID) error {
	missing, err := WithoutDeadLetter(ctx, s.DeadLetters, ids)
	if err != nil || len(missing) == 0 {
		return err
	}
	return fault.Mark(ErrNeedsSchema, "not finished: record %s needs a schema that this command does not have, and the projector has not refused it",
		events.Receipt{Topic: s.Log.Name(), Partition: missing[0].Partition, Offset: missing[0].Offset})
}

// WithoutDeadLetter returns the records that have no dead letter, in the order given.
func WithoutDeadLetter(ctx context.Context, letters DeadLetters, ids []store.RecordID) (missing []store.RecordID, err error) {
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
