package await

import (
	"cmp"
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Intents is what some events ask of each of their vessels. The zero value is empty.
type Intents struct {
	// AnyVisibility counts a Created as in effect whoever sees its vessel. It is
	// for events that only repeat the visibility, such as a rename.
	AnyVisibility bool

	index map[uuid.UUID]int32 // into list
	list  []intent
}

type intent struct {
	vessel uuid.UUID
	last   projection.PackedFacts // the facts of the vessel's last event
	// departures counts the departures that end the vessel's events. They are merged in last, because the latest
	// departure wins, whichever was sent last.
	departures int32
	// These are set by a hide, a Created that restricts and a Deleted, until a later event takes that back.
	hidden, restricted, gone bool
	created                  bool // one of the events is a Created
}

// Add takes normalized events, in the order that they are published.
func (all *Intents) Add(e events.Event) {
	in := all.of(e.Subject)
	f := projection.FactsOf(e, 0, int64(in.departures))
	switch {
	case !f.LastDeparture().Set():
		in.departures = 0
	case in.departures == 0:
		in.departures = 1
	default:
		f = f.Merge(in.last.Unpack())
		in.departures++
	}
	in.last = f.Pack()
	switch {
	case f.Created.Set():
		in.created, in.gone, in.restricted = true, false, !f.Created.Public
	case f.Deleted.Set():
		in.gone = true
	case f.Hidden.Set(), f.Revealed.Set():
		in.hidden, in.restricted = f.Hidden.Set(), false
	}
}

func (all *Intents) of(vessel uuid.UUID) *intent {
	i, ok := all.index[vessel]
	if !ok {
		if all.index == nil {
			all.index = map[uuid.UUID]int32{}
		}
		i = int32(len(all.list))
		all.index[vessel] = i
		all.list = append(all.list, intent{vessel: vessel})
	}
	return &all.list[i]
}

// Result is what the tables show of one vessel's events.
type Result struct {
	// Vessel has only its UUID if it has no row.
	Vessel projection.Vessel
	// Outcome says what came of the vessel's last event.
	Outcome projection.Outcome
	// Lost is "hide" or "deletion" if the events asked for that, and either the vessel still shows or there never was
	// such a vessel. The hide of a deleted vessel is lost if a reveal beats it.
	Lost string
}

const vesselsAtOnce = store.Buckets * store.MaxKeys

// Confirm reads the vessels once their events are projected, and visits each in
// the order of its first event.
func (all *Intents) Confirm(ctx context.Context, k *store.Readable, visit func(Result)) error {
	for some := range slices.Chunk(all.list, vesselsAtOnce) {
		ids := make([]uuid.UUID, len(some))
		for i, in := range some {
			ids[i] = in.vessel
		}
		rows, err := k.Rows.Vessels(ctx, ids)
		if err != nil {
			return err
		}
		// Only the journal tells a vessel that is gone from a mistyped UUID, and whether its hide stands.
		var absent []uuid.UUID
		for _, in := range some {
			if _, exists := rows[in.vessel]; !exists && (in.hidden || in.gone && !in.created) {
				absent = append(absent, in.vessel)
			}
		}
		journals, err := k.Journal.Read(ctx, absent)
		if err != nil {
			return cmp.Or(k.CheckWriteFormat(), err)
		}
		for _, in := range some {
			v, exists := rows[in.vessel]
			v.UUID = in.vessel
			visit(all.result(in, v, exists, journals[in.vessel].Merged()))
		}
	}
	return nil
}

// result needs the journal's facts only for a vessel that has no row.
func (all *Intents) result(in intent, v projection.Vessel, exists bool, journal projection.Facts) Result {
	last, public := in.last.Unpack(), v.Visibility == events.AllCenters
	if all.AnyVisibility {
		last.Created.Public = public
	}
	r := Result{Vessel: v, Outcome: last.Outcome(v, exists)}
	unknown := !exists && !in.created && !journal.EverCreated
	switch {
	case in.gone && (exists || unknown):
		r.Lost = "deletion"
	case (in.hidden || in.restricted) && (public || unknown):
		r.Lost = "hide"
	case in.hidden && !exists && !journal.HideStands():
		r.Lost = "hide"
		if r.Outcome == projection.NoVessel {
			r.Outcome = projection.Overruled
		}
	}
	if r.Lost != "" && unknown {
		r.Outcome = projection.NoVessel
	}
	return r
}
