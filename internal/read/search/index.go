package search

import (
	"cmp"
	"hash/maphash"
	"strings"
	"unicode/utf8"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/bits-and-blooms/bitset"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Index finds vessels by name and identifier. It knows each vessel by a small number, its slot, which the caller
// chooses. Any number of goroutines may search it, but the caller must keep them out during Add and Remove.
type Index struct {
	describe func(slot uint32) *Description

	// grams has the vessels with each gram, by anchor, first letter and second letter.
	grams [atNameStart + 1][classes][classes]roaring.Bitmap
	// identifiers has the vessels by two hashes of each of their identifiers.
	identifiers [2][256]roaring.Bitmap
	// irregular has the vessels for whose key [isIrregular] is true.
	irregular roaring.Bitmap
	// respelled has the vessels whose key has other letters than [projection.Fold] gives their name.
	respelled roaring.Bitmap
}

// NewIndex returns an empty index. It keeps no copy of a vessel's description, and calls describe instead.
func NewIndex(describe func(slot uint32) *Description) *Index { return &Index{describe: describe} }

// Add indexes a vessel.
func (x *Index) Add(slot uint32) { x.eachSet(slot, func(set *roaring.Bitmap) { set.Add(slot) }) }

// Remove forgets a vessel. Call it before the vessel's description changes.
func (x *Index) Remove(slot uint32) { x.eachSet(slot, func(set *roaring.Bitmap) { set.Remove(slot) }) }

// eachSet visits every set that a vessel belongs in, some of them more than once.
func (x *Index) eachSet(slot uint32, visit func(*roaring.Bitmap)) {
	d := x.describe(slot)
	x.eachGram(d.key, visit)
	for _, id := range identifiersOf(d.Attributes) {
		first, second := x.identifierSets(id)
		visit(first)
		visit(second)
	}
	if isIrregular(d.key) {
		visit(&x.irregular)
	}
	if !isASCII(d.Name) && lettersOf(projection.Fold(d.Name)) != unspaced(d.key) {
		visit(&x.respelled)
	}
}

var seed = maphash.MakeSeed()

// identifierSets returns two sets that both have every vessel with that identifier, and have few others in common.
func (x *Index) identifierSets(id string) (first, second *roaring.Bitmap) {
	hash := maphash.String(seed, id)
	return &x.identifiers[0][byte(hash)], &x.identifiers[1][byte(hash>>8)]
}

// KeepContaining removes from a set most of the vessels that fail the test of [Containing], and none that pass it.
func (x *Index) KeepContaining(set *bitset.BitSet, fragment string, scratch *Scratch) {
	respelled := scratch.Copy(set)
	scratch.Keep(respelled, &x.respelled)
	sieve{x, scratch}.keep(set, anywhere, classesOf(lettersOf(fragment)))
	set.InPlaceUnion(respelled)
}

// Description is the part of a vessel that a search looks at. Make it with [Describe].
type Description struct {
	Name       string
	Attributes events.Attributes
	key        string
}

// Describe prepares a name and attributes for searching. It copies both, so as not to keep a caller's buffer alive.
func Describe(name string, attributes events.Attributes) Description {
	name = strings.Clone(name)
	return Description{name, events.Attributes(strings.Clone(string(attributes))), keyOf(name)}
}

// Containing returns a test of whether a name, folded by [projection.Fold], contains a folded fragment.
func Containing(fragment string) func(*Description) bool {
	capitals, simple := strings.ToUpper(fragment), isASCII(fragment)
	return func(d *Description) bool {
		if simple && d.Name == d.key && isASCII(d.Name) {
			return strings.Contains(d.Name, capitals) // folding such a name would only lower its case
		}
		return strings.Contains(projection.Fold(d.Name), fragment)
	}
}

// Alphabetically is the order of a search that has no text.
func Alphabetically(a, b *Description) int {
	if c := strings.Compare(a.key, b.key); c != 0 {
		return c
	}
	return strings.Compare(a.Name, b.Name)
}

// ShortestFirst is the order of names that match a text equally well.
func ShortestFirst(a, b *Description) int {
	if c := cmp.Compare(utf8.RuneCountInString(a.Name), utf8.RuneCountInString(b.Name)); c != 0 {
		return c
	}
	return Alphabetically(a, b)
}
