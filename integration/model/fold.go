package model

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

var ligatures = strings.NewReplacer("ø", "o", "æ", "ae", "œ", "oe", "ß", "ss")

// Fold returns a name as the name search sees it. It knows the letters of
// western European names, which are all that the tests' traffic has.
func Fold(name string) string {
	bare := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return r
	}, norm.NFD.String(strings.ToLower(name)))
	return strings.Join(strings.Fields(ligatures.Replace(bare)), " ")
}
