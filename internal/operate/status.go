// Package operate answers an operator's questions that need both the topic and
// the keyspace.
package operate

import (
	"context"
	"time"

	"github.com/vesselprojector/vessel-projector/cassandra"
	"github.com/vesselprojector/vessel-projector/internal/kafka"
)

// Partition is how far one partition has been projected, and by whom.
type Partition struct {
	cassandra.Checkpoint
	kafka.Bounds
}

// Lag counts the offsets of committed records that are not projected.
func (p Partition) Lag() int64 { return max(0, p.End-p.Next) }

// Neglected reports whether records are waiting and no projector is there for them.
func (p Partition) Neglected(now time.Time) bool { return p.Lag() > 0 && !p.Alive(now) }

// Partitions returns the state of each of the topic's partitions in k. It fails
// if the topic is not the one that k's checkpoints are of.
func Partitions(ctx context.Context, k *cassandra.Keyspace, client *kafka.Client) ([]Partition, error) {
	if err := k.Projects(client.Topic); err != nil {
		return nil, err
	}
	checkpoints, err := k.Checkpoints(ctx, client.Topic)
	if err != nil {
		return nil, err
	}
	for partition, cp := range checkpoints {
		if err := client.CheckPartition(ctx, partition); err != nil {
			return nil, err
		}
		at := kafka.Position{Next: cp.Next, Fingerprint: cp.Fingerprint}
		if _, err := client.Resume(ctx, partition, at, func(int64) bool { return true }); err != nil {
			return nil, err
		}
	}
	bounds, err := client.Bounds(ctx)
	partitions := make([]Partition, len(bounds))
	for i, b := range bounds {
		partitions[i] = Partition{checkpoints[i], b}
		partitions[i].Partition = i
	}
	return partitions, err
}
