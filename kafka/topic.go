package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	kafkago "github.com/segmentio/kafka-go"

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
		bounds, reqs := c.askBounds(ctx, meta)
		if err := firstError(reqs); err != nil {
			return nil, err
		}
		return bounds, nil
	})
}

// AvailableBounds implements [topic.Log].
func (c *Client) AvailableBounds(ctx context.Context) (map[int]topic.Bounds, error) {
	return withMetadata(ctx, c, func(meta *metadata) (map[int]topic.Bounds, error) {
		bounds, reqs := c.askBounds(ctx, meta)
		if err := firstError(reqs); fatal(err) {
			return nil, err
		}
		available := map[int]topic.Bounds{}
		for _, req := range filter(reqs, succeeded) {
			available[req.partition] = bounds[req.partition]
		}
		return available, nil
	})
}

// askBounds makes three requests to each leader. A partition's bounds hold if its request succeeded.
func (c *Client) askBounds(ctx context.Context, meta *metadata) ([]topic.Bounds, []*partitionRequest) {
	reqs := make([]*partitionRequest, len(meta.leaders))
	for partition := range reqs {
		reqs[partition] = meta.request(partition, topic.Position{})
	}
	bounds := make([]topic.Bounds, len(reqs))
	c.pool.eachLeader(reqs, func(b *broker, reqs []*partitionRequest, _ int) {
		// In this order, since each only grows.
		start := b.offsets(ctx, reqs, earliest, readCommitted)
		end := b.offsets(ctx, filter(reqs, succeeded), latest, readCommitted)
		high := b.offsets(ctx, filter(reqs, succeeded), latest, readUncommitted)
		for _, req := range reqs {
			bounds[req.partition] = topic.Bounds{Start: start[req.partition], End: end[req.partition], High: high[req.partition]}
		}
	})
	return bounds, reqs
}

// Settings implements [topic.Log].
func (c *Client) Settings(ctx context.Context) (topic.Settings, error) {
	return withMetadata(ctx, c, func(meta *metadata) (topic.Settings, error) {
		values, err := c.configs(ctx, meta)
		if err != nil {
			return topic.Settings{}, err
		}
		return topic.Settings{
			Compacted:       strings.Contains(values["cleanup.policy"], "compact"),
			Expires:         values["retention.ms"] != "-1" || cmp.Or(values["retention.bytes"], "-1") != "-1",
			MaxClockLead:    maxClockLead(values),
			UncleanElection: values["unclean.leader.election.enable"] == "true",
			Replicas:        meta.replicas,
			Brokers:         len(meta.brokers),
		}, nil
	})
}

func maxClockLead(values map[string]string) time.Duration {
	if values["message.timestamp.type"] == "LogAppendTime" {
		return 0
	}
	// Kafka 3.6 to 3.9 have both, and heed the older while the newer is unset.
	for _, name := range []string{"message.timestamp.after.max.ms", "message.timestamp.difference.max.ms"} {
		millis, err := strconv.ParseInt(values[name], 10, 64)
		if err != nil || millis == math.MaxInt64 {
			continue
		}
		if millis > int64(math.MaxInt64/time.Millisecond) {
			break
		}
		return time.Duration(millis) * time.Millisecond
	}
	return math.MaxInt64
}

func (c *Client) configs(ctx context.Context, meta *metadata) (map[string]string, error) {
	values := map[string]string{}
	return values, c.call(ctx, meta.from, func(ctx context.Context, api *kafkago.Client) error {
		reply, err := api.DescribeConfigs(ctx, &kafkago.DescribeConfigsRequest{
			Resources: []kafkago.DescribeConfigRequestResource{{ResourceType: kafkago.ResourceTypeTopic, ResourceName: c.Name()}},
		})
		if err != nil {
			return err
		}
		for _, entry := range reply.Resources[0].ConfigEntries {
			values[entry.ConfigName] = entry.ConfigValue
		}
		return reply.Resources[0].Error
	})
}

// keepHistory is the settings of a topic that tables can be a function of.
func keepHistory(replication int) []kafkago.ConfigEntry {
	return []kafkago.ConfigEntry{
		{ConfigName: "cleanup.policy", ConfigValue: "delete"},
		{ConfigName: "retention.ms", ConfigValue: "-1"},
		{ConfigName: "retention.bytes", ConfigValue: "-1"},
		{ConfigName: "message.timestamp.type", ConfigValue: "LogAppendTime"},
		{ConfigName: "unclean.leader.election.enable", ConfigValue: "false"},
		{ConfigName: "min.insync.replicas", ConfigValue: strconv.Itoa(max(1, min(2, replication-1)))},
	}
}

// Create makes a topic that keeps all its history, and reports whether it had
// to. Replication 0 means min(3, brokers).
func (c *Client) Create(ctx context.Context, partitions, replication int) (created bool, err error) {
	err = failover.retry(ctx, func() error {
		meta, err := c.fetchMetadata(ctx)
		if err != nil {
			return err
		}
		replicas := cmp.Or(replication, min(3, len(meta.brokers)))
		if replicas > len(meta.brokers) {
			return fault.Permanent("%w: %d is more than the %d brokers", ErrReplication, replicas, len(meta.brokers))
		}
		return c.call(ctx, meta.from, func(ctx context.Context, api *kafkago.Client) error {
			reply, err := api.CreateTopics(ctx, &kafkago.CreateTopicsRequest{Topics: []kafkago.TopicConfig{{
				Topic: c.Name(), NumPartitions: partitions, ReplicationFactor: replicas, ConfigEntries: keepHistory(replicas),
			}}})
			if err != nil {
				return err
			}
			return reply.Errors[c.Name()]
		})
	})
	if errors.Is(err, kafkago.TopicAlreadyExists) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	c.seen.Store(true)
	_, err = c.Bounds(ctx) // the next command expects every partition to have a leader
	return true, err
}

// Adopt gives an existing topic the settings that Create gives a new one.
func (c *Client) Adopt(ctx context.Context) error {
	wanted, err := withMetadata(ctx, c, func(meta *metadata) ([]kafkago.ConfigEntry, error) {
		wanted := keepHistory(meta.replicas)
		change := kafkago.IncrementalAlterConfigsRequestResource{ResourceType: kafkago.ResourceTypeTopic, ResourceName: c.Name()}
		for _, entry := range wanted {
			change.Configs = append(change.Configs, kafkago.IncrementalAlterConfigsRequestConfig{
				Name: entry.ConfigName, Value: entry.ConfigValue, ConfigOperation: kafkago.ConfigOperationSet,
			})
		}
		return wanted, c.call(ctx, meta.from, func(ctx context.Context, api *kafkago.Client) error {
			reply, err := api.IncrementalAlterConfigs(ctx, &kafkago.IncrementalAlterConfigsRequest{
				Resources: []kafkago.IncrementalAlterConfigsRequestResource{change},
			})
			if err != nil {
				return err
			}
			return reply.Resources[0].Error
		})
	})
	if err != nil {
		return err
	}
	_, err = withMetadata(ctx, c, func(meta *metadata) (map[string]string, error) {
		values, err := c.configs(ctx, meta)
		for _, entry := range wanted {
			if err == nil && values[entry.ConfigName] != entry.ConfigValue {
				err = fmt.Errorf("topic %q still has %s=%s", c.Name(), entry.ConfigName, values[entry.ConfigName])
			}
		}
		return values, err
	})
	return err
}

// ErrReplication matches a request for more replicas than there are brokers.
var ErrReplication = errors.New("too many replicas")
