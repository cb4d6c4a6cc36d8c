package pipeline

import (
	"context"
	"slices"
	"sync"

	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Small rounds are written at the same time, as each mostly waits for Cassandra. Beyond
// these bounds the next round waits instead, which makes it larger, and so cheaper for each event.
const (
	overlapRounds  = 4
	overlapVessels = 256
)

// started is a round that is being written.
type started struct {
	*round
	done chan struct{}
	err  error // once it is done
}

// writeRounds tells the checkpointer of each round, in their order, once it is written.
func (r *runner) writeRounds(
	ctx context.Context, k *store.Keyspace, maker *entryMaker, rounds <-chan *round, finished chan written,
) error {
	var writers sync.WaitGroup
	defer writers.Wait()
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	var queue []*started
	for bytes := 0; ; {
		next, first := rounds, chan struct{}(nil)
		if len(queue) > 0 {
			first = queue[0].done
			r.Metrics.Health.Waiting(writing, nil)
		}
		if len(queue) == overlapRounds || bytes > overlapVessels*waitingBytes {
			next = nil
		}
		select {
		case round, more := <-next:
			if !more {
				return nil
			}
			s := &started{round: round, done: make(chan struct{})}
			earlier := slices.Clone(queue)
			writers.Go(func() {
				defer close(s.done)
				s.err = r.writeAfter(ctx, k, round, earlier)
			})
			queue, bytes = append(queue, s), bytes+round.bytes
		case <-first:
			s := queue[0]
			queue, bytes = slices.Delete(queue, 0, 1), bytes-s.bytes
			if err := r.count(s.round, s.err); err != nil {
				return err
			}
			report(finished, s.reached, maker.entries(s.round))
			r.logDeadLetters(s.deadLetters)
		}
	}
}

// writeAfter first waits for the earlier rounds that share a vessel with this round. Such a
// round may hide the vessel, and racing it would cost a restamp and tombstones.
func (r *runner) writeAfter(ctx context.Context, k *store.Keyspace, round *round, earlier []*started) error {
	for _, e := range earlier {
		for id := range e.vessels {
			if round.vessels[id] != nil {
				if <-e.done; e.err != nil {
					return e.err
				}
				break
			}
		}
	}
	endSpan := r.startSpan(ctx, round)
	err := r.writeRound(ctx, k, round, writeMode{}, func(plans []projection.Plan) {
		now := k.Now()
		for i := range plans {
			w := round.vessels[plans[i].ID]
			if plans[i].LeavesScope || w.facts.MayLeaveScope() {
				w.audience = plans[i].Audience
			}
			r.observeWrite(&plans[i], w, now)
		}
	})
	endSpan(err)
	return err
}

// report adds a round to any that the checkpointer has not taken yet.
func report(finished chan written, reached map[int]reach, entries []store.Entry) {
	all := written{reached: map[int]reach{}}
	select {
	case all = <-finished:
	default:
	}
	advance(all.reached, reached)
	all.entries = append(all.entries, entries...)
	finished <- all
}
