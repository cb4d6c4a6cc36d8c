package replica

import (
	"github.com/vesselprojector/vessel-projector/internal/search"
	"github.com/vesselprojector/vessel-projector/internal/search/slots"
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

// Search returns a page of the vessels that match, best first, and how many
// match. A vessel that the center may not see plays no part in either.
func (f *Fleet) Search(q Query) (vessels []projection.Vessel, total int) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	scratch := slots.NewScratch(f.ids.End())
	defer scratch.Release()

	page, total := f.nameIndex().Search(q.Text, f.filter(q, scratch), q.Offset, q.Limit, scratch)
	vessels = make([]projection.Vessel, len(page))
	for i, s := range page {
		vessels[i] = f.vessel(s)
	}
	return vessels, total
}

// filter returns the vessels that pass everything in the query but its text.
func (f *Fleet) filter(q Query, scratch *slots.Scratch) slots.Bits {
	among := scratch.Copy(f.ids.Used())
	if !q.Unrestricted {
		_, own := f.centers.Find(q.Center)
		copy(among, f.public)
		own.AddTo(among)
	}
	keep := func(labels *slots.Labels, text string) {
		if text != "" {
			_, set := labels.Find(text)
			set.Filter(among)
		}
	}
	keep(&f.categories, q.Category)
	keep(&f.centers, q.CreationCenter)
	keep(&f.ports, q.Port)

	for key, value := range q.Attributes {
		terms := f.byAttribute.Get(func() *slots.Terms { return slots.NewTerms(f.ids.All(), f.attributeTerms) })
		having := scratch.Empty()
		for s := range terms.Find(attributeTerm(key, value)) {
			if among.Has(s) && f.attributesAt(s).Get(key) == value {
				having.Add(s)
			}
		}
		among = having
	}
	return among
}

func attributeTerm(key, value string) string { return key + "=" + value }

func (f *Fleet) attributeTerms(s slots.Slot) []string {
	var terms []string
	for key, value := range f.attributesAt(s).All() {
		terms = append(terms, attributeTerm(key, value))
	}
	return terms
}

func (f *Fleet) nameIndex() *search.Index {
	return f.byName.Get(func() *search.Index {
		return search.NewIndex(search.Source{All: f.ids.All, Name: f.names.Get, Attributes: f.attributesAt, Compare: f.compareIDs})
	})
}
