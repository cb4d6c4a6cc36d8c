package kafka

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"
	kafkago "github.com/segmentio/kafka-go"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

// Keyspaces store fingerprints, so neither form may change. A record's is
// preferred, since it also holds on a copy of the topic that keeps its offsets.
const recordFingerprint, topicFingerprint = "%d:%08x", "topic:"

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// fingerprint tells a record from another that took its offset.
func fingerprint(r topic.Record) string {
	sum := crc32.Update(uint32(r.Timestamp.UnixMilli()), castagnoli, r.Key)
	for _, h := range r.Headers {
		sum = crc32.Update(sum, castagnoli, h.Value)
	}
	return fmt.Sprintf(recordFingerprint, r.Offset, crc32.Update(sum, castagnoli, r.Value))
}

// fingerprint is that of a position before which no record was read.
func (l *layout) fingerprint() string {
	if l.id == uuid.Nil {
		return ""
	}
	return topicFingerprint + l.id.String()
}

// Check implements [topic.Log].
func (c *Client) Check(ctx context.Context, positions map[int]topic.Position) error {
	over := c.newLinks(c.links.life)
	defer over.close()
	_, err := withLayout(ctx, c, func(l *layout) (*layout, error) {
		asks, err := over.check(ctx, l, positions)
		if err != nil {
			return l, err
		}
		return l, worst(asks)
	})
	return err
}

// check makes one attempt at each position. It returns an error that concerns
// them all, and leaves in the asks those that may pass.
func (s *links) check(ctx context.Context, l *layout, positions map[int]topic.Position) ([]*ask, error) {
	var asks []*ask
	for _, partition := range slices.Sorted(maps.Keys(positions)) {
		from := positions[partition]
		if from.Next == 0 || from.Fingerprint == "" {
			from.Fingerprint = l.fingerprint()
		}
		switch {
		case partition < 0 || partition >= len(l.leaders): // a topic never loses one
			return nil, doubt{s.client.replaced("it has %d partitions, and partition %d has a checkpoint", len(l.leaders), partition)}
		case strings.HasPrefix(from.Fingerprint, topicFingerprint) && from.Fingerprint != l.fingerprint():
			return nil, s.client.replaced("its id is not the one in the checkpoint of partition %d", partition)
		}
		asks = append(asks, l.ask(partition, from))
	}
	ctx, cancel := context.WithTimeout(ctx, failover.faults) // a quota's wait has no other end
	defer cancel()
	s.each(asks, func(l *link, asks []*ask, budget int) { l.check(ctx, asks, budget) })
	for _, a := range asks {
		if errors.Is(a.err, topic.ErrGap) {
			a.err = nil // it cannot tell, and stays unchecked for a reader to meet
		}
	}
	if err := worst(asks); hopeless(err) {
		return nil, err
	}
	return asks, nil
}

// check sets, for each ask, either checked or the error.
func (l *link) check(ctx context.Context, asks []*ask, budget int) {
	// Only a fetch knows the log's true end, which the high watermark trails after an election.
	l.fetch(ctx, asks, 1, 0)
	l.explainRange(ctx, asks)

	var probes []*ask // at the records that the fingerprints are of
	owners := map[*ask]*ask{}
	for _, a := range where(asks, sound) {
		probe := *a
		n, _ := fmt.Sscanf(a.from.Fingerprint, recordFingerprint, &probe.from.Next, new(uint32))
		switch {
		case n != 2 || probe.from.Next < a.reply.LogStartOffset:
		case probe.from.Next >= a.reply.LastStableOffset:
			a.err = fmt.Errorf("partition %d of topic %q does not show offset %d yet", a.partition, l.client.Name(), probe.from.Next)
		default:
			probes, owners[&probe] = append(probes, &probe), a
		}
	}
	var d decoder
	for len(probes) > 0 { // each reply settles at least the first
		l.fetch(ctx, probes, budget, remoteWait)
		probes = slices.DeleteFunc(probes, func(probe *ask) bool {
			d.reset()
			records, next, err := l.records(&d, probe)
			switch {
			case err != nil:
				owners[probe].err = err
			case next == probe.from.Next && probe.crowded:
				return false
			case next == probe.from.Next:
				owners[probe].err = l.empty(probe)
			case len(records) == 0 || fingerprint(records[0]) != probe.from.Fingerprint:
				owners[probe].err = l.client.replaced("offset %d of partition %d is not the record that was projected", probe.from.Next, probe.partition)
			}
			return true
		})
	}
	for _, a := range asks {
		a.checked = a.err == nil
	}
}

// explainRange says of each offset that was out of range on which side it fell.
func (l *link) explainRange(ctx context.Context, asks []*ask) {
	outside := where(asks, func(a *ask) bool { return errors.Is(a.err, kafkago.OffsetOutOfRange) })
	starts := l.offsets(ctx, outside, earliest, readCommitted)
	for _, a := range where(outside, sound) {
		start := starts[a.partition]
		a.err = l.client.replaced("partition %d ends before the checkpoint at offset %d", a.partition, a.from.Next)
		if a.from.Next < start {
			a.err = fault.Mark(topic.ErrGap, "retention gap: partition %d of topic %q starts at offset %d, and offsets %d to %d are gone unprojected",
				a.partition, l.client.Name(), start, a.from.Next, start-1)
		}
	}
}
