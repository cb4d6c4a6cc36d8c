package store

import (
	"context"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/topic"
)

// A partition's owner rewrites its checkpoint every Heartbeat, and is taken
// for dead after DeadAfter, which allows for a rebalance.
const (
	Heartbeat = 2 * time.Second
	DeadAfter = 15 * time.Second
)

// CheckpointReader reads the checkpoints of a topic, by partition.
type CheckpointReader interface {
	// Load leaves out a partition with no checkpoint, so a lookup in the map gives offset 0.
	Load(ctx context.Context, topic string) (map[int]Checkpoint, error)
}

// Checkpoints reads and writes checkpoints.
type Checkpoints interface {
	CheckpointReader
	// Store writes each checkpoint at its stamp, and the greater stamp wins.
	Store(ctx context.Context, topic string, checkpoints map[int]Checkpoint) error
	// Reserve stores a checkpoint at offset 0 for each partition that has none. Its
	// stamp is the same for every writer.
	Reserve(ctx context.Context, topic string, partitions []int) error
}

// Checkpoint says how far one partition has been projected. Its times are the cluster's.
type Checkpoint struct {
	topic.Position // every record before it is in the tables
	// SeenAt is when a running projector last owned the partition. A replay leaves it alone.
	SeenAt time.Time
	// CurrentAt is the latest moment at which the partition is known to have
	// held nothing that the tables lack.
	CurrentAt time.Time
	// Recorded is the greatest timestamp of the records before it, in Unix
	// milliseconds, or 0 if that is not known.
	Recorded int64
	Stamp    int64 // its write time, in microseconds
}

// stampsPerOffset is what one offset adds to a stamp. It is more than the lead that one
// owner's heartbeats can gain over another owner's.
const stampsPerOffset = 16

// StampFor returns the stamp of a write that takes c to that offset. It grows with
// the offset and not with the clock. So if two owners write, the greater offset
// wins, and a checkpoint that a reader has seen does not go back.
func (c Checkpoint) StampFor(next int64) int64 { return c.Stamp + 1 + (next-c.Next)*stampsPerOffset }

// Alive reports whether a projector owned the partition a moment ago.
func (c Checkpoint) Alive(now time.Time) bool { return now.Sub(c.SeenAt).Abs() < DeadAfter }

// Current returns CurrentAt, unless a wrong clock has put that in the future.
func (c Checkpoint) Current(now time.Time) time.Time {
	if c.CurrentAt.Sub(now) > Heartbeat {
		return time.Time{}
	}
	return c.CurrentAt
}

// Behind counts the offsets by which checkpoints have yet to reach the goal.
func Behind(checkpoints, goal map[int]Checkpoint) (offsets int64) {
	for partition, c := range goal {
		offsets += max(0, c.Next-checkpoints[partition].Next)
	}
	return offsets
}

// Positions returns where the checkpoints stand.
func Positions(checkpoints map[int]Checkpoint) map[int]topic.Position {
	positions := make(map[int]topic.Position, len(checkpoints))
	for partition, c := range checkpoints {
		positions[partition] = c.Position
	}
	return positions
}

// Partition is how far one partition has been projected, and by whom.
type Partition struct {
	Partition int
	Checkpoint
	topic.Bounds
}

// Lag counts the offsets of committed records that are not projected.
func (p Partition) Lag() int64 { return max(0, p.End-p.Next) }

// Held is the range of all records that the partition still holds.
func (p Partition) Held() topic.Range {
	return topic.Range{Partition: p.Partition, From: topic.Position{Next: p.Start}, Until: p.End}
}

// Projected is the part of Held before the checkpoint.
func (p Partition) Projected() topic.Range {
	r := p.Held()
	r.Until = p.Next
	return r
}

// Waiting is the range from the checkpoint to the end.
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
// if k's checkpoints belong to another topic.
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
