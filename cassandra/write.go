package cassandra

import (
	"context"
	"errors"
	"iter"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/gocql/gocql"
	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/projection"
)

const (
	// journalBatch is how many vessels share a write to the journal. Above ten
	// partitions, stock Cassandra logs a warning for each unlogged batch.
	journalBatch = 10
	// Groups are small until every worker has one, and then large, which leaves
	// fewer logged batches half empty.
	smallGroup, largeGroup = journalBatch, 5 * journalBatch
)

// Writer carries out [projection.Write]s.
type Writer struct {
	Keyspace *Keyspace // must be [Keyspace.Fenced]
	// MaxBatchBytes is the size, as Cassandra counts it, up to which vessels
	// share a logged batch. One vessel alone may exceed it.
	MaxBatchBytes int
	Concurrency   int // groups of vessels in flight

	// These are optional, and called concurrently.
	Restamped func()
	Batched   func(bytes int, took time.Duration)
	Settled   func(id uuid.UUID, state projection.Facts)
}

// Write projects each vessel, which must come only once. After an error some
// rows may be written; writing the same facts again is safe, and completes them.
func (w Writer) Write(ctx context.Context, writes iter.Seq[projection.Write]) error {
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(w.Concurrency)
	var group []*projection.Write
	started, size := 0, smallGroup
	start := func() {
		full := group
		if group, started = nil, started+1; started == w.Concurrency {
			size = largeGroup
		}
		workers.Go(func() error { return w.writeGroup(ctx, full) })
	}
	for write := range writes {
		if group = append(group, &write); len(group) == size {
			if ctx.Err() != nil {
				break // the last group reports it
			}
			start()
		}
	}
	if len(group) > 0 {
		start()
	}
	return workers.Wait()
}

func (w Writer) writeGroup(ctx context.Context, group []*projection.Write) error {
	for attempt := 0; len(group) > 0; attempt++ {
		if attempt > 1 {
			// Two writers that keep outbidding each other must fall out of step.
			if err := fault.Sleep(ctx, rand.N(5*time.Millisecond<<min(attempt, 8))); err != nil {
				return err
			}
		}
		again, err := w.attempt(ctx, group)
		if errors.Is(err, errTimedOut) {
			continue
		}
		if err != nil {
			return err
		}
		group = again
	}
	return nil
}

// attempt takes a group through the five steps, and returns the writes that
// must begin again.
func (w Writer) attempt(ctx context.Context, group []*projection.Write) (again []*projection.Write, err error) {
	k := w.Keyspace
	records, ids := make([]statement, len(group)), make([]uuid.UUID, len(group))
	now := k.Now()
	for i, write := range group {
		ids[i], records[i] = write.Vessel, k.writes.record(write.Vessel, write.Begin(now, rand.Uint64()))
	}
	for some := range slices.Chunk(records, journalBatch) {
		if err := k.batch(ctx, gocql.UnloggedBatch, some); err != nil {
			return nil, err
		}
	}

	journals, err := k.Journals(ctx, ids...)
	if err != nil {
		return nil, err
	}

	plans := make([]projection.Plan, 0, len(group))
	now = k.Now()
	for _, write := range group {
		if plan, ok := write.Decide(journals[write.Vessel], k.Layout, now); ok {
			plans = append(plans, plan)
			continue
		}
		if again = append(again, write); w.Restamped != nil {
			w.Restamped()
		}
	}

	for b := range k.writes.pack(plans, w.MaxBatchBytes) {
		started := time.Now()
		if err := k.batch(ctx, gocql.LoggedBatch, b.statements); err != nil {
			return nil, err
		}
		if w.Batched != nil {
			w.Batched(b.bytes, time.Since(started))
		}
	}

	for some := range slices.Chunk(plans, journalBatch) {
		if err := k.batch(ctx, gocql.UnloggedBatch, k.writes.settle(some)); err != nil {
			return nil, err
		}
	}
	for _, plan := range plans {
		if w.Settled != nil {
			w.Settled(plan.ID, plan.State)
		}
	}
	return again, nil
}
