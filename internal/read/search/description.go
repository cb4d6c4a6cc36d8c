package search

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Description is the part of a vessel that a search looks at. Make it with [Describe].
type Description struct {
	Name       string
	Attributes events.Attributes
	key        string
}

// Describe prepares a name and attributes for searching. It copies both, so as not to keep a caller's buffer alive.
func Describe(name string, attributes events.Attributes) Description {
	name = strings.Clone(name)
	return Description{name, events.Attributes(strings.Clone(string(attributes))), keyOf(name)}
}

// Containing returns a test of whether a name, folded by [projection.Fold], contains a folded fragment.
func Containing(fragment string) func(*Description) bool {
	capitals, simple := strings.ToUpper(fragment), isASCII(fragment)
	return func(d *Description) bool {
		if simple && d.Name == d.key && isASCII(d.Name) {
			return strings.Contains(d.Name, capitals) // folding such a name would only lower its case
		}
		return strings.Contains(projection.Fold(d.Name), fragment)
	}
}

// Alphabetically is the order of a search that has no text.
func Alphabetically(a, b *Description) int {
	if c := strings.Compare(a.key, b.key); c != 0 {
		return c
	}
	return strings.Compare(a.Name, b.Name)
}

// ShortestFirst is the order of names that match a text equally well.
func ShortestFirst(a, b *Description) int {
	if c := cmp.Compare(utf8.RuneCountInString(a.Name), utf8.RuneCountInString(b.Name)); c != 0 {
		return c
	}
	return Alphabetically(a, b)
}
