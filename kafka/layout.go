package kafka

import (
	"cmp"
	"context"
	"errors"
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

// hedge is how long one broker has to answer before another is asked too.
const hedge = 250 * time.Millisecond

// layout is one broker's word on the cluster and the topic.
type layout struct {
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

// describe returns the first answer of any broker, discovered or configured.
func (c *Client) describe(ctx context.Context, over *links) (*layout, error) {
	var addresses []string
	if known := c.latest.Load(); known != nil {
		// In any order, so that a broker which is cut off from the rest is not believed for long.
		addresses = slices.Clone(known.brokers)
		rand.Shuffle(len(addresses), func(i, j int) { addresses[i], addresses[j] = addresses[j], addresses[i] })
	}
	for _, address := range c.config.Brokers {
		if !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	type answer struct {
		layout *layout
		err    error
	}
	answers := make(chan answer, len(addresses))
	var first error
	for asked, failed := 0, 0; failed < len(addresses); {
		if asked < len(addresses) {
			link := over.to(addresses[asked])
			asked++
			go func() {
				l, err := link.describe(ctx)
				answers <- answer{l, err}
			}()
		}
		select {
		case <-time.After(hedge):
		case a := <-answers:
			if a.err == nil {
				c.latest.Store(a.layout)
			}
			if a.err == nil || hopeless(a.err) {
				return a.layout, a.err
			}
			first = cmp.Or(first, a.err)
			failed++
		}
	}
	return nil, doubt{first}
}

func (l *link) describe(ctx context.Context) (*layout, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: new(l.client.Name())}}
	reply, err := request.RequestWith(ctx, l)
	if err != nil {
		return nil, err
	}
	if len(reply.Topics) != 1 || len(reply.Brokers) == 0 {
		return nil, l.client.translate(l.address, errors.New("it does not know its cluster yet"))
	}
	t := reply.Topics[0]
	if err := l.refusal(t.ErrorCode); err != nil && !errors.Is(err, kafkago.UnknownTopicOrPartition) {
		return nil, err
	}
	found := &layout{from: l.address, at: time.Now(), id: t.TopicID}
	addresses := map[int32]string{}
	for _, b := range reply.Brokers {
		addresses[b.NodeID] = net.JoinHostPort(b.Host, strconv.Itoa(int(b.Port)))
		found.brokers = append(found.brokers, addresses[b.NodeID])
	}
	slices.SortFunc(t.Partitions, func(a, b kmsg.MetadataResponseTopicPartition) int { return cmp.Compare(a.Partition, b.Partition) })
	for _, p := range t.Partitions {
		found.leaders = append(found.leaders, leader{addresses[p.Leader], p.LeaderEpoch})
		found.replicas = min(cmp.Or(found.replicas, len(p.Replicas)), len(p.Replicas))
	}
	return found, nil
}

// find returns the layout of whichever topic has the name.
func (c *Client) find(ctx context.Context) (*layout, error) {
	l, err := c.describe(ctx, c.links)
	if err != nil {
		return nil, err
	}
	if len(l.leaders) > 0 {
		c.seen.Store(true)
		return l, nil
	}
	err = fault.Mark(topic.ErrNotFound, "topic %q does not exist", c.Name())
	if c.seen.Load() {
		return nil, doubt{err}
	}
	return nil, err
}

// locate returns the layout of the topic that this client first saw, whose
// offsets its caller may hold.
func (c *Client) locate(ctx context.Context) (*layout, error) {
	l, err := c.find(ctx)
	if err != nil || l.id == uuid.Nil {
		return l, err
	}
	c.firstID.CompareAndSwap(nil, &l.id)
	if *c.firstID.Load() != l.id {
		return nil, c.replaced("its id has changed since this process began")
	}
	return l, nil
}

// withLayout calls attempt with a fresh layout until it succeeds, through a failover.
func withLayout[T any](ctx context.Context, c *Client, attempt func(*layout) (T, error)) (result T, err error) {
	err = failover.retry(ctx, func() error {
		l, err := c.locate(ctx)
		if err == nil {
			result, err = attempt(l)
		}
		return err
	})
	return result, err
}
