package search

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// A reading is one way to understand what was typed. The first reading is the text itself. The others leave out a
// prefix such as MV, spell something out, or write a numeral another way.
type reading struct {
	words    []word
	distinct []word // each of the words once, the longest first
	joined   []byte // the words without spaces
	loose    bool   // true of every reading but the text itself
}

type word struct {
	text    []byte
	letters int
	number  bool
	// exact is set on a numeral that was rewritten. It must match a whole word, so that 2 finds II but not III.
	exact bool
}

// maxSwapped is how many numerals are rewritten, because each of them doubles the number of readings.
const maxSwapped = 2

// maxLetters bounds the work of a search. A text gets no more readings once they have this many letters together.
const maxLetters = 200

// readingsOf returns the readings of a text, whose key must not be empty.
func readingsOf(text, key string) (all []reading) {
	keys := spellingsOf(text, splitOrdinals(key))
	keys = withRewritten(keys, func(key string) string { return mapWords(key, splitRoman) })
	keys = withRewritten(keys, func(key string) string { return withoutFillers(text, key) })
	keys = withRewritten(keys, withoutInnerPrefixes)
	keys = withRewritten(keys, swapOrdinal)
	if strings.ContainsAny(text, "015") {
		keys = withNew(keys, keyOf(digitForLetter.ReplaceAllStringFunc(text, letterOfDigit.Replace)))
	}
	letters := 0
	for _, key := range keys {
		for _, words := range withNumerals(wordsOf(key)) {
			if letters < maxLetters {
				all = append(all, newReading(words, len(all) > 0))
				letters += utf8.RuneCountInString(key)
			}
		}
	}
	return all
}

func newReading(words []word, loose bool) reading {
	r := reading{words: words, loose: loose}
	for _, w := range words {
		r.joined = append(r.joined, w.text...)
		if !slices.ContainsFunc(r.distinct, func(v word) bool { return v.exact == w.exact && bytes.Equal(v.text, w.text) }) {
			r.distinct = append(r.distinct, w)
		}
	}
	slices.SortStableFunc(r.distinct, func(a, b word) int { return b.letters - a.letters })
	return r
}

// digitForLetter finds a digit that was typed for the letter that it looks like, as in 0CEAN.
var (
	digitForLetter = regexp.MustCompile(`\pL[015]\pL|\b0\pL\pL`)
	letterOfDigit  = strings.NewReplacer("0", "O", "1", "I", "5", "S")
)

func wordsOf(key string) []word {
	var words []word
	for text := range strings.FieldsSeq(key) {
		words = append(words, word{text: []byte(text), letters: utf8.RuneCountInString(text), number: isNumber(text)})
	}
	return words
}

// withNumerals returns the words as they are, and then with their last numerals written the other way.
func withNumerals(words []word) [][]word {
	all := [][]word{words}
	for i, w := range slices.Backward(words) {
		other := otherNumeral[string(w.text)]
		if other == "" || len(all) == 1<<maxSwapped {
			continue
		}
		for _, base := range all {
			swapped := slices.Clone(base)
			swapped[i] = word{text: []byte(other), letters: len(other), number: true, exact: true}
			all = append(all, swapped)
		}
	}
	return all
}

// prefixes say what kind of ship it is, and are no part of its name.
var prefixes = setOf(`MV MS MT MY MF MB MN SS SV SY FV FB FT RV TS TB PS NS CS MFV MSV MTS RMS RRS
	HMS USS KM HSC OSV PSV AHTS LNGC LPGC TUG THE`)

// maxPrefix is the length of the longest prefix in a key, as in "L N G C ".
const maxPrefix = 8

// slashed finds any prefix that is written like M/V, in any script.
var slashed = regexp.MustCompile(`^\s*\pL[/／]\pL[\s.]`)

// numberSigns may stand before a number, or be left out.
var numberSigns = setOf("NO NR NUM NUMBER 第")

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// prefixLength returns the length of the prefix that a key starts with, including its space, or 0 if it has none.
func prefixLength(key string) int {
	length := 0
	letters := make([]byte, 0, maxPrefix)
	for i := range min(len(key), maxPrefix) {
		if key[i] != ' ' {
			letters = append(letters, key[i])
		} else if prefixes[string(letters)] {
			length = i + 1
		}
	}
	return length
}

// withoutInnerPrefixes removes the prefixes that stand between a key's words, as in "ESSEN MV MAERSK".
func withoutInnerPrefixes(key string) string {
	first, rest, found := strings.Cut(key, " ")
	if !found {
		return key
	}
	return first + " " + withoutInnerPrefixes(rest[prefixLength(rest):])
}

// withoutFillers removes from a text's key the parts that a name often lacks: a prefix, the NO of NO 8,
// the zero of 08, and an AND that the name has as "&".
func withoutFillers(text, key string) string {
	words := strings.Fields(key[prefixLength(key):])
	if all := strings.Fields(key); len(all) > 2 && slashed.MatchString(text) {
		words = all[2:]
	}
	var kept []string
	for i, w := range words {
		last := i == len(words)-1
		filler := !last && (numberSigns[w] && isNumber(words[i+1]) || w == "AND" && i > 0)
		if !filler {
			kept = append(kept, cmp.Or(strings.TrimLeft(w, "0"), w))
		}
	}
	return strings.Join(kept, " ")
}
