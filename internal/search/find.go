package search

import (
	"slices"

	"github.com/vesselprojector/vessel-projector/internal/search/slots"
)

// finder is one search. Grams choose the vessels that may match, and those are
// then ranked one by one. Words of one or two letters match too many vessels for
// that, so for them the grams give the ranks as well.
type finder struct {
	*Index
	among   slots.Bits
	scratch *slots.Scratch

	ranked  [unranked]slots.Bits // nil until needed; a vessel may be in several
	mayHave map[word]slots.Bits  // kept, as readings share most of their words
}

// match returns the vessels that match, in a set for each rank, best first.
func (x *Index) match(text, key string, among slots.Bits, scratch *slots.Scratch) []slots.Bits {
	f := finder{Index: x, among: among, scratch: scratch, mayHave: map[word]slots.Bits{}}
	f.rankIdentifier(unspaced(key))
	f.rankIdentifier(identifier(key))
	for _, r := range readingsOf(text, key) {
		var candidates slots.Bits
		if slices.ContainsFunc(r.words, func(w word) bool { return !w.isShort() }) {
			candidates = f.candidates(r)
		} else {
			candidates = f.rankShort(r)
		}
		for s := range candidates.All() {
			if found := r.rank(x.key(s)); found != unranked {
				f.at(found).Add(s)
			}
		}
	}

	var groups []slots.Bits
	better := scratch.Empty()
	for _, group := range f.ranked {
		if group != nil {
			group.AndNot(better)
			better.Or(group)
			groups = append(groups, group)
		}
	}
	return groups
}

func (f *finder) at(r rank) slots.Bits {
	if f.ranked[r] == nil {
		f.ranked[r] = f.scratch.Empty()
	}
	return f.ranked[r]
}

func (f *finder) rankIdentifier(id string) {
	terms := f.identifiers.Get(func() *slots.Terms { return slots.NewTerms(f.source.All(), f.identifiersAt) })
	for s := range terms.Find(id) {
		if f.among.Has(s) && slices.Contains(f.identifiersAt(s), id) {
			f.at(wholeName.rank(false)).Add(s)
		}
	}
}

// fewCandidates take less time to rank than to narrow by one more word.
const fewCandidates = 200

// maxNarrowing bounds the memory of a search for very many words.
const maxNarrowing = 4

// candidates returns the vessels that may match a reading.
func (f *finder) candidates(r reading) slots.Bits {
	words := slices.Clone(r.words)
	slices.SortStableFunc(words, func(a, b word) int { return b.letters - a.letters })
	found := f.scratch.Copy(f.among)
	for i, w := range words {
		switch {
		case w.exact && isRoman(w.text):
			f.notPlain.Filter(found)
			f.grams.keep(found, atWordStart, classesOf(w.text))
		case !w.mayHaveTypo():
			f.grams.keep(found, anywhere, classesOf(w.text))
		case i == 0 || i < maxNarrowing && found.Len() > fewCandidates:
			if f.mayHave[w] == nil {
				f.mayHave[w] = f.grams.mayHave(w, f.among, f.scratch)
			}
			found.And(f.mayHave[w])
		}
	}
	return found
}

// rankShort ranks the vessels for a reading of short words, as far as grams can.
// It returns those that may rank otherwise.
func (f *finder) rankShort(r reading) slots.Bits {
	var letters []gram
	all, atStarts := f.scratch.Copy(f.among), f.scratch.Copy(f.among)
	for _, w := range r.words {
		letters = append(letters, classesOf(w.text)...)
		f.grams.keep(all, anywhere, classesOf(w.text))
		f.grams.keep(atStarts, atWordStart, classesOf(w.text))
	}
	unsure := f.scratch.Copy(all)
	f.notPlain.Filter(unsure)
	all.AndNot(unsure)
	f.at(inside.rank(r.loose)).Or(all)
	f.at(wordStart.rank(r.loose)).OrBoth(all, atStarts)

	// The words may also run together.
	f.grams.keep(all, atWordStart, letters)
	if len(letters) > 2 {
		unsure.Or(all)
		return unsure
	}
	f.at(wordStart.rank(r.loose)).Or(all)
	f.grams.keep(all, atNameStart, letters)
	f.at(nameStart.rank(r.loose)).Or(all)
	return unsure
}
