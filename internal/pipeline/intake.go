package pipeline

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/cassandra"
	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/kafka"
	"github.com/vesselprojector/vessel-projector/projection"
)

// intake is the round that is waiting. Many readers add to it, and pause when
// it is full; one writer takes it.
type intake struct {
	limit int // bytes

	mu         sync.Mutex
	changed    sync.Cond
	round      *round
	partitions map[int]*partition
	closed     bool
}

// partition is what the intake knows of a partition's reader.
type partition struct {
	heard, stalled bool
	next, end      int64

	// Once next passes mark, all that was published before markedAt is in.
	mark                int64
	markedAt, currentAt time.Time
}

// reach is how far a round takes a partition.
type reach struct {
	kafka.Position
	currentAt time.Time
}

// newIntake returns an intake whose callers stop waiting when ctx ends.
func newIntake(ctx context.Context, limit int, partitions []int) *intake {
	in := &intake{limit: limit, round: newRound(), partitions: map[int]*partition{}}
	in.changed.L = &in.mu
	for _, p := range partitions {
		in.partitions[p] = new(partition)
	}
	context.AfterFunc(ctx, in.wake)
	return in
}

func (in *intake) wake() { in.update(func() {}) }

func (in *intake) update(change func()) {
	in.mu.Lock()
	defer in.mu.Unlock()
	change()
	in.changed.Broadcast()
}

func (in *intake) full() bool { return in.round.bytes >= in.limit }

// add changes the waiting round, once it has room.
func (in *intake) add(ctx context.Context, change func(*round)) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	for in.full() {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		in.changed.Wait()
	}
	if change(in.round); in.full() {
		in.changed.Broadcast()
	}
	return nil
}

func (in *intake) addRecord(ctx context.Context, record *kafka.Record) error {
	e, err := record.Decode()
	if foreign, ok := errors.AsType[*events.ForeignError](err); ok {
		return in.add(ctx, func(r *round) {
			r.skipped++
			if len(r.skippedTypes) <= maxSkippedTypes {
				r.skippedTypes[fmt.Sprintf("%.200s", foreign.Type)] = true
			}
		})
	} else if err != nil {
		return in.addLetter(ctx, refuse(record, e.Subject, err))
	}
	facts := projection.FactsOf(e, record.Partition, record.Offset)
	key, err := uuid.ParseBytes(record.Key)
	keyed := err == nil && key == e.Subject
	return in.add(ctx, func(r *round) {
		w := r.merge(e.Subject, facts)
		if w.oldest == 0 && !record.Timestamp.IsZero() {
			w.oldest = record.Timestamp.UnixMilli()
		}
		if hide := facts.Restriction(); hide.Set() {
			w.hide = &arrival{hide, record.Timestamp}
		} else if facts.Deleted.Set() {
			w.deletion = &arrival{facts.Deleted, record.Timestamp}
		}
		if r.applied++; !keyed {
			r.unkeyed++
		}
	})
}

func (in *intake) addFacts(ctx context.Context, id uuid.UUID, facts projection.Facts) error {
	return in.add(ctx, func(r *round) { r.merge(id, facts) })
}

func (in *intake) addLetter(ctx context.Context, letter cassandra.RefusedRecord) error {
	const overhead = 512
	size := overhead + len(letter.Key) + len(letter.Record.Value)
	for _, h := range letter.Record.Headers {
		size += headerBytes(h)
	}
	return in.add(ctx, func(r *round) { r.letters, r.bytes = append(r.letters, letter), r.bytes+size })
}

// advance records that a partition's records are in, up to a position.
func (in *intake) advance(id int, progress kafka.Progress) {
	in.update(func() {
		p := in.partitions[id]
		p.heard, p.stalled, p.next, p.end = true, false, progress.Next, progress.End
		if p.next >= p.mark {
			p.currentAt, p.mark, p.markedAt = p.markedAt, progress.High, progress.Asked
		}
		if p.next >= progress.High {
			p.currentAt = progress.Asked
		}
		in.round.reached[id] = reach{progress.Position, p.currentAt}
	})
}

// stall keeps a partition that cannot be read from holding up the others.
func (in *intake) stall(id int) { in.update(func() { in.partitions[id].stalled = true }) }

// close says that nothing more will be added.
func (in *intake) close() { in.update(func() { in.closed = true }) }

// takeCaughtUp returns the waiting round as soon as there is one, but first
// lets readers that are behind reach the ends that they last saw. Those ends do
// not move, so a busy topic cannot keep the round waiting.
func (in *intake) takeCaughtUp(ctx context.Context) (*round, error) {
	goals := map[int]int64{}
	return in.take(ctx, func() bool {
		if len(in.round.reached) == 0 {
			return false
		}
		caughtUp := true
		for id, p := range in.partitions {
			if _, set := goals[id]; !set && p.heard {
				goals[id] = p.end
			}
			caughtUp = caughtUp && (p.stalled || p.heard && p.next >= goals[id])
		}
		return caughtUp
	})
}

// takeFull returns the waiting round when it is full, or is the last.
func (in *intake) takeFull(ctx context.Context) (r *round, last bool, err error) {
	r, err = in.take(ctx, func() bool {
		last = in.closed
		return last
	})
	return r, last, err
}

func (in *intake) take(ctx context.Context, ready func() bool) (*round, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for ctx.Err() == nil && !ready() && !in.full() {
		in.changed.Wait()
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	r := in.round
	in.round = newRound()
	in.changed.Broadcast()
	return r, nil
}
