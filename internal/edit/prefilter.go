package edit

import (
	"bytes"
	"encoding/hex"
	"strings"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/topic"
)

// prefilter tells, without decoding it, that a record is not about one vessel. The
// zero prefilter rules nothing out.
type prefilter struct {
	// The UUID's first and last groups, which are whole with or without dashes.
	first, last []byte
	lowered     []byte
}

func newPrefilter(id uuid.UUID) prefilter {
	return prefilter{first: hex.AppendEncode(nil, id[:4]), last: hex.AppendEncode(nil, id[10:])}
}

func (p *prefilter) rulesOut(r *topic.Record) bool {
	if p.first == nil || mayBeEncoded(r.Value) || p.finds(r.Value) || p.finds(r.Key) {
		return false
	}
	for _, h := range r.Headers {
		inBase64 := len(h.Value) > len("00000000-0000-0000-0000-000000000000") && strings.HasSuffix(strings.ToLower(h.Key), "subject")
		if inBase64 || p.finds(h.Value) {
			return false
		}
	}
	return true
}

// mayBeEncoded reports whether a value could hold a UUID other than as plain
// text: in Avro, behind JSON's escapes, or in an event wrapped in base64, which
// starts with "ey" or "ew".
func mayBeEncoded(value []byte) bool {
	return len(value) > 0 && value[0] != '{' || bytes.IndexByte(value, '\\') >= 0 || followsE(value, 'y') || followsE(value, 'w')
}

// followsE searches by the second letter, which is much the rarer.
func followsE(text []byte, letter byte) bool {
	for {
		i := bytes.IndexByte(text, letter)
		if i < 0 {
			return false
		}
		if i > 0 && text[i-1] == 'e' {
			return true
		}
		text = text[i+1:]
	}
}

func (p *prefilter) finds(text []byte) bool {
	p.lowered = append(p.lowered[:0], text...)
	lowered := p.lowered
	for i := range lowered {
		lowered[i] |= 'a' - 'A' // digits have this bit already
	}
	return bytes.Contains(lowered, p.last) && bytes.Contains(lowered, p.first)
}
