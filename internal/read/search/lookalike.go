package search

import (
	"slices"
	"strings"
	"unicode"
)

// An alphabet is a script in which some capitals look like Latin capitals. A clerk who changes keyboards in the middle
// of a name mixes the two, and nobody can see it.
type alphabet struct {
	script        *unicode.RangeTable
	own, latinFor []rune // own[i] looks like latinFor[i]; both are written as in a key
}

var alphabets = []alphabet{
	{unicode.Greek, []rune("αβεζηικμνορτυχ"), []rune("ABEZHIKMNOPTYX")},
	{unicode.Cyrillic, []rune("авекмнорстухі"), []rune("ABEKMHOPCTYXI")},
}

// unmix finds the words of a key that mix Latin letters with look-alikes, and rewrites each in a single alphabet.
func unmix(key string) string {
	words := strings.Fields(key)
	for i := range words {
		for _, a := range alphabets {
			words[i] = a.unmix(words[i])
		}
	}
	return strings.Join(words, " ")
}

func (a alphabet) unmix(word string) string {
	latin, own := 0, 0
	for _, r := range word {
		if isLatin(r) {
			latin++
		} else if unicode.Is(a.script, r) {
			own++
		}
	}
	if own == 0 {
		return word
	}
	asLatin := swap(word, a.own, a.latinFor)
	if latin == 0 && asLatin != "II" && asLatin != "III" {
		return word
	}
	asOwn := swap(word, a.latinFor, a.own)
	canBeLatin, canBeOwn := isASCII(asLatin), !strings.ContainsFunc(asOwn, isLatin)
	switch {
	case canBeLatin && (!canBeOwn || latin >= own || isRoman(asLatin)):
		return asLatin
	case canBeOwn:
		return asOwn
	}
	return word
}

func swap(word string, from, to []rune) string {
	return strings.Map(func(r rune) rune {
		if i := slices.Index(from, r); i >= 0 {
			return to[i]
		}
		return r
	}, word)
}

func isLatin(r rune) bool { return 'A' <= r && r <= 'Z' }
