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
	start    tier // of a match that begins here
}

// load makes a key the one to be matched. No match may begin inside a number, except after its leading zeros, so 29
// does not find 529 and II does not find VII.
func (m *matcher) load(key string) {
	letters, places := m.letters[:0], m.places[:0]
	for rest := key; rest != ""; {
		var word string
		word, rest, _ = strings.Cut(rest, " ")
		letters = append(letters, word...)
		start, within := wordStart, inside
		if isNumber(word) {
			within = noMatch
		}
		for i := range len(word) {
			places = append(places, place{i == 0, start})
			if word[i] != '0' {
				start = within
			}
		}
	}
	m.key, m.letters, m.places = key, letters, append(places, place{true, noMatch})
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
	for start := m.next(r.joined, 0); start >= 0; start = m.next(r.joined, start+1) {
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
		start := m.places[at].start
		if w.exact && (start == noMatch || start == inside && i == 0 || !m.endsOneWord(at, w)) {
			return false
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
	for start := m.next(w.text, 0); start >= 0 && best != wholeWords; start = m.next(w.text, start+1) {
		if found := m.tierOf(start, start+len(w.text)); !w.exact || found == wholeWords && m.endsOneWord(start, w) {
			best = min(best, found)
		}
	}
	return best
}

// next returns the first offset at which the key has the text, from a given one on, or else -1.
func (m *matcher) next(text []byte, from int) int {
	for at := from; at+len(text) <= len(m.letters); at++ {
		if m.letters[at] == text[0] && bytes.Equal(m.letters[at:at+len(text)], text) {
			return at
		}
	}
	return -1
}

func (m *matcher) tierOf(start, end int) tier {
	if m.places[start].start == wordStart && m.places[end].boundary {
		return wholeWords
	}
	return m.places[start].start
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
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	for n < len(a) && !utf8.RuneStart(a[n]) {
		n--
	}
	return n
}
