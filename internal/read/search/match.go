package search

import (
	"strings"
	"unicode/utf8"
)

// A tier is how well a name matches. A lower tier is better.
type tier uint8

const (
	byIdentifier tier = iota
	wholeName
	nameStart
	wordStart
	inside
	mistyped
	mistypedTwice // in two words or more
	noMatch
)

// A Match is how a text matched a vessel.
type Match string

// Package query documents these for users.
const (
	Identifier Match = "identifier"
	Name       Match = "name"
	FormerName Match = "former_name"
	Typo       Match = "typo"
	PartOfText Match = "part_of_text"
)

func (t tier) match() Match {
	switch {
	case t == byIdentifier:
		return Identifier
	case t < mistyped:
		return Name
	}
	return Typo
}

// A rank refines a tier. Within each tier, a match of the text as typed comes before a match of a loose reading.
type rank uint8

const unranked = 2 * rank(noMatch)

func (t tier) rank(loose bool) rank {
	if loose && t != noMatch {
		return 2*rank(t) + 1
	}
	return 2 * rank(t)
}

const (
	// A word may have a typo if it has at least this many letters, either as typed or in the name.
	typoLetters = 5
	// A word with at least this many letters may be both mistyped and unfinished. If shorter words could be, MARIA
	// would find every MARINE and MARITIME.
	unfinishedTypoLetters = 7
)

func (w word) mayHaveTypo() bool { return !w.number && w.letters >= typoLetters-1 }

// rank returns how well the reading matches a name's key.
func (r *reading) rank(key string) rank {
	best := r.rankInOrder(key)
	if best <= wordStart.rank(r.loose) || best != unranked && len(r.words) == 1 {
		return best
	}
	worst := wordStart
	for i := range r.words {
		w, found := &r.words[i], noMatch
		if len(r.words) > 1 { // rankInOrder has already looked for a single word
			found = w.find(key)
		}
		if found == noMatch && w.mayHaveTypo() && w.findMistyped(key) {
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
func (r *reading) rankInOrder(key string) rank {
	best, first := unranked, r.words[0].text[0]
	for start := range len(key) {
		if key[start] != first {
			continue
		}
		end := start
		for i := 0; i < len(r.words) && end >= 0; i++ {
			end = r.words[i].follows(key, end)
		}
		if end < 0 {
			continue
		}
		found, loose := tierAt(key, start), r.loose
		if start == 0 || found == wordStart && start <= maxPrefix && start == prefixLength(key) {
			found, loose = nameStart, loose || start > 0
			if end == len(key) {
				found = wholeName
			}
		}
		best = min(best, found.rank(loose))
	}
	return best
}

// find returns the best tier at which the key has the word.
func (w *word) find(key string) tier {
	best := noMatch
	for start := range len(key) {
		if key[start] == w.text[0] && w.follows(key, start) >= 0 {
			best = min(best, tierAt(key, start))
		}
	}
	return best
}

// follows returns where the word ends, if the key has it at that offset, or else -1.
func (w *word) follows(key string, at int) int {
	if !w.exact {
		return skip(key, at, w.text)
	}
	at = skipSpace(key, at)
	end := at + len(w.text)
	if strings.HasPrefix(key[at:], w.text) && endsWord(key, end) && tierAt(key, at) == wordStart {
		return end
	}
	return -1
}

// tierAt returns the tier of a match that begins at that offset. No match may begin inside a number, except after its
// leading zeros, so 29 does not find 529 and II does not find VII.
func tierAt(key string, at int) tier {
	if at == 0 || key[at-1] == ' ' {
		return wordStart
	}
	first := strings.LastIndexByte(key[:at], ' ') + 1
	word, _, _ := strings.Cut(key[first:], " ")
	switch {
	case !isNumber(word):
		return inside
	case strings.Trim(key[first:at], "0") == "":
		return wordStart
	}
	return noMatch
}

// findMistyped reports whether the key has the word with one letter wrong, added, missing or swapped with the next.
func (w *word) findMistyped(key string) bool {
	for start := range len(key) {
		if (start == 0 || key[start-1] == ' ') && w.mistypedAt(key, start) {
			return true
		}
	}
	return false
}

func (w *word) mistypedAt(key string, at int) bool {
	// The typo can be taken to be at the first letter that differs.
	rest := w.text
	meant, afterMeant := nextLetter(key, at)
	typed, size := utf8.DecodeRuneInString(rest)
	for rest != "" && typed == meant {
		rest, at = rest[size:], afterMeant
		meant, afterMeant = nextLetter(key, at)
		typed, size = utf8.DecodeRuneInString(rest)
	}
	ends := func(at int, rest string) bool {
		end := skip(key, at, rest)
		return end >= 0 && (endsWord(key, end) || w.letters >= unfinishedTypoLetters)
	}
	isLetter := meant != ignored && !isDigit(meant)
	switch {
	case isLetter && ends(afterMeant, rest): // a letter is missing
		return true
	case w.letters < typoLetters || rest == "":
		return false
	case ends(at, rest[size:]): // a letter too many
		return true
	case !isLetter:
		return false
	case ends(afterMeant, rest[size:]): // a wrong letter
		return true
	}
	second, secondSize := utf8.DecodeRuneInString(rest[size:])
	next, afterNext := nextLetter(key, afterMeant)
	return secondSize > 0 && second == meant && typed == next && ends(afterNext, rest[size+secondSize:])
}

// skip returns where text ends, if the key has it at that offset, or else -1. It ignores the key's spaces.
func skip(key string, at int, text string) int {
	for i := range len(text) {
		at = skipSpace(key, at)
		if at == len(key) || key[at] != text[i] {
			return -1
		}
		at++
	}
	return at
}

// nextLetter returns the key's next letter and where it ends. At the end of the key, the letter is [ignored].
func nextLetter(key string, at int) (rune, int) {
	at = skipSpace(key, at)
	if at == len(key) {
		return ignored, at
	}
	r, size := utf8.DecodeRuneInString(key[at:])
	return r, at + size
}

func skipSpace(key string, at int) int {
	if at < len(key) && key[at] == ' ' {
		return at + 1
	}
	return at
}

func endsWord(key string, at int) bool { return at == len(key) || key[at] == ' ' }
