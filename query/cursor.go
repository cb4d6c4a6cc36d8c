package query

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"unicode/utf8"

	"github.com/vesselprojector/vessel-projector/projection"
)

// cursor is the position at which a list goes on. It holds no scope, so a forged cursor cannot show a center the
// hidden vessels of another center.
type cursor struct {
	after        projection.Position
	since, until int64 // Q5's window, fixed by the first page
}

// cursorHead is a cursor's bytes, before its suffix.
type cursorHead struct {
	Read             uint32 // so that a cursor is not taken for another read's
	UUID             [16]byte
	At, Since, Until int64
}

const maxCursorLength = 128

// isBySuffix reports whether the list is in the name table's order. Without that table, names go by UUID.
func (l List) isBySuffix(layout projection.Layout) bool {
	return l.table == projection.ByName && layout.Writes(projection.ByName)
}

// identity is a checksum of the list's table and text. It is the same for every center.
func (l List) identity() uint32 { return crc32.ChecksumIEEE(append([]byte{byte(l.table)}, l.text...)) }

func (l List) encodeCursor(c cursor) string {
	head := cursorHead{l.identity(), c.after.UUID, c.after.At, c.since, c.until}
	b, _ := binary.Append(nil, binary.BigEndian, head) // a value of fixed size cannot fail
	return base64.RawURLEncoding.EncodeToString(append(b, c.after.Suffix...))
}

func (l List) decodeCursor(s string, layout projection.Layout) (cursor, error) {
	malformed := invalid("cursor: not one that this read returned; start again with an empty cursor")
	if len(s) > maxCursorLength {
		return cursor{}, malformed
	}
	b, err := base64.RawURLEncoding.DecodeString(s)
	if err != nil {
		return cursor{}, malformed
	}
	var head cursorHead
	n, err := binary.Decode(b, binary.BigEndian, &head)
	if err != nil || head.Read != l.identity() || !utf8.Valid(b[n:]) {
		return cursor{}, malformed
	}
	for _, millis := range []int64{head.At, head.Since, head.Until} {
		if millis < -projection.EndOfTime || millis > projection.EndOfTime {
			return cursor{}, malformed
		}
	}
	c := cursor{projection.Position{Suffix: string(b[n:]), At: head.At, UUID: head.UUID}, head.Since, head.Until}
	if l.isBySuffix(layout) != (c.after.Suffix != "") {
		return cursor{}, malformed
	}
	return c, nil
}
