package pipeline

import (
	"context"
	"strconv"
	"sync"
	"time"

	"github.com/vesselprojector/vessel-projector/cassandra"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/kafka"
	"github.com/vesselprojector/vessel-projector/internal/metrics"
)

// monitor keeps the gauges true by asking the servers itself: lag must be seen
// to grow exactly when the rounds have stopped.
type monitor struct {
	mu           sync.Mutex
	keyspace     *cassandra.Keyspace
	checkpointer *checkpointer
	countAt      time.Time
}

func (m *monitor) watch(k *cassandra.Keyspace, c *checkpointer) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.keyspace, m.checkpointer = k, c
}

func (m *monitor) recount() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.countAt = time.Time{}
}

func (m *monitor) run(ctx context.Context, client *kafka.Client, to *metrics.Metrics) {
	var shown map[int]int64
	var rested time.Time
	for fault.Sleep(ctx, cassandra.Heartbeat) == nil {
		m.mu.Lock()
		k, checkpointer := m.keyspace, m.checkpointer
		count := k != nil && time.Now().After(m.countAt) && time.Now().After(rested)
		if count {
			m.countAt = time.Now().Add(10 * time.Second)
		}
		m.mu.Unlock()

		var offsets map[int]int64
		if checkpointer != nil {
			offsets = checkpointer.offsets()
		}
		for partition := range shown {
			if _, owned := offsets[partition]; !owned {
				to.Lag.DeleteLabelValues(strconv.Itoa(partition))
				to.HeldBack.DeleteLabelValues(strconv.Itoa(partition))
			}
		}
		shown = offsets
		for partition, next := range offsets {
			if b, err := client.BoundsOf(ctx, partition); err == nil { // the readers report an outage
				to.Lag.WithLabelValues(strconv.Itoa(partition)).Set(float64(max(0, b.End-next)))
				to.HeldBack.WithLabelValues(strconv.Itoa(partition)).Set(float64(max(0, b.High-b.End)))
			}
		}
		if count {
			began := time.Now()
			if open, err := k.CountOpenLetters(ctx); err == nil {
				to.OpenLetters.Set(float64(open))
				// A flood of letters must not make counting them a load.
				rested = time.Now().Add(20 * time.Since(began))
			}
		}
	}
}
