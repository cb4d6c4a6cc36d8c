package kafka

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

// Partitions implements [topic.Log].
func (c *Client) Partitions(ctx context.Context) (int, error) {
	return withMetadata(ctx, c, func(meta *metadata) (int, error) { return len(meta.leaders), nil })
}

// Bounds implements [topic.Log].
func (c *Client) Bounds(ctx context.Context) ([]topic.Bounds, error) {
	return withMetadata(ctx, c, func(meta *metadata) ([]topic.Bounds, error) {
		found := c.survey(ctx, meta, meta.partitions())
		return found.bounds, found.err()
	})
}

// AvailableBounds implements [topic.Log].
func (c *Client) AvailableBounds(ctx context.Context) (map[int]topic.Bounds, error) {
	return withMetadata(ctx, c, func(meta *metadata) (map[int]topic.Bounds, error) {
		found := c.survey(ctx, meta, meta.partitions())
		available := maps.Collect(slices.All(found.bounds))
		maps.DeleteFunc(available, func(id int, _ topic.Bounds) bool { return found.errs[id] != nil })
		return available, topic.Final(found.err())
	})
}

// report is the bounds of some partitions, or why they are unknown.
type report struct {
	asked  time.Time
	bounds []topic.Bounds // by partition
	errs   []error        // likewise
}

// err returns an error that waiting will not mend, or else any.
func (r report) err() (worst error) {
	for _, err := range r.errs {
		worst = cmp.Or(topic.Final(err), worst, err)
	}
	return worst
}

func (c *Client) survey(ctx context.Context, meta *metadata, ids []int) report {
	const earliest, latest, uncommitted, committed = -2, -1, 0, 1
	found := report{time.Now(), make([]topic.Bounds, len(meta.leaders)), make([]error, len(meta.leaders))}
	// Offsets only grow, so asking in this order keeps start <= end <= high.
	start := c.listOffsets(ctx, meta, ids, earliest, committed, found.errs)
	end := c.listOffsets(ctx, meta, ids, latest, committed, found.errs)
	high := c.listOffsets(ctx, meta, ids, latest, uncommitted, found.errs)
	for _, id := range ids {
		found.bounds[id] = topic.Bounds{Start: start[id], End: end[id], High: high[id]}
	}
	return found
}

// listOffsets asks about the partitions that have no error yet, and gives one to each that gets no offset.
func (c *Client) listOffsets(ctx context.Context, meta *metadata, ids []int, which int64, isolation int8, errs []error) map[int]int64 {
	asked := kmsg.ListOffsetsRequestTopic{Topic: c.Name()}
	for _, id := range ids {
		if errs[id] == nil {
			errs[id] = c.translate(meta.from, kerr.UnknownTopicOrPartition) // unless a reply lists it
			asked.Partitions = append(asked.Partitions, kmsg.ListOffsetsRequestTopicPartition{
				Partition: int32(id), CurrentLeaderEpoch: meta.leaders[id].epoch, Timestamp: which,
			})
		}
	}
	request := &kmsg.ListOffsetsRequest{ReplicaID: -1, IsolationLevel: isolation, Topics: []kmsg.ListOffsetsRequestTopic{asked}}
	offsets := map[int]int64{}
	for _, part := range c.driver.RequestSharded(ctx, request) { // one for each leader
		address := hostPort(part.Meta.Host, part.Meta.Port)
		if reply, ok := part.Resp.(*kmsg.ListOffsetsResponse); ok && part.Err == nil && len(reply.Topics) == 1 {
			for _, p := range reply.Topics[0].Partitions {
				offsets[int(p.Partition)], errs[p.Partition] = p.Offset, c.translate(address, kerr.ErrorForCode(p.ErrorCode))
			}
		} else if sent, ok := part.Req.(*kmsg.ListOffsetsRequest); ok && part.Err != nil {
			for _, p := range sent.Topics[0].Partitions {
				errs[p.Partition] = c.translate(address, part.Err)
			}
		}
	}
	return offsets
}

const (
	reportEvery    = 500 * time.Millisecond
	stallAfter     = 6  // reports in a row that a partition may wait for its records
	stallAfterBusy = 30 // the same, while other replies are arriving
)

// monitor asks for the bounds of the partitions, and wakes Poll with them, until the reader is closed.
func (r *reader) monitor(meta *metadata, positions map[int]topic.Position, ids []int) {
	for {
		r.report.Store(new(r.client.survey(r.ctx, meta, ids)))
		if wake := r.wake.Load(); wake != nil {
			(*wake)()
		}
		if fault.Sleep(r.ctx, reportEvery) != nil {
			return
		}
		now, err := withMetadata(r.ctx, r.client, func(now *metadata) (*metadata, error) { return now, r.client.fits(now, positions) })
		if err == nil && !maps.Equal(now.leaders, meta.leaders) {
			meta, err = now, r.consumer.UpdateSeedBrokers(now.from)
		}
		if topic.Final(err) != nil {
			r.cancel(err)
		}
	}
}

// takeReport adds a Fetch that says where the partition ends, or why it is stalled.
func (r *reader) takeReport(id int, p *partition, news *report) error {
	bounds := news.bounds[id]
	switch {
	case !p.heard.Before(news.asked): // records arrived after the report was asked for
		return nil
	case news.errs[id] != nil:
		r.checkAgain(id, p) // the broker may come back with another log
		r.fetches = append(r.fetches, topic.Fetch{Partition: id, Stalled: news.errs[id]})
		return topic.Final(news.errs[id])
	case p.at.Next < bounds.Start && !r.checking:
		return topic.Gap(r.client.Name(), id, p.at.Next, bounds.Start)
	case p.at.Next > bounds.High && !p.checked:
		return topic.Replaced(r.client.Name(), "partition %d ends before the checkpoint at offset %d", id, p.at.Next)
	case p.proof < bounds.Start: // there is no record to compare, or it has expired
		p.proof, p.checked = -1, true
	}
	if p.stopped {
		p.stopped = false
		r.start(id)
	}
	p.waits++
	if p.checked && p.at.Next >= bounds.End {
		p.since, p.waits = news.asked, 0
	}
	if p.waits > stallAfter && (p.err != nil || !r.consumer.busy()) || p.waits > stallAfterBusy {
		cause := r.stallCause(id, p)
		r.fetches = append(r.fetches, topic.Fetch{Partition: id, Stalled: cause})
		return topic.Final(cause)
	}
	if p.checked {
		r.fetches = append(r.fetches, topic.Fetch{Partition: id, Position: p.at, Bounds: bounds, AsOf: news.asked})
	}
	return nil
}

func (r *reader) stallCause(id int, p *partition) error {
	if err := r.consumer.connectErr.Load(); err != nil {
		return *err
	}
	return cmp.Or(p.err, fmt.Errorf("the broker holds back the records of partition %d of topic %q at offset %d; look at the quotas "+
		"(consumer_byte_rate, request_percentage) of this user and of client %q, at reads from tiered storage, and for an open transaction",
		id, r.client.Name(), p.at.Next, clientID))
}
