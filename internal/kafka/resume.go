package kafka

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/vesselprojector/vessel-projector/internal/fault"
)

// Position is a place in a partition, and proof of which partition that was.
type Position struct {
	Next        int64  // the offset to read, past markers and aborted records
	Fingerprint string // of the last record before it or, if none was read, of the topic
}

// A record's fingerprint is preferred, since it also holds on a copy of the
// topic that keeps its offsets.
const recordFingerprint, topicFingerprint = "%d:%08x", "topic:"

func (s source) unread(offset int64) Position {
	return Position{offset, topicFingerprint + s.topicID.String()}
}

// Resume returns where reading goes on from a stored position. It fails for
// good if the partition is not the one that was read, or if records after the
// position are gone and mayResume does not allow that.
func (c *Client) Resume(ctx context.Context, partition int, from Position, mayResume func(start int64) bool) (Position, error) {
	s, err := c.source(ctx, partition)
	if err != nil {
		return from, err
	}
	return s.resume(ctx, from, mayResume)
}

func (s source) resume(ctx context.Context, from Position, mayResume func(start int64) bool) (Position, error) {
	if from.Next == 0 || from.Fingerprint == "" {
		from = s.unread(from.Next)
	}
	if strings.HasPrefix(from.Fingerprint, topicFingerprint) && from != s.unread(from.Next) {
		return from, s.replaced(fmt.Sprintf("its id is not the one in the checkpoint of partition %d", s.partition))
	}
	_, err := s.fetch(ctx, from.Next, 1, 0, nil)
	if !errors.Is(err, kafkago.OffsetOutOfRange) {
		if err != nil {
			return from, err
		}
		return from, s.checkFingerprint(ctx, from)
	}
	start, err := s.offset(ctx, kafkago.FirstOffsetOf(s.partition), kafkago.ReadCommitted)
	switch {
	case err != nil:
		return from, err
	case from.Next >= start:
		return from, s.replaced(fmt.Sprintf("partition %d ends before the checkpoint at offset %d", s.partition, from.Next))
	case mayResume(start):
		return s.unread(start), nil
	}
	return from, fault.Permanent(`retention gap: partition %d of topic %q starts at offset %d, and offsets %d to %d are gone unprojected; `+
		`if another keyspace has them, run "projector replay --from-keyspace THAT"; to go on without them, pass --accept-gap %[1]d:%[3]d`,
		s.partition, s.Topic, start, from.Next, start-1)
}

func (s source) checkFingerprint(ctx context.Context, at Position) error {
	var offset int64
	var sum uint32
	if n, _ := fmt.Sscanf(at.Fingerprint, recordFingerprint, &offset, &sum); n != 2 {
		return nil
	}
	f, err := s.fetch(ctx, offset, 1, 0, nil)
	switch {
	case errors.Is(err, kafkago.OffsetOutOfRange):
		return nil // retention took it
	case err != nil:
		return err
	case f.End <= offset:
		return fmt.Errorf("partition %d of topic %q does not show offset %d yet", s.partition, s.Topic, offset)
	}
	same := false
	_, err = new(decoder).walk(f, func(r *Record, _ bool) error {
		same = same || r.Offset == offset && r.checksum() == sum
		return nil
	})
	if err != nil || same {
		return err
	}
	return s.replaced(fmt.Sprintf("offset %d of partition %d is not the record that was projected", offset, s.partition))
}

// CheckPartition fails for good if a partition that has a checkpoint does not
// exist, since a topic never loses one.
func (c *Client) CheckPartition(ctx context.Context, partition int) error {
	// It may be newer than the cached metadata.
	for deadline := time.Now().Add(2 * metadataTTL); time.Now().Before(deadline); {
		if n, err := c.Partitions(ctx); err != nil || partition < n {
			return err
		}
		if err := fault.Sleep(ctx, metadataTTL/10); err != nil {
			return err
		}
	}
	// The cache outlives an outage, so only a broker's own word is proof.
	s, err := c.source(ctx, 0)
	if err != nil || partition < s.partitions {
		return err
	}
	return c.replaced(fmt.Sprintf("it has %d partitions, and partition %d has a checkpoint", s.partitions, partition))
}

func (c *Client) replaced(evidence string) error {
	return fault.Permanent(`topic %q was re-created or truncated, or is on another cluster: %s; check --brokers, `+
		`or migrate a new keyspace and run "projector replay --from-keyspace OLD --new-topic" on it`, c.Topic, evidence)
}
