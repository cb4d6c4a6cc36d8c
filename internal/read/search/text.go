package search

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// A reading is one way to understand what was typed. The first reading is the text itself. The others leave out a
// prefix such as MV, or write a numeral another way.
type reading struct {
	words []word
	loose bool // true of every reading but the text itself
}

type word struct {
	text    string
	letters int
	number  bool
	// exact is set on a numeral that was rewritten. It must match a whole word, so that 2 finds II but not III.
	exact bool
}

// maxSwapped is how many numerals are rewritten, because each of them doubles the number of readings.
const maxSwapped = 2

// readingsOf returns the readings of a text, whose key must not be empty.
func readingsOf(text, key string) []reading {
	keys := []string{key}
	if bare := withoutFillers(text, key); bare != key {
		keys = append(keys, bare)
	}
	if swapped, ok := swapOrdinal(keys[len(keys)-1]); ok {
		keys = append(keys, swapped)
	}
	if lettered := digitForLetter.ReplaceAllStringFunc(text, letterOfDigit.Replace); lettered != text {
		keys = append(keys, keyOf(lettered))
	}
	var all []reading
	for i, key := range keys {
		all = append(all, withNumerals(reading{words: wordsOf(key), loose: i > 0})...)
	}
	return all
}

// digitForLetter finds a digit that was typed for the letter that it looks like, as in 0CEAN.
var (
	digitForLetter = regexp.MustCompile(`\pL[015]\pL|\b0\pL\pL`)
	letterOfDigit  = strings.NewReplacer("0", "O", "1", "I", "5", "S")
)

func wordsOf(key string) []word {
	var words []word
	for text := range strings.FieldsSeq(key) {
		words = append(words, word{text: text, letters: utf8.RuneCountInString(text), number: isNumber(text)})
	}
	return words
}

// withNumerals returns r, and r with its last numerals written the other way.
func withNumerals(r reading) []reading {
	all := []reading{r}
	for i, w := range slices.Backward(r.words) {
		other := otherNumeral[w.text]
		if other == "" || len(all) == 1<<maxSwapped {
			continue
		}
		for _, base := range all {
			words := slices.Clone(base.words)
			words[i] = word{text: other, letters: len(other), number: true, exact: true}
			all = append(all, reading{words: words, loose: true})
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
var numberSigns = setOf("NO NR NUM NUMBER")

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
