package events

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/wire"
)

// ErrForeign matches the error of a record whose type does not have "vessel" in it.
// Such a record is not faulty. It is someone else's event on a shared topic.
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
type Header = struct {
	Key   string `json:"key"`
	Value []byte `json:"value"`
}

// Decode returns the normalized event in r, and keeps no reference to r. Decode trusts
// the envelope. The projector goes further, and refuses a foreign event or a
// binary deletion that has another vessel event inside it.
//
// The error is a [*ForeignError] or a [*FieldError]. Beside an error, only the
// event's Subject is of use: it is set if it could be read.
func Decode(r Record) (Event, error) {
	var env envelope
	if err := env.open(r); err != nil {
		return Event{}, env.diagnose(r, err)
	}
	var f fields
	kind := typeOf(bytes.TrimSpace(f.view(&env[attrType])))
	if f.err == nil && kind != "" && !wire.NamesVessel(string(kind)) {
		return Event{}, &ForeignError{Type: string(kind)}
	}
	subject, subjectErr := parseID(f.view(&env[attrSubject]))
	version := bytes.TrimSpace(f.view(&env[attrSpecVersion]))
	id, source := f.view(&env[attrID]), f.view(&env[attrSource])
	both := string(id) + string(source) // in one allocation
	e := Event{ID: both[:len(id)], Source: both[len(id):], Subject: subject.UUID, Time: f.time(&env[attrTime])}
	var err error
	switch {
	case f.err != nil:
		err = f.err
	case len(r.Value) > MaxValueBytes:
		return e, errTooLarge
	case len(version) == 0:
		err = refuse("specversion", "missing; the record must be a CloudEvent")
	case string(version) != "1.0":
		err = refuse("specversion", `%s is not "1.0"; the record must be a CloudEvent`, quote(string(version)))
	case kind == "":
		err = required("type", "")
	default:
		err = cmp.Or(subjectErr, e.normalizeEnvelope())
	}
	if err != nil {
		return e, env.diagnose(r, err)
	}
	e.Data, err = decodeData(kind, &env, &e.Unknown)
	switch {
	case err != nil:
		return e, env.diagnoseData(r, err)
	case r.Timestamp.IsZero():
		return e, nil
	}
	return e, e.CheckClock(r.Timestamp)
}

// typeOf allocates only for a type that is none of the four.
func typeOf(name []byte) Type {
	for _, known := range [...]Type{TypeDepartureRecorded, TypeCreated, TypeVisibilityChanged, TypeDeleted} {
		if string(name) == string(known) {
			return known
		}
	}
	return Type(name)
}

// The members of data that are read.
var (
	createdMembers = [...]member{
		{name: "name"}, {name: "category"}, {name: "creation_center"}, {name: "visibility"}, {name: attributesField},
	}
	departureMembers = [...]member{{name: "port"}, {name: "departed_at"}, {name: "correction"}}
)

// decodeData sets unknown only for attributes in a shape that it cannot read.
func decodeData(kind Type, env *envelope, unknown *UnknownFields) (Data, error) {
	var f fields
	switch kind {
	case TypeCreated:
		m := createdMembers
		f.data(env, m[:])
		created := Created{
			Name: f.text(&m[0]), Category: f.text(&m[1]), CreationCenter: f.code(&m[2]), Visibility: Visibility(f.text(&m[3])),
		}
		if f.err == nil {
			// A bad attribute is left out. Refusing the event could leave its vessel showing.
			written, ok := writtenAttributes(&m[4])
			created.Attributes, _ = written.normalize()
			if !ok {
				*unknown = unknownFields(kind, []member{m[4]})
			}
		}
		return normalized(created, &f)
	case TypeDepartureRecorded:
		m := departureMembers
		f.data(env, m[:])
		departure := DepartureRecorded{f.code(&m[0]), f.time(&m[1]), f.flag(&m[2])}
		if f.err == nil && departure.saysNone() {
			f.err = env.misspelledDeparture()
		}
		return normalized(departure, &f)
	case TypeVisibilityChanged:
		m := [...]member{{name: "visibility"}}
		f.data(env, m[:])
		return normalized(VisibilityChanged{Visibility(f.text(&m[0]))}, &f)
	case TypeDeleted:
		return Deleted{}, nil
	}
	return nil, refuse("type", "%s is none of %s, %s, %s and %s", quote(string(kind)),
		TypeCreated, TypeDepartureRecorded, TypeVisibilityChanged, TypeDeleted)
}

// normalized is generic so that the data goes to the heap only once.
func normalized[D Data](data D, f *fields) (Data, error) {
	if f.err != nil {
		return nil, f.err
	}
	return data.normalize()
}

// data finds members in the payload.
func (f *fields) data(env *envelope, members []member) {
	doc, from := f.payload(env)
	if f.err != nil {
		return
	}
	if err := scanFramed(doc, members); err != nil {
		f.fail(from, err.Error())
	}
}

// payload unwraps the data, from base64 or a JSON string, and returns it with
// the member that it came from.
func (f *fields) payload(env *envelope) ([]byte, *member) {
	data := &env[attrData]
	if encoded := &env[attrDataBase64]; f.given(encoded) {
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
		return nil, data
	}
	if doc, _ := wire.Unframe(data.raw); len(doc) > 1 && doc[0] == '"' && doc[len(doc)-1] == '"' {
		return f.view(&member{name: data.name, raw: doc}), data
	}
	return data.raw, data
}
