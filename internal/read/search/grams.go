package search

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/bits-and-blooms/bitset"
)

// A gram is one letter of a key, or two that follow each other, together with where they start. A space between the
// letters does not count. The index keeps the set of vessels that have each gram.

// An anchor says where a gram starts. The start of a name is also the start of a word, and both are also anywhere.
type anchor uint8

const (
	anywhere anchor = iota
	atWordStart
	atNameStart
)

// A class stands for a letter in a gram. A to Z and the digits each have their own. Other letters share the remaining
// classes, so their grams may find too many vessels, but never too few.
type class uint8

const (
	classes  = 64
	noLetter = classes - 1
)

func classOf(r rune) class {
	const own = 26 + 10
	switch {
	case isLatin(r):
		return class(r - 'A')
	case isDigit(r):
		return class(26 + r - '0')
	}
	return class(own + r%(noLetter-own))
}

func classesOf[T string | []byte](letters T) []class {
	all := make([]class, 0, len(letters))
	for _, r := range string(letters) {
		all = append(all, classOf(r))
	}
	return all
}

// gramSets has the vessels with each gram, by its first letter and its second.
type gramSets [classes][classes]roaring.Bitmap

// maxGrams is how many grams of a word are used. More would rule out few other names.
const maxGrams = 7

// of returns the sets of the first grams of some letters.
func (g *gramSets) of(letters []class) []*roaring.Bitmap {
	if len(letters) == 1 {
		return []*roaring.Bitmap{&g[letters[0]][noLetter]}
	}
	sets := make([]*roaring.Bitmap, 0, maxGrams)
	for i := range min(len(letters)-1, maxGrams) {
		sets = append(sets, &g[letters[i]][letters[i+1]])
	}
	return sets
}

// eachGram visits the set of each gram of a key, at as many anchors as there are gramSets.
func eachGram(grams []gramSets, key string, visit func(*roaring.Bitmap)) {
	previous, previousStart := class(noLetter), anywhere
	last := anchor(len(grams) - 1)
	start := last
	for _, r := range key {
		if r == ' ' {
			start = min(atWordStart, last)
			continue
		}
		letter := classOf(r)
		for at := range start + 1 {
			visit(&grams[at][letter][noLetter])
		}
		for at := anywhere; at <= previousStart && previous != noLetter; at++ {
			visit(&grams[at][previous][letter])
		}
		previous, previousStart, start = letter, start, anywhere
	}
}

// A sieve narrows sets of vessels down by their grams, during one read.
type sieve struct {
	*Index
	*Scratch
}

// keep leaves in a set the vessels that may have these letters at that anchor. It is exact for one or two of A to Z.
func (s sieve) keep(set *bitset.BitSet, at anchor, letters []class) {
	for i, gram := range s.grams[anywhere].of(letters) {
		if i == 0 {
			gram = s.grams[at].of(letters)[0]
		}
		s.Keep(set, gram)
	}
}

// typoPrefix is how many of a word's first letters choose the names to check for a typo.
const typoPrefix = 6

// mayHave returns the vessels in among that may have a word, with or without one typo. Wherever the typo is, the name
// still has the word's head, before the typo, and its tail, after the typo.
func (s sieve) mayHave(w word, among *bitset.BitSet) *bitset.BitSet {
	letters := classesOf(w.text)[:min(w.letters, typoPrefix)]
	n := len(letters)

	// pairs[i] has the vessels with letters i and i+1, and tails[i] the vessels with every pair from there on.
	pairs, tails := make([]*bitset.BitSet, n), slices.Repeat([]*bitset.BitSet{among}, n+1)
	for i := n - 2; i >= 0; i-- {
		pairs[i] = s.Unpack(&s.grams[anywhere][letters[i]][letters[i+1]])
		tails[i] = s.Empty()
		addBoth(tails[i], pairs[i], tails[i+1])
	}
	found, head := s.Empty(), s.Copy(among)
	for i := range n {
		switch {
		case i > 2:
			head.InPlaceIntersection(pairs[i-2])
		case i > 0:
			s.keep(head, atWordStart, letters[:i])
		}
		if w.letters < typoLetters {
			addBoth(found, head, tails[i]) // so short a word can only lack a letter
			continue
		}
		addBoth(found, head, tails[i+1])
		// A swap of the last two letters is found above, because a tail of one letter rules out no vessel.
		if i < n-2 {
			swapped := s.Unpack(&s.grams[anywhere][letters[i+1]][letters[i]])
			swapped.InPlaceIntersection(head)
			addBoth(found, swapped, tails[i+2])
		}
	}
	return found
}

// addBoth adds to a set the slots that are in both a and b.
func addBoth(set, a, b *bitset.BitSet) {
	words, x, y := set.Words(), a.Words(), b.Words()
	for i := range words {
		words[i] |= x[i] & y[i]
	}
}
