package replica

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/search/slots"
	"github.com/vesselprojector/vessel-projector/projection"
)

// placed is a slot, and where a selection has it.
type placed struct {
	position projection.Position
	slot     slots.Slot
}

// Select returns up to limit hits of a list after a position, as the tables
// would at that time.
func (f *Fleet) Select(sel projection.Selection, after *projection.Position, limit int, now time.Time) projection.Chunk {
	f.mu.RLock()
	defer f.mu.RUnlock()
	scratch := slots.NewScratch(f.ids.End())
	defer scratch.Release()

	var list iter.Seq[placed]
	switch sel.Table {
	case projection.ByName:
		list = f.named(sel, after, limit+1, scratch)
	case projection.ByCategory:
		list = f.ofCategory(sel, after)
	case projection.ByDeparturePort:
		list = f.departures(sel, after, now)
	default:
		list = f.inScope(sel.Scope, after)
	}
	var chunk projection.Chunk
	for p := range list {
		if len(chunk.Hits) == limit {
			chunk.Next = &chunk.Hits[limit-1].Position
			break
		}
		if chunk.Hits == nil {
			chunk.Hits = make([]projection.Hit, 0, min(limit, f.ids.Len()))
		}
		chunk.Hits = append(chunk.Hits, projection.Hit{Position: p.position, Vessel: f.vessel(p.slot)})
	}
	return chunk
}

// A listing is an order of vessels by partition, and then by position, like a table.
type listing struct {
	index *slots.Lazy[order]
	// partition returns 0 for a vessel that has no row.
	partition func(slots.Slot) uint64
	position  func(slots.Slot) projection.Position
}

func (l listing) compare(a, b slots.Slot) int {
	if c := cmp.Compare(l.partition(a), l.partition(b)); c != 0 {
		return c
	}
	return l.position(a).Compare(l.position(b))
}

// seek returns a listing's order, and a test that is true from the given position of the partition on.
func (f *Fleet) seek(l listing, partition uint64, reached func(projection.Position) bool) (*order, func(slots.Slot) bool) {
	sorted := l.index.Get(func() *order {
		listed := slices.DeleteFunc(slices.Collect(f.ids.All()), func(s slots.Slot) bool { return l.partition(s) == 0 })
		return slots.NewOrder(listed, l.compare)
	})
	return sorted, func(s slots.Slot) bool {
		at := l.partition(s)
		return at > partition || at == partition && reached(l.position(s))
	}
}

// read yields a partition from the first position that is reached.
func (f *Fleet) read(l listing, partition uint64, reached func(projection.Position) bool) iter.Seq[placed] {
	return func(yield func(placed) bool) {
		sorted, first := f.seek(l, partition, reached)
		for s := range sorted.From(first) {
			if l.partition(s) != partition || !yield(placed{l.position(s), s}) {
				return
			}
		}
	}
}

func follows(after *projection.Position) func(projection.Position) bool {
	return func(p projection.Position) bool { return after == nil || p.Compare(*after) > 0 }
}

func (f *Fleet) byID(s slots.Slot) projection.Position {
	return projection.Position{UUID: f.ids.Key(s)}
}

func (f *Fleet) compareIDs(a, b slots.Slot) int {
	return projection.CompareUUIDs(f.ids.Key(a), f.ids.Key(b))
}

// A center's scope has a number above publicScope, by the center's code. None has 0.
const publicScope = 1

func (f *Fleet) scopeAt(s slots.Slot) uint64 {
	if f.public.Has(s) {
		return publicScope
	}
	return publicScope + 1 + uint64(f.centers.Code(s))
}

func (f *Fleet) findScope(scope string) uint64 {
	if scope == events.PublicScope {
		return publicScope
	}
	if code, _ := f.centers.Find(scope); code != 0 {
		return publicScope + 1 + uint64(code)
	}
	return 0
}

func (f *Fleet) scopes() listing { return listing{&f.byScope, f.scopeAt, f.byID} }

// inScope is Q1.
func (f *Fleet) inScope(scope string, after *projection.Position) iter.Seq[placed] {
	return f.read(f.scopes(), f.findScope(scope), follows(after))
}

// ofCategory is Q4.
func (f *Fleet) ofCategory(sel projection.Selection, after *projection.Position) iter.Seq[placed] {
	partition := func(s slots.Slot) uint64 { return f.scopeAt(s)<<32 | uint64(f.categories.Code(s)) }
	category, _ := f.categories.Find(sel.Text)
	if category == 0 {
		return slices.Values([]placed(nil))
	}
	return f.read(listing{&f.byCategory, partition, f.byID}, f.findScope(sel.Scope)<<32|uint64(category), follows(after))
}

// departures is Q5.
func (f *Fleet) departures(sel projection.Selection, after *projection.Position, now time.Time) iter.Seq[placed] {
	l := listing{
		index:     &f.byDeparture,
		partition: func(s slots.Slot) uint64 { return uint64(f.ports.Code(s)) },
		position: func(s slots.Slot) projection.Position {
			return projection.Position{At: f.departed.Get(s), UUID: f.ids.Key(s)}
		},
	}
	port, _ := f.ports.Find(sel.Text)
	reached := func(p projection.Position) bool { return p.At <= sel.Until && follows(after)(p) }
	return func(yield func(placed) bool) {
		for p := range f.read(l, uint64(port), reached) {
			_, live := f.layout.TTL(time.UnixMilli(p.position.At), now)
			if !live || p.position.At < sel.Since || !yield(p) {
				return
			}
		}
	}
}
