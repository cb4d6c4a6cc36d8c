package kafka

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"time"

	"github.com/segmentio/kafka-go/protocol"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/fault"
)

// Record is a committed record. Its bytes are valid only during the call that
// receives it.
type Record struct {
	events.Record
	Partition int
	Offset    int64
	Key       []byte
	Cut       bool // it is larger than maxRecordBytes, and only its start is here
}

// maxRecordBytes bounds the memory that one record can take when decompressed.
const maxRecordBytes = 1 << 20

const logAppendTime = 1 << 3

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// batch is a record batch of format 2.
type batch struct {
	first, last               int64 // offsets
	attributes                protocol.Attributes
	firstTime, maxTime, count int64
	producer                  int64
	records                   []byte
}

// nextBatch reads a batch, unless what is left is not a whole one.
func nextBatch(c *cursor) (b batch, whole bool, err error) {
	b.first = c.int(8)
	body := cursor{rest: c.take(int(max(0, c.int(4))))}
	if c.short {
		return b, false, nil
	}
	body.take(4) // leader epoch
	if magic := body.int(1); magic != 2 {
		return b, false, fault.Permanent("offset %d is in message format %d, from before Kafka 0.11; copy the topic to a new one", b.first, magic)
	}
	if sum := uint32(body.int(4)); sum != crc32.Checksum(body.rest, castagnoli) {
		return b, false, fmt.Errorf("the batch at offset %d fails its checksum", b.first)
	}
	b.attributes = protocol.Attributes(body.int(2))
	b.last = b.first + body.int(4)
	b.firstTime, b.maxTime, b.producer = body.int(8), body.int(8), body.int(8)
	body.take(2 + 4) // producer epoch, sequence
	b.count, b.records = body.int(4), body.rest
	return b, true, nil
}

// decoder walks fetch replies, and reuses its buffers between them.
type decoder struct {
	record   Record
	inflated *bufio.Reader
	buffer   []byte
}

// walk visits the committed records of f in order, saying of each whether it
// ends its batch. It returns the offset after the last whole batch, or 0.
func (d *decoder) walk(f fetched, visit func(r *Record, last bool) error) (next int64, err error) {
	aborting := map[int64]bool{}
	for rest := (cursor{rest: f.batches}); ; {
		b, whole, err := nextBatch(&rest)
		if !whole {
			return next, err
		}
		for ; len(f.aborted) > 0 && f.aborted[0].firstOffset <= b.last; f.aborted = f.aborted[1:] {
			aborting[f.aborted[0].producer] = true
		}
		if b.attributes.Control() {
			delete(aborting, b.producer)
		} else if !b.attributes.Transactional() || !aborting[b.producer] {
			if err := d.each(b, visit); err != nil {
				return next, err
			}
		}
		next = b.last + 1
	}
}

func (d *decoder) each(b batch, visit func(r *Record, last bool) error) error {
	plain := cursor{rest: b.records}
	next := func() ([]byte, bool, error) {
		size := max(0, plain.varint())
		body := plain.take(int(size))
		return body[:min(len(body), maxRecordBytes)], size > maxRecordBytes, nil
	}
	if compression := b.attributes.Compression(); compression != 0 {
		codec := compression.Codec()
		if codec == nil {
			return fault.Permanent("offset %d is compressed with codec %d, which this release does not know", b.first, compression)
		}
		stream := codec.NewReader(bytes.NewReader(b.records))
		defer stream.Close()
		if d.inflated == nil {
			d.inflated = bufio.NewReaderSize(nil, 32<<10)
		}
		d.inflated.Reset(stream)
		next = d.inflate
	}
	for i := range b.count {
		body, cut, err := next()
		if err == nil && !d.parse(b, body, cut) {
			err = errors.New("a record is cut off")
		}
		if err != nil {
			return fmt.Errorf("the batch at offset %d is damaged: %w", b.first, err)
		}
		if err := visit(&d.record, i == b.count-1); err != nil {
			return err
		}
	}
	return nil
}

// inflate decompresses one record, so that a small batch cannot swell in memory.
func (d *decoder) inflate() (body []byte, cut bool, err error) {
	size, err := binary.ReadVarint(d.inflated)
	if err != nil || size < 0 {
		return nil, false, err
	}
	keep := int(min(size, maxRecordBytes))
	d.buffer = slices.Grow(d.buffer[:0], keep)[:keep]
	if _, err = io.ReadFull(d.inflated, d.buffer); err == nil {
		_, err = d.inflated.Discard(int(size) - keep)
	}
	return d.buffer, size > maxRecordBytes, err
}

func (d *decoder) parse(b batch, body []byte, cut bool) bool {
	c, r := cursor{rest: body}, &d.record
	c.take(1) // attributes
	millis := b.firstTime + c.varint()
	if b.attributes&logAppendTime != 0 {
		millis = b.maxTime
	}
	if r.Timestamp = (time.Time{}); millis > 0 {
		r.Timestamp = time.UnixMilli(millis)
	}
	r.Offset, r.Cut = b.first+c.varint(), cut
	r.Key, r.Value, r.Headers = c.bytes(), c.bytes(), r.Headers[:0]
	for n := c.varint(); n > 0 && !c.short; n-- {
		r.Headers = append(r.Headers, events.Header{Key: string(c.bytes()), Value: c.bytes()})
	}
	return cut || !c.short
}

// Decode returns the record's event, as [events.Decode] does.
func (r *Record) Decode() (events.Event, error) {
	if r.Cut {
		return events.Event{}, &events.FieldError{Field: "value", Cause: fmt.Sprintf(
			"the record is over %d MiB, and the limit for a value is %d KiB", maxRecordBytes>>20, events.MaxValueBytes>>10)}
	}
	return events.Decode(r.Record)
}

// checksum tells this record from another that took its offset.
func (r *Record) checksum() uint32 {
	sum := crc32.Update(uint32(r.Timestamp.UnixMilli()), castagnoli, r.Key)
	for _, h := range r.Headers {
		sum = crc32.Update(sum, castagnoli, h.Value)
	}
	return crc32.Update(sum, castagnoli, r.Value)
}
