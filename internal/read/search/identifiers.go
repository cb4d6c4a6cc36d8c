package search

import (
	"regexp"
	"slices"
	"strings"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/projection"
)

// label matches what people write before an identifier, such as "IMO No.", in the form that it has in a key.
var label = regexp.MustCompile(`^(I ?M ?O|MMSI|CALL ?SIGN|C S)( NO| NR| NUMBER)? `)

// identifier returns a key without its label and its spaces.
func identifier(key string) string {
	if key != "" && !isDigit(rune(key[0])) {
		key = key[len(label.FindString(key)):]
	}
	return unspaced(key)
}

// identifiersIn returns the identifiers that a text's key may stand for.
func identifiersIn(key string) []string {
	signless := slices.DeleteFunc(strings.Fields(key), func(word string) bool { return numberSigns[word] })
	return withNew(withNew([]string{unspaced(key)}, identifier(key)), strings.Join(signless, ""))
}

// identifiersOf returns what finds a vessel only when it is typed whole. That is each of [projection.Identifiers], and
// the attribute that the vessel's UUID was made from, alone or after its key.
func identifiersOf(d *Description) (all []string) {
	derived := d.UUID.Version() == 5 // as events.VesselID makes them
	for kind, value := range d.Attributes.All() {
		if slices.Contains(projection.Identifiers[:], kind) {
			all = append(all, identifier(keyOf(value)))
		} else if derived {
			if id, err := events.NewID(kind, value); err == nil && id.UUID == d.UUID {
				all = append(all, unspaced(keyOf(id.Value)), unspaced(keyOf(kind+id.Value)))
				derived = false
			}
		}
	}
	return all
}
