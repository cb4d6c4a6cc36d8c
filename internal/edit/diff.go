package edit

import (
	"context"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Draft is the events of an import that has not been published.
type Draft struct {
	facts  map[uuid.UUID]projection.Facts
	events int64
}

// beyondEveryOffset puts a draft's events after all that the topic has.
const beyondEveryOffset = 1 << 47

// Add takes the events in the order of the file.
func (d *Draft) Add(e events.Event) {
	if d.facts == nil {
		d.facts = map[uuid.UUID]projection.Facts{}
	}
	d.facts[e.Subject] = d.facts[e.Subject].Merge(projection.FactsOf(e, 0, beyondEveryOffset+d.events))
	d.events++
}

// Diff counts the vessels of a draft by what publishing it would do to them.
type Diff struct {
	New, Changed, Same, Overruled, NoVessel int
	// Moved is those that would be taken from another center.
	Moved []Move
	// Of those that would be changed or moved:
	Hidden, Revealed int
}

// Move is a vessel as it is, and the center that would have it.
type Move struct {
	projection.Vessel
	To string
}

// Diff compares a draft with the vessels, as they will be once the projector
// has caught up.
func (r Register) Diff(ctx context.Context, draft *Draft) (Diff, error) {
	ids := slices.SortedFunc(maps.Keys(draft.facts), projection.CompareUUIDs)
	facts, err := r.current(ctx, ids)
	if err != nil {
		return Diff{}, err
	}
	var d Diff
	for _, id := range ids {
		d.add(id, facts[id], draft.facts[id])
	}
	return d, nil
}

func (d *Diff) add(id uuid.UUID, facts, drafted projection.Facts) {
	// The partition decides only between equal times. An event goes where the vessel's others went.
	drafted.Created.Partition, drafted.Departure.Partition = facts.Created.Partition, facts.Departure.Partition
	before, existed := facts.Vessel(id)
	after, exists := facts.Merge(drafted).Vessel(id)
	switch outcome := drafted.Outcome(after, exists); {
	case exists && !existed:
		d.New++
	case before.CreationCenter != after.CreationCenter:
		d.Moved = append(d.Moved, Move{before, after.CreationCenter})
	case before != after:
		d.Changed++
	case outcome == projection.InEffect:
		d.Same++
	case outcome == projection.Overruled:
		d.Overruled++
	default:
		d.NoVessel++
	}
	switch {
	case !existed || before.Visibility == after.Visibility:
	case after.Visibility == events.AllCenters:
		d.Revealed++
	default:
		d.Hidden++
	}
}
