package kafka

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/google/uuid"
	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"

	"github.com/vesselprojector/vessel-projector/internal/fault"
)

// source is a partition of one topic, and not of whichever has its name: once
// that topic is deleted, every fetch fails, however soon it is made again.
type source struct {
	*Client
	topicID    uuid.UUID
	partition  int
	partitions int // of the topic, when the leader was asked
}

// source asks the partition's leader which topic has the name now. It fails for
// good if that is not the first one that this client saw, whose offsets its
// caller may hold.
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
	r.take(1) // whether it is internal
	partitions := r.length()
	switch {
	case err != nil || r.short:
		return source{}, c.translate(errCutOff)
	case id == uuid.Nil:
		return source{}, errNoTopicIDs
	case !c.firstID.CompareAndSwap(nil, &id) && *c.firstID.Load() != id:
		return source{}, fault.Permanent("topic %q was re-created, or is on another cluster, since this command began; "+
			"start it again, and it will check the topic against the checkpoints", c.Topic)
	}
	return source{c, id, partition, partitions}, nil
}
