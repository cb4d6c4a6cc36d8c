package search

import (
	"regexp"
	"strconv"
	"strings"
)

// maxRoman stops short of the numerals with L, C, D or M, because in a name those letters are initials or syllables.
const (
	maxRoman        = 39
	maxRomanLetters = len("XXXVIII")
)

// otherNumeral maps II to 2, and 2 to II.
var otherNumeral = func() map[string]string {
	units := []string{"", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"}
	other := map[string]string{}
	for n := 1; n <= maxRoman; n++ {
		roman, digits := strings.Repeat("X", n/10)+units[n%10], strconv.Itoa(n)
		other[roman], other[digits] = digits, roman
	}
	return other
}()

// isNumber reports whether a word of a key is digits or a Roman numeral.
func isNumber(word string) bool { return isDigit(rune(word[0])) || isRoman(word) }

func isRoman(word string) bool { return isRomanLetter(word[0]) && otherNumeral[word] != "" }

func isRomanLetter(b byte) bool { return b == 'I' || b == 'V' || b == 'X' }

// splitRoman puts a space before a numeral that is glued to the end of a word, as in EUROPAII. A last I, V or X alone
// is too often a letter.
func splitRoman(word string) string {
	for at := max(3, len(strings.TrimRight(word, "IVX"))); at <= len(word)-2 && !isRoman(word); at++ {
		if isRoman(word[at:]) {
			return word[:at] + " " + word[at:]
		}
	}
	return word
}

// ordinal finds the number in a Japanese or Chinese name, such as 第十八 or 第18.
var ordinal = regexp.MustCompile(`第 ?([0-9]+|[一二三四五六七八九十百]+)`)

// otherOrdinal maps 十八 to 18, and 18 to 十八, up to 999.
var otherOrdinal = func() map[string]string {
	digits := []string{"", "一", "二", "三", "四", "五", "六", "七", "八", "九"}
	times := func(n int, unit string) string {
		if n == 0 {
			return ""
		}
		return strings.TrimPrefix(digits[n], "一") + unit
	}
	other := map[string]string{}
	for n := 1; n < 1000; n++ {
		han := times(n/100, "百") + times(n/10%10, "十") + digits[n%10]
		other[han], other[strconv.Itoa(n)] = strconv.Itoa(n), han
	}
	return other
}()

// splitOrdinals makes words of a key's ordinals, because people put them before or after the rest of a name.
func splitOrdinals(key string) string {
	if !strings.Contains(key, "第") {
		return key
	}
	return keyOf(ordinal.ReplaceAllString(key, " $0 "))
}

// swapOrdinal returns the key with its first ordinal written the other way.
func swapOrdinal(key string) string {
	at := ordinal.FindStringSubmatchIndex(key)
	if at == nil || otherOrdinal[key[at[2]:at[3]]] == "" {
		return key
	}
	return keyOf(key[:at[0]] + " 第" + otherOrdinal[key[at[2]:at[3]]] + " " + key[at[1]:])
}
