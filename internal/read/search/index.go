package search

import (
	"cmp"
	"encoding/binary"
	"hash/maphash"
	"iter"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/bits-and-blooms/bitset"
	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Index finds vessels by name and identifier. It knows each vessel by a small number, its slot, which the caller
// chooses. Any number of goroutines may search it, but the caller must keep them out during Add and Remove.
type Index struct {
	describe func(slot uint32) *Description

	// grams is for the key of each vessel's name, by anchor.
	grams [atNameStart + 1]gramSets
	// shortWords has the vessels whose key has a word of one or two letters, by that word's first letter.
	shortWords [classes]roaring.Bitmap
	// aliases has the vessels that have any. Their grams are kept apart, so that the grams of names stay exact.
	aliases    map[uint32][]alias
	aliasGrams [anywhere + 1]gramSets
	// identifiers is for [identifiersOf], and names for [wholeNamesOf].
	identifiers, names hashSets
	// prefixed has the vessels whose key starts with a prefix such as MV, and numbered those with a Roman numeral.
	prefixed, numbered roaring.Bitmap
	// respelled has the vessels whose key has other letters than [projection.Fold] gives their name.
	respelled roaring.Bitmap
}

// NewIndex returns an empty index. It keeps no copy of a vessel's description, and calls describe instead.
func NewIndex(describe func(slot uint32) *Description) *Index {
	return &Index{describe: describe, aliases: map[uint32][]alias{}}
}

// Add indexes a vessel.
func (x *Index) Add(slot uint32) {
	if aliases := aliasesOf(x.describe(slot)); aliases != nil {
		x.aliases[slot] = aliases
	}
	x.eachSet(slot, func(set *roaring.Bitmap) { set.Add(slot) })
}

// Remove forgets a vessel. Call it before the vessel's description changes.
func (x *Index) Remove(slot uint32) {
	x.eachSet(slot, func(set *roaring.Bitmap) { set.Remove(slot) })
	delete(x.aliases, slot)
}

// eachSet visits every set that a vessel belongs in, some of them more than once.
func (x *Index) eachSet(slot uint32, visit func(*roaring.Bitmap)) {
	d, aliases := x.describe(slot), x.aliases[slot]
	eachGram(x.grams[:], d.key, visit)
	for _, a := range aliases {
		eachGram(x.aliasGrams[:], a.key, visit)
	}
	x.identifiers.eachSet(identifiersOf(d), visit)
	x.names.eachSet(wholeNamesOf(d, aliases), visit)
	for word := range strings.FieldsSeq(d.key) {
		if isRoman(word) {
			visit(&x.numbered)
		}
		if len(word) <= 2 && isLatin(rune(word[0])) {
			visit(&x.shortWords[classOf(rune(word[0]))])
		}
	}
	if prefixLength(d.key) > 0 {
		visit(&x.prefixed)
	}
	if _, plain := foldLatin1(d.Name); !plain && lettersOf(projection.Fold(d.Name)) != unspaced(d.key) {
		visit(&x.respelled)
	}
}

var seed = maphash.MakeSeed()

// hashSets finds the vessels that have a whole value. It keeps each vessel in two sets, by two bytes of the value's
// hash, which takes far less memory than a map of the values.
type hashSets [2][256]roaring.Bitmap

func (h *hashSets) of(value string) (first, second *roaring.Bitmap) {
	hash := maphash.String(seed, value)
	return &h[0][byte(hash)], &h[1][byte(hash>>8)]
}

func (h *hashSets) eachSet(values []string, visit func(*roaring.Bitmap)) {
	for _, value := range values {
		first, second := h.of(value)
		visit(first)
		visit(second)
	}
}

// mayHave yields every vessel that has the value, and a few others.
func (h *hashSets) mayHave(value string) iter.Seq[uint32] {
	return roaring.Values(roaring.And(h.of(value)))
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
	UUID       uuid.UUID
	Name       string
	Attributes events.Attributes
	key        string
	// lead is the name's length and then the key's first bytes. It settles most comparisons without fetching any text.
	lead uint64
}

// Describe prepares a name and attributes for searching. It copies both, so as not to keep a caller's buffer alive.
func Describe(id uuid.UUID, name string, attributes events.Attributes) Description {
	name = strings.Clone(name)
	key := keyOf(name)
	lead := [8]byte{byte(min(utf8.RuneCountInString(name), math.MaxUint8))}
	copy(lead[1:], key)
	attributes = events.Attributes(strings.Clone(string(attributes)))
	return Description{id, name, attributes, key, binary.BigEndian.Uint64(lead[:])}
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
	if c := cmp.Compare(a.lead<<8, b.lead<<8); c != 0 {
		return c
	}
	if c := strings.Compare(a.key, b.key); c != 0 {
		return c
	}
	return strings.Compare(a.Name, b.Name)
}

// ShortestFirst is the order of names that match a text equally well.
func ShortestFirst(a, b *Description) int {
	if c := cmp.Compare(a.lead, b.lead); c != 0 {
		return c
	}
	return Alphabetically(a, b)
}
