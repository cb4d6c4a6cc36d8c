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
	behind := len(stuck)
	for began := time.Now(); len(stuck) > 0 && time.Since(began) < stuckAfter; {
		if err := fault.Sleep(ctx, store.Heartbeat/10); err != nil {
			return nil, err
		}
		checkpoints, err := k.Checkpoints.Load(ctx, k.Topic)
		if err != nil {
			return nil, err
		}
		stuck = slices.DeleteFunc(stuck, func(p store.Partition) bool { return checkpoints[p.Partition].Next != p.Next })
		if len(stuck) < behind {
			began, behind = time.Now(), len(stuck)
		}
	}
	return stuck, nil
}
