package edit

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Intents is what a file's events ask for, by vessel.
type Intents map[uuid.UUID]intent

type intent struct {
	last string // the last event's facts, encoded, as there may be millions
	// departures counts those that end the vessel's events. They are merged in
	// last, as it is not their order that picks the winner.
	departures int32
	// Asked for by a VisibilityChanged, a Created and a Deleted, and not taken back since.
	hidden, restricted, gone bool
	known                    bool // the file itself creates the vessel
}

func (in intent) facts() projection.Facts {
	facts, _ := projection.DecodeFacts(in.last) // Add encoded them
	return facts
}

// Add takes the events in the order of the file.
func (all Intents) Add(e events.Event) {
	in := all[e.Subject]
	f := projection.FactsOf(e, 0, int64(in.departures))
	switch {
	case !f.LastDeparture().Set():
		in.departures = 0
	case in.departures == 0:
		in.departures = 1
	default:
		f = f.Merge(in.facts())
		in.departures++
	}
	in.last = string(f.Encode())
	switch {
	case f.Created.Set():
		in.known, in.gone, in.restricted = true, false, !f.Created.Public
	case f.Deleted.Set():
		in.gone = true
	case f.Hidden.Set(), f.Revealed.Set():
		in.hidden, in.restricted = f.Hidden.Set(), false
	}
	all[e.Subject] = in
}

// Confirmed is what the tables show of a file's events.
type Confirmed struct {
	// Vessels counts them by the outcome of their last event.
	Vessels [3]int
	// Failed is the hides and deletions that did not take.
	Failed []Failure
}

// Failure is a hide or a deletion that did not take.
type Failure struct {
	Vessel   uuid.UUID
	Deletion bool
	Outcome  projection.Outcome
}

// Confirm is the query package's Confirm for a whole file, once it is projected.
func (all Intents) Confirm(ctx context.Context, k *store.Keyspace) (Confirmed, error) {
	var c Confirmed
	var mu sync.Mutex
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(8)
	for ids := range slices.Chunk(slices.Collect(maps.Keys(all)), store.MaxKeys) {
		readers.Go(func() error {
			vessels, err := k.Rows.Vessels(ctx, ids)
			if err != nil {
				return err
			}
			// Only the journal tells a vessel that is gone from a mistyped UUID.
			deleted := slices.DeleteFunc(slices.Clone(ids), func(id uuid.UUID) bool { return !all[id].gone || all[id].known })
			journals, err := k.Journal.Read(ctx, deleted)
			if err != nil {
				return cmp.Or(k.Catalog.CheckWriteFormat(ctx), err)
			}
			mu.Lock()
			defer mu.Unlock()
			for _, id := range ids {
				v, exists := vessels[id]
				in := all[id]
				in.known = in.known || journals[id].Merged().EverCreated
				c.add(id, in, v, exists)
			}
			return nil
		})
	}
	err := readers.Wait()
	slices.SortFunc(c.Failed, func(a, b Failure) int { return projection.CompareUUIDs(a.Vessel, b.Vessel) })
	return c, err
}

func (c *Confirmed) add(id uuid.UUID, in intent, v projection.Vessel, exists bool) {
	outcome, hide := in.facts().Outcome(v, exists), in.hidden || in.restricted
	switch {
	case in.gone && exists:
		c.Failed = append(c.Failed, Failure{id, true, projection.Overruled})
	case hide && v.Visibility == events.AllCenters:
		c.Failed = append(c.Failed, Failure{id, false, projection.Overruled})
	case (in.gone || hide) && !exists && !in.known:
		c.Failed, outcome = append(c.Failed, Failure{id, in.gone, projection.NoVessel}), projection.NoVessel
	}
	c.Vessels[outcome]++
}
