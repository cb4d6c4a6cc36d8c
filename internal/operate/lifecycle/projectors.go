package lifecycle

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

// silence is longer than two heartbeats, and than readers take to follow a switch.
const silence = max(2*store.Heartbeat, store.FollowWithin)

// awaitNoProjector fails at the first heartbeat. A projector may skip heartbeats during
// a rebalance, so this also waits until the last heartbeat is too old to be alive.
func awaitNoProjector(ctx context.Context, k *store.Keyspace) error {
	return awaitStopped(ctx, k, 0, func(c store.Checkpoint) bool { return c.Alive(k.Now()) })
}

// awaitStopped waits until nobody has stored a checkpoint of k for a while, and no checkpoint is alive.
// It fails if somebody still stores checkpoints after patience.
func awaitStopped(ctx context.Context, k *store.Keyspace, patience time.Duration, alive func(store.Checkpoint) bool) error {
	last, err := loadCheckpoints(ctx, k)
	if err != nil {
		return err
	}
	began, heard := time.Now(), time.Now()
	return fault.Poll(ctx, "the projectors to stop", store.Heartbeat/4, func() (bool, error) {
		now, err := loadCheckpoints(ctx, k)
		switch {
		case err != nil:
			return false, err
		case maps.EqualFunc(now, last, func(a, b store.Checkpoint) bool { return a.Stamp == b.Stamp }):
			return time.Since(heard) > silence && !slices.ContainsFunc(slices.Collect(maps.Values(now)), alive), nil
		case time.Since(began) >= patience:
			return false, fmt.Errorf("a projector is still running on keyspace %q; stop it first", k.Name)
		}
		last, heard = now, time.Now()
		return false, nil
	})
}

// loadCheckpoints reads the topic's name anew, because a first projector may just have stored it.
func loadCheckpoints(ctx context.Context, k *store.Keyspace) (map[int]store.Checkpoint, error) {
	now, err := k.Catalog.Reload(ctx)
	if err != nil || now.Topic == "" {
		return nil, err
	}
	return k.Checkpoints.Load(ctx, now.Topic)
}
