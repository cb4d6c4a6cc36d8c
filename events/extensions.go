package events

import (
	"bytes"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/vesselprojector/vessel-projector/internal/wire"
)

// Extensions is an event's CloudEvents extensions as a JSON object, such as
// `{"tenant":"north"}`, or empty for none. It is text so that events can be
// compared with ==.
//
// CloudEvents allows names of lower-case letters and digits, and values that
// are strings, booleans or 32-bit integers. Other values are published as text.
type Extensions string

// With returns x with one extension set. If x is no JSON object it is returned
// as it is, and publishing refuses it.
func (x Extensions) With(name, value string) Extensions {
	all, err := x.parse()
	if err != nil {
		return x
	}
	all[name] = jsonString(value)
	return all.extensions()
}

// Get returns an extension as text, or "" if there is none.
func (x Extensions) Get(name string) string {
	all, _ := x.parse() // invalid JSON has no extensions
	return extensionText(all[name])
}

// readExtensions returns the extensions of the structured event in value. It lower-cases
// their names, and leaves out the members that still cannot be extensions.
func readExtensions(value []byte) Extensions {
	doc, _ := wire.Unframe(value)
	members, _ := Extensions(doc).parse() // invalid JSON has no extensions
	kept := jsonObject{}
	// In this order, a name that is already in lower case wins.
	for _, name := range slices.Sorted(maps.Keys(members)) {
		lower := strings.ToLower(name)
		if isExtension(lower) {
			kept[lower] = members[name]
		}
	}
	return kept.extensions()
}

// TraceParent returns the W3C trace parent of the event in r, unchecked: its
// extension, or else the header that instrumented Kafka clients add.
func TraceParent(r Record) string {
	parent := [...]member{{name: "traceparent"}}
	if bytes.Contains(r.Value, []byte(`"traceparent"`)) && scanFramed(r.Value, parent[:]) == nil {
		var f fields
		if text := f.text(&parent[0]); text != "" {
			return text
		}
	}
	for _, key := range []string{"ce_traceparent", "traceparent"} {
		for _, h := range r.Headers {
			if h.Key == key {
				return string(h.Value)
			}
		}
	}
	return ""
}

type jsonObject map[string]json.RawMessage

func (x Extensions) parse() (jsonObject, error) {
	all := jsonObject{}
	if x != "" && (json.Unmarshal([]byte(x), &all) != nil || all == nil) {
		return nil, refuse("extensions", "not a JSON object")
	}
	return all, nil
}

// normalize returns x in the form that every SDK reads.
func (x Extensions) normalize() (Extensions, error) {
	if x == "" {
		return x, nil
	}
	all, err := x.parse()
	if err != nil {
		return x, err
	}
	for name := range all {
		if !isExtension(name) {
			return x, refuse("extensions",
				"%s cannot name one; use lower-case letters and digits, and no attribute of the event itself", quote(name))
		}
	}
	return all.extensions(), nil
}

var extensionName = regexp.MustCompile(`^[a-z0-9]+$`)

// isExtension rules out datacontenttype too, since data is always written as JSON.
func isExtension(name string) bool {
	own := slices.ContainsFunc(emptyEnvelope[:], func(m member) bool { return m.name == name })
	return !own && name != "datacontenttype" && extensionName.MatchString(name)
}

func (all jsonObject) extensions() Extensions {
	typed := jsonObject{}
	for name, raw := range all {
		_, notInteger := strconv.ParseInt(string(raw), 10, 32)
		switch text := extensionText(raw); {
		case string(raw) == "null":
		case name == "dataschema":
			if strings.Contains(text, ":") { // it must be absolute
				typed[name] = jsonString(uriReference(text))
			}
		case notInteger == nil, string(raw) == "true", string(raw) == "false":
			typed[name] = raw
		default:
			typed[name] = jsonString(text)
		}
	}
	if len(typed) == 0 {
		return ""
	}
	object, _ := json.Marshal(typed) // each value is valid JSON
	return Extensions(object)
}

func extensionText(raw json.RawMessage) (text string) {
	if json.Unmarshal(raw, &text) != nil {
		return string(raw)
	}
	return text
}

func jsonString(s string) json.RawMessage {
	quoted, _ := json.Marshal(s) // a string cannot fail
	return quoted
}
