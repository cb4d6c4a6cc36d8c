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
	"sync"
	"time"

	"github.com/segmentio/kafka-go/compress"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

const (
	maxRecordBytes   = 1 << 20 // beyond which a record is truncated
	maxInflatedBytes = 8 << 20 // of one partition's reply; the rest is fetched again
	maxReplyRecords  = 1 << 16 // likewise
)

// decoder holds decoded records until reset, and then reuses their memory.
type decoder struct {
	records  []topic.Record
	headers  []topic.Header
	inflated bytes.Buffer
	limit    int  // of inflated, for the reply at hand
	overflow bool // a batch of that reply did not fit
}

func (d *decoder) reset() {
	clear(d.records) // they hold on to replies
	clear(d.headers)
	d.records, d.headers = d.records[:0], d.headers[:0]
	d.inflated.Reset()
}

func (d *decoder) full() bool {
	return d.inflated.Len() >= maxInflatedBytes/2 || len(d.records) >= 1<<14
}

// records returns the committed records that a fetch brought, and the offset to fetch next.
func (b *broker) records(d *decoder, req *partitionRequest) ([]topic.Record, int64, error) {
	if req.err != nil {
		return nil, 0, req.err
	}
	first := len(d.records)
	next, err := d.decode(req.reply, req.from.Next)
	if err != nil {
		return nil, 0, fmt.Errorf("cannot read partition %d of topic %q at offset %d: %w", req.partition, b.client.Name(), req.from.Next, err)
	}
	return slices.Clip(d.records[first:]), next, nil
}

func (d *decoder) decode(reply *kmsg.FetchResponseTopicPartition, from int64) (next int64, err error) {
	d.limit = d.inflated.Len() + maxInflatedBytes
	size, count := firstBatches(reply.RecordBatches, maxReplyRecords)
	some := *reply
	some.RecordBatches, d.overflow = reply.RecordBatches[:size], size < len(reply.RecordBatches)
	parsed := scratchPool.Get().(*scratch)
	defer parsed.release()
	*parsed = slices.Grow(*parsed, count)
	part, next := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{Offset: from, IsolationLevel: kgo.ReadCommitted(), Pools: []kgo.Pool{parsed}}, &some, d, nil)
	if part.Err != nil && !errors.Is(part.Err, kgo.ErrMaxDecompress) {
		return from, part.Err
	}
	d.records = slices.Grow(d.records, len(part.Records))
	for _, r := range part.Records {
		first, size := len(d.headers), len(r.Key)+len(r.Value)
		for _, h := range r.Headers {
			d.headers = append(d.headers, topic.Header(h))
			size += len(h.Key) + len(h.Value) + 2*binary.MaxVarintLen32
		}
		// Only the encoded record can tell whether it is too large, and a time
		// after the year 2262, which franz-go wraps around.
		if size > maxRecordBytes/2 || r.Timestamp.Nanosecond()%1e6 != 0 {
			next, d.overflow = r.Offset, true
			break
		}
		d.records = append(d.records, topic.Record{
			Partition: int(reply.Partition), Offset: r.Offset, Timestamp: timestamp(r.Timestamp.UnixMilli()),
			Key: r.Key, Value: r.Value, Headers: slices.Clip(d.headers[first:]),
		})
	}
	if next == from && d.overflow {
		return d.stream(reply, from)
	}
	return next, nil
}

// scratch implements [kgo.PoolRecords], for the records of one reply.
type scratch []kgo.Record

var scratchPool = sync.Pool{New: func() any { return new(scratch) }}

func (s *scratch) GetRecords(n int) []kgo.Record {
	first := len(*s)
	*s = slices.Grow(*s, n)[:first+n]
	return slices.Clip((*s)[first:])
}

func (*scratch) PutRecords([]kgo.Record) {}

func (s *scratch) release() {
	clear(*s)
	*s = (*s)[:0]
	scratchPool.Put(s)
}

func timestamp(millis int64) time.Time {
	if millis <= 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis)
}

