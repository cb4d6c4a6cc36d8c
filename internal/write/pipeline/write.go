package pipeline

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

const (
	// groupVessels go through the five steps together.
	groupVessels = 2000
	// In a group this large, name rows are written apart from the logged batches,
	// by partition. They are an index, whose hits Q3 checks in table vessels.
	defaultIndexAhead = 16
	// A vessel with more rows than this would near Cassandra's batch limit, so its
	// name rows are written apart too.
	maxLoggedRows = 300
)

// Repairer returns a function that projects vessels outside any round, one call
// at a time. After an error some rows may be written; writing the same facts
// again, through a new Repairer, completes them.
func Repairer(config Config) func(context.Context, []projection.Write) error {
	p, r := newPipeline(config), newRewrite()
	return func(ctx context.Context, writes []projection.Write) error {
		k, err := p.open(ctx, p.Keyspace)
		if err == nil {
			err = k.Claim(ctx, p.Topic.Name())
		}
		if err == nil {
			err = p.write(ctx, k, slices.Values(writes), r, func([]projection.Plan) {})
		}
		if err != nil {
			return err
		}
		return r.finish(ctx, k)
	}
}

// write takes vessels through the five steps, in groups. Each vessel must come only once.
// The rewrite is nil if a partition's own entries in the change log will name the vessels.
func (p *pipeline) write(
	ctx context.Context, k *store.Keyspace, writes iter.Seq[projection.Write], r *rewrite, settled func([]projection.Plan),
) error {
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(p.Concurrency)
	start := func(group []*projection.Write) {
		workers.Go(func() error { return p.writeGroup(ctx, k, group, r, settled) })
	}
	var group []*projection.Write
	for w := range writes {
		group = append(group, &w)
		if len(group) == groupVessels {
			if ctx.Err() != nil {
				break // the last group reports it
			}
			start(group)
			group = nil
		}
	}
	start(group)
	return workers.Wait()
}

func (p *pipeline) writeGroup(
	ctx context.Context, k *store.Keyspace, group []*projection.Write, r *rewrite, settled func([]projection.Plan),
) error {
	jitter := fault.Backoff(time.Second)
	for attempt := 0; len(group) > 0; attempt++ {
		if attempt > 1 {
			// Pause for a random time, or two writers could keep restamping above each other.
			if err := fault.Sleep(ctx, jitter.NextBackOff()); err != nil {
				return err
			}
		}
		plans, again, err := p.attempt(ctx, k, group, r)
		if errors.Is(err, store.ErrTimeout) {
			continue
		}
		if err != nil {
			return err
		}
		settled(plans)
		group = again
	}
	return nil
}

// attempt is the five steps of [projection.Write]. It returns the plans that
// have settled, and the writes that must begin again.
func (p *pipeline) attempt(
	ctx context.Context, k *store.Keyspace, group []*projection.Write, r *rewrite,
) (plans []projection.Plan, again []*projection.Write, err error) {
	// 1. Announce.
	ids, now := make([]uuid.UUID, len(group)), k.Now()
	for i, w := range group {
		ids[i] = w.Vessel
		w.Begin(now, rand.Uint64())
	}
	if err := k.Journal.Announce(ctx, group); err != nil {
		return nil, nil, err
	}

	// 2. Read.
	journals, err := k.Journal.Read(ctx, ids)
	if err != nil {
		return nil, nil, err
	}

	// 3. Restamp, unless there is a plan.
	plans, now = make([]projection.Plan, 0, len(group)), k.Now()
	for _, w := range group {
		if plan, ok := w.Decide(journals[w.Vessel], k.Layout, now); ok {
			plans = append(plans, plan)
		} else {
			again = append(again, w)
		}
	}
	p.Metrics.Restamps.Add(float64(len(again)))

	// 4. Project.
	if r != nil {
		if err := r.log(ctx, k, plans); err != nil {
			return nil, nil, err
		}
	}
	if err := p.writeRows(ctx, k, plans); err != nil {
		return nil, nil, err
	}

	// 5. Settle.
	return plans, again, k.Journal.Settle(ctx, plans)
}

// writeRows puts name rows before the logged batches and deletes them after, so
// that no search misses a vessel, wherever this stops.
func (p *pipeline) writeRows(ctx context.Context, k *store.Keyspace, plans []projection.Plan) error {
	var puts, deletes []projection.Plan
	large := func(plan projection.Plan) bool { return len(plan.Puts)+len(plan.Deletes) > maxLoggedRows }
	if k.Writes(projection.ByName) && (len(plans) >= cmp.Or(p.IndexAhead, defaultIndexAhead) || slices.ContainsFunc(plans, large)) {
		for i := range plans {
			names := plans[i].CutNames()
			puts = append(puts, projection.Plan{ID: names.ID, Stamp: names.Stamp, Puts: names.Puts})
			deletes = append(deletes, projection.Plan{ID: names.ID, Stamp: names.Stamp, Deletes: names.Deletes})
		}
	}
	if err := k.Rows.WriteIndex(ctx, puts); err != nil {
		return err
	}
	batches, err := k.Rows.Write(ctx, plans)
	if err != nil {
		return err
	}
	for _, b := range batches {
		p.Metrics.BatchBytes.Observe(float64(b.Bytes))
		p.Metrics.BatchSeconds.Observe(b.Took.Seconds())
		if b.Warned {
			p.largeBatchLog.Do(func() {
				p.Log.Info("many events are waiting, so batches are larger, and Cassandra logs a warning for each; " +
					"raise its batch_size_warn_threshold, or pass --max-batch-kib 5")
			})
		}
	}
	return k.Rows.WriteIndex(ctx, deletes)
}
