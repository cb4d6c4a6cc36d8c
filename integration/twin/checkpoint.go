package twin

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

// checkpoints implements [store.Checkpoints].
type checkpoints struct{ *keyspace }

type checkpointKey struct {
	topic     string
	partition int
}

func (k checkpoints) Load(ctx context.Context, topic string) (found map[int]store.Checkpoint, err error) {
	if topic == "" {
		return nil, fault.Errorf(store.ErrRejected, "a key may not be empty")
	}
	err = k.read(ctx, "Checkpoints.Load", func(t *tables) { found = t.checkpointsOf(topic) })
	return found, err
}

func (t *tables) checkpointsOf(topic string) map[int]store.Checkpoint {
	found := map[int]store.Checkpoint{}
	for key, c := range t.checkpoints {
		if key.topic == topic {
			found[key.partition] = c
		}
	}
	return found
}

func (k checkpoints) Store(ctx context.Context, topic string, all map[int]store.Checkpoint) error {
	// They share a partition of the table, and so make one mutation.
	return write(ctx, k.keyspace, "Checkpoints.Store", []map[int]store.Checkpoint{maps.Clone(all)}[:min(1, len(all))], func(t *tables, all map[int]store.Checkpoint) {
		for partition, c := range all {
			c.SeenAt, c.CurrentAt = c.SeenAt.Truncate(time.Millisecond), c.CurrentAt.Truncate(time.Millisecond)
			key := checkpointKey{topic, partition}
			switch was := t.checkpoints[key]; {
			case c.Stamp > was.Stamp:
				t.checkpoints[key] = c
			case c.Stamp == was.Stamp: // Cassandra settles a tie cell by cell
				c.Next, c.Fingerprint = max(c.Next, was.Next), max(c.Fingerprint, was.Fingerprint)
				c.Recorded = max(c.Recorded, was.Recorded)
				c.SeenAt, c.CurrentAt = tie(c.SeenAt, was.SeenAt), tie(c.CurrentAt, was.CurrentAt)
				t.checkpoints[key] = c
			}
		}
	})
}

func (k checkpoints) Reserve(ctx context.Context, topic string, partitions []int) error {
	return write(ctx, k.keyspace, "Checkpoints.Reserve", slices.Clone(partitions), func(t *tables, partition int) {
		key := checkpointKey{topic, partition}
		if t.checkpoints[key].Stamp == 0 {
			t.checkpoints[key] = store.Checkpoint{Stamp: time.Now().UnixMicro()}
		}
	})
}

// tie picks between two cells with one stamp, as Cassandra does: a null wins, and then the later time.
func tie(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && a.After(b) {
		return a
	}
	return b
}
