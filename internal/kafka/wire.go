package kafka

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/fetch"

	"github.com/vesselprojector/vessel-projector/internal/fault"
)

// Both came with Kafka 3.1.
const metadataVersion, fetchVersion = 12, 13

var (
	errCutOff     = errors.New("a reply is cut off")
	errNoTopicIDs = fault.Permanent("this Kafka cannot fetch by topic id, which tells a topic from one re-created under its name; " +
		"upgrade it, and its inter.broker.protocol.version if that is set, to 3.1 or later")
)

// A reply exceeds the size asked for only by a single batch that does.
const maxReplyBytes = 256 << 20

// rawRequest leaves routing, pooling, TLS and SASL to the transport, and does
// its own encoding. The driver knows no topic ids, and drops the batch headers
// that tell aborted records from committed ones.
type rawRequest struct {
	*fetch.Request // only names the partition, whose leader is asked

	key     protocol.ApiKey
	version int16 // a flexible one: with compact lengths and tagged fields
	body    []byte
	buffer  []byte // for the reply
}

type rawReply []byte

func (rawReply) ApiKey() protocol.ApiKey { return protocol.Fetch } //nolint:revive // the driver's spelling

func (rawRequest) Required(map[protocol.ApiKey]int16) bool { return true }

func (r rawRequest) RawExchange(conn io.ReadWriter) (protocol.Message, error) {
	frame := make([]byte, 4, 32+len(r.body))
	frame = binary.BigEndian.AppendUint16(frame, uint16(r.key))
	frame = binary.BigEndian.AppendUint16(frame, uint16(r.version))
	frame = binary.BigEndian.AppendUint32(frame, 0) // correlation id
	frame = append(binary.BigEndian.AppendUint16(frame, uint16(len(clientID))), clientID...)
	frame = append(append(frame, noTags), r.body...)
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-4))
	if _, err := conn.Write(frame); err != nil {
		return nil, err
	}

	var size uint32
	if err := binary.Read(conn, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size > maxReplyBytes {
		return nil, fmt.Errorf("a reply of %d bytes is above the limit of %d", size, maxReplyBytes)
	}
	reply := rawReply(slices.Grow(r.buffer[:0], int(size))[:size])
	_, err := io.ReadFull(conn, reply)
	return reply, err
}

// exchange asks a partition's leader, and returns the whole reply.
func (c *Client) exchange(ctx context.Context, partition int, r rawRequest) ([]byte, error) {
	r.Request = &fetch.Request{Topics: []fetch.RequestTopic{{Topic: c.Topic, Partitions: []fetch.RequestPartition{{Partition: int32(partition)}}}}}
	reply, err := c.transport.RoundTrip(ctx, c.api.Addr, r)
	switch {
	case err == nil:
		return reply.(rawReply), nil
	case errors.Is(err, protocol.ErrNoTopic):
		err = kafkago.UnknownTopicOrPartition
	case errors.Is(err, io.EOF) && c.lacks(ctx, r.key, r.version): // it just hangs up
		return nil, errNoTopicIDs
	}
	return nil, c.translate(err)
}

func (c *Client) lacks(ctx context.Context, key protocol.ApiKey, version int16) bool {
	reply, err := c.api.ApiVersions(ctx, new(kafkago.ApiVersionsRequest))
	return err == nil && slices.ContainsFunc(reply.ApiKeys, func(offered kafkago.ApiVersionsResponseApiKey) bool {
		return offered.ApiKey == int(key) && offered.MaxVersion < int(version)
	})
}

// Single bytes of the flexible encoding, where a length is written plus one.
const (
	noTags  byte = 0
	empty   byte = 1
	oneItem byte = 2
)
