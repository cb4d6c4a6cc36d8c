package kafka

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"
	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"

	"github.com/vesselprojector/vessel-projector/internal/fault"
)

// Both came with Kafka 3.1.
const metadataVersion, fetchVersion = 12, 13

// source is a partition of one topic, and not of whichever has its name: once
// that topic is deleted, every fetch fails, however soon it is made again.
type source struct {
	*Client
	topicID   uuid.UUID
	partition int
}

// source asks the partition's leader which topic has the name now.
func (c *Client) source(ctx context.Context, partition int) (source, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	const no = 0
	body := slices.Concat(
		[]byte{oneItem}, uuid.Nil[:], binary.AppendUvarint(nil, uint64(len(c.Topic)+1)), []byte(c.Topic), []byte{noTags},
		[]byte{no, no, noTags}, // neither create it nor list its ACLs
	)
	reply, err := c.exchange(ctx, partition, rawRequest{key: protocol.Metadata, version: metadataVersion, body: body})
	if err != nil {
		return source{}, err
	}

	r := openReply(reply)
	r.take(4) // throttle time
	for brokers := r.length(); brokers > 0 && !r.short; brokers-- {
		r.take(4)              // id
		r.take(r.length() + 4) // host, port
		r.take(r.length())     // rack
		r.skipTags()
	}
	r.take(r.length() + 4) // cluster, controller
	r.length()             // the one topic
	if code := r.int(2); code != 0 {
		return source{}, c.translate(kafkago.Error(code))
	}
	r.take(r.length()) // name
	id, err := uuid.FromBytes(r.take(len(uuid.Nil)))
	if err != nil {
		return source{}, c.translate(errCutOff)
	}
	return source{c, id, partition}, nil
}

var errCutOff = errors.New("a reply is cut off")

// fetchRequest is a fetch of one partition, as it goes on the wire.
type fetchRequest struct {
	ReplicaID, MaxWaitMillis, MinBytes, MaxBytes int32
	Isolation                                    int8
	SessionID, SessionEpoch                      int32

	Topics     byte
	TopicID    uuid.UUID
	Partitions byte

	Partition, LeaderEpoch int32
	Offset                 int64
	LastFetchedEpoch       int32
	LogStart               int64
	PartitionMaxBytes      int32

	PartitionTags, TopicTags, Forgotten, Rack, Tags byte
}

// fetched is one partition's part of a fetch reply.
type fetched struct {
	Bounds
	aborted []transaction // by first offset
	batches []byte        // the last may be cut off
	buffer  []byte        // holds them, and may be given to the next fetch
}

type transaction struct{ producer, firstOffset int64 }

func (s source) fetch(ctx context.Context, offset int64, maxBytes int, wait time.Duration, buffer []byte) (fetched, error) {
	const none = -1
	body, err := binary.Append(nil, binary.BigEndian, fetchRequest{
		ReplicaID: none, MaxWaitMillis: int32(wait.Milliseconds()), MinBytes: 1, MaxBytes: int32(maxBytes),
		Isolation: int8(kafkago.ReadCommitted), SessionEpoch: none,
		Topics: oneItem, TopicID: s.topicID, Partitions: oneItem,
		Partition: int32(s.partition), LeaderEpoch: none, Offset: offset, LastFetchedEpoch: none, LogStart: none,
		PartitionMaxBytes: int32(maxBytes), Forgotten: empty, Rack: empty,
	})
	if err != nil {
		return fetched{}, err
	}
	for {
		asking, cancel := context.WithTimeout(ctx, wait+requestTimeout)
		reply, err := s.exchange(asking, s.partition, rawRequest{key: protocol.Fetch, version: fetchVersion, body: body, buffer: buffer})
		if cancel(); err != nil {
			return fetched{}, err
		}
		f, throttle, err := parseFetch(reply)
		if err != nil {
			return f, s.translate(err)
		}
		if throttle == 0 {
			return f, nil
		}
		if err := fault.Sleep(ctx, throttle); err != nil {
			return f, err
		}
	}
}

// parseFetch returns the partition's part or, from a broker that enforces a
// quota, how long to wait before asking again.
func parseFetch(reply []byte) (f fetched, throttle time.Duration, err error) {
	r := openReply(reply)
	throttle = time.Duration(r.int(4)) * time.Millisecond
	if code := r.int(2); code != 0 {
		return f, 0, kafkago.Error(code)
	}
	r.take(4) // session id
	if topics := r.length(); topics == 0 && throttle > 0 {
		return f, throttle, nil
	}
	r.take(len(uuid.Nil) + 1 + 4) // the topic's id, its one partition
	if code := r.int(2); code != 0 {
		return f, 0, kafkago.Error(code)
	}
	f = fetched{buffer: reply, Bounds: Bounds{High: r.int(8), End: r.int(8), Start: r.int(8)}}
	for n := r.length(); n > 0 && !r.short; n-- {
		f.aborted = append(f.aborted, transaction{producer: r.int(8), firstOffset: r.int(8)})
		r.skipTags()
	}
	slices.SortFunc(f.aborted, func(a, b transaction) int { return cmp.Compare(a.firstOffset, b.firstOffset) })
	r.take(4) // preferred replica
	if f.batches = r.take(r.length()); r.short {
		return fetched{}, 0, errCutOff
	}
	return f, 0, nil
}
