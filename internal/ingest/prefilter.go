package ingest

import (
	"bytes"
	"encoding/hex"
	"strings"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/topic"
)

// prefilter rules out records that cannot be about a given vessel, without decoding them.
// The zero prefilter rules nothing out.
type prefilter struct {
	// The UUID's first and last groups, which are whole with or without dashes.
	first, last []byte
	lowered     []byte
}

func newPrefilter(id uuid.UUID) prefilter {
	if id == uuid.Nil {
		return prefilter{}
	}
	return prefilter{first: hex.AppendEncode(nil, id[:4]), last: hex.AppendEncode(nil, id[10:])}
}

func (p *prefilter) rulesOut(r *topic.Record) bool {
	if p.first == nil || mayBeEncoded(r.Value) || p.mayName(r.Value) || p.mayName(r.Key) {
		return false
	}
	for _, h := range r.Headers {
		isSubject := len(h.Key) >= len(subject) && strings.EqualFold(h.Key[len(h.Key)-len(subject):], subject)
		if isSubject && uuid.Validate(string(h.Value)) != nil || p.mayName(h.Value) {
			return false
		}
	}
	return true
}

// mayBeEncoded reports whether a value could hold a UUID other than as plain
// text: in Avro, behind JSON's escapes, or in an event wrapped in base64, which
// starts with "ey" or "ew", or with "W" for an array.
func mayBeEncoded(value []byte) bool {
	return len(value) > 0 && value[0] != '{' || bytes.IndexByte(value, '\\') >= 0 ||
		hasPair(value, 'e', 'y') || hasPair(value, 'e', 'w') || hasPair(value, '"', 'W')
}

// hasPair reports whether text has first and then letter. It searches for
// letter, which is much the rarer.
func hasPair(text []byte, first, letter byte) bool {
	for {
		i := bytes.IndexByte(text, letter)
		if i < 0 {
			return false
		}
		if i > 0 && text[i-1] == first {
			return true
		}
		text = text[i+1:]
	}
}

const subject = "subject"

// mayName reports whether text holds the UUID, or a subject like KIND:VALUE.
func (p *prefilter) mayName(text []byte) bool {
	p.lowered = append(p.lowered[:0], text...)
	lowered := p.lowered
	for i := range lowered {
		lowered[i] |= 'a' - 'A' // digits, quotes and colons have this bit already
	}
	if bytes.Contains(lowered, p.last) && bytes.Contains(lowered, p.first) {
		return true
	}
	for {
		_, rest, found := bytes.Cut(lowered, []byte(subject))
		if !found {
			return false
		}
		// The value lies between the second and third quotes from here.
		_, rest, _ = bytes.Cut(rest, []byte(`"`))
		_, value, _ := bytes.Cut(rest, []byte(`"`))
		value, _, _ = bytes.Cut(value, []byte(`"`))
		if bytes.IndexByte(value, ':') >= 0 {
			return true
		}
		lowered = rest
	}
}
