package kafka

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

const (
	// hedgeAfter is how long one broker has to answer before another is asked too.
	hedgeAfter = 250 * time.Millisecond
	// trustFor is how long answers that name older leaders are ignored. If brokers
	// still give only those after that, the cluster was restored, and they are believed.
	trustFor = 30 * time.Second
)

// metadata is what one broker knows of the cluster and the topic.
type metadata struct {
	from     string // that broker's address
	at       time.Time
	brokers  int
	id       uuid.UUID      // zero before Kafka 2.8
	leaders  map[int]leader // by partition; none if there is no such topic
	replicas int            // the fewest that any partition has
	version  int            // grows with each election and each new partition
}

type leader struct {
	address string // empty if there is none
	epoch   int32
}

func (meta *metadata) partitions() []int { return slices.Sorted(maps.Keys(meta.leaders)) }

// newest returns the metadata to go by. It never goes back to an earlier leader,
// whose log would look truncated.
func (c *Client) newest(found *metadata) *metadata {
	for {
		known := c.latest.Load()
		sameTopic := known != nil && found.id != uuid.Nil && found.id == known.id
		if sameTopic && found.version < known.version && time.Since(known.at) < trustFor {
			return known
		}
		if c.latest.CompareAndSwap(known, found) {
			return found
		}
	}
}

// fetchMetadata returns the first good answer of any broker. franz-go sends each request to another broker.
func (c *Client) fetchMetadata(ctx context.Context) (*metadata, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	brokers := len(c.config.Brokers) + len(c.driver.DiscoveredBrokers())
	answers := make(chan kgo.ResponseShard, brokers)
	var first error
	for asked, failed := 0, 0; failed < brokers; {
		if asked < brokers {
			asked++
			request := &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: new(c.Name())}}}
			go func() { answers <- c.driver.RequestSharded(ctx, request)[0] }()
		}
		select {
		case <-time.After(hedgeAfter):
		case answer := <-answers:
			meta, err := c.parseMetadata(answer)
			if err == nil || topic.Final(err) != nil {
				return meta, err
			}
			first = cmp.Or(first, err)
			failed++
		}
	}
	return nil, topic.Unconfirmed(first)
}

func hostPort(host string, port int32) string { return net.JoinHostPort(host, strconv.Itoa(int(port))) }

func (c *Client) parseMetadata(answer kgo.ResponseShard) (*metadata, error) {
	from := hostPort(answer.Meta.Host, answer.Meta.Port)
	reply, _ := answer.Resp.(*kmsg.MetadataResponse)
	if answer.Err != nil || len(reply.Topics) != 1 || len(reply.Brokers) == 0 {
		return nil, c.translate(from, cmp.Or(answer.Err, errors.New("it does not know its cluster yet")))
	}
	t := reply.Topics[0]
	if t.ErrorCode != 0 && t.ErrorCode != kerr.UnknownTopicOrPartition.Code {
		return nil, c.translate(from, kerr.ErrorForCode(t.ErrorCode))
	}
	found := &metadata{from: from, at: time.Now(), id: t.TopicID, brokers: len(reply.Brokers), leaders: map[int]leader{}}
	addresses := map[int32]string{}
	for _, node := range reply.Brokers {
		addresses[node.NodeID] = hostPort(node.Host, node.Port)
	}
	for _, p := range t.Partitions {
		found.leaders[int(p.Partition)] = leader{addresses[p.Leader], p.LeaderEpoch}
		found.version += int(p.LeaderEpoch) + 1
		found.replicas = min(cmp.Or(found.replicas, len(p.Replicas)), len(p.Replicas))
	}
	return c.newest(found), nil
}

// find returns the metadata of whichever topic has the name, no older than maxAge.
func (c *Client) find(ctx context.Context, maxAge time.Duration) (*metadata, error) {
	if meta := c.latest.Load(); meta != nil && len(meta.leaders) > 0 && time.Since(meta.at) < maxAge {
		return meta, nil
	}
	meta, err := c.fetchMetadata(ctx)
	if err != nil {
		return nil, err
	}
	if len(meta.leaders) > 0 {
		c.seen.Store(true)
		return meta, nil
	}
	err = fault.Errorf(topic.ErrNotFound, "topic %q does not exist", c.Name())
	if c.seen.Load() {
		return nil, topic.Unconfirmed(err)
	}
	return nil, err
}

// withMetadata calls attempt with fresh metadata until it succeeds, through a failover.
// It fails if the topic was re-created since this client first saw it, because the caller may hold its offsets.
func withMetadata[T any](ctx context.Context, c *Client, attempt func(*metadata) (T, error)) (result T, err error) {
	err = failover.Retry(ctx, func() error {
		meta, err := c.find(ctx, 0)
		if err != nil {
			return err
		}
		if meta.id != uuid.Nil && !c.firstID.CompareAndSwap(nil, &meta.id) && *c.firstID.Load() != meta.id {
			return c.idChanged()
		}
		result, err = attempt(meta)
		return err
	})
	return result, err
}
