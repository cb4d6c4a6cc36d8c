package kafka

import (
	"cmp"
	"context"
	"errors"
	"hash/maphash"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"
	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

const (
	// hedgeAfter is how long one broker has to answer before another is asked too.
	hedgeAfter = 250 * time.Millisecond
	// usualBrokers take turns at metadata, so that one which is cut off from
	// the rest is not believed for long.
	usualBrokers = 3
	// trustFor is how long metadata stands against answers with older leaders.
	// If no broker confirms it in that time, the cluster itself has gone back.
	trustFor = 30 * time.Second
)

// metadata is what one broker knows of the cluster and the topic.
type metadata struct {
	from     string // that broker
	at       time.Time
	brokers  []string
	id       uuid.UUID // zero before Kafka 2.8
	leaders  []leader  // by partition; none if there is no such topic
	replicas int       // the fewest of any partition
}

type leader struct {
	address string // empty if there is none
	epoch   int32
}

// precedes reports whether other knows of an election or a partition that meta does not.
func (meta *metadata) precedes(other *metadata) bool {
	if meta.id == uuid.Nil || meta.id != other.id {
		return false
	}
	for partition := range min(len(meta.leaders), len(other.leaders)) {
		if meta.leaders[partition].epoch < other.leaders[partition].epoch {
			return true
		}
	}
	return len(meta.leaders) < len(other.leaders)
}

// adopt returns the metadata to go by. It does not return to a deposed leader,
// whose log would look truncated.
func (c *Client) adopt(found *metadata) *metadata {
	for {
		known := c.latest.Load()
		if known != nil && found.precedes(known) && time.Since(known.at) < trustFor {
			return known
		}
		if c.latest.CompareAndSwap(known, found) {
			return found
		}
	}
}

// askingOrder lists the brokers, discovered or configured. The same few come
// first each time, since a connection is kept to each that is asked.
func (c *Client) askingOrder() (addresses []string) {
	if known := c.latest.Load(); known != nil {
		addresses = slices.SortedFunc(slices.Values(known.brokers), func(a, b string) int {
			return cmp.Compare(maphash.String(c.seed, a), maphash.String(c.seed, b))
		})
		rand.Shuffle(min(usualBrokers, len(addresses)), func(i, j int) { addresses[i], addresses[j] = addresses[j], addresses[i] })
	}
	for _, address := range c.config.Brokers {
		if !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// fetchMetadata goes by the first answer of any broker.
func (c *Client) fetchMetadata(ctx context.Context) (*metadata, error) {
	addresses := c.askingOrder()
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	type answer struct {
		metadata *metadata
		err      error
	}
	answers := make(chan answer, len(addresses))
	var first error
	for asked, failed := 0, 0; failed < len(addresses); {
		if asked < len(addresses) {
			broker := c.pool.broker(addresses[asked])
			asked++
			go func() {
				meta, err := broker.fetchMetadata(ctx)
				answers <- answer{meta, err}
			}()
		}
		select {
		case <-time.After(hedgeAfter):
		case a := <-answers:
			if a.err == nil {
				return c.adopt(a.metadata), nil
			}
			if fatal(a.err) {
				return nil, a.err
			}
			first = cmp.Or(first, a.err)
			failed++
		}
	}
	return nil, tentative{first}
}

func (b *broker) fetchMetadata(ctx context.Context) (*metadata, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: new(b.client.Name())}}
	reply, err := request.RequestWith(ctx, b)
	if err != nil {
		return nil, err
	}
	if len(reply.Topics) != 1 || len(reply.Brokers) == 0 {
		return nil, b.client.translate(b.address, errors.New("it does not know its cluster yet"))
	}
	t := reply.Topics[0]
	if err := b.codeError(t.ErrorCode); err != nil && !errors.Is(err, kafkago.UnknownTopicOrPartition) {
		return nil, err
	}
	found := &metadata{from: b.address, at: time.Now(), id: t.TopicID}
	addresses := map[int32]string{}
	for _, node := range reply.Brokers {
		addresses[node.NodeID] = net.JoinHostPort(node.Host, strconv.Itoa(int(node.Port)))
		found.brokers = append(found.brokers, addresses[node.NodeID])
	}
	slices.SortFunc(t.Partitions, func(x, y kmsg.MetadataResponseTopicPartition) int { return cmp.Compare(x.Partition, y.Partition) })
	for _, p := range t.Partitions {
		found.leaders = append(found.leaders, leader{addresses[p.Leader], p.LeaderEpoch})
		found.replicas = min(cmp.Or(found.replicas, len(p.Replicas)), len(p.Replicas))
	}
	return found, nil
}

// find returns the metadata of whichever topic has the name.
func (c *Client) find(ctx context.Context) (*metadata, error) {
	meta, err := c.fetchMetadata(ctx)
	if err != nil {
		return nil, err
	}
	if len(meta.leaders) > 0 {
		c.seen.Store(true)
		return meta, nil
	}
	err = fault.Mark(topic.ErrNotFound, "topic %q does not exist", c.Name())
	if c.seen.Load() {
		return nil, tentative{err}
	}
	return nil, err
}

// findOriginal returns the metadata of the topic that this client first saw, whose
// offsets its caller may hold.
func (c *Client) findOriginal(ctx context.Context) (*metadata, error) {
	meta, err := c.find(ctx)
	if err != nil || meta.id == uuid.Nil {
		return meta, err
	}
	c.firstID.CompareAndSwap(nil, &meta.id)
	if *c.firstID.Load() != meta.id {
		return nil, c.idChanged()
	}
	return meta, nil
}

// withMetadata calls attempt with fresh metadata until it succeeds, through a failover.
func withMetadata[T any](ctx context.Context, c *Client, attempt func(*metadata) (T, error)) (result T, err error) {
	err = failover.retry(ctx, func() error {
		meta, err := c.findOriginal(ctx)
		if err == nil {
			result, err = attempt(meta)
		}
		return err
	})
	return result, err
}
