package search

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/search/slots"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Source is the vessels of an [Index], which keeps no copy of them.
type Source struct {
	All        func() iter.Seq[slots.Slot]
	Name       func(slots.Slot) string
	Attributes func(slots.Slot) events.Attributes
	// Compare orders vessels that have the same name.
	Compare func(a, b slots.Slot) int
}

// Index finds vessels by name and identifier. Any number of goroutines may
// search it, but the caller must keep them out during Add and Remove.
type Index struct {
	source Source
	keys   slots.Texts // where the key is not the name itself
	grams  grams
	// notPlain has the keys for which isPlain is false.
	notPlain slots.Set
	// respelled has the keys whose letters are not those of projection.Fold.
	respelled slots.Set

	identifiers  slots.Lazy[slots.Terms]
	alphabetical slots.Lazy[slots.Order[slots.Slot]]
	shortest     slots.Lazy[slots.Order[slots.Slot]]
}

// NewIndex indexes all the vessels of the source.
func NewIndex(source Source) *Index {
	x := &Index{source: source}
	for s := range source.All() {
		x.Add(s)
	}
	return x
}

// Add indexes a vessel that the source has gained. A nil Index ignores it.
func (x *Index) Add(s slots.Slot) {
	if x == nil {
		return
	}
	name := x.source.Name(s)
	key := keyOf(name)
	if key != name {
		x.keys.Set(s, key+" ") // the space tells an empty key from none
	}
	x.grams.add(key, s)
	if !isPlain(key) {
		x.notPlain.Add(s)
	}
	if !isASCII(name) && lettersOf(projection.Fold(name)) != unspaced(key) {
		x.respelled.Add(s)
	}
	x.identifiers.Built().Add(s)
	x.alphabetical.Built().Add(s)
	x.shortest.Built().Add(s)
}

// Remove forgets a vessel, while the source still has it as it was added. A nil
// Index ignores it.
func (x *Index) Remove(s slots.Slot) {
	if x == nil {
		return
	}
	x.identifiers.Built().Remove(s)
	x.alphabetical.Built().Remove(s)
	x.shortest.Built().Remove(s)
	x.grams.remove(x.key(s), s)
	x.notPlain.Remove(s)
	x.respelled.Remove(s)
	x.keys.Set(s, "")
}

func (x *Index) key(s slots.Slot) string {
	if key := x.keys.Get(s); key != "" {
		return key[:len(key)-1]
	}
	return x.source.Name(s)
}

func (x *Index) identifiersAt(s slots.Slot) []string { return identifiersOf(x.source.Attributes(s)) }

func (x *Index) compareAlphabet(a, b slots.Slot) int {
	if c := strings.Compare(x.key(a), x.key(b)); c != 0 {
		return c
	}
	return cmp.Or(strings.Compare(x.source.Name(a), x.source.Name(b)), x.source.Compare(a, b))
}

func (x *Index) compareLength(a, b slots.Slot) int {
	if c := utf8.RuneCountInString(x.source.Name(a)) - utf8.RuneCountInString(x.source.Name(b)); c != 0 {
		return c
	}
	return x.compareAlphabet(a, b)
}

// KeepContaining removes from b most of the vessels whose name, folded by
// [projection.Fold], lacks the fragment, and none of the others.
func (x *Index) KeepContaining(b slots.Bits, fragment string, scratch *slots.Scratch) {
	respelled := scratch.Copy(b)
	x.respelled.Filter(respelled)
	x.grams.keep(b, anywhere, classesOf(lettersOf(fragment)))
	b.Or(respelled)
}

// Contains returns the exact test for which [Index.KeepContaining] narrows the field.
func (x *Index) Contains(fragment string) func(slots.Slot) bool {
	capitals, simple := strings.ToUpper(fragment), isASCII(fragment)
	return func(s slots.Slot) bool {
		name := x.source.Name(s)
		if simple && x.keys.Get(s) == "" && isASCII(name) {
			return strings.Contains(name, capitals) // folding would only lower its case
		}
		return strings.Contains(projection.Fold(name), fragment)
	}
}

// Search returns a page of those among the given vessels that match the text,
// best first, and how many match. With no text all do, in alphabetical order.
func (x *Index) Search(text string, among slots.Bits, offset, limit int, scratch *slots.Scratch) (page []slots.Slot, total int) {
	groups, order, compare := []slots.Bits{among}, &x.alphabetical, x.compareAlphabet
	if key := keyOf(text); key != "" {
		groups, order, compare = x.match(text, key, among, scratch), &x.shortest, x.compareLength
	}
	for _, group := range groups {
		n, skip := group.Len(), max(0, offset-total)
		total += n
		take := min(n-skip, limit-len(page))
		switch {
		case take <= 0:
		case n <= maxSorted:
			page = append(page, slices.SortedFunc(group.All(), compare)[skip:skip+take]...)
		default:
			sorted := order.Get(func() *slots.Order[slots.Slot] { return slots.NewOrder(slices.Collect(x.source.All()), compare) })
			page = slots.Pick(sorted, group, skip, page, len(page)+take)
		}
	}
	return page, total
}

// maxSorted vessels are sorted in about the time of a walk through all of them.
const maxSorted = 100
