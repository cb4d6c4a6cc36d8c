package events

import (
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"strings"
)

// Attributes is a producer's own fields of a vessel, such as its IMO number.
// The zero value has none. It is text so that events and vessels can be compared
// with ==, but make it with [NewAttributes]. In JSON it is an object.
type Attributes string

// attributeEnd follows each key and each value. No valid UTF-8 has this byte.
const attributeEnd = "\xff"

// NewAttributes returns those keys and values. Publishing normalizes and checks them.
func NewAttributes(values map[string]string) Attributes {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(values)) {
		for _, part := range [...]string{key, values[key]} {
			text.WriteString(strings.ToValidUTF8(part, "\ufffd"))
			text.WriteString(attributeEnd)
		}
	}
	return Attributes(text.String())
}

// All yields the keys in order, with their values.
func (a Attributes) All() iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		for rest := string(a); rest != ""; {
			var key, value string
			key, rest, _ = strings.Cut(rest, attributeEnd)
			value, rest, _ = strings.Cut(rest, attributeEnd)
			if !yield(key, value) {
				return
			}
		}
	}
}

// Get returns the value of a key, in any case, or "" if there is none.
func (a Attributes) Get(key string) string {
	for k, value := range a.All() {
		if strings.EqualFold(k, key) {
			return value
		}
	}
	return ""
}

// Map returns a copy as a map, which is never nil.
func (a Attributes) Map() map[string]string { return maps.Collect(a.All()) }

// String returns the JSON object.
func (a Attributes) String() string {
	text, _ := a.MarshalJSON() // text always encodes
	return string(text)
}

// MarshalJSON writes an object.
func (a Attributes) MarshalJSON() ([]byte, error) { return json.Marshal(a.Map()) }

// UnmarshalJSON reads an object whose values are text.
func (a *Attributes) UnmarshalJSON(object []byte) error {
	var values map[string]string
	err := json.Unmarshal(object, &values)
	*a = NewAttributes(values)
	return err
}
