package fleet

import (
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/read/search"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Fleet is every vessel, in memory. It is safe for concurrent use.
type Fleet struct {
	layout projection.Layout

	mu sync.RWMutex
	// A vessel's slot is its position in records. Indexes refer to vessels by slot, so that a set can be a bitmap.
	records []record
	slots   map[uuid.UUID]uint32
	unused  []uint32 // the slots of removed vessels, which new vessels take first
	removed int      // how many keys the map of slots has lost
	bytes   int      // the sum of the records' estimates

	// Each of these builds its index when it is first called, so a reader pays only for the reads that it makes.
	byScope, byCategory, byDeparture func() *order
	alphabetical, shortestFirst      func() *order
	names                            func() *search.Index
	tags                             func() tagIndex
	// prepareSearch builds the indexes that a search for a text needs, side by side.
	prepareSearch func()

	building sync.Mutex // guards built, because several readers may each build an index at once
	built    []builtIndex
}

// An index reads a vessel from the fleet's records, so a vessel must be removed from it before the record changes.
type index interface {
	Add(slot uint32)
	Remove(slot uint32)
}

type builtIndex struct {
	index
	// same reports whether two records agree in all that the index looks at.
	same func(a, b *record) bool
}

// NewFleet returns an empty fleet, whose lists are in the same order as those of a keyspace with that layout.
func NewFleet(layout projection.Layout) *Fleet {
	f := &Fleet{layout: layout, slots: map[uuid.UUID]uint32{}}
	f.byScope = lazy(f, f.newOrder(compareScopes), sameKind)
	f.byCategory = lazy(f, f.newOrder(compareCategories), sameKind)
	f.byDeparture = lazy(f, f.newOrder(compareDepartures), sameDeparture)
	f.alphabetical = lazy(f, f.newOrder(byDescription(search.Alphabetically)), sameDescription)
	f.shortestFirst = lazy(f, f.newOrder(byDescription(search.ShortestFirst)), sameDescription)
	f.names = lazy(f, search.NewIndex(f.describe), sameDescription)
	f.tags = lazy(f, tagIndex{f, map[tag]*roaring.Bitmap{}}, func(a, b *record) bool { return *a == *b })
	f.prepareSearch = sync.OnceFunc(func() {
		var all sync.WaitGroup
		all.Go(func() { f.tags() })
		all.Go(func() { f.names() })
		all.Go(func() { f.shortestFirst() })
		all.Wait()
	})
	return f
}

func (f *Fleet) describe(slot uint32) *search.Description { return &f.records[slot].Description }

// lazy returns a function that fills an empty index on its first call. From then on the fleet keeps the index up to
// date. The function's caller must hold the read lock.
func lazy[T index](f *Fleet, x T, same func(a, b *record) bool) func() T {
	return sync.OnceValue(func() T {
		for slot := range f.records {
			if f.records[slot].exists() {
				x.Add(uint32(slot))
			}
		}
		f.building.Lock()
		defer f.building.Unlock()
		f.built = append(f.built, builtIndex{x, same})
		return x
	})
}

// perLock is how many vessels Apply changes before it lets readers in.
const perLock = 32

// Apply adds or replaces the vessels of put, and then removes the vessels of gone. A read at the same time sees each
// vessel whole, but may see only some of the changes.
func (f *Fleet) Apply(put []projection.Vessel, gone []uuid.UUID) {
	for vessels := range slices.Chunk(put, perLock) {
		f.mu.Lock()
		for _, v := range vessels {
			f.replace(f.slotFor(v.UUID), recordOf(v))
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

// slotFor returns a vessel's slot, and gives it an empty one if it is new.
func (f *Fleet) slotFor(id uuid.UUID) uint32 {
	if slot, found := f.slots[id]; found {
		return slot
	}
	slot := uint32(len(f.records))
	if last := len(f.unused) - 1; last >= 0 {
		slot, f.unused = f.unused[last], f.unused[:last]
	} else {
		f.records = append(f.records, record{})
	}
	f.slots[id] = slot
	return slot
}

func (f *Fleet) remove(id uuid.UUID) {
	slot, found := f.slots[id]
	if !found {
		return
	}
	f.replace(slot, record{})
	delete(f.slots, id)
	f.unused = append(f.unused, slot)
	// A Go map keeps growing as keys come and go, so it is made anew once it has lost more keys than it has.
	f.removed++
	if f.removed > len(f.slots) {
		f.slots, f.removed = maps.Collect(maps.All(f.slots)), 0
	}
}

// replace changes the record in a slot, and the indexes that the change affects. Either record may be empty.
func (f *Fleet) replace(slot uint32, next record) {
	old := f.records[slot]
	for _, x := range f.built {
		if old.exists() && (!next.exists() || !x.same(&old, &next)) {
			x.Remove(slot)
		}
	}
	f.records[slot] = next
	f.bytes += next.bytes() - old.bytes()
	for _, x := range f.built {
		if next.exists() && (!old.exists() || !x.same(&old, &next)) {
			x.Add(slot)
		}
	}
}

// Len counts the vessels.
func (f *Fleet) Len() int {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return len(f.slots)
}

// Bytes estimates the fleet's memory, as it is once every index is built.
func (f *Fleet) Bytes() int {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.bytes
}

// Get returns one vessel, whatever its visibility.
func (f *Fleet) Get(id uuid.UUID) (projection.Vessel, bool) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	slot, found := f.slots[id]
	if !found {
		return projection.Vessel{}, false
	}
	return f.records[slot].vessel(), true
}

// All yields the vessels in no set order, and holds no lock while the caller runs. A vessel that is in the fleet from
// start to end is yielded exactly once.
func (f *Fleet) All() iter.Seq[projection.Vessel] {
	return func(yield func(projection.Vessel) bool) {
		for slot := 0; ; slot++ {
			r, more := f.recordAt(slot)
			if !more || r.exists() && !yield(r.vessel()) {
				return
			}
		}
	}
}

// recordAt returns a copy of a slot's record, or false past the last slot.
func (f *Fleet) recordAt(slot int) (record, bool) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if slot >= len(f.records) {
		return record{}, false
	}
	return f.records[slot], true
}
