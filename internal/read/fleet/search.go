package fleet

import (
	"github.com/bits-and-blooms/bitset"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/read/search"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Query is a search, already normalized and checked. An empty field filters nothing.
type Query struct {
	// Center is who asks, unless the search is Unrestricted.
	Center       string
	Unrestricted bool

	Text, Category, CreationCenter, Port string
	Attributes                           map[string]string
	Offset, Limit                        int
}

// A Hit is a vessel that a search found.
type Hit struct {
	projection.Vessel
	Match search.Match // empty if the search has no text
}

// Search returns a page of the vessels that match, best first, and how many match. A vessel that the center may not
// see plays no part in either.
func (f *Fleet) Search(q Query) (hits []Hit, total int) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	scratch := search.NewScratch(len(f.records))
	defer scratch.Release()

	if q.Text != "" {
		f.prepareSearch()
	}
	among := f.filter(q, scratch)
	groups, hasText := f.names().Find(q.Text, among, scratch)
	within := f.shortestFirst
	if !hasText {
		groups, within = []search.Group{{BitSet: among}}, f.alphabetical
	}
	for _, group := range groups {
		size, skip := int(group.Count()), max(0, q.Offset-total)
		total += size
		if skip < size && len(hits) < q.Limit {
			for _, slot := range within().page(group.BitSet, skip, q.Limit-len(hits)) {
				hits = append(hits, Hit{f.records[slot].vessel(), group.Match})
			}
		}
	}
	return hits, total
}

// filter returns the vessels that pass everything in the query but its text.
func (f *Fleet) filter(q Query, scratch *search.Scratch) *bitset.BitSet {
	tags := f.tags()
	among := scratch.Unpack(tags.having(tag{}))
	if !q.Unrestricted {
		among = scratch.Unpack(tags.having(tag{"scope", events.PublicScope}))
		among.InPlaceUnion(scratch.Unpack(tags.having(tag{"scope", q.Center})))
	}
	for _, t := range []tag{{"category", q.Category}, {"center", q.CreationCenter}, {"port", q.Port}} {
		if t.value != "" {
			scratch.Keep(among, tags.having(t))
		}
	}
	for key, value := range q.Attributes {
		for _, t := range attributeTags(key, value) {
			scratch.Keep(among, tags.having(t))
		}
		for slot := range among.EachSet() {
			among.SetTo(slot, f.records[slot].Attributes.Get(key) == value)
		}
	}
	return among
}

func byDescription(compare func(a, b *search.Description) int) func(a, b *record) int {
	return func(a, b *record) int { return compare(&a.Description, &b.Description) }
}
