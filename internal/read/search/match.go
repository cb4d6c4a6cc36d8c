package search

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

const (
	// A word may have a typo if it has at least this many letters, either as typed or in the name.
	typoLetters = 5
	// A word with at least this many letters may be both mistyped and unfinished. If shorter words could be, MARIA
	// would find every MARINE and MARITIME.
	unfinishedTypoLetters = 7
)

func (w *word) mayHaveTypo() bool { return !w.number && w.letters >= typoLetters-1 }

// A matcher ranks one key at a time. It takes out the key's spaces first, so that one comparison finds a word however
// it is spaced. Comparing letter by letter would make a long, repetitive name take many times as long.
type matcher struct {
	key     string
	letters []byte
	// places has an entry for each byte of letters, and one for their end.
	places []place
}

type place struct {
	boundary bool // a word starts or ends here
	leading  bool // a word starts here, or only zeros come before in the word
}

// load makes a key the one to be matched.
func (m *matcher) load(key string) {
	if cap(m.letters) <= len(key) {
		m.letters, m.places = make([]byte, 2*len(key)+1), make([]place, 2*len(key)+1)
	}
	letters, places := m.letters[:len(key)], m.places[:len(key)+1]
	n, next := 0, place{true, true}
	for i := range len(key) {
		if key[i] == ' ' {
			next = place{true, true}
			continue
		}
		letters[n], places[n] = key[i], next
		n, next = n+1, place{leading: next.leading && key[i] == '0'}
	}
	places[n] = place{boundary: true}
	m.key, m.letters, m.places = key, letters[:n], places[:n+1]
}

// rank returns how well a reading matches a key.
func (m *matcher) rank(r *reading, key string) rank {
	m.load(key)
	best := m.rankInOrder(r)
	if best <= wholeWords.rank(r.loose) || best != unranked && len(r.words) == 1 {
		return best
	}
	worst := wholeWords
	for i := range r.distinct {
		w, found := &r.distinct[i], noMatch
		if len(r.words) > 1 { // rankInOrder has already looked for a single word
			found = m.find(w)
		}
		if found == noMatch && w.mayHaveTypo() && m.findMistyped(w) {
			found = mistyped
		}
		if found == noMatch {
			return best
		}
		if found == mistyped && worst >= mistyped {
			found = mistypedTwice
		}
		worst = max(worst, found)
	}
	return min(best, worst.rank(r.loose))
}

// rankInOrder looks for the words one after another, however they are spaced.
func (m *matcher) rankInOrder(r *reading) rank {
	best := unranked
	for start := range len(m.letters) - len(r.joined) + 1 {
		if !m.has(r.joined, start) {
			continue
		}
		end := start + len(r.joined)
		found, loose := m.tierOf(start, end), r.loose
		if start == 0 || m.followsPrefix(start) {
			loose = loose || start > 0
			switch {
			case end == len(m.letters):
				found = wholeName
			case found == wholeWords:
				found = firstWords
			default:
				found = nameStart
			}
		}
		if found.rank(loose) < best && m.hasNumerals(r, start) {
			best = found.rank(loose)
		}
	}
	return best
}

// followsPrefix reports whether all the letters before an offset are a prefix such as MV.
func (m *matcher) followsPrefix(at int) bool {
	if at >= maxPrefix || !m.places[at].boundary {
		return false
	}
	prefix := m.key[:prefixLength(m.key)]
	return at == len(prefix)-strings.Count(prefix, " ")
}

// hasNumerals checks the exact words of a reading that the key has at that offset. Each but the reading's first word
// may be glued to the word before it, as in EUROPAII.
func (m *matcher) hasNumerals(r *reading, at int) bool {
	for i := range r.words {
		w := &r.words[i]
		if w.exact {
			if t := m.tierOf(at, at+len(w.text)); t == noMatch || t == inside && i == 0 || !m.endsOneWord(at, w) {
				return false
			}
		}
		at += len(w.text)
	}
	return true
}

