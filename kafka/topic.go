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

// Bounds implements [topic.Log], with three requests to each leader.
func (c *Client) Bounds(ctx context.Context) ([]topic.Bounds, error) {
	return withLayout(ctx, c, func(l *layout) ([]topic.Bounds, error) {
		asks := make([]*ask, len(l.leaders))
		for partition := range asks {
			asks[partition] = l.ask(partition, topic.Position{})
		}
		bounds := make([]topic.Bounds, len(asks))
		c.links.each(asks, func(l *link, asks []*ask, _ int) {
			// In this order, since each only grows.
			start := l.offsets(ctx, asks, earliest, readCommitted)
			end := l.offsets(ctx, where(asks, sound), latest, readCommitted)
			high := l.offsets(ctx, where(asks, sound), latest, readUncommitted)
			for _, a := range asks {
				bounds[a.partition] = topic.Bounds{Start: start[a.partition], End: end[a.partition], High: high[a.partition]}
			}
		})
		if err := worst(asks); err != nil {
			return nil, err
		}
		return bounds, nil
	})
}

// Settings implements [topic.Log].
func (c *Client) Settings(ctx context.Context) (topic.Settings, error) {
	return withLayout(ctx, c, func(l *layout) (topic.Settings, error) {
		values, err := c.configs(ctx, l)
		if err != nil {
			return topic.Settings{}, err
		}
		return topic.Settings{
			Compacted:       strings.Contains(values["cleanup.policy"], "compact"),
			Expires:         values["retention.ms"] != "-1" || cmp.Or(values["retention.bytes"], "-1") != "-1",
			MaxClockLead:    maxClockLead(values),
			UncleanElection: values["unclean.leader.election.enable"] == "true",
			Replicas:        l.replicas,
			Brokers:         len(l.brokers),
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

func (c *Client) configs(ctx context.Context, l *layout) (map[string]string, error) {
	values := map[string]string{}
	return values, c.call(ctx, l.from, func(ctx context.Context, api *kafkago.Client) error {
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
		l, err := c.describe(ctx, c.links)
		if err != nil {
			return err
		}
		replicas := cmp.Or(replication, min(3, len(l.brokers)))
		if replicas > len(l.brokers) {
			return fault.Permanent("%w: %d is more than the %d brokers", ErrReplication, replicas, len(l.brokers))
		}
		return c.call(ctx, l.from, func(ctx context.Context, api *kafkago.Client) error {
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
	wanted, err := withLayout(ctx, c, func(l *layout) ([]kafkago.ConfigEntry, error) {
		wanted := keepHistory(l.replicas)
		change := kafkago.IncrementalAlterConfigsRequestResource{ResourceType: kafkago.ResourceTypeTopic, ResourceName: c.Name()}
		for _, entry := range wanted {
			change.Configs = append(change.Configs, kafkago.IncrementalAlterConfigsRequestConfig{
				Name: entry.ConfigName, Value: entry.ConfigValue, ConfigOperation: kafkago.ConfigOperationSet,
			})
		}
		return wanted, c.call(ctx, l.from, func(ctx context.Context, api *kafkago.Client) error {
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
	_, err = withLayout(ctx, c, func(l *layout) (map[string]string, error) {
		values, err := c.configs(ctx, l)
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
