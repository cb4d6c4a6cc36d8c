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
	// Load leaves out a partition with none, which a lookup reads as offset 0.
	Load(ctx context.Context, topic string) (map[int]Checkpoint, error)
}

// Checkpoints also writes them.
type Checkpoints interface {
	CheckpointReader
	// Store writes each at its stamp: the greater stamp stands.
	Store(ctx context.Context, topic string, checkpoints map[int]Checkpoint) error
	// Reserve gives each partition that has no checkpoint one at offset 0, whose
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

// stampsPerOffset is what one offset adds to a stamp. It is more than one owner's heartbeats can add beyond another's.
const stampsPerOffset = 16

// StampFor returns the stamp of a write that takes c to that offset. It grows with
// the offset and not with the clock, so of two owners' writes the further one
// stands, and a checkpoint that a reader has seen does not go back.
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
