package search

import (
	"slices"
	"strings"

	"github.com/vesselprojector/vessel-projector/internal/search/slots"
)

// A gram is one letter, or two that follow each other, at a kind of place in a
// key. A to Z and the digits have a class each. Other letters share the rest,
// so their grams find too much, and never too little.
type gram uint16

type place gram

const (
	anywhere place = iota
	atWordStart
	atNameStart
	places
)

const (
	classes  = 64
	noLetter = classes - 1
	allGrams = int(places) * classes * classes
)

func classOf(r rune) gram {
	const own = 26 + 10
	switch {
	case isLatin(r):
		return gram(r - 'A')
	case isDigit(r):
		return gram(26 + r - '0')
	}
	return gram(own + r%(noLetter-own))
}

func classesOf(letters string) []gram {
	all := make([]gram, 0, len(letters))
	for _, r := range letters {
		all = append(all, classOf(r))
	}
	return all
}

func (p place) gram(first, second gram) gram { return (gram(p)*classes+first)*classes + second }

// eachGram visits the grams of a key, some of them more than once.
func eachGram(key string, visit func(gram)) {
	previous, previousPlace := gram(noLetter), anywhere
	here := atNameStart
	for _, r := range key {
		if r == ' ' {
			here = atWordStart
			continue
		}
		class := classOf(r)
		// The start of a name is the start of a word, too.
		for p := anywhere; p <= here; p++ {
			visit(p.gram(class, noLetter))
		}
		for p := anywhere; p <= previousPlace && previous != noLetter; p++ {
			visit(p.gram(previous, class))
		}
		previous, previousPlace, here = class, here, anywhere
	}
}

// grams holds the slots whose keys have each gram.
type grams [allGrams]*slots.Set

func (g *grams) add(key string, s slots.Slot) {
	eachGram(key, func(at gram) {
		if g[at] == nil {
			g[at] = new(slots.Set)
		}
		g[at].Add(s)
	})
}

func (g *grams) remove(key string, s slots.Slot) { eachGram(key, func(at gram) { g[at].Remove(s) }) }

// maxGrams of a word are enough to leave few names that lack it.
const maxGrams = 7

// keep leaves in b the keys that may have these letters at such a place. It is
// exact for one or two of A to Z.
func (g *grams) keep(b slots.Bits, p place, letters []gram) {
	if len(letters) == 1 {
		g[p.gram(letters[0], noLetter)].Filter(b)
	}
	for i := range min(len(letters)-1, maxGrams) {
		g[p.gram(letters[i], letters[i+1])].Filter(b)
		p = anywhere
	}
}

// typoGrams is how many of a word's first letters choose the names to check for
// a typo. A word with one typo has at most one among them.
const typoGrams = 6

// mayHave returns those of among that may have the word, with or without a typo.
func (g *grams) mayHave(w word, among slots.Bits, scratch *slots.Scratch) slots.Bits {
	letters := classesOf(w.text)
	letters = letters[:min(len(letters), typoGrams)]
	n := len(letters)

	// tails[i] may have letters[i:]. A last letter alone tells too little to use.
	tails := slices.Repeat([]slots.Bits{among}, n+1)
	for i := n - 2; i >= 0; i-- {
		tails[i] = scratch.Copy(tails[i+1])
		g.keep(tails[i], anywhere, letters[i:i+2])
	}
	// A typo at i leaves whole the head before it, and the tail after it.
	found, head, swapped := scratch.Empty(), scratch.Copy(among), scratch.Empty()
	for i := range n {
		switch {
		case i > 2:
			g.keep(head, anywhere, letters[i-2:i])
		case i > 0:
			g.keep(head, atWordStart, letters[:i])
		}
		if w.letters < typoLetters {
			found.OrBoth(head, tails[i]) // its only typo is a missing letter
			continue
		}
		found.OrBoth(head, tails[i+1])
		// The line above covers a swap of the last two, as it ignores the last.
		if i < n-2 {
			copy(swapped, head)
			g.keep(swapped, anywhere, []gram{letters[i+1], letters[i]})
			found.OrBoth(swapped, tails[i+2])
		}
	}
	return found
}

// isShort reports whether grams alone say which keys have the word, and where.
func (w word) isShort() bool {
	return len(w.text) <= 2 && !w.exact && !strings.ContainsFunc(w.text, func(r rune) bool { return !isLatin(r) })
}

// isPlain reports whether the key's grams give its rank for short words. They
// do not show that it is that short itself, has a prefix, or has a Roman numeral.
func isPlain(key string) bool {
	for word := range strings.FieldsSeq(key) {
		if isRoman(word) {
			return false
		}
	}
	return len(key) > len("A B") && prefixLength(key) == 0
}
