// Package lifecycle is a keyspace's life: status, rebuild, switch and retire.
package lifecycle

import (
	"context"
	"slices"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

// Partition is how far one partition has been projected, and by whom.
type Partition struct {
	Partition int
	store.Checkpoint
	topic.Bounds
}

// Lag counts the offsets of committed records that are not projected.
func (p Partition) Lag() int64 { return max(0, p.End-p.Next) }

// Neglected reports whether records are waiting and no projector is there for them.
func (p Partition) Neglected(now time.Time) bool { return p.Lag() > 0 && !p.Alive(now) }

// Partitions returns the state of each of the topic's partitions in k. It fails
// if the topic is not the one that k's checkpoints are of.
func Partitions(ctx context.Context, k *store.Keyspace, log topic.Log) ([]Partition, error) {
	if err := k.CheckTopic(log.Name()); err != nil {
		return nil, err
	}
	checkpoints, err := k.Checkpoints.Load(ctx, log.Name())
	if err != nil {
		return nil, err
	}
	if err := log.Check(ctx, store.Positions(checkpoints)); err != nil {
		return nil, err
	}
	bounds, err := log.Bounds(ctx)
	partitions := make([]Partition, len(bounds))
	for i, b := range bounds {
		partitions[i] = Partition{i, checkpoints[i], b}
	}
	return partitions, err
}

// A round of a backlog takes seconds. A partition that has not been current for
// staleAfter, and does not move within stuckAfter, is stuck.
const staleAfter, stuckAfter = time.Minute, 30 * time.Second

// Stuck returns the partitions whose projectors are alive and get nowhere. It
// takes no time unless some are far behind.
func Stuck(ctx context.Context, k *store.Keyspace, partitions []Partition) ([]Partition, error) {
	stuck := slices.DeleteFunc(slices.Clone(partitions), func(p Partition) bool {
		return p.Lag() == 0 || !p.Alive(k.Now()) || k.Now().Sub(p.Current(k.Now())) < staleAfter
	})
	behind := len(stuck)
	for began := time.Now(); len(stuck) > 0 && time.Since(began) < stuckAfter; {
		if err := fault.Sleep(ctx, store.Heartbeat/10); err != nil {
			return nil, err
		}
		checkpoints, err := k.Checkpoints.Load(ctx, k.Topic)
		if err != nil {
			return nil, err
		}
		stuck = slices.DeleteFunc(stuck, func(p Partition) bool { return checkpoints[p.Partition].Next != p.Next })
		if len(stuck) < behind {
			began, behind = time.Now(), len(stuck)
		}
	}
	return stuck, nil
}
