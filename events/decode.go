package events

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"time"
)

// ErrForeign marks a record whose type does not mention vessels. It is someone
// else's event on a shared topic, not a faulty one.
var ErrForeign = errors.New("not a vessel event")

// ForeignError is an [ErrForeign] that knows the record's type.
type ForeignError struct {
	Type string // the producer's text, of any length
}

func (e *ForeignError) Error() string {
	return fmt.Sprintf("type: %s is %v", quote(e.Type), ErrForeign)
}

// Unwrap returns [ErrForeign].
func (e *ForeignError) Unwrap() error { return ErrForeign }

// Record is the part of a Kafka record that holds an event.
type Record struct {
	Value     []byte // nil is Kafka's null
	Headers   []Header
	Timestamp time.Time // zero if the record has none
}

// Header is a Kafka record header.
type Header struct {
	Key   string `json:"key"`
	Value []byte `json:"value"`
}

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

// Decode returns the normalized event in r, and keeps no reference to r.
//
// The error is a [*ForeignError] or a [*FieldError]. Beside an error, only the
// event's Subject is of use: it is set if it could be read.
func Decode(r Record) (Event, error) {
	var env envelope
	err := env.open(r)
	if err != nil {
		return Event{}, err
	}
	var f fields
	kind := Type(strings.TrimSpace(f.text(&env[attrType])))
	if f.err == nil && kind != "" && !strings.Contains(strings.ToLower(string(kind)), "vessel") {
		return Event{}, &ForeignError{Type: string(kind)}
	}
	subject, subjectErr := ParseSubject(f.text(&env[attrSubject]))
	version := bytes.TrimSpace(f.view(&env[attrSpecVersion]))
	e := Event{ID: f.text(&env[attrID]), Source: f.text(&env[attrSource]), Subject: subject, Time: f.time(&env[attrTime])}
	switch {
	case f.err != nil:
		return e, f.err
	case len(r.Value) > MaxValueBytes:
		return e, errTooLarge
	case string(version) != "1.0":
		return e, refuse("specversion", `%s is not "1.0"; the record must be a CloudEvent`, quote(string(version)))
	case subjectErr != nil:
		return e, subjectErr
	}
	if e.Data, err = decodeData(kind, &env); err != nil {
		return e, err
	}
	if e, err = e.Normalize(); err != nil || r.Timestamp.IsZero() {
		return e, err
	}
	return e, e.CheckClock(r.Timestamp)
}

// maxScanBytes is how large a value is still searched for its type, since the
// limit on size does not bind someone else's events.
const maxScanBytes = 1 << 20

var errTooLarge = refuse("value", "larger than the limit of %d KiB", MaxValueBytes>>10)

// open finds the envelope: in the headers if they have a ce_specversion, else
// in the value.
func (env *envelope) open(r Record) error {
	*env = emptyEnvelope
	for _, h := range r.Headers {
		name, ok := strings.CutPrefix(h.Key, "ce_")
		for i := 0; ok && i < attrData; i++ {
			if env[i].name == name {
				env[i].header = true
				env[i].set(h.Value)
			}
		}
	}
	if env[attrSpecVersion].header {
		env[attrData].raw = bytes.TrimSpace(r.Value)
		return nil
	}
	if len(r.Headers) > 0 {
		*env = emptyEnvelope
	}
	switch {
	case r.Value == nil:
		return refuse("value", "null; to delete a vessel, publish a %s event", TypeDeleted)
	case len(r.Value) > maxScanBytes:
		return errTooLarge
	}
	switch err := scanObject(r.Value, env[:]); {
	case err == nil:
		return nil
	case len(r.Value) > MaxValueBytes:
		return errTooLarge
	default:
		return refuse("value", "%v", err)
	}
}

func decodeData(kind Type, env *envelope) (Data, error) {
	var f fields
	var data Data
	switch kind {
	case TypeCreated:
		m := [...]member{{name: "name"}, {name: "category"}, {name: "creation_center"}, {name: "visibility"}}
		f.data(env, m[:])
		data = Created{f.text(&m[0]), f.text(&m[1]), f.code(&m[2]), Visibility(f.text(&m[3]))}
	case TypeDepartureRecorded:
		m := [...]member{{name: "port"}, {name: "departed_at"}}
		f.data(env, m[:])
		data = DepartureRecorded{f.code(&m[0]), f.time(&m[1])}
	case TypeVisibilityChanged:
		m := [...]member{{name: "visibility"}}
		f.data(env, m[:])
		data = VisibilityChanged{Visibility(f.text(&m[0]))}
	case TypeDeleted:
		data = Deleted{}
	default:
		return nil, refuse("type", "%s is none of %s, %s, %s and %s", quote(string(kind)),
			TypeCreated, TypeDepartureRecorded, TypeVisibilityChanged, TypeDeleted)
	}
	return data, f.err
}

// data unwraps the payload, from base64 or a JSON string, and finds members in it.
func (f *fields) data(env *envelope, members []member) {
	data, encoded := &env[attrData], &env[attrDataBase64]
	if f.given(encoded) {
		raw, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(f.text(encoded), "="))
		if f.given(data) {
			f.fail(encoded, "given together with data")
		} else if err != nil {
			f.fail(encoded, "not base64")
		}
		data = &member{name: encoded.name, raw: bytes.TrimSpace(raw)}
	}
	if !f.given(data) {
		f.fail(data, "missing, or not a JSON object")
		return
	}
	doc := data.raw
	if doc[0] == '"' {
		doc = f.view(data)
	}
	if err := scanObject(doc, members); err != nil {
		f.fail(data, err.Error())
	}
}
