package search

import (
	"cmp"
	"maps"
	"slices"
	"unicode/utf8"
)

const (
	// maxPartWords is the most words of a name that is found inside a longer text.
	maxPartWords = 10
	// A number inside a text is taken for an identifier if it is as long as an IMO number.
	identifierDigits = 7
)

// findParts is the last resort, for a text that says more than a name, such as "CCGS Korrigane". It finds the vessels
// whose identifier is a word of the text, and then those whose whole name is some of its words, the longest first.
func (f *finder) findParts(readings []reading) []Group {
	identified := f.Empty()
	for _, w := range readings[0].distinct {
		if w.number && w.letters >= identifierDigits {
			f.addIdentified(identified, string(w.text))
		}
	}
	groups := []Group{{identified, PartOfText}}
	previous := 0
	for _, part := range partsOf(readings) {
		for slot := range f.names.mayHave(part) {
			if !f.among.Test(uint(slot)) || !slices.Contains(wholeNamesOf(f.describe(slot), f.aliases[slot]), part) {
				continue
			}
			if length := utf8.RuneCountInString(part); length != previous {
				groups, previous = append(groups, Group{f.Empty(), PartOfText}), length
			}
			groups[len(groups)-1].Set(uint(slot))
		}
	}
	return groups
}

// partsOf returns each run of the readings' words, without spaces, the longest first.
func partsOf(readings []reading) []string {
	lengths := map[string]int{}
	for _, r := range readings {
		for first := range r.words {
			part := ""
			for _, w := range r.words[first:min(first+maxPartWords, len(r.words))] {
				part += string(w.text)
				lengths[part] = utf8.RuneCountInString(part)
			}
		}
	}
	return slices.SortedFunc(maps.Keys(lengths), func(a, b string) int { return cmp.Compare(lengths[b], lengths[a]) })
}

// wholeNamesOf returns the spellings of a vessel's present name, without spaces, with and without a prefix such as MV.
func wholeNamesOf(d *Description, aliases []alias) (names []string) {
	add := func(key string) { names = withNew(withNew(names, unspaced(key)), unspaced(key[prefixLength(key):])) }
	add(d.key)
	for _, a := range aliases {
		if !a.former {
			add(a.key)
		}
	}
	return names
}
