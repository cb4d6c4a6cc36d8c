package operate

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Intents is what a file's events ask for, by vessel.
type Intents map[uuid.UUID]intent

type intent struct {
	last string // the last event's facts, encoded, as there may be millions
	// Asked for by a VisibilityChanged, a Created and a Deleted, and not taken back since.
	hidden, restricted, gone bool
	known                    bool // there is or was such a vessel
}

// Add takes the events in the order of the file.
func (all Intents) Add(e events.Event) {
	f, in := projection.FactsOf(e, 0, 0), all[e.Subject]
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

// lagAllowance is how long a Created that was published a moment ago may take to show.
const lagAllowance = 5 * time.Second

// NoteKnown must precede publishing: afterwards, the deletion of a mistyped
// UUID looks like any other.
func (all Intents) NoteKnown(ctx context.Context, k *store.Keyspace, log topic.Log) error {
	unknown, err := all.lookUpDeleted(ctx, k)
	if err != nil || unknown == 0 {
		return err
	}
	bounds, err := log.Bounds(ctx)
	if err != nil {
		return err
	}
	for deadline := time.Now().Add(lagAllowance); time.Now().Before(deadline); {
		checkpoints, err := k.Checkpoints.Load(ctx, log.Name())
		if err != nil {
			return err
		}
		behind := false
		for partition, b := range bounds {
			behind = behind || checkpoints[partition].Next < b.End
		}
		if !behind {
			break
		}
		if err := fault.Sleep(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
	_, err = all.lookUpDeleted(ctx, k)
	return err
}

func (all Intents) lookUpDeleted(ctx context.Context, k *store.Keyspace) (unknown int, err error) {
	var ids []uuid.UUID
	for id, in := range all {
		if in.gone && !in.known {
			ids = append(ids, id)
		}
	}
	for some := range slices.Chunk(ids, store.MaxKeys) {
		journals, err := k.Journal.Read(ctx, some)
		if err != nil {
			return 0, err
		}
		for _, id := range some {
			in, facts := all[id], journals[id].Merged()
			in.known = facts.Created.Set() || facts.Deleted.Set()
			all[id] = in
			if !in.known {
				unknown++
			}
		}
	}
	return unknown, nil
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
			mu.Lock()
			defer mu.Unlock()
			for _, id := range ids {
				v, exists := vessels[id]
				if err := c.add(id, all[id], v, exists); err != nil {
					return err
				}
			}
			return nil
		})
	}
	err := readers.Wait()
	slices.SortFunc(c.Failed, func(a, b Failure) int { return projection.CompareUUIDs(a.Vessel, b.Vessel) })
	return c, err
}

func (c *Confirmed) add(id uuid.UUID, in intent, v projection.Vessel, exists bool) error {
	last, err := projection.DecodeFacts(in.last)
	outcome, hide := last.Outcome(v, exists), in.hidden || in.restricted
	switch {
	case in.gone && exists:
		c.Failed = append(c.Failed, Failure{id, true, projection.Overruled})
	case hide && v.Visibility == events.AllCenters:
		c.Failed = append(c.Failed, Failure{id, false, projection.Overruled})
	case (in.gone || hide) && !exists && !in.known:
		c.Failed, outcome = append(c.Failed, Failure{id, in.gone, projection.NoVessel}), projection.NoVessel
	}
	c.Vessels[outcome]++
	return err
}
