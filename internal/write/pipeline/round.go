package pipeline

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"slices"
	"time"
	"unsafe"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/ingest"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/internal/write/metrics"
	"github.com/vesselprojector/vessel-projector/projection"
)

// round is what is written together, and then checkpointed together.
type round struct {
	vessels     map[uuid.UUID]*waiting
	deadLetters []store.DeadLetter
	reached     map[int]reach // by partition
	bytes       int           // roughly, in memory
	// By partition: the vessels with events there, and whether the round ends in the middle of a fetch.
	changed  map[int][]*waiting
	midFetch map[int]bool
	// elsewhere is the vessels that are in changed under a second partition.
	elsewhere map[vesselIn]bool

	applied, skipped, unkeyed, needSchema int
	byType                                [metrics.EventTypes]int // of the applied
	links                                 links
	warnings                              map[warning]bool
}

type vesselIn struct {
	vessel    uuid.UUID
	partition int
}

// reach is how far a round takes a partition.
type reach struct {
	topic.Position
	currentAt time.Time // by this process's clock
	recorded  int64     // the greatest timestamp of the records read, in milliseconds
}

// advance takes each partition to where a later round has it.
func advance(reached, later map[int]reach) {
	for partition, to := range later {
		to.recorded = max(to.recorded, reached[partition].recorded)
		reached[partition] = to
	}
}

func newRound() *round {
	return &round{
		vessels: map[uuid.UUID]*waiting{}, reached: map[int]reach{}, warnings: map[warning]bool{},
		changed: map[int][]*waiting{}, midFetch: map[int]bool{}, elsewhere: map[vesselIn]bool{},
	}
}

// waiting is a vessel's events in one round.
type waiting struct {
	id        uuid.UUID
	partition int                 // of its first event
	audience  projection.Audience // once it is written, if it may have gone out of sight
	facts     projection.Facts
	oldest    int64 // the first record's timestamp, in milliseconds
	// The last hide and deletion to arrive. Merging may have dropped them from the facts.
	hide, deletion *arrival
}

// arrival is an event, and its record's timestamp in milliseconds.
type arrival struct {
	projection.Mark
	recorded int64
}

const (
	mapEntryBytes = 48
	waitingBytes  = int(unsafe.Sizeof(waiting{})) + mapEntryBytes
)

func textBytes(f *projection.Facts) int {
	return len(f.Created.Name) + len(f.Created.Category) + len(f.Created.Center) + len(f.Created.Attributes) +
		len(f.Departure.Port) + len(f.Correction.Port)
}

func (r *round) add(b batch) {
	r.midFetch[b.partition] = b.fetched == nil
	for i := range b.verdicts {
		v := &b.verdicts[i]
		// A refused hide is a dead letter, and has facts too.
		if v.Applies() {
			r.merge(v, b.partition)
		}
		for j := range v.OtherHides {
			r.merge(&v.OtherHides[j], b.partition)
		}
		if v.OddAttributes != "" {
			r.warn(warning{oddAttributes, "source", v.OddAttributes})
		}
		switch {
		case v.DeadLetter != nil:
			r.deadLetters = append(r.deadLetters, *v.DeadLetter)
			r.bytes += ingest.Size(&v.DeadLetter.Record)
			if v.NeedsSchema {
				r.needSchema++
			}
		case v.ForeignType != "":
			r.skipped++
			r.warn(warning{skippedType, "type", v.ForeignType})
		case !b.stored:
			r.links.add(v.TraceParent)
			r.applied++
			r.byType[metrics.TypeOf(&v.Facts)]++
		}
	}
}

func (r *round) merge(v *ingest.Verdict, partition int) {
	w := r.vessels[v.Vessel]
	switch {
	case w == nil:
		w = &waiting{id: v.Vessel, partition: partition, oldest: v.Recorded}
		r.vessels[v.Vessel] = w
		r.changed[partition] = append(r.changed[partition], w)
		r.bytes += waitingBytes
	case w.partition != partition && !r.elsewhere[vesselIn{v.Vessel, partition}]:
		r.elsewhere[vesselIn{v.Vessel, partition}] = true
		r.changed[partition] = append(r.changed[partition], w)
		r.bytes += mapEntryBytes
	}
	r.bytes -= textBytes(&w.facts)
	w.facts.Add(&v.Facts)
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

// writeMode is how a round's vessels are written. Run uses the zero mode,
// which writes only the rows that differ.
type writeMode struct {
	rewrite *rewrite
	// upgrade says that the rows follow from the journal by an earlier release's rules.
	upgrade bool
}

// writeRound projects a round's vessels and stores its dead letters. It calls
// settled, concurrently, as groups of vessels are done.
func (p *pipeline) writeRound(
	ctx context.Context, k *store.Keyspace, r *round, mode writeMode, settled func([]projection.Plan),
) error {
	if len(r.vessels)+len(r.deadLetters) == 0 {
		return nil
	}
	started := time.Now()
	err := p.write(ctx, k, r.writes(k.Layout, mode), mode.rewrite, func(plans []projection.Plan) {
		p.moved()
		settled(plans)
	})
	for some := range slices.Chunk(r.deadLetters, 1000) {
		if err == nil {
			p.moved()
			err = k.DeadLetters.Store(ctx, some)
		}
	}
	if err == nil {
		p.Metrics.RoundVessels.Observe(float64(len(r.vessels)))
		p.Metrics.RoundSeconds.Observe(time.Since(started).Seconds())
	}
	return err
}

// count adds a round's outcome to the metrics, and returns its error. Rounds must be counted one at a time.
func (p *pipeline) count(r *round, err error) error {
	m := p.Metrics
	if err != nil {
		m.Abandoned.Inc()
		p.abandoned.Add(1)
		return err
	}
	p.abandoned.Store(0)
	m.Health.Moving(writing)
	m.Applied.Add(float64(r.applied))
	for t, n := range r.byType {
		m.Events[t].Add(float64(n))
	}
	m.Refused.Add(float64(len(r.deadLetters)))
	m.Skipped.Add(float64(r.skipped))
	m.Unkeyed.Add(float64(r.unkeyed))
	p.logOnce(r.warnings)
	return nil
}

// moved counts a part of a round as progress. After two abandoned rounds in a row,
// only a finished round counts.
func (p *pipeline) moved() {
	if p.abandoned.Load() < 2 {
		p.Metrics.Health.Moving(writing)
		p.Metrics.Health.Waiting(writing, nil)
	}
}

// writes yields the round's writes in the journal's own order, so that a group reads few of its partitions.
func (r *round) writes(layout projection.Layout, mode writeMode) iter.Seq[projection.Write] {
	type sortKey struct {
		bucket int
		rank   projection.Rank
	}
	order := make([]sortKey, 0, len(r.vessels))
	for id := range r.vessels {
		order = append(order, sortKey{store.Bucket(id), projection.RankOf(id)})
	}
	slices.SortFunc(order, func(a, b sortKey) int { return cmp.Or(a.bucket-b.bucket, bytes.Compare(a.rank[:], b.rank[:])) })
	return func(yield func(projection.Write) bool) {
		for _, key := range order {
			id := key.rank.UUID()
			w := projection.Write{Vessel: id, Facts: r.vessels[id].facts, Rewrite: mode.rewrite != nil}
			if mode.upgrade {
				w.Suspects = layout.Possible(w.Facts)
			}
			if !yield(w) {
				return
			}
		}
	}
}
