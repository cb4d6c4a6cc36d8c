package search

import (
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/bits-and-blooms/bitset"
)

// A Group is the vessels that match a text equally well.
type Group struct {
	*bitset.BitSet
	Match Match
}

// Find returns the vessels in among that match a text, best first. No vessel is in two groups.
// It returns false for a text that has nothing to search for, such as an empty one.
func (x *Index) Find(text string, among *bitset.BitSet, scratch *Scratch) (groups []Group, ok bool) {
	key := keyOf(text)
	if key == "" {
		return nil, false
	}
	f := finder{sieve: sieve{x, scratch}, among: among, byWord: map[word]*bitset.BitSet{}}
	for _, id := range slices.Compact([]string{unspaced(key), identifier(key)}) {
		f.rankIdentifier(id)
	}
	for _, r := range readingsOf(text, key) {
		if slices.ContainsFunc(r.words, word.isLong) {
			f.rankEach(r, f.candidates(r))
		} else {
			f.rankShort(r)
		}
	}
	// A vessel that matched in several ways keeps only its best rank.
	for r, set := range f.ranked {
		if set == nil {
			continue
		}
		for _, better := range groups {
			set.InPlaceDifference(better.BitSet)
		}
		groups = append(groups, Group{set, tier(r / 2).match()})
	}
	return groups, true
}

// finder is one search. It uses grams to choose the vessels that may match, and then ranks each of them.
type finder struct {
	sieve
	among  *bitset.BitSet
	ranked [unranked]*bitset.BitSet // nil until needed; a vessel may be in several
	// byWord remembers the results of mayHave, because the readings of a text share most of their words.
	byWord map[word]*bitset.BitSet
}

// at returns the set of a rank.
func (f *finder) at(r rank) *bitset.BitSet {
	if f.ranked[r] == nil {
		f.ranked[r] = f.Empty()
	}
	return f.ranked[r]
}

// rankIdentifier ranks the vessels that have an identifier.
func (f *finder) rankIdentifier(id string) {
	for slot := range roaring.Values(roaring.And(f.identifierSets(id))) {
		if f.among.Test(uint(slot)) && slices.Contains(identifiersOf(f.describe(slot).Attributes), id) {
			f.at(byIdentifier.rank(false)).Set(uint(slot))
		}
	}
}

// rankEach ranks every candidate. It fetches their keys in batches, which lets the processor's cache misses overlap.
func (f *finder) rankEach(r reading, candidates *bitset.BitSet) {
	var keys [64]string
	last, slots := candidates.NextSetMany(0, make([]uint, len(keys)))
	for len(slots) > 0 {
		for i, slot := range slots {
			keys[i] = f.describe(uint32(slot)).key
		}
		for i, slot := range slots {
			if found := r.rank(keys[i]); found != unranked {
				f.at(found).Set(slot)
			}
		}
		last, slots = candidates.NextSetMany(last+1, slots)
	}
}

// fewCandidates is how many vessels can be ranked in the time that it takes to narrow them down by another word.
const fewCandidates = 200

// maxTypoWords is how many words that may have a typo narrow the candidates. It bounds the memory of a search.
const maxTypoWords = 4

// candidates returns the vessels that may match a reading. It starts with the longest words, which say the most.
func (f *finder) candidates(r reading) *bitset.BitSet {
	words := slices.Clone(r.words)
	slices.SortStableFunc(words, func(a, b word) int { return b.letters - a.letters })
	found := f.Copy(f.among)
	for i, w := range words {
		switch {
		case w.exact && isRoman(w.text):
			f.Keep(found, &f.irregular)
			f.keep(found, atWordStart, classesOf(w.text))
		case !w.mayHaveTypo():
			f.keep(found, anywhere, classesOf(w.text))
		case i < maxTypoWords && found.Count() > fewCandidates:
			if f.byWord[w] == nil {
				f.byWord[w] = f.mayHave(w, f.among)
			}
			found.InPlaceIntersection(f.byWord[w])
		}
	}
	return found
}

// rankShort ranks the vessels for a reading that has no long word. Such a reading can match most of the fleet, and
// ranking each vessel would take many times as long. The grams of short words are exact, so they give the ranks.
func (f *finder) rankShort(r reading) {
	var joined []class
	all, atStarts := f.Copy(f.among), f.Copy(f.among)
	for _, w := range r.words {
		joined = append(joined, classesOf(w.text)...)
		f.keep(all, anywhere, classesOf(w.text))
		f.keep(atStarts, atWordStart, classesOf(w.text))
	}
	irregular := f.Copy(all)
	f.Keep(irregular, &f.irregular)
	f.rankEach(r, irregular)
	all.InPlaceDifference(irregular)
	f.at(inside.rank(r.loose)).InPlaceUnion(all)
	addBoth(f.at(wordStart.rank(r.loose)), all, atStarts)

	// The name may also have the words run together.
	f.keep(all, atWordStart, joined)
	if len(joined) > 2 {
		f.rankEach(r, all)
		return
	}
	f.at(wordStart.rank(r.loose)).InPlaceUnion(all)
	f.keep(all, atNameStart, joined)
	f.at(nameStart.rank(r.loose)).InPlaceUnion(all)
}

// isLong is false for a word of one or two of the letters A to Z, which has an exact gram.
func (w word) isLong() bool {
	return w.letters > 2 || w.exact || strings.ContainsFunc(w.text, func(r rune) bool { return !isLatin(r) })
}

// isIrregular reports whether a key's rank for short words depends on more than its grams. That is so if the key
// could be the whole text, has a prefix such as MV, or has a Roman numeral.
func isIrregular(key string) bool {
	return len(key) <= len("A B") || prefixLength(key) > 0 || slices.ContainsFunc(strings.Fields(key), isRoman)
}
