package lifecycle

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// rebuildAgain is the way out when a keyspace lacks events of the keyspace that it would replace.
const rebuildAgain = `"projector rebuild" it again, with any --new-topic or --schema-registry that it needs, or pass --force`

func notCompared(old *store.Keyspace, with string, err error) error {
	return fmt.Errorf("keyspace %q cannot be compared with %s: %w; to go on unchecked, pass --force", old.Name, with, err)
}

// comparedAtOnce is how many vessels are looked up together.
const comparedAtOnce = 2000

// compare looks for events that old has projected and successor has not. They may be from another
// topic, or lost in a retention gap, or unreadable to successor's projector.
// Before compare reports any, it calls catchUp and looks again.
func compare(ctx context.Context, old, successor *store.Keyspace, catchUp func() error) error {
	if err := cmp.Or(old.CheckWriteFormat(), successor.CheckWriteFormat()); err != nil {
		return notCompared(old, strconv.Quote(successor.Name), err)
	}
	suspects, err := findSuspects(ctx, old.Journal, successor.Journal)
	if err != nil {
		return notCompared(old, strconv.Quote(successor.Name), err)
	}
	if len(suspects) == 0 {
		return nil
	}
	// The successor may only be a little behind, so let it catch up and look again.
	if err := catchUp(); err != nil {
		return err
	}
	exposed, err := keepDiffering(ctx, successor.Journal, suspects)
	switch {
	case err != nil:
		return notCompared(old, strconv.Quote(successor.Name), err)
	case len(exposed) > 0:
		return fmt.Errorf("%d vessels that are hidden or deleted in keyspace %q would show again in %q, such as %s; "+rebuildAgain,
			len(exposed), old.Name, successor.Name, slices.MinFunc(exposed, projection.CompareUUIDs))
	case len(suspects) > 0:
		return fmt.Errorf("%d vessels of keyspace %q are missing or out of date in %q, such as %s; "+rebuildAgain,
			len(suspects), old.Name, successor.Name, slices.MinFunc(slices.Collect(maps.Keys(suspects)), projection.CompareUUIDs))
	}
	return nil
}

// findSuspects returns the old facts that would change a vessel of successor.
func findSuspects(ctx context.Context, old, successor store.Journal) (map[uuid.UUID]projection.Facts, error) {
	suspects, page := map[uuid.UUID]projection.Facts{}, map[uuid.UUID]projection.Facts{}
	flush := func() error {
		_, err := keepDiffering(ctx, successor, page)
		maps.Copy(suspects, page)
		clear(page)
		return err
	}
	for j, err := range old.Scan(ctx) {
		page[j.ID] = j.State.OfEarlierTopic() // so that successor's own copy of an event wins the merge
		if err == nil && len(page) == comparedAtOnce {
			err = flush()
		}
		if err != nil {
			return nil, err
		}
	}
	return suspects, flush()
}

// keepDiffering leaves in known the facts that would change a vessel of the
// journal. It returns the vessels that those facts would hide or remove.
func keepDiffering(
	ctx context.Context, journal store.Journal, known map[uuid.UUID]projection.Facts,
) (exposed []uuid.UUID, err error) {
	journals, err := journal.Read(ctx, slices.Collect(maps.Keys(known)))
	for id, facts := range known {
		own := journals[id].State
		all := own.Merge(facts)
		shown, _ := own.Vessel(id)
		right, _ := all.Vessel(id)
		switch {
		// A hide or a deletion that changes nothing today still guards against an event that is sent again.
		case shown == right && all.Deleted.Time == own.Deleted.Time && all.Hidden.Time == own.Hidden.Time:
			delete(known, id)
		case own.Exists() && (!all.Exists() || own.Public() && !all.Public()):
			exposed = append(exposed, id)
		}
	}
	return exposed, err
}
