package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// ErrExposes means that a switch would undo a hide or a deletion.
var ErrExposes = errors.New("would show again")

// checkNothingExposed looks for a hide or a deletion that the readers' present
// keyspace knows and target does not: one from another topic or past a gap, or
// that target's projector could not read.
func checkNothingExposed(ctx context.Context, cluster store.Cluster, home, target *store.Keyspace, catchUp func() error) error {
	old, err := home.Follow(ctx, cluster)
	if err != nil || old.Name == target.Name {
		return err
	}
	if err := old.Catalog.CheckWriteFormat(ctx); err != nil {
		return err
	}
	exposed, page := map[uuid.UUID]projection.Facts{}, map[uuid.UUID]projection.Facts{}
	flush := func() error {
		err := keepExposed(ctx, target, page)
		maps.Copy(exposed, page)
		clear(page)
		return err
	}
	err = old.Journal.Scan(ctx, func(id uuid.UUID, j projection.Journal) error {
		if !j.State.Exists() || !j.State.Public() {
			page[id] = j.State.OfEarlierTopic() // so that target's own copy of an event stands
		}
		if len(page) < 2000 {
			return nil
		}
		return flush()
	})
	if err == nil {
		err = flush()
	}
	if err != nil || len(exposed) == 0 {
		return err
	}
	// The old projector may just have been the quicker.
	if err := catchUp(); err != nil {
		return err
	}
	if err := keepExposed(ctx, target, exposed); err != nil || len(exposed) == 0 {
		return err
	}
	return fmt.Errorf("%d vessels that are hidden or deleted in keyspace %q %w in %q, such as %s",
		len(exposed), old.Name, ErrExposes, target.Name, slices.MinFunc(slices.Collect(maps.Keys(exposed)), projection.CompareUUIDs))
}

// keepExposed leaves those of which k shows more than it would with these facts.
func keepExposed(ctx context.Context, k *store.Keyspace, known map[uuid.UUID]projection.Facts) error {
	journals, err := k.Journal.Read(ctx, slices.Collect(maps.Keys(known)))
	maps.DeleteFunc(known, func(id uuid.UUID, facts projection.Facts) bool {
		shown := journals[id].State
		all := shown.Merge(facts)
		return !shown.Exists() || all.Exists() && (all.Public() || !shown.Public())
	})
	return err
}
