package kafka

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/vesselprojector/vessel-projector/internal/topic"
)

// Read implements [topic.Log].
func (c *Client) Read(ctx context.Context, positions map[int]topic.Position) (topic.Reader, error) {
	meta, err := c.metadataFor(ctx, positions)
	if err != nil {
		return nil, err
	}
	r, err := c.newReader(meta, positions, false) // made first, so that it fetches during the check
	if err != nil {
		return nil, err
	}
	if err := c.check(ctx, meta, positions); topic.Final(err) != nil || ctx.Err() != nil {
		r.Close()
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return r, nil
}

// Check implements [topic.Log].
func (c *Client) Check(ctx context.Context, positions map[int]topic.Position) error {
	_, err := withMetadata(ctx, c, func(meta *metadata) (*metadata, error) {
		if err := c.fits(meta, positions); err != nil {
			return nil, err
		}
		return meta, c.check(ctx, meta, positions)
	})
	return err
}

// metadataFor returns fresh metadata that fits the positions.
func (c *Client) metadataFor(ctx context.Context, positions map[int]topic.Position) (*metadata, error) {
	return withMetadata(ctx, c, func(meta *metadata) (*metadata, error) { return meta, c.fits(meta, positions) })
}

// fits checks the positions as far as the metadata can tell.
func (c *Client) fits(meta *metadata, positions map[int]topic.Position) error {
	for id, at := range positions {
		if count := len(meta.leaders); id < 0 || id >= count { // a topic never loses a partition
			err := topic.Replaced(c.Name(), "it has %d partitions, and partition %d has a checkpoint", count, id)
			return topic.Unconfirmed(err)
		}
		hasID := at.Next > 0 && strings.HasPrefix(at.Fingerprint, topic.IDPrefix)
		if hasID && at.Fingerprint != topic.IDFingerprint(meta.id) {
			return topic.Replaced(c.Name(), "its id is not the one in the checkpoint of partition %d", id)
		}
	}
	return nil
}

// check polls a reader of its own until each partition is reported, which a reader does only after
// checking the position. If a partition is stalled, check goes on with the others and returns the cause.
func (c *Client) check(ctx context.Context, meta *metadata, positions map[int]topic.Position) (stalled error) {
	positions = maps.Clone(positions)
	maps.DeleteFunc(positions, func(_ int, at topic.Position) bool { return at.Next == 0 })
	if len(positions) == 0 {
		return nil
	}
	r, err := c.newReader(meta, positions, true)
	if err != nil {
		return err
	}
	defer r.Close()
	for len(r.partitions) > 0 {
		fetches, err := r.Poll(ctx)
		if err != nil {
			return err
		}
		for _, f := range fetches {
			stalled = cmp.Or(stalled, f.Stalled)
			r.Drop(f.Partition)
		}
	}
	return stalled
}

func (c *Client) newReader(meta *metadata, positions map[int]topic.Position, checking bool) (_ *reader, err error) {
	r := &reader{client: c, checking: checking, partitions: map[int]*partition{}}
	for id, at := range positions {
		if at.Next == 0 || at.Fingerprint == "" {
			at.Fingerprint = topic.IDFingerprint(meta.id)
		}
		r.partitions[id] = &partition{at: at, proof: at.RecordOffset(), since: time.Now()}
	}
	r.ctx, r.cancel = context.WithCancelCause(c.ctx)
	if r.consumer, err = c.newConsumer(r.ctx, meta); err != nil {
		r.Close()
		return nil, err
	}
	if checking {
		r.consumer.UpdateFetchMaxBytes(r.consumer.maxReply, 64<<10) // one record of each partition will do
	}
	ids := slices.Collect(maps.Keys(positions))
	r.start(ids...)
	go r.monitor(meta, maps.Clone(positions), ids)
	return r, nil
}

// checkID fails if the records are of a new topic with the old one's name.
func (r *reader) checkID(ctx context.Context, fetched kgo.FetchTopic) error {
	original := r.client.firstID.Load()
	hasRecords := slices.ContainsFunc(fetched.Partitions, func(p kgo.FetchPartition) bool { return len(p.Records) > 0 })
	switch {
	case fetched.TopicID != uuid.Nil && original != nil && fetched.TopicID != *original:
		return r.client.idChanged()
	case fetched.TopicID != uuid.Nil || r.checking || !hasRecords:
		return nil
	case original != nil: // before Kafka 3.1 a reply has no id, but the metadata has
		return r.client.Check(ctx, nil)
	}
	positions := map[int]topic.Position{} // with no id at all, only the records can tell
	for _, part := range fetched.Partitions {
		if p := r.partitions[int(part.Partition)]; p != nil {
			positions[int(part.Partition)] = p.at
		}
	}
	return r.client.Check(ctx, positions)
}

// checkRecords fails if a partition's fetched records do not continue from its position.
func (r *reader) checkRecords(p *partition, fetched kgo.FetchPartition) error {
	name, id, first := r.client.Name(), int(fetched.Partition), fetched.Records[0]
	// When it starts on a partition, franz-go can jump over expired offsets without an error.
	if p.at.Next < fetched.LogStartOffset && p.at.Next < first.Offset && !r.checking {
		return topic.Gap(name, id, p.at.Next, fetched.LogStartOffset)
	}
	expired := p.proof < fetched.LogStartOffset && p.proof < first.Offset
	if p.proof >= 0 && !expired && !r.convert(first).Matches(p.at.Fingerprint) {
		return topic.Replaced(name, "offset %d of partition %d is not the record that was projected", p.proof, id)
	}
	// Only markers and aborted records were between the fingerprint's record and the position.
	last := p.at.RecordOffset()
	for _, record := range fetched.Records {
		if last >= 0 && last < record.Offset && record.Offset < p.at.Next && !record.Attrs.IsControl() {
			return topic.Replaced(name, "offset %d of partition %d has a record that was not there", record.Offset, id)
		}
	}
	return nil
}
