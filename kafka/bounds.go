package kafka

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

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

// OffsetsAt implements [topic.Log].
func (c *Client) OffsetsAt(ctx context.Context, t time.Time) ([]int64, error) {
	return withMetadata(ctx, c, func(meta *metadata) ([]int64, error) {
		offsets, found := make([]int64, len(meta.leaders)), report{errs: make([]error, len(meta.leaders))}
		millis := max(0, t.UnixMilli()) // negative times have other meanings
		for id, offset := range c.listOffsets(ctx, meta, meta.partitions(), millis, committed, found.errs) {
			if offset < 0 {
				offset = topic.NoOffset
			}
			offsets[id] = offset
		}
		return offsets, found.err()
	})
}

// Kafka's isolation levels.
const uncommitted, committed = 0, 1

// report is the bounds of some partitions, or why they are unknown. Its slices are indexed by partition.
type report struct {
	asked  time.Time
	bounds []topic.Bounds
	errs   []error
}

// err returns one of the errors, and prefers an error that waiting will not mend.
func (r report) err() (worst error) {
	for _, err := range r.errs {
		worst = cmp.Or(topic.Final(err), worst, err)
	}
	return worst
}

// survey asks the leaders of the partitions for their bounds.
func (c *Client) survey(ctx context.Context, meta *metadata, ids []int) report {
	const earliest, latest = -2, -1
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

// listOffsets skips the partitions that have an error in errs, and sets an error for each that gets no offset.
func (c *Client) listOffsets(
	ctx context.Context, meta *metadata, ids []int, which int64, isolation int8, errs []error,
) map[int]int64 {
	asked := kmsg.ListOffsetsRequestTopic{Topic: c.Name()}
	for _, id := range ids {
		if errs[id] == nil {
			errs[id] = c.translate(meta.from, kerr.UnknownTopicOrPartition) // until a reply lists it
			asked.Partitions = append(asked.Partitions, kmsg.ListOffsetsRequestTopicPartition{
				Partition: int32(id), CurrentLeaderEpoch: meta.leaders[id].epoch, Timestamp: which,
			})
		}
	}
	request := &kmsg.ListOffsetsRequest{ReplicaID: -1, IsolationLevel: isolation}
	request.Topics = append(request.Topics, asked)
	offsets := map[int]int64{}
	for _, part := range c.driver.RequestSharded(ctx, request) { // a part for each leader
		address := hostPort(part.Meta.Host, part.Meta.Port)
		if reply, ok := part.Resp.(*kmsg.ListOffsetsResponse); ok && part.Err == nil && len(reply.Topics) == 1 {
			for _, p := range reply.Topics[0].Partitions {
				offsets[int(p.Partition)] = p.Offset
				errs[p.Partition] = c.translate(address, kerr.ErrorForCode(p.ErrorCode))
			}
		} else if sent, ok := part.Req.(*kmsg.ListOffsetsRequest); ok && part.Err != nil {
			for _, p := range sent.Topics[0].Partitions {
				errs[p.Partition] = c.translate(address, part.Err)
			}
		}
	}
	return offsets
}
