package replica

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/vesselprojector/vessel-projector/internal/changelog"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

const (
	// A catch-up of up to this many vessels is quick, however small the fleet.
	smallCatchUp = 1000
	// Reading a vessel by its key costs about this many times as much as in a load.
	catchUpCost = 4
	// requestsAtOnce is how many reads of rows a catch-up has in flight.
	requestsAtOnce = 8
	// Once the fleet is found too large, reads fail for this long without another try.
	refuseFor = time.Minute
)

var (
	errManyChanges = errors.New("a load would be quicker")
	errMoved       = errors.New("readers have moved to another keyspace")
)

// refusal is the last refresh that found too many vessels.
type refusal struct {
	keyspace uuid.UUID
	limit    int
	at       time.Time
}

// update returns the state after old, which is nil at first.
func (r *Replica) update(ctx context.Context, old *State) (*State, error) {
	for {
		s, err := r.updateOnce(ctx, old)
		if !errors.Is(err, errMoved) {
			return s, err
		}
	}
}

func (r *Replica) updateOnce(ctx context.Context, old *State) (*State, error) {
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

func (r *Replica) updateFrom(ctx context.Context, k *store.Keyspace, old *State) (*State, error) {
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
	fleet, err := r.load(ctx, k)
	if err != nil {
		return nil, err
	}
	return &State{Keyspace: k, Fleet: fleet, position: changelog.At(head)}, nil
}

// catchUp reads again the vessels that have changed, and applies them to old's fleet.
func (r *Replica) catchUp(ctx context.Context, k *store.Keyspace, old *State, head store.Head) (changelog.Position, error) {
	changed := map[uuid.UUID]struct{}{}
	most := max(smallCatchUp, old.Fleet.Len()/catchUpCost)
	position, err := changelog.Since(ctx, k.Changes, old.position, head, func(c store.Change) error {
		changed[c.UUID] = struct{}{}
		if len(changed) > most {
			return errManyChanges
		}
		return nil
	})
	if err != nil {
		return position, err
	}
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(requestsAtOnce)
	for ids := range slices.Chunk(slices.Collect(maps.Keys(changed)), store.MaxKeys) {
		readers.Go(func() error { return r.readAgain(ctx, k, old.Fleet, ids) })
	}
	if err := readers.Wait(); err != nil {
		return position, err
	}
	return position, r.checkSize(k, old.Fleet.Len())
}

func (r *Replica) readAgain(ctx context.Context, k *store.Keyspace, fleet *Fleet, ids []uuid.UUID) error {
	rows, err := k.Rows.Vessels(ctx, ids)
	if err != nil {
		return err
	}
	if err := r.checkInUse(ctx, k); err != nil {
		return err
	}
	gone := slices.DeleteFunc(ids, func(id uuid.UUID) bool {
		_, found := rows[id]
		return found
	})
	fleet.Apply(slices.Collect(maps.Values(rows)), gone)
	return nil
}

// load fills a new fleet, so that cached reads can go on with the old one.
func (r *Replica) load(ctx context.Context, k *store.Keyspace) (*Fleet, error) {
	fleet := NewFleet(k.Layout)
	var vessels []projection.Vessel
	err := k.Rows.Scan(ctx, projection.ByUUID, func(page []store.Row) error {
		vessels = vessels[:0]
		for i := range page {
			vessels = append(vessels, page[i].Vessel)
		}
		fleet.Apply(vessels, nil)
		return r.checkSize(k, fleet.Len())
	})
	if err != nil {
		return nil, err
	}
	return fleet, r.checkInUse(ctx, k)
}

// checkInUse must follow a read of rows: a keyspace that readers have left is
// out of date, or has been emptied.
func (r *Replica) checkInUse(ctx context.Context, k *store.Keyspace) error {
	now, err := r.keyspace(ctx)
	if err == nil && now.ID != k.ID {
		return errMoved
	}
	return err
}

func (r *Replica) checkSize(k *store.Keyspace, vessels int) error {
	if limit := int(r.maxVessels.Load()); vessels > limit {
		return tooLarge(k, limit)
	}
	return nil
}

func tooLarge(k *store.Keyspace, limit int) error {
	return fault.Mark(ErrTooLarge, "keyspace %q has more than %d vessels, the most that this reader may hold in memory; raise that limit, "+
		`or read the tables alone: no Search, nothing cached, and names from a keyspace made by "projector rebuild --indexing tables"`, k.Name, limit)
}
