package salvage

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/wire"
)

// Review checks the result of [events.Decode], for any record but a valid event with data.
// It refuses a record that only seems to be someone else's event or a deletion, because
// skipping the vessel event inside could leave a hidden vessel showing. It may improve
// the reason for a refusal, but never accepts a refused record.
func (r *Reading) Review(e events.Event, err error) (events.Event, error) {
	if fault, ok := errors.AsType[*events.FieldError](err); ok {
		return e, r.explain(fault)
	}
	if foreign, ok := errors.AsType[*events.ForeignError](err); ok {
		return e, r.unmask(foreign)
	}
	if _, binary := r.binaryVersion(); !binary || len(r.inValue) == 0 {
		return e, nil
	}
	for _, inner := range r.inValue {
		if inner.Type != events.TypeDeleted || inner.Subject != e.Subject {
			return e, wraps(inner)
		}
	}
	// The headers and the value both delete this vessel, and the later deletion counts.
	own, err := events.Decode(events.Record{Value: r.record.Value, Timestamp: r.record.Timestamp})
	if err == nil && own.Time.After(e.Time) {
		return own, nil
	}
	return e, nil
}

// plainVersion matches a specversion that nothing has encoded.
var plainVersion = regexp.MustCompile(`^\W*[vV]?\d(?:\.\d+)*\W*$`)

// unmask refuses a foreign event that is a vessel event in disguise. Otherwise it returns foreign.
func (r *Reading) unmask(foreign *events.ForeignError) error {
	if plain := decodedType([]byte(foreign.Type)); plain != "" {
		return refuse("type", "%s is %s in base64; whatever copies the record must leave its attributes as plain text",
			wire.Quote(foreign.Type), wire.Quote(plain))
	}
	if version, _ := r.binaryVersion(); len(version) > 0 && !plainVersion.Match(version) {
		if decoded, ok := unbase64(version); !ok || !plainVersion.Match(decoded) {
			return refuse("type", "%s cannot be read: the headers are encoded, as ce_specversion is %s",
				wire.Quote(foreign.Type), wire.Quote(string(version)))
		}
	}
	if len(r.inValue) > 0 {
		return wraps(r.inValue[0])
	}
	// If a header names a vessel event, the value may be just its data, with an unrelated "type".
	if kind, err := r.ignoredHeader(); err != nil && decodedType(kind) != "" {
		return err
	}
	return foreign
}

// decodedType returns the vessel type that text is, in base64 or not, or "".
func decodedType(text []byte) string {
	for ok := true; ok; text, ok = unbase64(text) {
		if wire.NamesVessel(string(text)) {
			return string(text)
		}
	}
	return ""
}

// explain looks for why a field is missing: the event may be in ignored headers, or wrapped.
func (r *Reading) explain(fault *events.FieldError) error {
	if _, err := r.ignoredHeader(); err != nil {
		return err
	}
	_, binary := r.binaryVersion()
	switch {
	case !strings.HasPrefix(fault.Cause, "missing") && (binary || r.first.has("specversion") || fault.Field == "value"):
		return fault
	case r.wrapper != "":
		return refuse("value", "%s", r.wrapper)
	case len(r.inValue) > 0 && (binary || !r.first.isVesselEvent()):
		return wraps(r.inValue[0])
	}
	return fault
}

// binaryVersion returns the ce_specversion header, and whether the record is in binary mode.
func (r *Reading) binaryVersion() (version []byte, binary bool) {
	i := slices.IndexFunc(r.record.Headers, func(h wire.Header) bool { return h.Key == "ce_specversion" })
	if i < 0 || wire.SaysStructured(r.record.Headers) {
		return nil, false
	}
	return r.record.Headers[i].Value, true
}

// ignoredHeader returns a type that is in a header, and why it was not read,
// if the record is neither binary nor structured.
func (r *Reading) ignoredHeader() (kind []byte, why error) {
	if _, binary := r.binaryVersion(); binary || r.first.has("specversion") {
		return nil, nil
	}
	for _, h := range r.record.Headers {
		switch name := wire.FoldName(h.Key); {
		case name != "cetype" && name != "cloudeventstype":
		case h.Key != "ce_type":
			return h.Value, refuse("specversion",
				"missing; the record has the header %s, but on Kafka the names are ce_type, ce_specversion and so on",
				wire.Quote(h.Key))
		case wire.SaysStructured(r.record.Headers):
			return h.Value, refuse("value", "no single CloudEvent, though the content-type says so, "+
				"and overrules the ce_ headers; beside those, use application/json")
		default:
			return h.Value, refuse("specversion", "missing; the record has a ce_type header, but no ce_specversion")
		}
	}
	return nil, nil
}

func wraps(inner Event) error {
	return refuse("data", "the record wraps a %s event; publish that one by itself, with the content type %s",
		wire.Quote(string(inner.Type)), events.ContentType)
}

func refuse(field, format string, args ...any) error {
	return &events.FieldError{Field: field, Cause: fmt.Sprintf(format, args...)}
}
