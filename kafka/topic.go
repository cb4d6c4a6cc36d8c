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

// createTimeout gives the controller time to make many partitions.
const createTimeout = 30 * time.Second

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
			Brokers:         meta.brokers,
		}, nil
	})
}

func maxClockLead(values map[string]string) time.Duration {
	if values["message.timestamp.type"] == "LogAppendTime" {
		return 0
	}
	// Kafka 3.6 to 3.9 have both, and use the older while the newer is unset.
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
	return values, c.call(meta.from, requestTimeout, func(api *kafkago.Client) error {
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

// keepHistory is the settings under which a topic loses no record, and the broker dates each record.
func keepHistory(replication, leastInSync int) []kafkago.ConfigEntry {
	return []kafkago.ConfigEntry{
		{ConfigName: "cleanup.policy", ConfigValue: "delete"},
		{ConfigName: "retention.ms", ConfigValue: "-1"},
		{ConfigName: "retention.bytes", ConfigValue: "-1"},
		{ConfigName: "message.timestamp.type", ConfigValue: "LogAppendTime"},
		{ConfigName: "unclean.leader.election.enable", ConfigValue: "false"},
		{ConfigName: "min.insync.replicas", ConfigValue: strconv.Itoa(max(leastInSync, 1, min(2, replication-1)))},
	}
}

// Create makes a topic that keeps all its history, and reports whether it had
// to. Replication 0 means min(3, brokers).
func (c *Client) Create(ctx context.Context, partitions, replication int) (created bool, err error) {
	err = failover.Retry(ctx, func() error {
		meta, err := c.fetchMetadata(ctx)
		if err != nil {
			return err
		}
		replicas := cmp.Or(replication, min(3, meta.brokers))
		if replicas > meta.brokers {
			return fault.Permanent("%w: %d is more than the %d brokers", ErrReplication, replicas, meta.brokers)
		}
		return c.call(meta.from, createTimeout, func(api *kafkago.Client) error {
			reply, err := api.CreateTopics(ctx, &kafkago.CreateTopicsRequest{Topics: []kafkago.TopicConfig{{
				Topic: c.Name(), NumPartitions: partitions, ReplicationFactor: replicas, ConfigEntries: keepHistory(replicas, 0),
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

// Adopt gives an existing topic the settings that Create gives a new one, and
// returns when the broker shows them. A stricter min.insync.replicas stays.
func (c *Client) Adopt(ctx context.Context) error {
	changed := false
	_, err := withMetadata(ctx, c, func(meta *metadata) (*metadata, error) {
		values, err := c.configs(ctx, meta)
		if err != nil {
			return nil, err
		}
		inSync, _ := strconv.Atoi(values["min.insync.replicas"]) // 0 if it is not listed
		wanted := keepHistory(meta.replicas, inSync)
		if !changed { // set them even if they show already, because they may be only the broker's defaults
			err = c.alter(ctx, meta, wanted)
			changed = err == nil
		}
		for _, entry := range wanted {
			// Redpanda accepts some settings that it does not have, and does not list them.
			if value, listed := values[entry.ConfigName]; err == nil && listed && value != entry.ConfigValue {
				err = fmt.Errorf("topic %q still has %s=%s", c.Name(), entry.ConfigName, value)
			}
		}
		return meta, err
	})
	return err
}

func (c *Client) alter(ctx context.Context, meta *metadata, settings []kafkago.ConfigEntry) error {
	change := kafkago.IncrementalAlterConfigsRequestResource{ResourceType: kafkago.ResourceTypeTopic, ResourceName: c.Name()}
	for _, entry := range settings {
		config := kafkago.IncrementalAlterConfigsRequestConfig{Name: entry.ConfigName, Value: entry.ConfigValue}
		change.Configs = append(change.Configs, config)
	}
	return c.call(meta.from, requestTimeout, func(api *kafkago.Client) error {
		reply, err := api.IncrementalAlterConfigs(ctx, &kafkago.IncrementalAlterConfigsRequest{
			Resources: []kafkago.IncrementalAlterConfigsRequestResource{change},
		})
		if err != nil {
			return err
		}
		return reply.Resources[0].Error
	})
}
