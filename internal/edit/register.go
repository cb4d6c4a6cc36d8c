package edit

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/deadletter"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/ingest"
	"github.com/vesselprojector/vessel-projector/internal/lifecycle"
	"github.com/vesselprojector/vessel-projector/internal/registry"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/projection"
)

// ErrUnread means that a record could not be read, and may be an event of the vessels in question.
var ErrUnread = errors.New("a record was not read")

// Register is a keyspace together with its topic, which is ahead of it.
type Register struct {
	Keyspace *store.Keyspace
	Log      topic.Log
	Schemas  *registry.Client // nil if there is none
	// Progress is told how many offsets of the topic have been read.
	Progress func(done, total int64)
}

const (
	journalsAtOnce   = 64 * store.MaxKeys
	partitionsAtOnce = 4
)

// projected returns the vessels' facts in the journal, and the partitions. The
// facts hold all that is before the checkpoints, and nothing beyond the ends.
func (r Register) projected(ctx context.Context, ids []uuid.UUID) (map[uuid.UUID]projection.Facts, []lifecycle.Partition, error) {
	if err := r.Keyspace.CheckComplete(); err != nil {
		return nil, nil, err
	}
	before, err := lifecycle.Partitions(ctx, r.Keyspace, r.Log)
	if err != nil {
		return nil, nil, err
	}
	facts := make(map[uuid.UUID]projection.Facts, len(ids))
	for some := range slices.Chunk(ids, journalsAtOnce) {
		journals, err := r.Keyspace.Journal.Read(ctx, some)
		if err != nil {
			return nil, nil, err
		}
		for _, id := range some {
			facts[id] = journals[id].Merged()
		}
	}
	bounds, err := r.Log.Bounds(ctx)
	partitions := make([]lifecycle.Partition, len(bounds))
	copy(partitions, before)
	for i, b := range bounds {
		partitions[i].Partition, partitions[i].Bounds = i, b
	}
	return facts, partitions, err
}

// current returns the vessels' facts as they will be once the projector has
// caught up. It reads what the projector has not, and so never waits for one.
func (r Register) current(ctx context.Context, ids []uuid.UUID) (map[uuid.UUID]projection.Facts, error) {
	facts, partitions, err := r.projected(ctx, ids)
	if err != nil {
		return nil, err
	}
	ranges := make([]topic.Range, len(partitions))
	for i, p := range partitions {
		ranges[i] = topic.Range{Partition: i, From: p.Position, Until: p.End}
	}
	err = r.scan(ctx, ranges, ids, func(record *topic.Record, e events.Event, refusal error) {
		if refusal == nil {
			facts[e.Subject] = facts[e.Subject].Merge(projection.FactsOf(e, record.Partition, record.Offset))
		}
	})
	return facts, err
}

// scan visits the records of some vessels, one at a time, the refused ones too.
// It fails with [ErrUnread] if it may have missed one.
func (r Register) scan(ctx context.Context, ranges []topic.Range, ids []uuid.UUID, visit func(*topic.Record, events.Event, error)) error {
	wanted := make(map[uuid.UUID]bool, len(ids))
	for _, id := range ids {
		wanted[id] = true
	}
	ranges = slices.DeleteFunc(ranges, func(r topic.Range) bool { return r.From.Next >= r.Until })
	var done, total int64
	for _, r := range ranges {
		total += r.Until - r.From.Next
	}
	var mu sync.Mutex
	return topic.Scan(ctx, r.Log, ranges, partitionsAtOnce, func(left topic.Range, f topic.Fetch) error {
		var unread []store.RecordID
		var prefilter prefilter
		if len(ids) == 1 {
			prefilter = newPrefilter(ids[0])
		}
		for i := range f.Records {
			record := &f.Records[i]
			if prefilter.rulesOut(record) {
				continue
			}
			e, _, err := ingest.Decode(ctx, record, r.Schemas)
			_, refused := errors.AsType[*events.FieldError](err)
			_, unreadable := errors.AsType[*registry.UnreadableError](err)
			if refused && e.Subject == uuid.Nil {
				e.Subject = deadletter.Describe(store.DeadLetter{Record: *record}).Subject
			}
			ours := e.Subject != uuid.Nil && wanted[e.Subject]
			switch {
			case unreadable:
				if ours || e.Subject == uuid.Nil {
					unread = append(unread, store.RecordID{Partition: record.Partition, Offset: record.Offset})
				}
			case errors.Is(err, events.ErrForeign):
			case err != nil && !refused:
				return err
			case ours:
				mu.Lock()
				visit(record, e, err)
				mu.Unlock()
			}
		}
		if err := r.checkUnread(ctx, unread); err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		done += min(f.Next, left.Until) - left.From.Next
		r.Progress(done, total)
		return nil
	})
}

// checkUnread makes sure that the projector could not read these records either.
func (r Register) checkUnread(ctx context.Context, unread []store.RecordID) error {
	read, err := deadletter.WithoutDeadLetter(ctx, r.Keyspace, unread)
	if err != nil || len(read) == 0 {
		return err
	}
	return fault.Mark(ErrUnread, "record %s needs a schema that this command does not have, and the projector has not refused it",
		events.Receipt{Topic: r.Log.Name(), Partition: read[0].Partition, Offset: read[0].Offset})
}
