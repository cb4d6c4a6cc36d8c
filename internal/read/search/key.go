// Package search matches and ranks vessels' names as people type them.
//
// It knows nothing of visibility: the caller says which vessels may be found.
// Nothing here is stored, so any release may change how names match.
package search

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/vesselprojector/vessel-projector/projection"
)

// maxKey is where a key is cut, in bytes. Only a name of ligatures that each stand for a whole phrase is longer.
const maxKey = 400

// keyOf returns the form in which a name or a text is matched and sorted. A key is the folded words, with one space
// between them. Letters and digits never share a word. A to Z are capitals, so most ships' names are their own key.
func keyOf(name string) string {
	folded, plain := foldLatin1(name)
	if !plain {
		folded = projection.Fold(norm.NFKC.String(beforeNFKC.Replace(strings.Map(dropInvisible, name))))
	}
	key := make([]byte, 0, 64)
	last := ' '
	for _, r := range folded {
		if len(key) > maxKey {
			break
		}
		r = letter(r)
		if r == ignored {
			continue
		}
		if r != ' ' {
			if len(key) > 0 && (last == ' ' || isDigit(last) != isDigit(r)) {
				key = append(key, ' ')
			}
			key = utf8.AppendRune(key, r)
		}
		last = r
	}
	switch {
	case len(key) == 0:
		// A name of nothing but symbols can still be found by them.
		return strings.Join(strings.Fields(folded), "")
	case !isASCII(folded):
		return unmix(string(key))
	case string(key) == name:
		return name
	}
	return string(key)
}

// latin1 folds the accented letters of western Europe, several times as fast as Unicode's algorithms do.
var latin1 = func() *strings.Replacer {
	var pairs []string
	for r := 'À'; r <= 'ÿ'; r++ {
		pairs = append(pairs, string(r), projection.Fold(string(r)))
	}
	return strings.NewReplacer(pairs...)
}()

// foldLatin1 returns a name without the accents of Latin-1, and whether that leaves only ASCII.
func foldLatin1(name string) (folded string, plain bool) {
	if isASCII(name) {
		return name, true
	}
	folded = latin1.Replace(name)
	return folded, isASCII(folded)
}

// beforeNFKC replaces the characters that Unicode normalization (NFKC) would get wrong or leave unchanged.
var beforeNFKC = strings.NewReplacer(
	"N°", "No", "n°", "no",
	"゛", "\u3099", "゜", "\u309a", // these marks belong to the kana before them
	"™", " ",
)

// ignored stands for a character that a key leaves out.
const ignored = -1

func dropInvisible(r rune) rune {
	if unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) {
		return ignored
	}
	return r
}

// letter returns what a folded character becomes in a key: a letter, a digit, a space if it ends a word, or [ignored].
func letter(r rune) rune {
	switch {
	case isLatin(r), isDigit(r):
		return r
	case 'a' <= r && r <= 'z':
		return r - 'a' + 'A'
	case r < utf8.RuneSelf:
		return ' '
	case 'ʹ' <= r && r <= 'ˮ':
		return ' ' // apostrophes and accents that Unicode counts as letters
	case 'ァ' <= r && r <= 'ヶ':
		return r - 'ァ' + 'ぁ' // katakana as hiragana
	case r == 'ـ', 0x590 <= r && r <= 0x6ff && unicode.IsMark(r):
		return ignored // Hebrew and Arabic are mostly written without these marks
	case unicode.IsDigit(r):
		return '0' + digitValue(r)
	case !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Number):
		return ' '
	}
	if usual, ok := variants[r]; ok {
		return usual
	}
	return r
}

// variants are letters that writers and keyboards use for one another.
var variants = map[rune]rune{
	'أ': 'ا', 'إ': 'ا', 'آ': 'ا', 'ٱ': 'ا', 'ى': 'ي', 'ی': 'ي', 'ک': 'ك', 'ة': 'ه',
	'ך': 'כ', 'ם': 'מ', 'ן': 'נ', 'ף': 'פ', 'ץ': 'צ',
	'ə': 'E', 'ŋ': 'N',
}

// digitValue relies on Unicode, which lists each script's digits from 0 to 9.
func digitValue(r rune) rune {
	zero := r
	for unicode.IsDigit(zero - 1) {
		zero--
	}
	return (r - zero) % 10
}

// lettersOf returns the letters and digits of folded text. It treats each character alone, so if a name contains a
// fragment, the name's letters contain the fragment's letters.
func lettersOf(folded string) string {
	return strings.Map(func(r rune) rune {
		r = letter(r)
		if r == ' ' {
			return ignored
		}
		return r
	}, folded)
}

func unspaced(key string) string { return strings.ReplaceAll(key, " ", "") }

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}
