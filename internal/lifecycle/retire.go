package lifecycle

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

// Retire empties a keyspace that no reader or projector uses. It keeps the
// record, whose pointer the readers follow.
func Retire(ctx context.Context, cluster store.Cluster, k *store.Keyspace) error {
	if err := checkNoReaders(ctx, cluster, k); err != nil {
		return err
	}
	if err := awaitNoProjector(ctx, k); err != nil {
		return err
	}
	if err := checkNoReaders(ctx, cluster, k); err != nil {
		return err
	}
	// Nobody can switch to a keyspace that is left half empty.
	if err := k.Catalog.SetCopyingFrom(ctx, k.Readers); err != nil {
		return err
	}
	if err := k.Catalog.Truncate(ctx); err != nil {
		return fmt.Errorf("keyspace %q is not empty yet; retire it again: %w", k.Name, err)
	}
	return k.Catalog.SetCopyingFrom(ctx, "")
}

func checkNoReaders(ctx context.Context, cluster store.Cluster, k *store.Keyspace) error {
	pointers, err := cluster.Pointers(ctx)
	if err != nil {
		return err
	}
	maps.DeleteFunc(pointers, func(_, uses string) bool { return uses != k.Name })
	if len(pointers) > 0 {
		return fmt.Errorf(`keyspace %q is in use by the readers of %s; "projector switch" them to another first`,
			k.Name, strings.Join(slices.Sorted(maps.Keys(pointers)), ", "))
	}
	return nil
}

// awaitNoProjector outwaits the last heartbeat of one that has just stopped, and
// the readers who have yet to follow a switch.
func awaitNoProjector(ctx context.Context, k *store.Keyspace) error {
	var first map[int]store.Checkpoint
	for began := time.Now(); ; {
		record, err := k.Catalog.Reload(ctx) // a first projector claims the topic
		if err != nil {
			return err
		}
		checkpoints, err := k.Checkpoints.Load(ctx, cmp.Or(record.Topic, "none"))
		if err != nil {
			return err
		}
		if first == nil {
			first = checkpoints
		}
		alive := false
		for partition, c := range checkpoints {
			if c.Stamp != first[partition].Stamp {
				return fmt.Errorf("a projector is still running on keyspace %q; stop it first", k.Name)
			}
			alive = alive || c.Alive(k.Now())
		}
		if !alive && time.Since(began) > store.FollowWithin {
			return nil
		}
		if err := fault.Sleep(ctx, store.Heartbeat/4); err != nil {
			return err
		}
	}
}
