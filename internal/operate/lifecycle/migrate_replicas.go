package lifecycle

import (
	"context"
	"fmt"
	"maps"

	"github.com/vesselprojector/vessel-projector/internal/progress"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

// replicate fills a keyspace's replicas if they have changed, and raises them to
// the target in each of its data centers. It reports whether there was anything to do.
//
// It adds one replica at a time, because new replicas start empty and two of them
// could be a quorum. Each step goes by what is stored, so a second run resumes the first.
func replicate(
	ctx context.Context, migrator store.Migrator, keyspace string, target int, report progress.Func,
) (changed bool, err error) {
	replicator, err := migrator.OpenReplicator(ctx, keyspace, report)
	if err != nil {
		return false, err
	}
	// The replicas are filled first even if they are whole, so that a node that is down is found before any change.
	for filled := false; ; changed = true {
		r, err := replicator.Load(ctx)
		if err != nil {
			return changed, err
		}
		next := store.Replicas{}
		for dataCenter, n := range r.Now {
			next[dataCenter] = max(n, min(n+1, target))
		}
		switch {
		case r.IsWhole() && maps.Equal(next, r.Now):
			return changed, nil
		case r.IsWhole() && filled:
			err = replicator.Alter(ctx, next)
		default:
			if err = replicator.Fill(ctx); err == nil {
				err = replicator.RecordWhole(ctx, r.Now)
			}
			filled = true
		}
		if err != nil {
			return changed, fmt.Errorf("the replicas of keyspace %q are not all filled; "+
				"run this again to resume, with every node up: %w", keyspace, err)
		}
	}
}

func fill(ctx context.Context, migrator store.Migrator, keyspace string, report progress.Func) error {
	replicator, err := migrator.OpenReplicator(ctx, keyspace, report)
	if err != nil {
		return err
	}
	return replicator.Fill(ctx)
}
