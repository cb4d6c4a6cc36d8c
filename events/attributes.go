package events

import (
	"bytes"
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

// NewAttributes returns the map as attributes. Publishing normalizes and checks them.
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

// Limits on a vessel's attributes.
const (
	MaxAttributes           = 16
	MaxAttributeKeyLength   = 64  // characters
	MaxAttributeValueLength = 100 // characters
)

const attributesField = "attributes"

var (
	attributeKeyRule   = textRule{field: attributesField, limit: MaxAttributeKeyLength, recase: strings.ToLower}
	attributeValueRule = textRule{field: attributesField, limit: MaxAttributeValueLength}
)

// AttributeKey normalizes an attribute's key, to lower case.
func AttributeKey(s string) (string, error) { return attributeKeyRule.normalize(s) }

// AttributeValue normalizes an attribute's value, which keeps its case.
func AttributeValue(s string) (string, error) { return attributeValueRule.normalize(s) }

// normalize returns the attributes that keep the rules, and an error if any other
// does not. An attribute with an empty value is dropped without an error.
func (a Attributes) normalize() (_ Attributes, fault error) {
	if a == "" {
		return a, nil
	}
	valid := map[string]string{}
	var ambiguous []string
	for written, value := range a.All() {
		if strings.TrimSpace(value) == "" {
			continue
		}
		key, keyErr := AttributeKey(written)
		value, valueErr := AttributeValue(value)
		switch earlier, repeated := valid[key]; {
		case keyErr != nil:
			fault = refuse(attributesField, "the key %s: %s", quote(written), cause(keyErr))
		case valueErr != nil:
			fault = refuse(attributesField, "the value of %s: %s", quote(key), cause(valueErr))
		case repeated && earlier != value:
			fault = refuse(attributesField, "%s is given twice, with different values", quote(key))
			ambiguous = append(ambiguous, key)
		default:
			valid[key] = value
		}
	}
	for _, key := range ambiguous {
		delete(valid, key)
	}
	if len(valid) > MaxAttributes {
		fault = refuse(attributesField, "%d of them, and the limit is %d", len(valid), MaxAttributes)
		for _, key := range slices.Sorted(maps.Keys(valid))[MaxAttributes:] {
			delete(valid, key)
		}
	}
	return NewAttributes(valid), fault
}

// writtenAttributes returns the attributes in m, not yet normalized or in order. It
// reports false if m has a shape that is not read.
func writtenAttributes(m *member) (Attributes, bool) {
	if m.repeated {
		return "", true
	}
	var text []byte
	pairs, ok := attributePairs(m.raw)
	for _, attribute := range pairs {
		if value, ok := attribute.attributeText(); ok {
			text = append(append(text, attribute.name...), attributeEnd...)
			text = append(append(text, value...), attributeEnd...)
		}
	}
	return Attributes(text), ok
}

// attributePairs reads a map in any of the shapes that serializers write: an object,
// a list of pairs, or a string that holds the JSON of either.
func attributePairs(raw []byte) (pairs []member, ok bool) {
	if byteAt(raw, 0) == '"' {
		text, err := unquote(raw)
		if raw = bytes.TrimSpace(text); err != nil || len(raw) > 0 && !json.Valid(raw) {
			return nil, false
		}
	}
	if len(raw) == 0 || raw[0] == '{' {
		return readObject(raw), true
	}
	var list []json.RawMessage
	if json.Unmarshal(raw, &list) != nil {
		return nil, false
	}
	for _, item := range list {
		// A pair is {"key": k, "value": v} or [k, v].
		var pair struct{ Key, Value json.RawMessage }
		var array []json.RawMessage
		if json.Unmarshal(item, &pair) != nil && json.Unmarshal(item, &array) == nil && len(array) == 2 {
			pair.Key, pair.Value = array[0], array[1]
		}
		key, err := unquote(pair.Key)
		if err != nil || pair.Value == nil {
			return nil, false
		}
		pairs = append(pairs, member{name: string(key), raw: pair.Value})
	}
	return pairs, true
}

// attributeText reads a string, a boolean or a number. Only a whole number is rewritten.
func (m *member) attributeText() ([]byte, bool) {
	switch m.raw[0] {
	case '{', '[', 'n':
		return nil, false
	case '"':
		text, err := unquote(m.raw)
		return text, err == nil
	}
	return wholeDigits(m.raw), true
}
