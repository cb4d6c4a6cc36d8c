package registry

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// Nulls and field names take no bytes in Avro, so a small record can stand for
// any amount of JSON. These limits bound the time and the memory that one takes.
const (
	maxValues    = 20_000
	maxDepth     = 1000
	maxJSONBytes = 1 << 20
)

var (
	errExpands = fmt.Errorf("it expands to more than %d values, %d levels or %d MiB", maxValues, maxDepth, maxJSONBytes>>20)
	errCutOff  = errors.New("it is cut off, or a length in it is wrong")
)

// converter writes JSON as it reads Avro. It reserves nothing for what the data
// only claims to hold, as a general decoder would. After a fault it reads zeros.
type converter struct {
	in, out []byte
	values  int
	err     error
	sound   int // how much of out was written before err
	// inEnvelope says that the value is in CloudEvents' own Avro format.
	inEnvelope bool
}

// toJSON returns, beside an error, the JSON as far as the data could be read.
func (s *schema) toJSON(data []byte) ([]byte, error) {
	c := converter{in: data, out: make([]byte, 0, 256)}
	c.value(s, 0)
	switch {
	case c.err != nil:
		return c.out[:c.sound], c.err
	case len(c.in) > 0:
		return c.out, errors.New("bytes are left over")
	}
	return c.out, nil
}

func (c *converter) fail(err error) {
	if c.err == nil {
		c.in, c.err, c.sound = nil, err, len(c.out)
	}
}

func (c *converter) value(s *schema, depth int) {
	c.values++
	if c.values > maxValues || depth > maxDepth || len(c.out) > maxJSONBytes {
		c.fail(errExpands)
	}
	if c.err != nil {
		return
	}
	switch s.kind {
	case "null":
		c.out = append(c.out, "null"...)
	case "boolean":
		c.out = fmt.Append(c.out, c.fixedNumber(1) != 0)
	case "int", "long":
		c.out = appendInteger(c.out, c.long(), s.logical)
	case "float":
		c.out = appendFloat(c.out, c.fixedNumber(4), 32)
	case "double":
		c.out = appendFloat(c.out, c.fixedNumber(8), 64)
	case "string":
		c.out = appendText(c.out, c.take(c.long()))
	case "bytes":
		c.out = appendBytes(c.out, c.take(c.long()), s)
	case "fixed":
		c.out = appendBytes(c.out, c.take(int64(s.size)), s)
	case "enum":
		c.out = appendText(c.out, []byte(choose(c, s.symbols)))
	case "union":
		if branch := choose(c, s.branches); branch != nil {
			if branch.kind != "union" {
				c.values-- // it is one value with its branch
			}
			c.value(branch, depth)
		}
	case "record":
		c.record(s, depth)
	case "array":
		c.blocks("[]", func() { c.value(s.items, depth+1) })
	case "map":
		c.blocks("{}", func() {
			c.out = append(appendText(c.out, c.take(c.long())), ':')
			c.value(s.items, depth+1)
		})
	}
}

func (c *converter) record(s *schema, depth int) {
	// CloudEvents' Avro format wraps each object inside the data in a record with one field.
	if c.inEnvelope && len(s.fields) == 1 && s.fields[0].name == "value" && s.fields[0].schema.kind == "map" &&
		!s.fields[0].encrypted {
		c.value(s.fields[0].schema, depth+1)
		return
	}
	c.out = append(c.out, '{')
	for i := 0; i < len(s.fields) && c.err == nil; i++ {
		f := s.fields[i]
		if i > 0 {
			c.out = append(c.out, ',')
		}
		nameAt := len(c.out)
		c.out = append(appendText(c.out, []byte(f.name)), ':')
		valueAt := len(c.out)
		c.value(f.schema, depth+1)
		switch value := c.out[valueAt:]; {
		case c.err != nil:
		case f.encrypted && string(value) != "null":
			c.maskEncrypted(valueAt)
		case depth == 0 && f.name == "attribute" && holdsEnvelope(s, value):
			c.out = append(c.out[:nameAt], value[1:len(value)-1]...)
			c.inEnvelope = true
		}
	}
	c.out = append(c.out, '}')
}

// maskEncrypted replaces a value with an array. No field of an event accepts an array,
// so an event that uses the field is refused, and the reason quotes the array's text.
func (c *converter) maskEncrypted(valueAt int) {
	c.values += (len(c.out) - valueAt) / (maxJSONBytes / maxValues) // what is dropped still counts
	c.out = append(c.out[:valueAt], `["encrypted by a rule of its schema"]`...)
}

// holdsEnvelope recognizes CloudEvents' own Avro format, where a map holds what
// in JSON stands beside the data.
func holdsEnvelope(record *schema, value []byte) bool {
	return value[0] == '{' && bytes.Contains(value, []byte(`"specversion":`)) &&
		!slices.ContainsFunc(record.fields, func(f field) bool { return f.name == "specversion" })
}

// blocks reads the items of an array or a map, and writes them between brackets.
func (c *converter) blocks(brackets string, item func()) {
	c.out = append(c.out, brackets[0])
	first := len(c.out)
	for count := c.long(); count != 0; count = c.long() {
		if count < 0 {
			count = -count
			c.long() // the block's size in bytes
		}
		for ; count != 0 && c.err == nil; count-- {
			if len(c.out) > first {
				c.out = append(c.out, ',')
			}
			item()
		}
	}
	c.out = append(c.out, brackets[1])
}

func choose[T any](c *converter, choices []T) (chosen T) {
	i := c.long()
	if i < 0 || i >= int64(len(choices)) {
		c.fail(fmt.Errorf("it takes choice %d of a union or an enum that has %d", i, len(choices)))
		return chosen
	}
	return choices[i]
}

func (c *converter) long() int64 {
	n, size := binary.Varint(c.in)
	if size <= 0 {
		c.fail(errCutOff)
		return 0
	}
	c.in = c.in[size:]
	return n
}

func (c *converter) fixedNumber(size int64) uint64 {
	var all [8]byte
	copy(all[:], c.take(size))
	return binary.LittleEndian.Uint64(all[:])
}

func (c *converter) take(size int64) []byte {
	if size < 0 || size > int64(len(c.in)) {
		c.fail(errCutOff)
		return nil
	}
	taken := c.in[:size]
	c.in = c.in[size:]
	return taken
}
