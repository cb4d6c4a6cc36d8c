package lifecycle

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/vesselprojector/vessel-projector/internal/store"
)

// Retire empties a keyspace that no reader or projector uses. It keeps the
// metadata, whose pointer the readers follow. Unless forced, it refuses a keyspace that
// holds events which its readers' keyspace lacks.
func Retire(ctx context.Context, cluster Keyspaces, k *store.Keyspace, force bool) error {
	if err := checkNoReaders(ctx, cluster, k); err != nil {
		return err
	}
	if err := awaitNoProjector(ctx, k); err != nil {
		return err
	}
	if !force && k.CopyingFrom != store.Retired {
		successor, err := store.Follow(ctx, k, cluster.Open)
		if err == nil {
			err = compare(ctx, k, successor, func() error { return nil })
		}
		if err != nil {
			return fmt.Errorf("not retired: %w", err)
		}
	}
	if err := checkNoReaders(ctx, cluster, k); err != nil {
		return err
	}
	// This comes first, so that nobody can use a keyspace that is left half empty.
	if err := k.Catalog.SetCopyingFrom(ctx, store.Retired); err != nil {
		return err
	}
	if err := k.Catalog.Truncate(ctx); err != nil {
		return fmt.Errorf("keyspace %q is not empty yet; retire it again: %w", k.Name, err)
	}
	return nil
}

func checkNoReaders(ctx context.Context, cluster Keyspaces, k *store.Keyspace) error {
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
