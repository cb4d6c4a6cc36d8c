package events

import (
	"bytes"
	"encoding/base64"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

func namesVessel(kind string) bool {
	return strings.HasPrefix(kind, "vessel") || strings.Contains(strings.ToLower(Narrow(kind)), "vessel")
}

// plainVersion matches a specversion that nothing has encoded.
var plainVersion = regexp.MustCompile(`^\W*[vV]?\d(?:\.\d+)*\W*$`)

// foreign returns the error for a record whose type does not name vessels.
// Skipping a vessel event could leave a hidden vessel showing, so one in
// disguise is refused.
func (env *envelope) foreign(r Record, kind string) (Event, error) {
	version := string(env[attrSpecVersion].raw)
	for decoded, ok := unbase64(kind); ok; decoded, ok = unbase64(string(decoded)) {
		if namesVessel(string(decoded)) {
			return Event{}, refuse("type", "%s is %s in base64; whatever copies the record must leave its attributes as plain text",
				quote(kind), quote(string(decoded)))
		}
	}
	if env.binary() && version != "" && !plainVersion.MatchString(version) {
		if decoded, ok := unbase64(version); !ok || !plainVersion.Match(decoded) {
			return Event{}, refuse("type", "%s cannot be read: the headers are encoded, as ce_specversion is %s", quote(kind), quote(version))
		}
	}
	if inner, found := findVesselEvent(r.Value); found {
		return inner.refuse(kind)
	}
	if env[attrSpecVersion].absent() {
		// If a header names a vessel event, the value may be just its data, with an unrelated "type".
		if key, kind := typeHeader(r.Headers); namesVessel(kind) {
			return Event{}, ignoredHeaders(r.Headers, key)
		}
	}
	return Event{}, &ForeignError{Type: kind}
}

// unbase64 reads either alphabet, padded or not, and in quotes or not.
func unbase64(s string) ([]byte, bool) {
	s = strings.TrimRight(strings.Trim(s, "\" \r\n"), "=")
	encoding := base64.RawStdEncoding
	if strings.ContainsAny(s, "-_") {
		encoding = base64.RawURLEncoding
	}
	decoded, err := encoding.DecodeString(s)
	return decoded, err == nil && len(decoded) > 0
}

// wrapped is an event that was found inside a value.
type wrapped struct {
	kind, subject string
	versioned     bool
	text          []byte // from its opening brace on
}

// isVesselEvent is false for plain data that only happens to have a member "type".
func (w wrapped) isVesselEvent() bool {
	return w.versioned && namesVessel(w.kind) || w.subject != "" && strings.HasPrefix(w.kind, "vessel.")
}

func (w wrapped) refuse(outer string) (Event, error) {
	return Event{Subject: subjectOf(w.subject)}, refuse("data", "this %s wraps a %s event; publish that one by itself, with the content type %s",
		quote(outer), quote(w.kind), ContentType)
}

// maxEncodings is how many strings within strings are searched. It keeps the
// work linear in the record's size.
const maxEncodings = 4

// A shorter string holds no event, so the search skips it. That includes every UUID.
const minEventBytes = 40

// findVesselEvent looks for one at any depth of doc, and inside those of its
// strings that hold JSON, plain or in base64.
func findVesselEvent(doc []byte) (wrapped, bool) { return findWithin(doc, maxEncodings) }

func findWithin(doc []byte, encodings int) (wrapped, bool) {
	doc, _ = unframe(doc)
	doc = bytes.TrimSpace(doc)
	if encodings == 0 || len(doc) < minEventBytes {
		return wrapped{}, false
	}
	if !bytes.ContainsAny(doc[:1], `{["`) {
		decoded, _ := unbase64(string(doc))
		return findWithin(decoded, encodings-1)
	}
	s := newScanner(doc)
	defer scanners.Put(s)
	var open []wrapped // the objects that the decoder is in
	var name []byte
	for d := &s.decoder; ; {
		if d.PeekKind() != '"' {
			token, err := d.ReadToken()
			if err != nil {
				return firstVesselEvent(open)
			}
			switch token.Kind() {
			case '{':
				open = append(open, wrapped{text: doc[d.InputOffset()-1:]})
			case '}':
				if last := open[len(open)-1]; last.isVesselEvent() {
					return last, true
				}
				open = open[:len(open)-1]
			}
			name = name[:0]
			continue
		}
		quoted, err := d.ReadValue()
		if err != nil {
			return firstVesselEvent(open)
		}
		text, _ := unquote(quoted)
		if atName(d) {
			name = append(name[:0], text...)
			continue
		}
		if len(name) > 0 {
			open[len(open)-1].note(name, text)
		}
		if inner, found := findWithin(text, encodings-1); found {
			return inner, true
		}
	}
}

// firstVesselEvent searches the objects that were still open where the JSON became invalid.
func firstVesselEvent(open []wrapped) (wrapped, bool) {
	if i := slices.IndexFunc(open, wrapped.isVesselEvent); i >= 0 {
		return open[i], true
	}
	return wrapped{}, false
}

// atName reports whether the string just read is a member's name.
func atName(d *jsontext.Decoder) bool {
	kind, tokens := d.StackIndex(d.StackDepth())
	return kind == '{' && tokens%2 == 1
}

// note takes one member of the object. It may be named like a ce_ header, as some
// bridges copy a record's headers into JSON.
func (w *wrapped) note(name, text []byte) {
	name = bytes.TrimPrefix(bytes.TrimPrefix(name, []byte("ce_")), []byte("ce-"))
	switch {
	case bytes.EqualFold(name, []byte("type")) && !namesVessel(w.kind):
		w.kind = string(text)
	case bytes.EqualFold(name, []byte("subject")):
		w.subject = string(text)
	case bytes.EqualFold(name, []byte("specversion")):
		w.versioned = true
	}
}

// binaryDeletion checks the deletion e against a vessel event that its record
// has for a value, since the headers may be left over from an earlier record.
func binaryDeletion(r Record, e Event) (Event, error) {
	inner, found := findVesselEvent(r.Value)
	if !found {
		return e, nil
	}
	if inner.kind != string(TypeDeleted) || subjectOf(inner.subject) != e.Subject {
		return inner.refuse(string(TypeDeleted))
	}
	// Both delete this vessel, and of two deletions the later counts.
	if own, err := Decode(Record{Value: r.Value, Timestamp: r.Timestamp}); err == nil && own.Time.After(e.Time) {
		return own, nil
	}
	return e, nil
}
