package pipeline

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"
	"unsafe"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/ingest"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/projection"
)

// round is what is written together, and then checkpointed together.
type round struct {
	vessels     map[uuid.UUID]*waiting
	deadLetters []store.DeadLetter
	reached     map[int]progress // by partition
	bytes       int              // roughly, in memory

	applied, skipped, unkeyed, unread int
	links                             links
	skippedTypes                      map[string]bool
}

// progress is how far a round takes a partition.
type progress struct {
	topic.Position
	currentAt time.Time // by this process's clock
}

func newRound() *round {
	return &round{vessels: map[uuid.UUID]*waiting{}, reached: map[int]progress{}, skippedTypes: map[string]bool{}}
}

// waiting is a vessel's events in one round.
type waiting struct {
	facts  projection.Facts
	oldest int64 // the first record's timestamp, in milliseconds
	// The last of each to arrive, which merging may have dropped.
	hide, deletion *arrival
}

// arrival is an event, and its record's timestamp in milliseconds.
type arrival struct {
	projection.Mark
	recorded int64
}

// waitingBytes allows for the map's entry too.
const waitingBytes = int(unsafe.Sizeof(waiting{})) + 48

func textBytes(f *projection.Facts) int {
	return len(f.Created.Name) + len(f.Created.Category) + len(f.Created.Center) + len(f.Departure.Port) + len(f.Correction.Port)
}

func (r *round) add(b batch) {
	for i := range b.verdicts {
		switch v := &b.verdicts[i]; {
		case v.DeadLetter != nil:
			r.deadLetters = append(r.deadLetters, *v.DeadLetter)
			r.bytes += ingest.Size(&v.DeadLetter.Record)
			if v.Unread {
				r.unread++
			}
		case v.ForeignType != "":
			r.skipped++
			if len(r.skippedTypes) < maxSkippedTypes {
				r.skippedTypes[v.ForeignType] = true
			}
		default:
			r.merge(v)
			r.links.add(v.TraceParent)
			if !b.stored {
				r.applied++
			}
		}
	}
}

func (r *round) merge(v *ingest.Verdict) {
	w := r.vessels[v.Vessel]
	if w == nil {
		w = &waiting{oldest: v.Recorded}
		r.vessels[v.Vessel] = w
		r.bytes += waitingBytes
	}
	r.bytes -= textBytes(&w.facts)
	w.facts = w.facts.Merge(v.Facts)
	r.bytes += textBytes(&w.facts)
	if hide := v.Facts.Restriction(); hide.Set() {
		w.hide = &arrival{hide, v.Recorded}
	} else if v.Facts.Deleted.Set() {
		w.deletion = &arrival{v.Facts.Deleted, v.Recorded}
	}
	if v.Unkeyed {
		r.unkeyed++
	}
}

// writeRound projects a round's vessels and stores its dead letters. It calls
// settled, concurrently, as groups of vessels are done.
func (p *pipeline) writeRound(ctx context.Context, k *store.Keyspace, r *round, rewrite bool, settled func([]projection.Plan)) error {
	m, started := p.Metrics, time.Now()
	if len(r.vessels)+len(r.deadLetters) > 0 {
		m.Health.Waiting(writing, nil)
		err := p.writeVessels(ctx, k, r, rewrite, settled)
		for some := range slices.Chunk(r.deadLetters, 1000) {
			if err == nil {
				p.moved()
				err = k.DeadLetters.Store(ctx, some)
			}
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
	m.Health.Moving(writing)
	m.Applied.Add(float64(r.applied))
	m.Refused.Add(float64(len(r.deadLetters)))
	m.Skipped.Add(float64(r.skipped))
	m.Unkeyed.Add(float64(r.unkeyed))
	p.logSkipped(r.skippedTypes)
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

func (p *pipeline) writeVessels(ctx context.Context, k *store.Keyspace, r *round, rewrite bool, settled func([]projection.Plan)) error {
	// In the journal's own order, so that a group reads few stretches of it.
	type place struct {
		bucket int
		rank   projection.Rank
	}
	order := make([]place, 0, len(r.vessels))
	for id := range r.vessels {
		order = append(order, place{store.Bucket(id), projection.RankOf(id)})
	}
	slices.SortFunc(order, func(a, b place) int { return cmp.Or(a.bucket-b.bucket, bytes.Compare(a.rank[:], b.rank[:])) })
	writes := func(yield func(projection.Write) bool) {
		for _, v := range order {
			id := v.rank.UUID()
			if !yield(projection.Write{Vessel: id, Facts: r.vessels[id].facts, Rewrite: rewrite}) {
				return
			}
		}
	}
	return p.write(ctx, k, writes, func(plans []projection.Plan) {
		p.moved()
		settled(plans)
	})
}
