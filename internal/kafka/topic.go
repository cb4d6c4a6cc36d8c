package kafka

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"

	kafkago "github.com/segmentio/kafka-go"
	"golang.org/x/sync/errgroup"

	"github.com/vesselprojector/vessel-projector/internal/fault"
)

// Partitions returns how many partitions the topic had a moment ago.
func (c *Client) Partitions(ctx context.Context) (int, error) {
	reply, err := c.metadata(ctx)
	if err != nil {
		return 0, err
	}
	if err := reply.Topics[0].Error; err != nil {
		return 0, c.translate(err)
	}
	return len(reply.Topics[0].Partitions), nil
}

// Bounds is the offsets that a partition holds.
type Bounds struct {
	Start int64
	End   int64 // of the committed records: an open transaction holds it back
	High  int64 // of all records
}

// Bounds returns every partition's bounds, by partition. Later readings are of
// the same topic, or fail.
func (c *Client) Bounds(ctx context.Context) ([]Bounds, error) {
	n, err := c.Partitions(ctx)
	if err == nil {
		_, err = c.source(ctx, 0)
	}
	if err != nil {
		return nil, err
	}
	bounds := make([]Bounds, n)
	askers, ctx := errgroup.WithContext(ctx)
	askers.SetLimit(8)
	for p := range bounds {
		askers.Go(func() (err error) {
			bounds[p], err = c.BoundsOf(ctx, p)
			return err
		})
	}
	return bounds, askers.Wait()
}

// BoundsOf returns one partition's bounds.
func (c *Client) BoundsOf(ctx context.Context, partition int) (b Bounds, err error) {
	if b.Start, err = c.offset(ctx, kafkago.FirstOffsetOf(partition), kafkago.ReadCommitted); err != nil {
		return b, err
	}
	if b.End, err = c.offset(ctx, kafkago.LastOffsetOf(partition), kafkago.ReadCommitted); err != nil {
		return b, err
	}
	b.High, err = c.offset(ctx, kafkago.LastOffsetOf(partition), kafkago.ReadUncommitted)
	return b, err
}

func (c *Client) offset(ctx context.Context, which kafkago.OffsetRequest, isolation kafkago.IsolationLevel) (int64, error) {
	reply, err := c.api.ListOffsets(ctx, &kafkago.ListOffsetsRequest{
		Topics: map[string][]kafkago.OffsetRequest{c.Topic: {which}}, IsolationLevel: isolation,
	})
	if err != nil {
		return 0, c.translate(err)
	}
	p := reply.Topics[c.Topic][0]
	if p.Error != nil {
		return 0, c.translate(p.Error)
	}
	return max(p.FirstOffset, p.LastOffset), nil // the one not asked for is -1
}

// CheckPolicy refuses a compacted topic, and reports whether old records expire.
func (c *Client) CheckPolicy(ctx context.Context) (expires bool, err error) {
	reply, err := c.api.DescribeConfigs(ctx, &kafkago.DescribeConfigsRequest{Resources: []kafkago.DescribeConfigRequestResource{{
		ResourceType: kafkago.ResourceTypeTopic, ResourceName: c.Topic,
		ConfigNames: []string{"cleanup.policy", "retention.ms", "retention.bytes"},
	}}})
	if err == nil {
		err = reply.Resources[0].Error
	}
	if err != nil {
		return false, c.translate(err)
	}
	for _, entry := range reply.Resources[0].ConfigEntries {
		if entry.ConfigName != "cleanup.policy" {
			expires = expires || entry.ConfigValue != "-1"
		} else if strings.Contains(entry.ConfigValue, "compact") {
			return false, fault.Permanent("topic %q is compacted, which keeps only a vessel's last event, and each of the others matters too; "+
				"set cleanup.policy=delete, and publish again what compaction has removed", c.Topic)
		}
	}
	return expires, nil
}

// Create makes a topic that keeps all its history, and reports whether it had
// to. Replication 0 means min(3, brokers).
func (c *Client) Create(ctx context.Context, partitions, replication int) (created bool, err error) {
	cluster, err := c.metadata(ctx)
	if err != nil {
		return false, err
	}
	replication = cmp.Or(replication, min(3, len(cluster.Brokers)))
	if replication > len(cluster.Brokers) {
		return false, fault.Permanent("--replication %d is more than the %d brokers", replication, len(cluster.Brokers))
	}
	reply, err := c.api.CreateTopics(ctx, &kafkago.CreateTopicsRequest{Topics: []kafkago.TopicConfig{{
		Topic: c.Topic, NumPartitions: partitions, ReplicationFactor: replication,
		ConfigEntries: []kafkago.ConfigEntry{
			{ConfigName: "cleanup.policy", ConfigValue: "delete"},
			{ConfigName: "retention.ms", ConfigValue: "-1"},
			{ConfigName: "retention.bytes", ConfigValue: "-1"},
			{ConfigName: "message.timestamp.type", ConfigValue: "LogAppendTime"},
			{ConfigName: "min.insync.replicas", ConfigValue: strconv.Itoa(max(1, min(2, replication-1)))},
		},
	}}})
	if err == nil {
		err = reply.Errors[c.Topic]
	}
	if errors.Is(err, kafkago.TopicAlreadyExists) {
		return false, nil
	} else if err != nil {
		return false, c.translate(err)
	}
	// The next command expects every partition to have a leader.
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for wait := fault.Backoff(metadataTTL / 10); ; {
		if _, err := c.Bounds(ctx); err == nil || errors.Is(err, fault.ErrPermanent) || fault.Sleep(ctx, wait.NextBackOff()) != nil {
			return true, err
		}
	}
}
