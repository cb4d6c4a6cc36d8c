package kafka

import (
	"cmp"
	"context"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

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

// Settings is what decides whether tables can be a function of the topic.
type Settings struct {
	Compacted, Expires bool
	// MaxClockLead is how far ahead of the broker's clock a record's timestamp can be.
	MaxClockLead      time.Duration
	Replicas, Brokers int
}

// Settings asks for the topic's.
func (c *Client) Settings(ctx context.Context) (s Settings, err error) {
	cluster, err := c.metadata(ctx)
	if err != nil {
		return s, err
	}
	s.Brokers, s.Replicas = len(cluster.Brokers), math.MaxInt
	for _, p := range cluster.Topics[0].Partitions {
		s.Replicas = min(s.Replicas, len(p.Replicas))
	}
	reply, err := c.api.DescribeConfigs(ctx, &kafkago.DescribeConfigsRequest{Resources: []kafkago.DescribeConfigRequestResource{{
		ResourceType: kafkago.ResourceTypeTopic, ResourceName: c.Topic,
	}}})
	if err == nil {
		err = reply.Resources[0].Error
	}
	if err != nil {
		return s, c.translate(err)
	}
	config := map[string]string{}
	for _, entry := range reply.Resources[0].ConfigEntries {
		config[entry.ConfigName] = entry.ConfigValue
	}
	s.Compacted = strings.Contains(config["cleanup.policy"], "compact")
	s.Expires = config["retention.ms"] != "-1" || config["retention.bytes"] != "-1"
	if config["message.timestamp.type"] != "LogAppendTime" {
		s.MaxClockLead = math.MaxInt64
		for _, name := range []string{"message.timestamp.after.max.ms", "message.timestamp.difference.max.ms"} {
			if lead, err := time.ParseDuration(config[name] + "ms"); err == nil {
				s.MaxClockLead = min(s.MaxClockLead, lead)
			}
		}
	}
	return s, nil
}

func topicConfig(replication int) []kafkago.ConfigEntry {
	return []kafkago.ConfigEntry{
		{ConfigName: "cleanup.policy", ConfigValue: "delete"},
		{ConfigName: "retention.ms", ConfigValue: "-1"},
		{ConfigName: "retention.bytes", ConfigValue: "-1"},
		{ConfigName: "message.timestamp.type", ConfigValue: "LogAppendTime"},
		{ConfigName: "min.insync.replicas", ConfigValue: strconv.Itoa(max(1, min(2, replication-1)))},
	}
}

// Adopt gives an existing topic the settings of a new one.
func (c *Client) Adopt(ctx context.Context) error {
	s, err := c.Settings(ctx)
	if err != nil {
		return err
	}
	change := kafkago.IncrementalAlterConfigsRequestResource{ResourceType: kafkago.ResourceTypeTopic, ResourceName: c.Topic}
	for _, entry := range topicConfig(s.Replicas) {
		change.Configs = append(change.Configs, kafkago.IncrementalAlterConfigsRequestConfig{Name: entry.ConfigName, Value: entry.ConfigValue})
	}
	reply, err := c.api.IncrementalAlterConfigs(ctx, &kafkago.IncrementalAlterConfigsRequest{Resources: []kafkago.IncrementalAlterConfigsRequestResource{change}})
	if err == nil {
		err = reply.Resources[0].Error
	}
	if err != nil {
		return c.translate(err)
	}
	// The controller answers before the brokers know.
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for err == nil && (s.Compacted || s.Expires || s.MaxClockLead > 0) {
		s, err = c.Settings(ctx)
	}
	return err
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
		ConfigEntries: topicConfig(replication),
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
