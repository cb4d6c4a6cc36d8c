package events

import (
	"bytes"
	"errors"
	"strings"

	"github.com/vesselprojector/vessel-projector/internal/wire"
)

// ContentType is the content-type header of a structured record.
const ContentType = "application/cloudevents+json"

// The envelope's members. The members before attrData also come as ce_ headers.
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
	if len(r.Headers) > 0 && !wire.SaysStructured(r.Headers) {
		env.readHeaders(r.Headers)
		if env.binary() {
			env[attrData].raw = bytes.TrimSpace(r.Value)
			return nil
		}
	}
	return env.readValue(r.Value)
}

func (env *envelope) binary() bool { return env[attrSpecVersion].header }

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

var errBehindRegistry = errors.New("what follows its schema registry prefix is no JSON object")

// scanFramed is [scanObject] for JSON that may follow a schema registry's prefix.
func scanFramed(doc []byte, members []member) error {
	doc, registry := wire.Unframe(doc)
	err := scanObject(doc, members)
	if err != nil && registry {
		return errBehindRegistry
	}
	return err
}
