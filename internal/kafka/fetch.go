package kafka

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"

	"github.com/vesselprojector/vessel-projector/internal/fault"
)

// maxThrottle is how long a fetch may be held back before that counts as a
// fault. It is twice the window over which a stock broker averages a quota.
const maxThrottle = 22 * time.Second

// throttled is that fault. The broker ignores the connection for the whole
// wait, so an earlier try would look like an outage.
type throttled struct {
	error
	wait time.Duration
}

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
	for held := time.Duration(0); ; {
		f, throttle, err := s.fetchOnce(ctx, offset, maxBytes, wait, buffer)
		if err != nil || throttle == 0 {
			return f, err
		}
		if held += throttle; held > maxThrottle {
			return f, throttled{wait: throttle, error: fmt.Errorf("a quota in Kafka holds back partition %d of topic %q at offset %d; "+
				"raise consumer_byte_rate for this user or for client %q", s.partition, s.Topic, offset, clientID)}
		}
		if err := fault.Sleep(ctx, throttle); err != nil {
			return f, err
		}
		// A large fetch could wait for ever, while small ones use up the quota.
		maxBytes = max(1, maxBytes/4)
	}
}

func (s source) fetchOnce(ctx context.Context, offset int64, maxBytes int, wait time.Duration, buffer []byte) (fetched, time.Duration, error) {
	const none = -1
	body, err := binary.Append(nil, binary.BigEndian, fetchRequest{
		ReplicaID: none, MaxWaitMillis: int32(wait.Milliseconds()), MinBytes: 1, MaxBytes: int32(maxBytes),
		Isolation: int8(kafkago.ReadCommitted), SessionEpoch: none,
		Topics: oneItem, TopicID: s.topicID, Partitions: oneItem,
		Partition: int32(s.partition), LeaderEpoch: none, Offset: offset, LastFetchedEpoch: none, LogStart: none,
		PartitionMaxBytes: int32(maxBytes), Forgotten: empty, Rack: empty,
	})
	if err != nil {
		return fetched{}, 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, wait+requestTimeout)
	defer cancel()
	reply, err := s.exchange(ctx, s.partition, rawRequest{key: protocol.Fetch, version: fetchVersion, body: body, buffer: buffer})
	if err != nil {
		return fetched{}, 0, err
	}
	f, throttle, err := parseFetch(reply)
	if err != nil {
		return f, 0, s.translate(err)
	}
	return f, throttle, nil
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
