package fleet

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/read/changelog"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

const (
	// A catch-up of up to this many vessels is quick, however small the fleet.
	smallCatchUp = 1000
	// Reading a vessel by its key costs about this many times as much as in a load.
	catchUpCost = 4
	// Once the fleet is found too large, reads fail for this long without another try.
	refuseFor = time.Minute
)

var (
	errManyChanges = errors.New("a load would be quicker")
	errOldRows     = errors.New("the rows may be older than the checkpoints")
)

// refusal is the last refresh that found too many vessels.
type refusal struct {
	keyspace uuid.UUID
	limit    int
	at       time.Time
}

// update returns the state after old, which is nil at first.
func (r *Cache) update(ctx context.Context, old *State) (*State, error) {
	for {
		s, err := r.updateOnce(ctx, old)
		if !errors.Is(err, errOldRows) {
			return s, err
		}
	}
}

func (r *Cache) updateOnce(ctx context.Context, old *State) (*State, error) {
	k, err := r.keyspace(ctx)
	if err != nil {
		return nil, err
	}
	limit := int(r.maxVessels.Load())
	if r.refused.keyspace == k.ID && r.refused.limit == limit && time.Since(r.refused.at) < refuseFor {
		return nil, tooLarge(k, limit)
	}
	s, err := r.updateFrom(ctx, k, old)
	if errors.Is(err, ErrTooLarge) {
		r.refused = refusal{k.ID, limit, time.Now()}
	}
	return s, err
}

func (r *Cache) updateFrom(ctx context.Context, k *store.Readable, old *State) (*State, error) {
	head, err := k.Changes.Head(ctx, k.Topic)
	if err != nil {
		return nil, err
	}
	if old != nil && old.Keyspace.ID == k.ID && old.Keyspace.Layout == k.Layout {
		position, err := r.catchUp(ctx, k, old, head)
		switch {
		case err == nil:
			return &State{Keyspace: k, Fleet: old.Fleet, position: position}, nil
		case !errors.Is(err, changelog.ErrLost) && !errors.Is(err, errManyChanges):
			return nil, err
		}
	}
	fleet, err := r.load(ctx, k, head)
	if err != nil {
		return nil, err
	}
	return &State{Keyspace: k, Fleet: fleet, position: changelog.At(head)}, nil
}

// catchUp reads again the vessels that have changed, and applies them to old's fleet.
func (r *Cache) catchUp(ctx context.Context, k *store.Readable, old *State, head store.Head) (changelog.Position, error) {
	changed := map[uuid.UUID]struct{}{}
	visits, most := 0, max(smallCatchUp, old.Fleet.Len()/catchUpCost)
	position, err := changelog.Since(ctx, k.Changes, old.position, head, func(c store.Change) error {
		changed[c.UUID] = struct{}{}
		visits++
		// A long log is slow to read, however few vessels it names.
		if len(changed) > most || visits > 8*most {
			return errManyChanges
		}
		return nil
	})
	if err != nil || len(changed) == 0 {
		return position, err
	}
	put, err := k.Rows.Vessels(ctx, slices.Collect(maps.Keys(changed)))
	if err != nil {
		return position, err
	}
	if err := r.checkRead(ctx, k, head); err != nil {
		return position, err
	}
	for id := range put {
		delete(changed, id)
	}
	old.Fleet.Apply(slices.Collect(maps.Values(put)), slices.Collect(maps.Keys(changed)))
	return position, r.checkSize(k, old.Fleet.Len())
}

// load fills a new fleet, so that cached reads can go on with the old fleet.
func (r *Cache) load(ctx context.Context, k *store.Readable, head store.Head) (*Fleet, error) {
	fleet := NewFleet(k.Layout)
	var vessels []projection.Vessel
	for page, err := range k.Rows.Scan(ctx, projection.ByUUID) {
		vessels = vessels[:0]
		for i := range page {
			vessels = append(vessels, page[i].Vessel)
		}
		fleet.Apply(vessels, nil)
		if err := cmp.Or(err, r.checkSize(k, fleet.Len())); err != nil {
			return nil, err
		}
	}
	return fleet, r.checkRead(ctx, k, head)
}

// checkRead must follow each read of rows. It fails if the rows may be older than the head, because readers have left
// the keyspace or the keyspace has lost writes.
func (r *Cache) checkRead(ctx context.Context, k *store.Readable, head store.Head) error {
	now, err := r.keyspace(ctx)
	if err != nil {
		return err
	}
	if now.ID != k.ID {
		return errOldRows
	}
	err = changelog.CheckNotGoneBack(ctx, k.Changes, k.Topic, head)
	if errors.Is(err, changelog.ErrLost) {
		return errOldRows
	}
	return err
}

func (r *Cache) checkSize(k *store.Readable, vessels int) error {
	if limit := int(r.maxVessels.Load()); vessels > limit {
		return tooLarge(k, limit)
	}
	return nil
}

func tooLarge(k *store.Readable, limit int) error {
	return fault.Errorf(ErrTooLarge, "keyspace %q has more than %d vessels, the most that this reader may hold "+
		"in memory; raise that limit, or read the tables alone: no Search, nothing cached, "+
		`and names from a keyspace made by "projector rebuild --indexing tables"`, k.Name, limit)
}
