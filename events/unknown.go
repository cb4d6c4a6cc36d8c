package events

import (
	"encoding/json"
	"maps"
)

// UnknownFields is the members of an event's data that the projector ignores, as
// a JSON object, or empty for none. It is text so that events can be compared with ==.
type UnknownFields string

// Keys returns their names in order. An attribute whose value is no text, number
// or boolean is named like "attributes.owners".
func (u UnknownFields) Keys() (keys []string) {
	for _, m := range readObject([]byte(u)) {
		inner := readObject(m.raw)
		if m.name != attributesField || inner == nil {
			keys = append(keys, m.name)
			continue
		}
		for _, attribute := range inner {
			keys = append(keys, attributesField+"."+attribute.name)
		}
	}
	return keys
}

// isKnown reports whether the projector reads that member of the data. The member
// "attributes" does not count as known, because the projector may read only a part of it.
func isKnown(kind Type, name string) bool {
	switch kind {
	case TypeCreated:
		return name != attributesField && indexOf(createdMembers[:], []byte(name)) >= 0
	case TypeDepartureRecorded:
		return indexOf(departureMembers[:], []byte(name)) >= 0
	case TypeVisibilityChanged:
		return name == "visibility"
	}
	return false
}

// unknownFields returns the members of data that the projector ignores. The data must be valid JSON.
func unknownFields(kind Type, data []member) UnknownFields {
	unknown := jsonObject{}
	for _, m := range data {
		if !isKnown(kind, m.name) {
			unknown[m.name] = m.raw
		}
	}
	if pairs, ok := attributePairs(unknown[attributesField]); ok && kind == TypeCreated {
		others := jsonObject{}
		for _, m := range pairs {
			if _, ok := m.attributeText(); !ok {
				others[m.name] = m.raw
			}
		}
		delete(unknown, attributesField)
		if len(others) > 0 {
			unknown[attributesField], _ = json.Marshal(others)
		}
	}
	if len(unknown) == 0 {
		return ""
	}
	text, _ := json.Marshal(unknown)
	return UnknownFields(text)
}

// addTo returns the members of data together with u. If both have a member, data wins.
func (u UnknownFields) addTo(data Data) (jsonObject, error) {
	var members, own jsonObject
	if json.Unmarshal([]byte(u), &members) != nil || members == nil {
		return nil, refuse("data", "its unknown fields are not a JSON object")
	}
	maps.DeleteFunc(members, func(name string, _ json.RawMessage) bool { return isKnown(data.Type(), name) })
	text, err := json.Marshal(data)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(text, &own); err != nil {
		return nil, err
	}
	var attributes jsonObject
	if json.Unmarshal(members[attributesField], &attributes) == nil &&
		json.Unmarshal(own[attributesField], &attributes) == nil {
		own[attributesField], err = json.Marshal(attributes)
	}
	maps.Copy(members, own)
	return members, err
}
