package search

import (
	"regexp"

	"github.com/vesselprojector/vessel-projector/events"
)

// identifierKeys are the attributes whose whole value finds a vessel.
var identifierKeys = []string{"imo", "mmsi", "callsign"}

// label matches what people write before an identifier, such as "IMO No.", in the form that it has in a key.
var label = regexp.MustCompile(`^(I ?M ?O|MMSI|CALL ?SIGN|C S)( NO| NR| NUMBER)? `)

// identifier returns a key without its label and its spaces.
func identifier(key string) string {
	if key != "" && !isDigit(rune(key[0])) {
		key = key[len(label.FindString(key)):]
	}
	return unspaced(key)
}

func identifiersOf(attributes events.Attributes) []string {
	var all []string
	for _, name := range identifierKeys {
		if value := attributes.Get(name); value != "" {
			all = append(all, identifier(keyOf(value)))
		}
	}
	return all
}
