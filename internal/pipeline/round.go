package pipeline

import (
	"cmp"
	"context"
	"slices"
	"time"
	"unsafe"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/vesselprojector/vessel-projector/cassandra"
	"github.com/vesselprojector/vessel-projector/projection"
)

// round is what is written together, and then checkpointed together.
type round struct {
	vessels map[uuid.UUID]*waiting
	letters []cassandra.RefusedRecord
	reached map[int]reach // by partition
	bytes   int           // roughly, in memory

	applied, skipped, unkeyed int
	skippedTypes              map[string]bool
}

func newRound() *round {
	return &round{vessels: map[uuid.UUID]*waiting{}, reached: map[int]reach{}, skippedTypes: map[string]bool{}}
}

// waiting is a vessel's events in one round.
type waiting struct {
	facts  projection.Facts
	oldest int64 // the first record's timestamp, in milliseconds
	// The last of each to arrive, which merging may have dropped.
	hide, deletion *arrival
}

// arrival is an event, and when the broker got it.
type arrival struct {
	projection.Mark
	recorded time.Time
}

// waitingBytes allows for the map's entry too.
const waitingBytes = int(unsafe.Sizeof(waiting{})) + 48

func textBytes(f *projection.Facts) int {
	return len(f.Created.Name) + len(f.Created.Category) + len(f.Created.Center) + len(f.Departure.Port)
}

func (r *round) merge(id uuid.UUID, facts projection.Facts) *waiting {
	w := r.vessels[id]
	if w == nil {
		w = new(waiting)
		r.vessels[id], r.bytes = w, r.bytes+waitingBytes
	}
	r.bytes -= textBytes(&w.facts)
	w.facts = w.facts.Merge(facts)
	r.bytes += textBytes(&w.facts)
	return w
}

func (r *round) empty() bool { return len(r.vessels) == 0 && len(r.letters) == 0 }

// write projects a round's vessels and stores its dead letters.
func (p *pipeline) write(ctx context.Context, k *cassandra.Keyspace, r *round, rewrite bool, settled func(uuid.UUID, projection.Facts)) error {
	m, started := p.Metrics, time.Now()
	if !r.empty() {
		m.Health.Waiting(writing, nil)
		err := p.writeVessels(ctx, k, r, rewrite, settled)
		if err == nil {
			err = p.storeLetters(ctx, k, r.letters)
		}
		if err != nil {
			m.Abandoned.Inc()
			p.abandoned++
			return err
		}
		m.RoundVessels.Observe(float64(len(r.vessels)))
		m.RoundSeconds.Observe(time.Since(started).Seconds())
	}
	p.abandoned = 0
	p.logSkipped(r.skippedTypes)
	m.Health.Moving(writing)
	m.Applied.Add(float64(r.applied))
	m.Refused.Add(float64(len(r.letters)))
	m.Skipped.Add(float64(r.skipped))
	m.Unkeyed.Add(float64(r.unkeyed))
	return nil
}

// moved counts a part of a round as progress, unless round after round has
// been abandoned: then only finishing one is.
func (p *pipeline) moved() {
	if p.abandoned < 2 {
		p.Metrics.Health.Moving(writing)
		p.Metrics.Health.Waiting(writing, nil)
	}
}

func (p *pipeline) writeVessels(ctx context.Context, k *cassandra.Keyspace, r *round, rewrite bool, settled func(uuid.UUID, projection.Facts)) error {
	writer := cassandra.Writer{
		Keyspace: k, MaxBatchBytes: p.MaxBatchBytes, Concurrency: p.Concurrency,
		Restamped: p.Metrics.Restamps.Inc,
		Batched: func(bytes int, took time.Duration) {
			p.Metrics.BatchBytes.Observe(float64(bytes))
			p.Metrics.BatchSeconds.Observe(took.Seconds())
		},
		Settled: func(id uuid.UUID, state projection.Facts) {
			p.moved()
			settled(id, state)
		},
	}
	type place struct {
		affinity uint64
		id       uuid.UUID
	}
	order := make([]place, 0, len(r.vessels))
	for id, w := range r.vessels {
		order = append(order, place{cassandra.Affinity(w.facts), id})
	}
	slices.SortFunc(order, func(a, b place) int { return cmp.Compare(a.affinity, b.affinity) })
	return writer.Write(ctx, func(yield func(projection.Write) bool) {
		for _, v := range order {
			if !yield(projection.Write{Vessel: v.id, Facts: r.vessels[v.id].facts, Rewrite: rewrite}) {
				return
			}
		}
	})
}

func (p *pipeline) storeLetters(ctx context.Context, k *cassandra.Keyspace, letters []cassandra.RefusedRecord) error {
	workers, storing := errgroup.WithContext(ctx)
	workers.SetLimit(p.Concurrency)
	var stored []cassandra.DeadLetter
	for _, letter := range letters {
		stored = append(stored, letter.DeadLetter)
		workers.Go(func() error {
			err := k.StoreDeadLetter(storing, letter)
			if err == nil {
				p.moved()
			}
			return err
		})
	}
	if err := workers.Wait(); err != nil {
		return err
	}
	return k.IndexDeadLetters(ctx, stored)
}
