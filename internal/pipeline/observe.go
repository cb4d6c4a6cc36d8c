package pipeline

import (
	"context"
	"strconv"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/cassandra"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/kafka"
	"github.com/vesselprojector/vessel-projector/internal/metrics"
	"github.com/vesselprojector/vessel-projector/projection"
)

// observe measures a vessel's write, which has settled at state.
func (r *runner) observe(id uuid.UUID, w *waiting, state projection.Facts) {
	if w.oldest != 0 {
		r.Metrics.EventAge.Observe(max(0, time.Since(time.UnixMilli(w.oldest)).Seconds()))
	}
	warn := func(event string, loser, winner projection.Mark) {
		r.Log.Warn("a "+event+" lost to an event with a later time; is its producer's clock slow?", "vessel", id,
			"partition", loser.Partition, "offset", loser.Offset, "time", loser.When(), "later", winner.When())
	}
	if state.Exists() && state.Public() && w.hide != nil {
		for _, winner := range [][2]projection.Mark{{state.Revealed, w.facts.Revealed}, {state.Created.Mark, w.facts.Created.Mark}} {
			if overruled(*w.hide, winner[0], winner[1]) {
				r.Metrics.HidesLost.Inc()
				warn("hide", *w.hide, winner[0])
				break
			}
		}
	}
	if state.Exists() && w.deletion != nil && overruled(*w.deletion, state.Created.Mark, w.facts.Created.Mark) {
		r.Metrics.DeletionsLost.Inc()
		warn("deletion", *w.deletion, state.Created.Mark)
	}
}

// overruled reports whether winner has the later time but came first. Across
// partitions that is known only if it is not inRound, the round's own event of
// its kind.
func overruled(loser, winner, inRound projection.Mark) bool {
	if !winner.Set() || winner.Time <= loser.Time {
		return false
	}
	if winner.Partition == loser.Partition {
		return winner.Offset < loser.Offset
	}
	return winner != inRound
}

func (r *runner) logLetters(letters []cassandra.RefusedRecord) {
	const most = 10
	for _, l := range letters[:min(most, len(letters))] {
		r.Log.Warn("dead letter", "partition", l.Partition, "offset", l.Offset, "reason", l.Reason)
	}
	if len(letters) > most {
		r.Log.Warn(`more dead letters; see "projector dead-letters list"`, "count", len(letters)-most)
	}
	if len(letters) > 0 {
		r.monitor.recount()
	}
}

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
