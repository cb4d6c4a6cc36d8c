package salvage

import (
	"cmp"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/wire"
)

// object is the members of a JSON object, or the headers of a record, that could belong to an event.
type object struct {
	members    []member
	size       int               // how many members it has, known or not
	visibility events.Visibility // its own or its data's
}

type member struct {
	name  string // without case, punctuation or the prefix of a binding
	exact bool   // the name was written in exactly that form
	text  []byte
}

// add records a member. says is the visibility found inside its value, which counts if the member holds the
// event's data. A member may be named like a header, because some bridges copy a record's headers into JSON.
func (o *object) add(written string, text []byte, says events.Visibility) {
	name, _ := cutBindingPrefix(written)
	switch name = wire.FoldName(name); name {
	case "visibility":
		says = events.Visibility(strings.ToLower(strings.TrimSpace(events.Narrow(string(text)))))
		o.visibility = stricter(o.visibility, says)
	case "data", "database64":
		o.visibility = stricter(o.visibility, says)
		return
	case "payload":
		o.visibility = stricter(o.visibility, says)
	case "specversion", "id", "source", "type", "subject", "time", "schema", "op", "before", "after":
	default:
		return
	}
	o.members = append(o.members, member{name, name == written, text})
}

func stricter(a, b events.Visibility) events.Visibility {
	if a != events.CreationCenterOnly && (b == events.CreationCenterOnly || b == events.AllCenters) {
		return b
	}
	return a
}

// cutBindingPrefix returns the name in lower case and without a prefix such as "ce_", and whether it had a prefix.
func cutBindingPrefix(name string) (string, bool) {
	name = strings.ToLower(name)
	for _, prefix := range [...]string{"ce_", "ce-", "cloudevents_", "cloudevents:"} {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			return rest, true
		}
	}
	return name, false
}

func (o object) has(name string) bool {
	return slices.ContainsFunc(o.members, func(m member) bool { return m.name == name })
}

// texts returns the values of the members with exactly that name or, if there are none, with other spellings.
func (o object) texts(name string) (all []string) {
	exact := slices.ContainsFunc(o.members, func(m member) bool { return m.name == name && m.exact })
	for _, m := range o.members {
		if m.name == name && m.exact == exact {
			all = append(all, string(m.text))
		}
	}
	return all
}

func (o object) text(name string) string { return cmp.Or(o.texts(name)...) }

// vesselType returns a type that has "vessel" in it, or "". If there are several, a type that hides wins.
func (o object) vesselType() (kind events.Type) {
	for _, m := range o.members {
		if m.name == "type" && !hides(kind, o.visibility) && wire.NamesVessel(string(m.text)) {
			kind = events.Type(strings.TrimSpace(string(m.text)))
		}
	}
	return kind
}

// isVesselEvent is false for plain data that only happens to have a member "type".
func (o object) isVesselEvent() bool {
	kind := string(o.vesselType())
	return kind != "" && o.has("specversion") || strings.HasPrefix(kind, "vessel.") && o.has("subject")
}

func (o object) event() Event {
	e := Event{
		ID: o.text("id"), Source: o.text("source"), Type: cmp.Or(o.vesselType(), events.Type(o.text("type"))),
		visibility: o.visibility, time: o.text("time"),
	}
	for i, text := range o.texts("subject") {
		id, err := events.ParseID(text)
		if decoded, ok := unbase64([]byte(text)); ok && err != nil {
			id.UUID, _ = events.ParseSubject(string(decoded))
		}
		if i > 0 && id.UUID != e.Subject {
			e.Subject = uuid.Nil // of two different subjects, neither can be trusted
			break
		}
		e.Subject = id.UUID
	}
	return e
}

// wrapper recognizes the well-known envelopes by the names of their members.
func (o object) wrapper() string {
	switch {
	case o.has("op") && (o.has("before") || o.has("after")):
		return "a Debezium change record, which tells of a row; publish vessel events, from an outbox table for instance"
	case o.has("payload") && (o.has("schema") || o.size == 1):
		return `wrapped in "payload", as Kafka Connect does, for Debezium too; set the converter's schemas.enable to false`
	}
	return ""
}

// Attributes returns the CloudEvents headers of any binding, without their prefix,
// unless the content type overrules them. It undoes the base64 that some mirrors add.
func Attributes(headers []wire.Header) (all []wire.Header) {
	if wire.SaysStructured(headers) {
		return nil
	}
	for _, h := range headers {
		if name, ok := cutBindingPrefix(h.Key); ok {
			all = append(all, wire.Header{Key: name, Value: h.Value})
		}
	}
	isVesselType := func(h wire.Header) bool { return h.Key == "type" && wire.NamesVessel(string(h.Value)) }
	decoded := slices.Clone(all)
	for range maxEncodings {
		if slices.ContainsFunc(decoded, isVesselType) {
			return decoded
		}
		for i := range decoded {
			decoded[i].Value, _ = unbase64(decoded[i].Value)
		}
	}
	return all
}
