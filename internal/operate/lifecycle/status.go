// Package lifecycle is a keyspace's life: migrate, status, rebuild, switch and retire.
package lifecycle

import (
	"context"
	"slices"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

// A round of a backlog takes seconds. A partition that has not been current for
// staleAfter, and does not move within stuckAfter, is stuck.
const staleAfter, stuckAfter = time.Minute, 30 * time.Second

// Stuck returns the partitions whose projectors are alive and get nowhere. It
// takes no time unless some are far behind.
func Stuck(ctx context.Context, k *store.Keyspace, partitions []store.Partition) ([]store.Partition, error) {
	stuck := slices.DeleteFunc(slices.Clone(partitions), func(p store.Partition) bool {
		return p.Lag() == 0 || !p.Alive(k.Now()) || k.Now().Sub(p.Current(k.Now())) < staleAfter
	})
	lastMoved := time.Now()
	err := fault.Poll(ctx, "the projectors to move", store.Heartbeat/10, func() (bool, error) {
		checkpoints, err := k.Checkpoints.Load(ctx, k.Topic)
		behind := len(stuck)
		stuck = slices.DeleteFunc(stuck, func(p store.Partition) bool { return checkpoints[p.Partition].Next != p.Next })
		if len(stuck) < behind {
			lastMoved = time.Now()
		}
		return len(stuck) == 0 || time.Since(lastMoved) >= stuckAfter, err
	})
	return stuck, err
}
