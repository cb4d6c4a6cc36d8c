package projection

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// SuffixLength is how many characters of each suffix the name index keeps.
const SuffixLength = 8

// unaccent spells out the letters that Unicode does not decompose.
var unaccent = strings.NewReplacer(
	"æ", "ae", "œ", "oe", "ø", "o", "đ", "d", "ð", "d", "ħ", "h",
	"ı", "i", "ĳ", "ij", "ŀ", "l", "ł", "l", "ŧ", "t", "þ", "th",
)

// Fold returns a name as search sees it: without case, accents or repeated
// spaces. It is part of the keyspace's format.
func Fold(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII }) {
		name = strings.Map(dropAccent, norm.NFD.String(cases.Fold().String(norm.NFD.String(name))))
		name = unaccent.Replace(norm.NFC.String(name))
	}
	return strings.Join(strings.Fields(strings.ToLower(name)), " ")
}

// dropAccent drops the diacritics of Latin, Greek and Cyrillic only. In other
// scripts, such as Japanese and Thai, a diacritic makes a different letter.
func dropAccent(r rune) rune {
	if r >= 0x300 && r <= 0x36f {
		return -1
	}
	return r
}

// Suffixes returns the suffixes of a folded name that the name index keeps, sorted and distinct.
func Suffixes(folded string) []string {
	suffixes := make([]string, 0, len(folded))
	for i, r := range folded {
		if r != ' ' {
			suffixes = append(suffixes, Clip(folded[i:]))
		}
	}
	slices.Sort(suffixes)
	return slices.Compact(suffixes)
}

// isSuffix is slices.Contains(Suffixes(folded), s), without building them.
func isSuffix(folded, s string) bool {
	n := utf8.RuneCountInString(s)
	if n == 0 || n > SuffixLength || s[0] == ' ' {
		return false
	}
	return strings.HasSuffix(folded, s) || n == SuffixLength && strings.Contains(folded, s)
}

// Clip cuts s to [SuffixLength] characters.
func Clip(s string) string {
	n := 0
	for i := range s {
		n++
		if n > SuffixLength {
			return s[:i]
		}
	}
	return s
}

// Initial returns a suffix's first character, which picks its partition.
func Initial(suffix string) string {
	_, size := utf8.DecodeRuneInString(suffix)
	return suffix[:size]
}

// Match finds a folded fragment in a name. It returns the least of the name's suffixes
// that a search for the fragment meets. A search that meets several suffixes
// reports the vessel only at that suffix, and so only once.
func Match(name, fragment string) (suffix string, ok bool) {
	folded := Fold(name)
	if !strings.Contains(folded, fragment) {
		return "", false
	}
	clipped := Clip(fragment)
	for i := range folded {
		if strings.HasPrefix(folded[i:], clipped) && (suffix == "" || Clip(folded[i:]) < suffix) {
			suffix = Clip(folded[i:])
		}
	}
	return suffix, true
}
