package kafka

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/fetch"
)

const (
	fetchVersion = 11
	// A reply exceeds the size asked for only by a single batch that does.
	maxReplyBytes = 256 << 20
)

// rawFetch leaves routing, pooling, TLS and SASL to the transport, and takes
// the reply undecoded: the driver would drop the batch headers that tell
// aborted records from committed ones.
type rawFetch struct {
	*fetch.Request
	buffer []byte
}

type rawReply []byte

func (rawReply) ApiKey() protocol.ApiKey { return protocol.Fetch } //nolint:revive // the driver's spelling

func (rawFetch) Required(map[protocol.ApiKey]int16) bool { return true }

func (r rawFetch) RawExchange(conn io.ReadWriter) (protocol.Message, error) {
	if err := protocol.WriteRequest(conn, fetchVersion, 0, clientID, r.Request); err != nil {
		return nil, err
	}
	var size uint32
	if err := binary.Read(conn, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size > maxReplyBytes {
		return nil, fmt.Errorf("a fetch reply of %d bytes is above the limit of %d", size, maxReplyBytes)
	}
	reply := rawReply(slices.Grow(r.buffer[:0], int(size))[:size])
	_, err := io.ReadFull(conn, reply)
	return reply, err
}

// fetched is one partition's part of a fetch reply.
type fetched struct {
	Bounds
	aborted []transaction // by first offset
	batches []byte        // the last may be cut off
	buffer  []byte        // holds them, and may be given to the next fetch
}

type transaction struct{ producer, firstOffset int64 }

func (c *Client) fetch(ctx context.Context, partition int, offset int64, maxBytes int, wait time.Duration, buffer []byte) (fetched, error) {
	ctx, cancel := context.WithTimeout(ctx, wait+requestTimeout)
	defer cancel()
	reply, err := c.transport.RoundTrip(ctx, c.api.Addr, rawFetch{&fetch.Request{
		ReplicaID: -1, SessionEpoch: -1, IsolationLevel: int8(kafkago.ReadCommitted),
		MaxWaitTime: int32(wait.Milliseconds()), MinBytes: 1, MaxBytes: int32(maxBytes),
		Topics: []fetch.RequestTopic{{Topic: c.Topic, Partitions: []fetch.RequestPartition{{
			Partition: int32(partition), FetchOffset: offset, PartitionMaxBytes: int32(maxBytes),
			CurrentLeaderEpoch: -1, LogStartOffset: -1,
		}}}},
	}, buffer})
	var f fetched
	if err == nil {
		f, err = parseReply(reply.(rawReply), c.Topic)
	}
	if errors.Is(err, protocol.ErrNoTopic) {
		err = kafkago.UnknownTopicOrPartition
	}
	if err != nil {
		return f, c.translate(err)
	}
	return f, nil
}

func parseReply(reply []byte, topic string) (fetched, error) {
	r := cursor{rest: reply}
	r.take(8) // correlation id, throttle time
	if code := r.int(2); code != 0 {
		return fetched{}, kafkago.Error(code)
	}
	r.take(4 + 4 + 2 + len(topic) + 4 + 4) // session id; the one topic and partition
	if code := r.int(2); code != 0 {
		return fetched{}, kafkago.Error(code)
	}
	f := fetched{buffer: reply, Bounds: Bounds{High: r.int(8), End: r.int(8), Start: r.int(8)}}
	for n := r.int(4); n > 0 && !r.short; n-- {
		f.aborted = append(f.aborted, transaction{producer: r.int(8), firstOffset: r.int(8)})
	}
	slices.SortFunc(f.aborted, func(a, b transaction) int { return cmp.Compare(a.firstOffset, b.firstOffset) })
	r.take(8) // preferred replica, size
	if f.batches = r.rest; r.short {
		return fetched{}, errors.New("a fetch reply is cut off")
	}
	return f, nil
}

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
