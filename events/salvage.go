package events

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
)

// Remains is what can be read of an event that [Decode] refuses. A field that
// cannot be read is zero.
type Remains struct {
	ID, Source string
	Type       Type // as written, so it may be none of the four
	Subject    uuid.UUID
	Time       time.Time
	Visibility Visibility // what its data says
}

// Hides reports whether the sender plainly wanted a vessel out of sight. Such an
// event counts as a hide, although it is refused.
func (r Remains) Hides() bool {
	return r.Subject != uuid.Nil && (r.Type == TypeDeleted || r.Type == TypeVisibilityChanged && r.Visibility == CreationCenterOnly)
}

// Salvage reads what it can of the event in r, even if that is misspelled,
// wrapped in another, cut off or not quite JSON.
func Salvage(r Record) Remains {
	event := findEvent(r)
	remains := Remains{ID: event.text("id"), Source: event.text("source"), Visibility: event.visibility(maxEncodings)}
	// Of two different subjects neither can be trusted. Of two types, the safer one counts.
	for i, m := range event.named("subject") {
		id := subjectOf(m.looseText())
		if decoded, ok := unbase64(m.looseText()); ok && id == uuid.Nil {
			id, _ = parseUUID(decoded)
		}
		if i > 0 && id != remains.Subject {
			remains.Subject = uuid.Nil
			break
		}
		remains.Subject = id
	}
	for _, m := range event.named("type") {
		if !remains.Hides() {
			remains.Type = Type(strings.TrimSpace(m.looseText()))
		}
	}
	for _, m := range event.named("time") {
		var f fields
		if t, err := instant(m.name, f.time(&m), time.Microsecond); err == nil && f.err == nil {
			remains.Time = t
		}
	}
	return remains
}

// findEvent returns the members of the event in r. An event in the value comes
// before the headers, which may be left over from another record.
func findEvent(r Record) object {
	doc := r.Value[:min(len(r.Value), maxScanBytes)]
	value, headers := readObject(doc), headerMembers(r.Headers)
	isEvent := value.has("specversion") || value.has("subject") && strings.HasPrefix(value.text("type"), "vessel.")
	if isEvent && namesVessel(value.text("type")) {
		return value
	}
	isData := !isEvent && value.has("visibility")
	if inner, found := findVesselEvent(doc); found && !isData {
		return readObject(inner.text)
	}
	if isEvent && value.has("type") || !headers.has("type") {
		return value
	}
	return append(headers, member{name: "data", raw: doc})
}

// Structured returns the event in r as a structured CloudEvent on one line, with
// its faults and unknown fields as they are. It reports false if r holds no JSON event.
func (r Record) Structured() ([]byte, bool) {
	var value bytes.Buffer
	payload := r.Payload()
	isJSON := json.Compact(&value, payload) == nil
	headers := headerMembers(r.Headers)
	if !headers.has("specversion") {
		return value.Bytes(), isJSON && value.Bytes()[0] == '{'
	}
	members := jsonObject{}
	for _, m := range headers {
		members[m.name] = jsonString(string(m.raw))
		if m.name == "time" && m.isNumber() && json.Valid(m.raw) {
			members[m.name] = m.raw
		}
	}
	if isJSON {
		members["data"] = value.Bytes()
	} else if len(payload) > 0 {
		members["data_base64"], _ = json.Marshal(payload) // bytes always encode
	}
	line, err := json.Marshal(members)
	return line, err == nil
}

// headerMembers returns the CloudEvents headers of any binding, unless the
// content type overrules them. It undoes the base64 that some mirrors add.
func headerMembers(headers []Header) (all object) {
	if saysStructured(headers) {
		return nil
	}
	for _, h := range headers {
		if name, ok := cutBindingPrefix(strings.ToLower(h.Key)); ok {
			all = append(all, member{name: name, raw: h.Value, header: true})
		}
	}
	decoded := slices.Clone(all)
	for range maxEncodings {
		if namesVessel(decoded.text("type")) {
			return decoded
		}
		for i := range decoded {
			decoded[i].raw, _ = unbase64(string(decoded[i].raw))
		}
	}
	return all
}

func cutBindingPrefix(name string) (string, bool) {
	for _, prefix := range [...]string{"ce_", "ce-", "cloudevents_", "cloudevents:"} {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			return rest, true
		}
	}
	return name, false
}

// visibility looks in o and in its data, to that depth. A restriction wins.
func (o object) visibility(depth int) (found Visibility) {
	for _, m := range o {
		var says Visibility
		switch name := foldName(m.name); {
		case name == "visibility":
			says, _ = visibility(Visibility(m.looseText()), "")
		case depth > 0 && (name == "data" || name == "database64" || name == "payload"):
			says = readObject(unwrap(m.raw)).visibility(depth - 1)
		}
		if says != "" && found != CreationCenterOnly {
			found = says
		}
	}
	return found
}

// unwrap returns the JSON object inside strings and base64, as far as it goes.
func unwrap(doc []byte) []byte {
	for range maxEncodings {
		doc, _ = unframe(doc)
		switch doc = bytes.TrimSpace(doc); {
		case bytes.HasPrefix(doc, []byte("{")):
			return doc
		case bytes.HasPrefix(doc, []byte(`"`)):
			doc, _ = unquote(doc)
		default:
			doc, _ = unbase64(string(doc))
		}
	}
	return doc
}
