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

// awaitSilence returns k's checkpoints once nobody has stored one for a while. It
// fails if somebody still does after patience.
func awaitSilence(ctx context.Context, k *store.Keyspace, patience time.Duration) (map[int]store.Checkpoint, error) {
	last, err := loadCheckpoints(ctx, k)
	if err != nil {
		return nil, err
	}
	began := time.Now()
	for heard := began; time.Since(heard) <= silence; {
		if err := fault.Sleep(ctx, store.Heartbeat/4); err != nil {
			return nil, err
		}
		now, err := loadCheckpoints(ctx, k)
		if err != nil {
			return nil, err
		}
		if maps.EqualFunc(now, last, func(a, b store.Checkpoint) bool { return a.Stamp == b.Stamp }) {
			continue
		}
		if time.Since(began) > patience {
			return nil, fmt.Errorf("a projector is still running on keyspace %q; stop it first", k.Name)
		}
		last, heard = now, time.Now()
	}
	return last, nil
}

// awaitNoProjector fails at the first heartbeat. A projector may skip some during
// a rebalance, so it also waits until the last one is too old to be alive.
func awaitNoProjector(ctx context.Context, k *store.Keyspace) error {
	for {
		checkpoints, err := awaitSilence(ctx, k, 0)
		alive := func(c store.Checkpoint) bool { return c.Alive(k.Now()) }
		if err != nil || !slices.ContainsFunc(slices.Collect(maps.Values(checkpoints)), alive) {
			return err
		}
	}
}

// loadCheckpoints reads the topic's name anew, as a first projector may just have stored it.
func loadCheckpoints(ctx context.Context, k *store.Keyspace) (map[int]store.Checkpoint, error) {
	now, err := k.Catalog.Reload(ctx)
	if err != nil || now.Topic == "" {
		return nil, err
	}
	return k.Checkpoints.Load(ctx, now.Topic)
}
