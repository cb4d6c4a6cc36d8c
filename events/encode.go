package events

import (
	"encoding/json"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/google/uuid"
)

// MarshalJSON returns the normalized event as a structured CloudEvent. It
// refuses what [Decode] would, and percent-encodes a source that is no URI reference.
func (e Event) MarshalJSON() ([]byte, error) {
	e, err := e.Normalize()
	if err != nil {
		return nil, err
	}
	wire := struct {
		SpecVersion string    `json:"specversion"`
		ID          string    `json:"id"`
		Source      string    `json:"source"`
		Type        Type      `json:"type"`
		Subject     uuid.UUID `json:"subject"`
		Time        time.Time `json:"time"`
		Data        any       `json:"data,omitempty"`
	}{"1.0", e.ID, uriReference(e.Source), e.Data.Type(), e.Subject, e.Time, e.Data}
	if e.Unknown != "" {
		if wire.Data, err = e.Unknown.addTo(e.Data); err != nil {
			return nil, err
		}
	} else if wire.Type == TypeDeleted {
		wire.Data = nil
	}
	value, err := json.Marshal(wire)
	if err == nil && e.Extensions != "" {
		value[len(value)-1] = ','
		value = append(value, e.Extensions[1:]...)
	}
	if len(value) > MaxValueBytes {
		return nil, errTooLarge
	}
	return value, err
}

// UnmarshalJSON reads a structured CloudEvent as [Decode] does, but keeps what
// Decode leaves out: extensions, unknown fields, and attributes that break a rule.
// So publishing the event either sends all of it, or refuses it.
func (e *Event) UnmarshalJSON(value []byte) error {
	decoded, err := Decode(Record{Value: value})
	if err != nil {
		return err
	}
	*e = decoded
	e.Extensions = readExtensions(value)
	data := readData(value)
	e.Unknown = unknownFields(e.Data.Type(), data)
	if created, ok := e.Data.(Created); ok {
		for _, m := range data {
			if m.name != attributesField {
				continue
			}
			written, _ := writtenAttributes(&m)
			if _, fault := written.normalize(); fault != nil {
				created.Attributes = written
				e.Data = created
			}
		}
	}
	return nil
}

// readData returns the members of a valid event's data. A deletion may have none.
func readData(value []byte) []member {
	var env envelope
	var f fields
	f.err = env.readValue(value)
	doc, _ := f.payload(&env)
	if f.err != nil || scanFramed(doc, nil) != nil {
		return nil
	}
	return readObject(doc)
}

var (
	// notInURI also matches a valid escape, so that its % is passed over.
	notInURI = regexp.MustCompile(`%[0-9A-Fa-f]{2}|[^\w\-.~:/?#@!$&'()*+,;=]`)
	ipv6Host = regexp.MustCompile(`^\w+://\[[0-9A-Fa-f:.]+\]`)
	// Go's parser accepts these forms, but Java's does not.
	malformedURI = regexp.MustCompile(`#.*#|^[^/?#]*:(#|$)|^([^/?#]*:)?//$`)
)

// uriReference percent-encodes s as far as needed to make it a URI reference,
// because CloudEvents SDKs refuse an event with any other source.
func uriReference(s string) string {
	host := ipv6Host.FindString(s)
	escaped := host + notInURI.ReplaceAllStringFunc(s[len(host):], func(match string) string {
		if len(match) > 1 && match[0] == '%' {
			return match
		}
		return url.PathEscape(match)
	})
	if _, err := url.Parse(escaped); err != nil || malformedURI.MatchString(escaped) {
		return strings.ReplaceAll(url.QueryEscape(s), "+", "%20")
	}
	return escaped
}
