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
	var others []string
	for kind, value := range d.Attributes.All() {
		if slices.Contains(projection.Identifiers[:], kind) {
			all = append(all, identifier(keyOf(value)))
		} else {
			others = append(others, kind)
		}
	}
	// Each try costs a hash, so the likely kinds come first.
	if others == nil || slices.ContainsFunc(projection.Identifiers[:], d.isMadeFrom) {
		return all
	}
	if i := slices.IndexFunc(others, d.isMadeFrom); i >= 0 {
		kind := unspaced(keyOf(others[i]))
		id := strings.TrimPrefix(unspaced(keyOf(d.Attributes.Get(others[i]))), kind)
		all = append(all, id, kind+id)
	}
	return all
}

// isMadeFrom reports whether the vessel's UUID was made from its attribute of that kind.
func (d *Description) isMadeFrom(kind string) bool {
	value := d.Attributes.Get(kind)
	if value == "" || d.UUID.Version() != 5 {
		return false
	}
	id, err := events.VesselID(kind, value)
	return err == nil && id == d.UUID
}
