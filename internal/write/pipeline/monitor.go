package pipeline

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

const slowPoll = 10 * time.Second

// owned is the checkpoints that this projector last stored.
type owned struct {
	keyspace *store.Keyspace
	offsets  map[int]int64
}

// monitor asks the servers itself for the gauges' values, because lag must be seen to grow
// when the rounds have stopped. It ignores errors, because the stages report an outage.
func (r *runner) monitor(ctx context.Context) {
	m := r.Metrics
	var shown map[int]int64
	var counted time.Time
	for fault.Sleep(ctx, store.Heartbeat) == nil {
		var now owned
		if last := r.owned.Load(); last != nil {
			now = *last
		}
		for partition := range shown {
			if _, still := now.offsets[partition]; !still {
				m.Lag.DeleteLabelValues(strconv.Itoa(partition))
				m.HeldBack.DeleteLabelValues(strconv.Itoa(partition))
			}
		}
		shown = now.offsets
		if now.keyspace == nil {
			continue
		}
		bounds, _ := r.Topic.AvailableBounds(ctx)
		for partition, b := range bounds {
			if next, mine := shown[partition]; mine {
				m.Lag.WithLabelValues(strconv.Itoa(partition)).Set(float64(max(0, b.End-next)))
				m.HeldBack.WithLabelValues(strconv.Itoa(partition)).Set(float64(max(0, b.High-b.End)))
			}
		}
		if r.refused.Swap(false) || time.Since(counted) > slowPoll {
			counted = time.Now()
			counting, cancel := context.WithTimeout(ctx, slowPoll)
			if open, err := now.keyspace.DeadLetters.CountOpen(counting); err == nil {
				m.OpenDeadLetters.Set(float64(open))
			}
			cancel()
		}
	}
}

// watchGuards stops even an idle projector if its topic's settings or its
// tables are spoilt.
func (r *runner) watchGuards(ctx context.Context, k *store.Keyspace) error {
	for fault.Sleep(ctx, slowPoll) == nil {
		settings, err := r.Topic.Settings(ctx)
		if err == nil {
			err = CheckSettings(r.Topic.Name(), settings, r.TrustProducerClocks)
		}
		if errors.Is(err, fault.ErrPermanent) {
			return err
		}
		if err := k.Catalog.CheckSchema(ctx); errors.Is(err, store.ErrRejected) {
			return err
		}
	}
	return context.Cause(ctx)
}
