package store

import (
	"context"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/topic"
)

// Partition is how far one partition has been projected, and by whom.
type Partition struct {
	Partition int
	Checkpoint
	topic.Bounds
}

// Lag counts the offsets of committed records that are not projected.
func (p Partition) Lag() int64 { return max(0, p.End-p.Next) }

// Held is all that the partition still holds.
func (p Partition) Held() topic.Range {
	return topic.Range{Partition: p.Partition, From: topic.Position{Next: p.Start}, Until: p.End}
}

// Projected is what it still holds from before the checkpoint.
func (p Partition) Projected() topic.Range {
	r := p.Held()
	r.Until = p.Next
	return r
}

// Waiting is what it holds from the checkpoint on.
func (p Partition) Waiting() topic.Range {
	return topic.Range{Partition: p.Partition, From: p.Position, Until: p.End}
}

// Ranges returns the same part of each partition, such as [Partition.Held].
func Ranges(partitions []Partition, part func(Partition) topic.Range) []topic.Range {
	ranges := make([]topic.Range, len(partitions))
	for i, p := range partitions {
		ranges[i] = part(p)
	}
	return ranges
}

// Neglected reports whether records are waiting and no projector is there for them.
func (p Partition) Neglected(now time.Time) bool { return p.Lag() > 0 && !p.Alive(now) }

// Partitions returns the state of each of the topic's partitions in k. It fails
// if the topic is not the one that k's checkpoints are of.
func Partitions(ctx context.Context, k *Readable, log topic.Source) ([]Partition, error) {
	if err := k.CheckTopic(log.Name()); err != nil {
		return nil, err
	}
	checkpoints, err := k.Checkpoints.Load(ctx, log.Name())
	if err != nil {
		return nil, err
	}
	if err := log.Check(ctx, Positions(checkpoints)); err != nil {
		return nil, err
	}
	bounds, err := log.Bounds(ctx)
	partitions := make([]Partition, len(bounds))
	for i, b := range bounds {
		partitions[i] = Partition{i, checkpoints[i], b}
	}
	return partitions, err
}
