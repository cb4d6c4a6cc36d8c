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

// read yields a partition from the first position that is reached.
func (f *Fleet) read(index *slots.Lazy[order], l listing, partition uint64, reached func(projection.Position) bool) iter.Seq[placed] {
	return func(yield func(placed) bool) {
		sorted := index.Get(func() *order {
			listed := slices.DeleteFunc(slices.Collect(f.ids.All()), func(s slots.Slot) bool { return l.partition(s) == 0 })
			return slots.NewOrder(listed, l.compare)
		})
		for s := range sorted.From(func(s slots.Slot) bool {
			at := l.partition(s)
			return at > partition || at == partition && reached(l.position(s))
		}) {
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

// A scope's number is publicScope, or that plus its center's code. No vessel has 0.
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

// inScope is Q1.
func (f *Fleet) inScope(scope string, after *projection.Position) iter.Seq[placed] {
	return f.read(&f.byScope, listing{f.scopeAt, f.byID}, f.findScope(scope), follows(after))
}

// ofCategory is Q4.
func (f *Fleet) ofCategory(sel projection.Selection, after *projection.Position) iter.Seq[placed] {
	partition := func(s slots.Slot) uint64 { return f.scopeAt(s)<<32 | uint64(f.categories.Code(s)) }
	category, _ := f.categories.Find(sel.Text)
	if category == 0 {
		return slices.Values([]placed(nil))
	}
	return f.read(&f.byCategory, listing{partition, f.byID}, f.findScope(sel.Scope)<<32|uint64(category), follows(after))
}

// departures is Q5.
func (f *Fleet) departures(sel projection.Selection, after *projection.Position, now time.Time) iter.Seq[placed] {
	l := listing{
		partition: func(s slots.Slot) uint64 { return uint64(f.ports.Code(s)) },
		position: func(s slots.Slot) projection.Position {
			return projection.Position{At: f.departed.Get(s), UUID: f.ids.Key(s)}
		},
	}
	port, _ := f.ports.Find(sel.Text)
	reached := func(p projection.Position) bool { return p.At <= sel.Until && follows(after)(p) }
	return func(yield func(placed) bool) {
		for p := range f.read(&f.byDeparture, l, uint64(port), reached) {
			_, live := f.layout.TTL(time.UnixMilli(p.position.At), now)
			if !live || p.position.At < sel.Since || !yield(p) {
				return
			}
		}
	}
}

// named is Q3. It may stop after the first n.
func (f *Fleet) named(sel projection.Selection, after *projection.Position, n int, scratch *slots.Scratch) iter.Seq[placed] {
	candidates := scratch.Copy(f.public)
	if sel.Scope != events.PublicScope {
		_, own := f.centers.Find(sel.Scope)
		clear(candidates)
		own.AddTo(candidates)
		candidates.AndNot(f.public)
	}
	f.nameIndex().KeepContaining(candidates, sel.Text, scratch)

	bySuffix := f.layout.Writes(projection.ByName)
	contains := f.nameIndex().Contains(sel.Text)
	// Among many candidates, the first n come soon in the scope's own order. A step
	// through that order costs about a quarter of checking one candidate.
	if c := candidates.Len(); !bySuffix && c > 0 && n*f.ids.Len()/c < 4*c {
		return func(yield func(placed) bool) {
			for p := range f.inScope(sel.Scope, after) {
				if candidates.Has(p.slot) && contains(p.slot) && !yield(p) {
					return
				}
			}
		}
	}

	var found []placed
	var last *projection.Position // n have been found that come no later
	for s := range candidates.All() {
		if !contains(s) {
			continue
		}
		p := placed{f.byID(s), s}
		if bySuffix {
			p.position.Suffix, _ = projection.Match(f.names.Get(s), sel.Text)
		}
		if follows(after)(p.position) && (last == nil || p.position.Compare(*last) < 0) {
			found = append(found, p)
		}
		if len(found) == 2*n {
			found = least(found, n)
			last = new(found[n-1].position)
		}
	}
	return slices.Values(least(found, n))
}

// least returns the first n in order.
func least(all []placed, n int) []placed {
	slices.SortFunc(all, func(a, b placed) int { return a.position.Compare(b.position) })
	return all[:min(n, len(all))]
}
