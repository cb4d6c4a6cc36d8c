package replica

import (
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/search"
	"github.com/vesselprojector/vessel-projector/internal/search/slots"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Fleet is every vessel, in memory. It is safe for concurrent use.
//
// Each vessel has a slot, and each of its fields a column. An index is built by
// the first read that needs it, and kept up to date from then on, so a load
// builds none.
type Fleet struct {
	layout projection.Layout

	mu         sync.RWMutex
	ids        slots.Table[uuid.UUID]
	names      slots.Texts
	attributes slots.Texts
	categories slots.Labels
	centers    slots.Labels
	ports      slots.Labels
	departed   slots.Column[int64] // in milliseconds
	public     slots.Bits

	byScope     slots.Lazy[order]
	byCategory  slots.Lazy[order]
	byDeparture slots.Lazy[order]
	byAttribute slots.Lazy[slots.Terms]
	byName      slots.Lazy[search.Index]
}

type order = slots.Order[slots.Slot]

// NewFleet returns an empty fleet that lists as a keyspace of that layout does.
func NewFleet(layout projection.Layout) *Fleet { return &Fleet{layout: layout} }

// perLock is how many vessels a long job handles before it lets others in.
const perLock = 32

// Apply adds or replaces the vessels of put, and then removes those of gone. A
// read at the same time sees each vessel whole, but may see only some of the changes.
func (f *Fleet) Apply(put []projection.Vessel, gone []uuid.UUID) {
	for vessels := range slices.Chunk(put, perLock) {
		f.mu.Lock()
		for _, v := range vessels {
			f.put(v)
		}
		f.mu.Unlock()
	}
	for ids := range slices.Chunk(gone, perLock) {
		f.mu.Lock()
		for _, id := range ids {
			f.remove(id)
		}
		f.mu.Unlock()
	}
}

func (f *Fleet) put(v projection.Vessel) {
	s, found := f.ids.Find(v.UUID)
	if !found {
		s = f.ids.Add(v.UUID)
		f.addText(s, v)
		f.addScope(s, v)
		f.addDeparture(s, v)
		return
	}
	// Most changes are departures, which leave the costly indexes alone.
	old := f.vessel(s)
	if old.Name != v.Name || old.Attributes != v.Attributes {
		f.removeText(s)
		f.addText(s, v)
	}
	if old.Category != v.Category || old.CreationCenter != v.CreationCenter || old.Visibility != v.Visibility {
		f.removeScope(s)
		f.addScope(s, v)
	}
	if old.LastDeparturePort != v.LastDeparturePort || !old.LastDepartureTime.Equal(v.LastDepartureTime) {
		f.removeDeparture(s)
		f.addDeparture(s, v)
	}
}

func (f *Fleet) remove(id uuid.UUID) {
	s, found := f.ids.Find(id)
	if !found {
		return
	}
	f.removeText(s)
	f.removeScope(s)
	f.removeDeparture(s)
	f.names.Set(s, "")
	f.attributes.Set(s, "")
	f.ids.Remove(s)
}

func (f *Fleet) addText(s slots.Slot, v projection.Vessel) {
	f.names.Set(s, v.Name)
	f.attributes.Set(s, string(v.Attributes))
	f.byName.Built().Add(s)
	f.byAttribute.Built().Add(s)
}

func (f *Fleet) removeText(s slots.Slot) {
	f.byName.Built().Remove(s)
	f.byAttribute.Built().Remove(s)
}

func (f *Fleet) addScope(s slots.Slot, v projection.Vessel) {
	f.categories.Add(s, v.Category)
	f.centers.Add(s, v.CreationCenter)
	if len(f.public) < len(f.ids.Used()) {
		f.public = append(f.public, 0)
	}
	if v.Visibility == events.AllCenters {
		f.public.Add(s)
	}
	f.byScope.Built().Add(s)
	f.byCategory.Built().Add(s)
}

func (f *Fleet) removeScope(s slots.Slot) {
	f.byScope.Built().Remove(s)
	f.byCategory.Built().Remove(s)
	f.categories.Remove(s)
	f.centers.Remove(s)
	f.public.Remove(s)
}

func (f *Fleet) addDeparture(s slots.Slot, v projection.Vessel) {
	f.ports.Add(s, v.LastDeparturePort)
	if v.Departed() {
		f.departed.Set(s, v.LastDepartureTime.UnixMilli())
		f.byDeparture.Built().Add(s)
	}
}

func (f *Fleet) removeDeparture(s slots.Slot) {
	if f.hasDeparted(s) {
		f.byDeparture.Built().Remove(s)
	}
	f.ports.Remove(s)
}

func (f *Fleet) hasDeparted(s slots.Slot) bool { return f.ports.Code(s) != 0 }

func (f *Fleet) attributesAt(s slots.Slot) events.Attributes {
	return events.Attributes(f.attributes.Get(s))
}

func (f *Fleet) vessel(s slots.Slot) projection.Vessel {
	v := projection.Vessel{
		UUID:           f.ids.Key(s),
		Name:           f.names.Get(s),
		Category:       f.categories.Get(s),
		Visibility:     events.CreationCenterOnly,
		CreationCenter: f.centers.Get(s),
		Attributes:     f.attributesAt(s),
	}
	if f.public.Has(s) {
		v.Visibility = events.AllCenters
	}
	if f.hasDeparted(s) {
		v.LastDeparturePort, v.LastDepartureTime = f.ports.Get(s), time.UnixMilli(f.departed.Get(s)).UTC()
	}
	return v
}

// Len counts the vessels.
func (f *Fleet) Len() int {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.ids.Len()
}

// Get returns one vessel, whatever its visibility.
func (f *Fleet) Get(id uuid.UUID) (projection.Vessel, bool) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	s, found := f.ids.Find(id)
	if !found {
		return projection.Vessel{}, false
	}
	return f.vessel(s), true
}

// All yields the vessels in no set order, and holds no lock while it does. It
// yields once each vessel that is in the fleet throughout.
func (f *Fleet) All() iter.Seq[projection.Vessel] {
	return func(yield func(projection.Vessel) bool) {
		var vessels []projection.Vessel
		for from, more := 0, true; more; from += perLock {
			vessels, more = f.appendFrom(vessels[:0], from)
			for _, v := range vessels {
				if !yield(v) {
					return
				}
			}
		}
	}
}

// appendFrom appends the vessels of the next slots, and says if there are more.
func (f *Fleet) appendFrom(vessels []projection.Vessel, from int) ([]projection.Vessel, bool) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	end := min(from+perLock, f.ids.End())
	for s := slots.Slot(from); int(s) < end; s++ {
		if f.ids.Used().Has(s) {
			vessels = append(vessels, f.vessel(s))
		}
	}
	return vessels, end < f.ids.End()
}
