package kafka

import "encoding/binary"

// cursor reads Kafka's encodings. Past the end it gives zeros, and sets short.
type cursor struct {
	rest  []byte
	short bool
}

// take returns the next n bytes, or as many as are left.
func (c *cursor) take(n int) []byte {
	if n > len(c.rest) {
		n, c.short = len(c.rest), true
	}
	b := c.rest[:n:n]
	c.rest = c.rest[n:]
	return b
}

// int reads a signed big-endian integer of that many bytes.
func (c *cursor) int(size int) int64 {
	var v int64
	for _, b := range c.take(size) {
		v = v<<8 | int64(b)
	}
	if c.short {
		return 0
	}
	return v << (64 - 8*size) >> (64 - 8*size)
}

func (c *cursor) varint() int64 {
	v, n := binary.Varint(c.rest)
	if n <= 0 {
		c.rest, c.short = nil, true
		return 0
	}
	c.rest = c.rest[n:]
	return v
}

// bytes reads a length and then that many bytes; a negative length is null.
func (c *cursor) bytes() []byte {
	if n := c.varint(); n >= 0 {
		return c.take(int(n))
	}
	return nil
}

func (c *cursor) uvarint() int {
	v, n := binary.Uvarint(c.rest)
	if n <= 0 || v > maxReplyBytes {
		c.rest, c.short = nil, true
		return 0
	}
	c.rest = c.rest[n:]
	return int(v)
}

// length reads the compact length of an array, a string or bytes. Null is empty.
func (c *cursor) length() int { return max(0, c.uvarint()-1) }

// skipTags passes the optional fields that end a structure.
func (c *cursor) skipTags() {
	for n := c.uvarint(); n > 0 && !c.short; n-- {
		c.uvarint()
		c.take(c.uvarint())
	}
}

// openReply returns a cursor at a flexible reply's body.
func openReply(reply []byte) *cursor {
	c := &cursor{rest: reply}
	c.take(4) // correlation id
	c.skipTags()
	return c
}
