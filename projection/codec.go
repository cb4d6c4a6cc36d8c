package projection

import (
	"encoding/binary"
	"errors"
)

// Encode returns the facts as the journal stores them. The bytes are part of
// the keyspace's format: a byte with a bit per filled register and one for a
// public Created, then each filled register's mark as three varints, then the
// Created's and the departure's own fields.
func (f Facts) Encode() []byte {
	b := make([]byte, 1, 128)
	for i, m := range f.marks() {
		if m.Set() {
			b[0] |= 1 << i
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
	}
	if f.Departure.Set() {
		text(f.Departure.Port)
		b = binary.AppendVarint(b, f.Departure.At)
	}
	return b
}

const publicBit = 1 << 5

// DecodeFacts reads what [Facts.Encode] wrote. No bytes are no facts. Their
// text points into b.
func DecodeFacts(b string) (Facts, error) {
	var f Facts
	if len(b) == 0 {
		return f, nil
	}
	filled, r := b[0], reader{rest: b[1:]}
	for i, m := range f.marks() {
		if filled&(1<<i) != 0 {
			*m = Mark{Time: r.number(), Partition: int32(r.number()), Offset: r.number()}
		}
	}
	if f.Created.Set() {
		f.Created = Creation{f.Created.Mark, r.text(), r.text(), r.text(), filled&publicBit != 0}
	}
	if f.Departure.Set() {
		f.Departure.Port, f.Departure.At = r.text(), r.number()
	}
	if r.short || len(r.rest) > 0 || filled >= publicBit<<1 {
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
