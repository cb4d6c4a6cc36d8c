package salvage

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/wire"
)

// These limits keep the work linear in the record's size, and bound it.
const (
	maxBytes     = 16 << 20
	maxEvents    = 100_000
	maxDepth     = 10_000 // objects within objects
	maxEncodings = 4      // strings and base64 within each other
)

// A shorter string holds neither an event nor a visibility.
const minEncodedBytes = len(`{"visibility":"all_centers"}`)

// parser finds objects in text. It checks no syntax, so it reads past faults
// such as a bare NaN, from one JSON value to the next, and as far as cut-off text goes.
type parser struct {
	rest      []byte
	depth     int
	encodings int

	found  []Event // vessel events
	quoted []Event // vessel events inside another event's data
	others []Event // objects with a subject, which may have been meant as vessel events

	first     object // the first of the outermost objects
	outermost int    // how many outermost objects have a type or a subject
	wrapper   string // describes a well-known envelope, if there is one
	unread    bool
}

// document reads a record's value or the text of a string, and returns the
// visibility that it gives as an event's data.
func (p *parser) document(doc []byte) (says events.Visibility) {
	doc, _ = wire.Unframe(doc)
	doc = bytes.TrimSpace(doc)
	if p.encodings > maxEncodings || len(doc) == 0 {
		return ""
	}
	outer := p.rest
	p.encodings++
	isJSON := bytes.ContainsAny(doc[:1], `{["`)
	if !isJSON && base64.RawStdEncoding.DecodedLen(len(doc)) >= minEncodedBytes { // a UUID is too short
		decoded, _ := unbase64(doc) // the part before a fault is still of use
		says = p.document(decoded)
	}
	// A record's value may have other text before its JSON. A string that starts with other text is only prose.
	if isJSON || p.encodings == 1 {
		for p.rest = doc; len(p.rest) > 0; {
			o, _ := p.members("data")
			says = stricter(says, o.visibility)
		}
	}
	p.encodings--
	p.rest = outer
	return says
}

// members reads up to a closing brace. A value that has no name is given the name in unnamed.
func (p *parser) members(unnamed string) (o object, closed bool) {
	name, tooDeep := unnamed, 0
	for len(p.rest) > 0 {
		var text []byte
		var says events.Visibility
		c := p.rest[0]
		p.rest = p.rest[1:]
		switch c {
		case ' ', '\t', '\r', '\n', ':':
			continue
		case ',', '[', ']':
			name = unnamed
			continue
		case '}':
			if tooDeep == 0 {
				return o, true
			}
			tooDeep--
		case '{':
			if p.depth < maxDepth {
				says = p.object()
			} else {
				tooDeep, p.unread = tooDeep+1, true
			}
		case '"':
			var whole bool
			if text, whole = p.text(); len(text) >= minEncodedBytes {
				says = p.document(text)
			}
			if !whole {
				text = nil // a part of a subject would be another vessel
			} else if bytes.HasPrefix(bytes.TrimLeft(p.rest, " \t\r\n"), []byte(":")) {
				name = string(text)
				o.size++
				continue
			}
		default:
			if name == unnamed {
				continue
			}
			if text = p.word(c); string(text) == "null" {
				name = unnamed
			}
		}
		o.add(name, text, says)
		name = unnamed
	}
	return o, false
}

// object reads an object after its opening brace, lists it if it may be an
// event, and returns its visibility.
func (p *parser) object() events.Visibility {
	before := len(p.found)
	p.depth++
	o, closed := p.members("")
	p.depth--
	if p.depth == 0 && p.encodings == 1 {
		if p.first.size == 0 {
			p.first = o
		}
		if o.has("type") || o.has("subject") {
			p.outermost++
		}
	}
	if wrapper := o.wrapper(); wrapper != "" {
		p.wrapper = wrapper
	}
	switch kind := o.vesselType(); {
	case len(p.found)+len(p.quoted)+len(p.others) >= maxEvents:
		p.unread = true
	case o.isVesselEvent():
		p.found = append(p.found, o.event())
		return o.visibility
	case o.has("subject") && (kind != "" || !o.has("type")):
		p.others = append(p.others, o.event())
	}
	if closed && o.has("visibility") {
		p.quoted, p.found = append(p.quoted, p.found[before:]...), p.found[:before]
	}
	return o.visibility
}

// text reads a string after its opening quote, and reports whether it has an end.
func (p *parser) text() (text []byte, whole bool) {
	end := 0
	for ; end < len(p.rest) && p.rest[end] != '"'; end++ {
		if p.rest[end] == '\\' {
			end++
		}
	}
	text, whole = p.rest[:min(end, len(p.rest))], end < len(p.rest)
	next := min(end+1, len(p.rest))
	// This quote may open the first name of the next object. Then the string was cut off before that.
	if start := bytes.TrimRight(text, " \t\r\n"); bytes.HasSuffix(start, []byte("{")) && !endsValue(p.rest[next:]) {
		next = len(start) - 1
		text, whole = text[:next], false
	}
	p.rest = p.rest[next:]
	if bytes.IndexByte(text, '\\') >= 0 {
		// What precedes a bad escape is still of use.
		text, _ = jsontext.AppendUnquote(nil, slices.Concat([]byte(`"`), text, []byte(`"`)))
	}
	return text, whole
}

// word reads the rest of a number or a literal.
func (p *parser) word(first byte) []byte {
	word := []byte{first}
	for ; !endsValue(p.rest); p.rest = p.rest[1:] {
		word = append(word, p.rest[0])
	}
	return word
}

func endsValue(rest []byte) bool {
	return len(rest) == 0 || strings.IndexByte(",:{}[]\" \t\r\n", rest[0]) >= 0
}

// unbase64 reads either alphabet, padded or not, and in quotes or not.
func unbase64(text []byte) ([]byte, bool) {
	text = bytes.TrimRight(bytes.Trim(text, "\" \r\n"), "=")
	encoding := base64.RawStdEncoding
	if bytes.ContainsAny(text, "-_") {
		encoding = base64.RawURLEncoding
	}
	decoded, err := encoding.AppendDecode(nil, text)
	return decoded, err == nil && len(decoded) > 0
}
