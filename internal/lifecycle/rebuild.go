package lifecycle

import (
	"context"
	"errors"
	"fmt"

	"github.com/vesselprojector/vessel-projector/internal/store"
)

// CheckRebuildable refuses a keyspace that seems to be someone else's: one that
// other readers were switched to, or that a projector keeps from another topic.
func CheckRebuildable(ctx context.Context, cluster store.Cluster, name string, present *store.Keyspace) error {
	k, err := cluster.Open(ctx, name)
	if errors.Is(err, store.ErrNoKeyspace) {
		return nil
	}
	if err != nil {
		return err
	}
	pointers, err := cluster.Pointers(ctx)
	if err != nil {
		return err
	}
	for named, uses := range pointers {
		if uses == k.Name && named != k.Name {
			return fmt.Errorf("keyspace %q is in use by the readers of %q; name another to build", k.Name, named)
		}
	}
	if k.Topic == "" || k.Topic == present.Topic {
		return nil
	}
	if err := awaitNoProjector(ctx, k); err != nil {
		return fmt.Errorf("%w, or name another to build: its topic is %q", err, k.Topic)
	}
	return nil
}
