package events

import (
	"bytes"
	"errors"
	"strings"
)

// ContentType is the content-type header of a structured record.
const ContentType = "application/cloudevents+json"

const contentTypeKey = "content-type"

// The envelope's members. Those before attrData also come as ce_ headers.
const (
	attrSpecVersion = iota
	attrType
	attrID
	attrSource
	attrSubject
	attrTime
	attrData
	attrDataBase64
)

type envelope [8]member

var emptyEnvelope = envelope{
	{name: "specversion"}, {name: "type"}, {name: "id"}, {name: "source"},
	{name: "subject"}, {name: "time"}, {name: "data"}, {name: "data_base64"},
}

// maxScanBytes is the most of a value that is searched. It is above the limit for
// an event, so that someone else's larger event is still skipped, not refused.
const maxScanBytes = 1 << 20

var errTooLarge = refuse("value", "larger than the limit of %d KiB", MaxValueBytes>>10)

// open finds the envelope: in the headers if they have a ce_specversion and the
// content type does not overrule them, else in the value.
func (env *envelope) open(r Record) error {
	if len(r.Headers) > 0 && !saysStructured(r.Headers) {
		env.readHeaders(r.Headers)
		if env.binary() {
			env[attrData].raw = bytes.TrimSpace(r.Value)
			return nil
		}
	}
	return env.readValue(r.Value)
}

func (env *envelope) binary() bool { return env[attrSpecVersion].header }

// saysStructured reports whether the content type is that of a whole event, in
// any format. Then any ce_ headers are left over from another record.
func saysStructured(headers []Header) bool {
	const prefix = "application/cloudevents"
	for _, h := range headers {
		if len(h.Key) == len(contentTypeKey) && strings.EqualFold(h.Key, contentTypeKey) {
			if string(h.Value) == ContentType {
				return true
			}
			mediaType := bytes.TrimLeft(h.Value, " \t\"")
			if len(mediaType) >= len(prefix) && bytes.EqualFold(mediaType[:len(prefix)], []byte(prefix)) {
				return true
			}
		}
	}
	return false
}

func (env *envelope) readHeaders(headers []Header) {
	*env = emptyEnvelope
	for _, h := range headers {
		name, ok := strings.CutPrefix(h.Key, "ce_")
		for i := 0; ok && i < attrData; i++ {
			if env[i].name == name {
				env[i].header = true
				env[i].set(h.Value)
			}
		}
	}
}

func (env *envelope) readValue(value []byte) error {
	*env = emptyEnvelope
	switch {
	case value == nil:
		return refuse("value", "null; to delete a vessel, publish a %s event", TypeDeleted)
	case len(value) > maxScanBytes:
		return errTooLarge
	}
	switch err := scanFramed(value, env[:]); {
	case err == nil:
		return nil
	case len(value) > MaxValueBytes:
		return errTooLarge
	default:
		return refuse("value", "%v", err)
	}
}

// The prefixes of schema registries: the first byte, and the whole length.
const (
	confluentMagic, confluentBytes = 0, 5
	glueMagic, glueBytes           = 3, 18
)

// unframe returns doc without what serializers put before their JSON: a schema
// registry's prefix, and a byte-order mark.
func unframe(doc []byte) (rest []byte, registry bool) {
	switch {
	case len(doc) >= confluentBytes && doc[0] == confluentMagic:
		doc, registry = doc[confluentBytes:], true
	case len(doc) >= glueBytes && doc[0] == glueMagic:
		doc, registry = doc[glueBytes:], true
	}
	return bytes.TrimPrefix(doc, []byte("\ufeff")), registry
}

var errBehindRegistry = errors.New("what follows its schema registry prefix is no JSON object")

// scanFramed is [scanObject] for what may have a prefix.
func scanFramed(doc []byte, members []member) error {
	doc, registry := unframe(doc)
	err := scanObject(doc, members)
	if err != nil && registry {
		return errBehindRegistry
	}
	return err
}

// Payload returns the value without any schema registry prefix or byte-order mark.
func (r Record) Payload() []byte {
	payload, _ := unframe(r.Value)
	return payload
}
