package projection

import (
	"encoding/binary"
	"errors"

	"github.com/vesselprojector/vessel-projector/events"
)

// The bits of the first byte, beside one for each kind of event that is there.
const (
	publicBit = 1 << 5
	erasedBit = 1 << 7 // there was a Created, which is not here
)

// The bits of the first byte of the tail.
const (
	importedBit = 1 << 0
	audienceBit = 1 << 1 // the audience is stored, because it differs from evidentAudience
)

var eventBits = [...]byte{1 << 0, 1 << 1, 1 << 2, 1 << 3, 1 << 4, 1 << 6}

// Encode returns the facts as the journal stores them. The bytes are part of
// the write format: a byte of bits, then each event's mark as three varints,
// then the own fields of the Created, the departure and the correction. A tail
// follows only if it is needed: a byte of bits, the attributes and the audience.
// Format 2 has no tail, and format 1 also lacks the first byte's two highest bits.
func (f Facts) Encode() []byte {
	b := make([]byte, 1, 128)
	for i, m := range f.marks() {
		if m.Set() {
			b[0] |= eventBits[i]
			b = binary.AppendVarint(b, m.Time)
			b = binary.AppendVarint(b, int64(m.Partition))
			b = binary.AppendVarint(b, m.Offset)
		}
	}
	text := func(s string) { b = append(binary.AppendVarint(b, int64(len(s))), s...) }
	if f.Created.Public {
		b[0] |= publicBit
	}
	if f.Created.Set() {
		text(f.Created.Name)
		text(f.Created.Category)
		text(f.Created.Center)
	} else if f.EverCreated {
		b[0] |= erasedBit
	}
	for _, d := range []*Departure{&f.Departure, &f.Correction} {
		if d.Set() {
			text(d.Port)
			b = binary.AppendVarint(b, d.At)
		}
	}
	var tail byte
	if f.Created.Imported {
		tail |= importedBit
	}
	if f.Audience != f.evidentAudience() {
		tail |= audienceBit
	}
	if tail != 0 || f.Created.Attributes != "" {
		b = append(b, tail)
		text(string(f.Created.Attributes))
	}
	if tail&audienceBit != 0 {
		text(string(f.Audience))
	}
	return b
}

// DecodeFacts reads what [Facts.Encode] wrote. Empty input gives zero facts.
// The strings in the facts point into b.
func DecodeFacts(b string) (Facts, error) {
	var f Facts
	if len(b) == 0 {
		return f, nil
	}
	bits, r := b[0], reader{rest: b[1:]}
	for i, m := range f.marks() {
		if bits&eventBits[i] != 0 {
			*m = Mark{Time: r.number(), Partition: int32(r.number()), Offset: r.number()}
		}
	}
	if f.Created.Set() {
		f.Created.Name, f.Created.Category, f.Created.Center = r.text(), r.text(), r.text()
		f.Created.Public = bits&publicBit != 0
	}
	f.EverCreated = f.Created.Set() || bits&erasedBit != 0
	for _, d := range []*Departure{&f.Departure, &f.Correction} {
		if d.Set() {
			d.Port, d.At = r.text(), r.number()
		}
	}
	f.Audience = f.evidentAudience()
	if len(r.rest) > 0 {
		tail := r.rest[0]
		r.rest = r.rest[1:]
		f.Created.Imported, f.Created.Attributes = tail&importedBit != 0, events.Attributes(r.text())
		if tail&audienceBit != 0 {
			f.Audience = Audience(r.text())
		}
	}
	if r.short || len(r.rest) > 0 {
		return Facts{}, errors.New("the facts are damaged")
	}
	return f, nil
}

type reader struct {
	rest  string
	short bool
}

func (r *reader) number() int64 {
	v, n := binary.Varint([]byte(r.rest[:min(len(r.rest), binary.MaxVarintLen64)]))
	if n <= 0 {
		r.short = true
		return 0
	}
	r.rest = r.rest[n:]
	return v
}

func (r *reader) text() string {
	n := r.number()
	if n < 0 || n > int64(len(r.rest)) {
		r.short = true
		return ""
	}
	s := r.rest[:n]
	r.rest = r.rest[n:]
	return s
}
