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
func (meta *metadata) fingerprint() string {
	if meta.id == uuid.Nil {
		return ""
	}
	return topicFingerprint + meta.id.String()
}

// Check implements [topic.Log].
func (c *Client) Check(ctx context.Context, positions map[int]topic.Position) error {
	pool := c.borrowPool()
	defer pool.giveBack()
	_, err := withMetadata(ctx, c, func(meta *metadata) (*metadata, error) {
		reqs, err := pool.check(ctx, meta, positions)
		if err != nil {
			return meta, err
		}
		return meta, firstError(reqs)
	})
	return err
}

// check makes one attempt at each position. It returns an error that concerns
// them all, and leaves in the requests those that may pass.
func (pool *brokerPool) check(ctx context.Context, meta *metadata, positions map[int]topic.Position) ([]*partitionRequest, error) {
	var reqs []*partitionRequest
	for _, partition := range slices.Sorted(maps.Keys(positions)) {
		from := positions[partition]
		if from.Next == 0 || from.Fingerprint == "" {
			from.Fingerprint = meta.fingerprint()
		}
		switch {
		case partition < 0 || partition >= len(meta.leaders): // a topic never loses one
			return nil, tentative{pool.client.replaced("it has %d partitions, and partition %d has a checkpoint", len(meta.leaders), partition)}
		case strings.HasPrefix(from.Fingerprint, topicFingerprint) && from.Fingerprint != meta.fingerprint():
			return nil, pool.client.replaced("its id is not the one in the checkpoint of partition %d", partition)
		}
		req := meta.request(partition, from)
		req.checked = from.Next == 0 // the start of any log; a gap shows when it is fetched
		reqs = append(reqs, req)
	}
	ctx, cancel := context.WithTimeout(ctx, failover.transient) // a quota's wait has no other end
	defer cancel()
	pool.eachLeader(filter(reqs, unchecked), func(b *broker, reqs []*partitionRequest, budget int) { b.check(ctx, reqs, budget) })
	for _, req := range reqs {
		if errors.Is(req.err, topic.ErrGap) {
			req.err = nil // it cannot tell, and stays unchecked for a reader to meet
		}
	}
	if err := firstError(reqs); fatal(err) {
		return nil, err
	}
	return reqs, nil
}

// probeBytes is asked for at first, to see one record.
const probeBytes = 64 << 10

var errNotShown = errors.New("the record is not shown yet")

// check sets, for each request, either checked or the error.
func (b *broker) check(ctx context.Context, reqs []*partitionRequest, budget int) {
	probes := map[*partitionRequest]*partitionRequest{} // at the records that the fingerprints are of
	for _, req := range reqs {
		probe := *req
		probe.lastEpoch, probe.maxBytes = noEpoch, probeBytes
		if n, _ := fmt.Sscanf(req.from.Fingerprint, recordFingerprint, &probe.from.Next, new(uint32)); n == 2 {
			probes[req] = &probe
		}
	}
	b.compare(ctx, slices.Collect(maps.Values(probes)), budget)

	var doubtful []*partitionRequest // that may be outside the log
	for _, req := range reqs {
		switch probe := probes[req]; {
		case probe == nil, errors.Is(probe.err, kafkago.OffsetOutOfRange), errors.Is(probe.err, errNotShown),
			probe.err == nil && probe.reply.HighWatermark < req.from.Next:
			doubtful = append(doubtful, req)
		default:
			req.err = probe.err
		}
	}
	// Only a fetch knows the log's true end, which the high watermark trails after an election.
	b.fetch(ctx, doubtful, 1, 0)
	b.explainOutOfRange(ctx, doubtful)
	for _, req := range filter(doubtful, succeeded) {
		if probe := probes[req]; probe != nil && probe.from.Next >= req.reply.LogStartOffset {
			req.err = probe.err
		}
	}
	for _, req := range reqs {
		req.checked = req.err == nil
	}
}

// compare sets the error of each probe that does not find the record of its fingerprint.
func (b *broker) compare(ctx context.Context, probes []*partitionRequest, budget int) {
	var d decoder
	for len(probes) > 0 { // each reply settles at least the first
		b.fetch(ctx, probes, budget, remoteWait)
		probes = slices.DeleteFunc(probes, func(probe *partitionRequest) bool {
			d.reset()
			records, next, err := b.records(&d, probe)
			switch {
			case err != nil:
				probe.err = err
			case probe.from.Next >= probe.reply.LastStableOffset:
				probe.err = fault.Mark(errNotShown, "partition %d of topic %q does not show offset %d yet", probe.partition, b.client.Name(), probe.from.Next)
			case next == probe.from.Next && probe.starved:
				probe.maxBytes = partitionBytes
				return false
			case next == probe.from.Next:
				probe.err = b.emptyReply(probe)
			case len(records) == 0 || fingerprint(records[0]) != probe.from.Fingerprint:
				probe.err = b.client.replaced("offset %d of partition %d is not the record that was projected", probe.from.Next, probe.partition)
			}
			return true
		})
	}
}

// explainOutOfRange says of each offset that was out of range on which side it fell.
func (b *broker) explainOutOfRange(ctx context.Context, reqs []*partitionRequest) {
	outside := filter(reqs, func(req *partitionRequest) bool { return errors.Is(req.err, kafkago.OffsetOutOfRange) })
	starts := b.offsets(ctx, outside, earliest, readCommitted)
	for _, req := range filter(outside, succeeded) {
		start := starts[req.partition]
		req.err = b.client.replaced("partition %d ends before the checkpoint at offset %d", req.partition, req.from.Next)
		if req.from.Next < start {
			req.err = topic.Gap(b.client.Name(), req.partition, req.from.Next, start)
		}
	}
}
