package fleet

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/read/search"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Select returns up to limit hits of a list after a position, as the tables would at that time.
func (f *Fleet) Select(sel projection.Selection, after *projection.Position, limit int, now time.Time) projection.Chunk {
	f.mu.RLock()
	defer f.mu.RUnlock()
	l := list{f, sel, after}
	var rows iter.Seq[row]
	switch sel.Table {
	case projection.ByName:
		scratch := search.NewScratch(len(f.records))
		defer scratch.Release()
		rows = l.named(limit+1, scratch)
	case projection.ByCategory:
		rows = l.read(f.byCategory(), l.inCategory, nil)
	case projection.ByDeparturePort:
		rows = l.departures(now)
	default:
		rows = l.read(f.byScope(), l.inScope, nil)
	}
	var chunk projection.Chunk
	for r := range rows {
		if len(chunk.Hits) == limit {
			chunk.Next = &chunk.Hits[limit-1].Position
			break
		}
		if chunk.Hits == nil {
			chunk.Hits = make([]projection.Hit, 0, min(limit, len(f.slots)))
		}
		chunk.Hits = append(chunk.Hits, projection.Hit{Position: r.Position, Vessel: r.vessel()})
	}
	return chunk
}

// These three orders keep the vessels as the tables of Q1, Q4 and Q5 keep their rows.

func compareScopes(a, b *record) int { return cmp.Compare(a.kind.Value().scope, b.kind.Value().scope) }

func compareCategories(a, b *record) int {
	return cmp.Or(compareScopes(a, b), cmp.Compare(a.kind.Value().category, b.kind.Value().category))
}

func compareDepartures(a, b *record) int {
	return cmp.Or(cmp.Compare(a.port.Value(), b.port.Value()), cmp.Compare(b.departed, a.departed))
}

// A list is one call of Select.
type list struct {
	*Fleet
	projection.Selection
	after *projection.Position // nil for the first page
}

// A row is a vessel, and its position in a list.
type row struct {
	*record
	projection.Position
}

func (l list) rowOf(r *record) row {
	at := projection.Position{UUID: r.UUID}
	if l.Table == projection.ByDeparturePort {
		at.At = r.departed
	}
	return row{r, at}
}

// isAhead reports whether the row comes after the previous page.
func (l list) isAhead(r row) bool { return l.after == nil || r.Compare(*l.after) > 0 }

func (l list) inScope(r *record) int { return cmp.Compare(r.kind.Value().scope, l.Scope) }

func (l list) inCategory(r *record) int {
	return cmp.Or(l.inScope(r), cmp.Compare(r.kind.Value().category, l.Text))
}

// read yields the rest of the list from an order. The function locate says where the order has a vessel: before the
// list (-1), in it (0) or after it (+1). If keep is not nil, it chooses which vessels to yield.
func (l list) read(o *order, locate func(*record) int, keep func(slot uint32) bool) iter.Seq[row] {
	reached := func(r *record) bool {
		side := locate(r)
		return side > 0 || side == 0 && l.isAhead(l.rowOf(r))
	}
	return func(yield func(row) bool) {
		for slot := range o.from(reached) {
			if keep != nil && !keep(slot) {
				continue
			}
			if r := &l.records[slot]; locate(r) != 0 || !yield(l.rowOf(r)) {
				return
			}
		}
	}
}

// departures is Q5.
func (l list) departures(now time.Time) iter.Seq[row] {
	return l.read(l.byDeparture(), func(r *record) int {
		_, live := l.layout.TTL(time.UnixMilli(r.departed), now)
		switch port := r.port.Value(); {
		case port != l.Text:
			return cmp.Compare(port, l.Text)
		case port == "" || r.departed > l.Until:
			return -1
		case r.departed < l.Since || !live:
			return +1
		}
		return 0
	}, nil)
}

// named is Q3. It may stop after the first n rows.
func (l list) named(n int, scratch *search.Scratch) iter.Seq[row] {
	candidates := scratch.Unpack(l.tags().having(tag{"scope", l.Scope}))
	l.names().KeepContaining(candidates, l.Text, scratch)
	contains := search.Containing(l.Text)
	bySuffix := l.layout.Writes(projection.ByName)
	// The more candidates there are, the sooner a walk through the scope fills a page, and the longer it takes to
	// check them all. The two cost about the same at the square root of the fleet's size.
	if !bySuffix && float64(candidates.Count()) > math.Sqrt(float64(len(l.slots))) {
		return l.read(l.byScope(), l.inScope, func(slot uint32) bool {
			return candidates.Test(uint(slot)) && contains(&l.records[slot].Description)
		})
	}
	var first []row // the first n rows so far, in order
	for slot := range candidates.EachSet() {
		r := l.rowOf(&l.records[slot])
		if bySuffix {
			r.Suffix, _ = projection.Match(r.Name, l.Text)
		}
		if l.isAhead(r) && (len(first) < n || r.Compare(first[n-1].Position) < 0) && contains(&r.Description) {
			i, _ := slices.BinarySearchFunc(first, r.Position, row.Compare)
			first = slices.Insert(first[:min(len(first), n-1)], i, r)
		}
	}
	return slices.Values(first)
}
