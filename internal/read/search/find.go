package search

import (
	"bytes"
	"cmp"
	"slices"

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
	f := &finder{sieve: sieve{x, scratch}, among: among, byWord: map[string]*bitset.BitSet{}}
	for _, id := range identifiersIn(key) {
		f.addIdentified(f.at(byIdentifier.rank(false)), id)
	}
	readings := readingsOf(text, key)
	for i := range readings {
		if r := &readings[i]; slices.ContainsFunc(r.words, word.isLong) {
			f.rankEach(r, f.candidates(r))
			f.rankAliases(r)
		} else {
			f.rankShort(r)
		}
	}
	for r, set := range f.ranked {
		if set != nil && set.Any() {
			groups = append(groups, Group{set, rank(r).tier().match()})
		}
	}
	if groups == nil {
		groups = f.findParts(readings)
	}
	// A vessel that matched in several ways keeps only its best rank.
	if len(groups) > 1 {
		better := f.Empty()
		for _, group := range groups {
			group.InPlaceDifference(better)
			better.InPlaceUnion(group.BitSet)
		}
	}
	return groups, true
}

// finder is one search. It uses grams to choose the vessels that may match, and then ranks each of them.
type finder struct {
	sieve
	matcher matcher
	among   *bitset.BitSet
	ranked  [unranked]*bitset.BitSet // nil until needed; a vessel may be in several
	// fetched is never read. Writing it keeps the compiler from dropping the loop that brings keys into the cache.
	fetched byte
	// byWord remembers the results of mayHave, because the readings of a text share most of their words.
	byWord map[string]*bitset.BitSet
}

// at returns the set of a rank.
func (f *finder) at(r rank) *bitset.BitSet {
	if f.ranked[r] == nil {
		f.ranked[r] = f.Empty()
	}
	return f.ranked[r]
}

// addIdentified adds to a set the vessels that have an identifier.
func (f *finder) addIdentified(set *bitset.BitSet, id string) {
	for slot := range f.identifiers.mayHave(id) {
		if f.among.Test(uint(slot)) && slices.Contains(identifiersOf(f.describe(slot)), id) {
			set.Set(uint(slot))
		}
	}
}

// rankAliases ranks the vessels by their former names and other spellings.
func (f *finder) rankAliases(r *reading) {
	var grams []*roaring.Bitmap
	for _, w := range r.distinct {
		grams = append(grams, f.aliasGrams[anywhere].of(classesOf(w.text))...)
	}
	// The smallest sets come first, so that most of the intersections are of next to nothing.
	slices.SortFunc(grams, func(a, b *roaring.Bitmap) int { return cmp.Compare(a.GetCardinality(), b.GetCardinality()) })
	for slot := range roaring.Values(roaring.FastAnd(grams[:min(len(grams), maxGrams)]...)) {
		if !f.among.Test(uint(slot)) {
			continue
		}
		for _, a := range f.aliases[slot] {
			if found := a.rank(f.matcher.rank(r, a.key)); found != unranked {
				f.at(found).Set(uint(slot))
			}
		}
	}
}

// rankEach ranks every candidate. It fetches their keys in batches, which lets the processor's cache misses overlap.
func (f *finder) rankEach(r *reading, candidates *bitset.BitSet) {
	var keys [64]string
	last, slots := candidates.NextSetMany(0, make([]uint, len(keys)))
	for len(slots) > 0 {
		for i, slot := range slots {
			keys[i] = f.describe(uint32(slot)).key
		}
		for _, key := range keys[:len(slots)] {
			if key != "" {
				f.fetched ^= key[0]
			}
		}
		for i, slot := range slots {
			if found := f.matcher.rank(r, keys[i]); found != unranked {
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
func (f *finder) candidates(r *reading) *bitset.BitSet {
	found := f.Copy(f.among)
	for i, w := range r.distinct {
		switch {
		case w.exact && len(r.words) == 1 && isRoman(string(w.text)):
			f.Keep(found, &f.numbered)
			f.keep(found, atWordStart, classesOf(w.text))
		case !w.mayHaveTypo():
			f.keep(found, anywhere, classesOf(w.text))
		case i < maxTypoWords && found.Count() > fewCandidates:
			if f.byWord[string(w.text)] == nil {
				f.byWord[string(w.text)] = f.mayHave(w, f.among)
			}
			found.InPlaceIntersection(f.byWord[string(w.text)])
		}
	}
	return found
}

// rankShort ranks the vessels for a reading that has no long word. Such a reading can match most of the fleet, and
// ranking each vessel would take many times as long. The grams of short words are exact, so they give the ranks.
// So few letters are not looked for in aliases.
func (f *finder) rankShort(r *reading) {
	joined := classesOf(r.joined)
	all, atStarts := f.Copy(f.among), f.Copy(f.among)
	for _, w := range r.distinct {
		f.keep(all, anywhere, classesOf(w.text))
		f.keep(atStarts, atWordStart, classesOf(w.text))
	}
	// Grams do not tell where a word ends, or whether it is a prefix or a numeral.
	irregular := f.Unpack(&f.prefixed)
	irregular.InPlaceUnion(f.Unpack(&f.shortWords[joined[0]]))
	if bytes.ContainsAny(r.joined, "IVX") {
		irregular.InPlaceUnion(f.Unpack(&f.numbered))
	}
	irregular.InPlaceIntersection(all)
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
	return w.letters > 2 || w.exact || bytes.ContainsFunc(w.text, func(r rune) bool { return !isLatin(r) })
}