// Decompress implements [kgo.Decompressor], within a bound for the whole reply.
func (d *decoder) Decompress(batch []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	source, err := inflate(batch, compress.Compression(codec))
	if err != nil {
		return nil, err
	}
	defer source.Close()
	first := d.inflated.Len()
	if _, err := d.inflated.ReadFrom(io.LimitReader(source, int64(d.limit-first+1))); err != nil {
		return nil, err
	}
	if d.inflated.Len() > d.limit {
		d.inflated.Truncate(first)
		d.overflow = true
		return nil, kgo.ErrMaxDecompress
	}
	return d.inflated.Bytes()[first:], nil
}

func inflate(batch []byte, compression compress.Compression) (io.ReadCloser, error) {
	if compression == compress.None {
		return io.NopCloser(bytes.NewReader(batch)), nil
	}
	if codec := compression.Codec(); codec != nil {
		return codec.NewReader(bytes.NewReader(batch)), nil
	}
	return nil, fault.Permanent("it is compressed with codec %d, which this release does not know", compression)
}

// stream decodes some of a reply's first batch, which is too large to hold or
// has a record that is. franz-go decodes only whole ones.
func (d *decoder) stream(reply *kmsg.FetchResponseTopicPartition, from int64) (next int64, err error) {
	var batch kmsg.RecordBatch
	if batch.ReadFrom(reply.RecordBatches) != nil || batch.Magic != 2 {
		return from, fault.Permanent("it is oversized, and in a format from before Kafka 0.11; copy the topic to a new one")
	}
	if crc32.Checksum(reply.RecordBatches[checkedFrom:batchSize(reply.RecordBatches)], castagnoli) != uint32(batch.CRC) {
		return from, errors.New("its batch fails its checksum")
	}
	end := batch.FirstOffset + int64(batch.LastOffsetDelta) + 1
	for _, aborted := range reply.AbortedTransactions {
		if batch.Attributes&transactional != 0 && aborted.ProducerID == batch.ProducerID && aborted.FirstOffset < end {
			return end, nil
		}
	}
	source, err := inflate(batch.Records, compress.Compression(batch.Attributes&codecBits))
	if err != nil {
		return from, err
	}
	defer source.Close()
	in, taken := bufio.NewReader(source), 0
	for range batch.NumRecords {
		first := d.inflated.Len()
		size, err := binary.ReadVarint(in)
		if err == nil {
			_, err = io.CopyN(&d.inflated, in, min(size, maxRecordBytes))
		}
		if err == nil && size > maxRecordBytes {
			_, err = in.Discard(int(size - maxRecordBytes))
		}
		if err != nil {
			return from, fmt.Errorf("its batch is damaged: %w", err)
		}
		body := prefix(d.inflated.Bytes()[first:])
		body.take(1) // attributes
		millis := batch.FirstTimestamp + body.varint()
		if batch.Attributes&logAppendTime != 0 {
			millis = batch.MaxTimestamp
		}
		r := topic.Record{Partition: int(reply.Partition), Offset: batch.FirstOffset + body.varint(), Timestamp: timestamp(millis)}
		if r.Offset < from {
			d.inflated.Truncate(first)
			continue
		}
		r.Key, r.Value, r.Truncated = body.bytes(), body.bytes(), size > maxRecordBytes
		for n := body.varint(); n > 0 && len(body) > 0; n-- {
			r.Headers = append(r.Headers, topic.Header{Key: string(body.bytes()), Value: body.bytes()})
		}
		d.records = append(d.records, r)
		taken++
		if d.inflated.Len() >= d.limit || taken == maxReplyRecords {
			return r.Offset + 1, nil
		}
	}
	return end, nil
}

// prefix is the start of a record. Its fields are cut short where it ends, and empty after that.
type prefix []byte

func (p *prefix) take(n int64) []byte {
	n = min(n, int64(len(*p)))
	taken := (*p)[:n:n]
	*p = (*p)[n:]
	return taken
}

func (p *prefix) varint() int64 {
	v, n := binary.Varint(*p)
	if n <= 0 {
		n = len(*p)
	}
	p.take(int64(n))
	return v
}

func (p *prefix) bytes() []byte {
	if n := p.varint(); n >= 0 {
		return p.take(n)
	}
	return nil
}