// endsOneWord reports whether a word that the key has at that offset ends a word of the key, and has no space inside.
func (m *matcher) endsOneWord(at int, w *word) bool {
	end := at + 1
	for end < at+len(w.text) && !m.places[end].boundary {
		end++
	}
	return end == at+len(w.text) && m.places[end].boundary
}

// find returns the best tier at which the key has the word.
func (m *matcher) find(w *word) tier {
	best := noMatch
	for start := range len(m.letters) - len(w.text) + 1 {
		if best <= inside && !m.places[start].leading || !m.has(w.text, start) {
			continue
		}
		if found := m.tierOf(start, start+len(w.text)); !w.exact || found == wholeWords && m.endsOneWord(start, w) {
			best = min(best, found)
		}
		if best == wholeWords {
			break
		}
	}
	return best
}

// has reports whether the key has the text at an offset, where there must be room for it.
func (m *matcher) has(text []byte, at int) bool {
	return m.letters[at] == text[0] && string(m.letters[at:at+len(text)]) == string(text)
}

// tierOf returns the tier of a match between two offsets. No match may begin inside a number, except after its leading
// zeros, so 29 does not find 529 and II does not find VII.
func (m *matcher) tierOf(start, end int) tier {
	switch {
	case m.places[start].leading && m.places[end].boundary:
		return wholeWords
	case m.places[start].leading:
		return wordStart
	case isDigit(rune(m.letters[start])) || isRomanLetter(m.letters[start]) && m.inRoman(start):
		return noMatch
	}
	return inside
}

// inRoman reports whether the word at an offset is a Roman numeral.
func (m *matcher) inRoman(at int) bool {
	start, end := at, at+1
	for !m.places[start].boundary && end-start <= maxRomanLetters {
		start--
	}
	for !m.places[end].boundary && end-start <= maxRomanLetters {
		end++
	}
	return otherNumeral[string(m.letters[start:end])] != ""
}

// findMistyped reports whether the key has the word with one letter wrong, added, missing or swapped with the next.
func (m *matcher) findMistyped(w *word) bool {
	for start := range len(m.letters) - len(w.text) + utf8.UTFMax + 1 {
		if start < len(m.letters) && m.places[start].boundary && m.mistypedAt(w, start) {
			return true
		}
	}
	return false
}

func (m *matcher) mistypedAt(w *word, at int) bool {
	// The typo can be taken to be at the first letter that differs.
	same := commonPrefix(w.text, m.letters[at:])
	rest, at := w.text[same:], at+same
	_, size := utf8.DecodeRune(rest)
	meant, meantSize := utf8.DecodeRune(m.letters[at:])
	ends := func(at int, rest []byte) bool {
		return bytes.HasPrefix(m.letters[at:], rest) &&
			(m.places[at+len(rest)].boundary || w.letters >= unfinishedTypoLetters)
	}
	isLetter := meantSize > 0 && !isDigit(meant)
	switch {
	case isLetter && ends(at+meantSize, rest): // a letter is missing
		return true
	case w.letters < typoLetters || size == 0:
		return false
	case ends(at, rest[size:]): // a letter too many
		return true
	case !isLetter:
		return false
	case ends(at+meantSize, rest[size:]): // a wrong letter
		return true
	}
	second, _ := utf8.DecodeRune(rest[size:])
	return len(rest) > size && second == meant && bytes.HasPrefix(m.letters[at+meantSize:], rest[:size]) &&
		ends(at+meantSize+size, rest[size+meantSize:])
}

// commonPrefix returns the length of the whole letters that a and b both start with.
func commonPrefix(a, b []byte) int {
	n, most := 0, min(len(a), len(b))
	for n+8 <= most && string(a[n:n+8]) == string(b[n:n+8]) {
		n += 8
	}
	for n < most && a[n] == b[n] {
		n++
	}
	for n < len(a) && !utf8.RuneStart(a[n]) {
		n--
	}
	return n
}
