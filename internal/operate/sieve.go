package operate

import (
	"bytes"
	"encoding/hex"
	"strings"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/topic"
)

// sieve tells, without decoding it, that a record is not about one vessel. The
// zero sieve rules nothing out.
type sieve struct {
	// The UUID's first and last groups, which are whole with or without dashes.
	first, last []byte
	lowered     []byte
}

func newSieve(id uuid.UUID) sieve {
	return sieve{first: hex.AppendEncode(nil, id[:4]), last: hex.AppendEncode(nil, id[10:])}
}

func (s *sieve) rulesOut(r *topic.Record) bool {
	if s.first == nil || mayBeEncoded(r.Value) || s.finds(r.Value) || s.finds(r.Key) {
		return false
	}
	for _, h := range r.Headers {
		inBase64 := len(h.Value) > len("00000000-0000-0000-0000-000000000000") && strings.HasSuffix(strings.ToLower(h.Key), "subject")
		if inBase64 || s.finds(h.Value) {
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

func (s *sieve) finds(text []byte) bool {
	s.lowered = append(s.lowered[:0], text...)
	lowered := s.lowered
	for i := range lowered {
		lowered[i] |= 'a' - 'A' // digits have this bit already
	}
	return bytes.Contains(lowered, s.last) && bytes.Contains(lowered, s.first)
}
