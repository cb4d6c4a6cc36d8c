package kafka

import (
	"cmp"
	"context"
	"errors"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"golang.org/x/sync/errgroup"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

const (
	batchBytes = 512 << 10
	// produceTimeout gives the replicas 30 s, as Java's client does. The leader has already stored
	// the batch during that wait, so giving up sooner and retrying would store it twice.
	produceTimeout = time.Minute
)

// Message is a record to publish.
type Message struct {
	Key, Value []byte
	Headers    []topic.Header
}

// Place is where a message was stored.
type Place struct {
	Partition int
	Offset    int64
	Recorded  int64 // the timestamp that readers see, in Unix milliseconds
}

// Ping connects, and fails if the topic does not exist or the credentials are wrong.
func (c *Client) Ping(ctx context.Context) error {
	return failover.Retry(ctx, func() error {
		_, err := c.find(ctx, 0)
		return err
	})
}

// Produce appends the messages, each key's in the order given, to the partitions
// that Java's producer would choose. It returns their places once every replica
// in sync has them, and tries each batch again for up to retryFor.
//
// After an error some may be stored, and after a retry some may be stored twice.
func (c *Client) Produce(ctx context.Context, messages []Message, retryFor time.Duration) ([]Place, error) {
	p := producer{c, topic.Patience{Transient: retryFor, Unconfirmed: retryFor}, messages, make([]Place, len(messages))}
	var meta *metadata
	err := p.patience.Retry(ctx, func() (err error) {
		meta, err = c.find(ctx, metadataTTL)
		return err
	})
	if err != nil {
		return nil, err
	}
	partitions, queues := meta.partitions(), map[int][]int{}
	for i, m := range messages {
		partition := kafkago.Murmur2Balancer{}.Balance(kafkago.Message{Key: m.Key}, partitions...)
		queues[partition] = append(queues[partition], i)
	}
	senders, ctx := errgroup.WithContext(ctx)
	senders.SetLimit(16)
	for partition, queue := range queues {
		senders.Go(func() error { return p.send(ctx, partition, queue) })
	}
	return p.places, senders.Wait()
}

type producer struct {
	client   *Client
	patience topic.Patience
	messages []Message
	places   []Place
}

// send stores a queue of messages, given by their indexes, batch by batch.
func (p producer) send(ctx context.Context, partition int, queue []int) error {
	for limit := batchBytes; len(queue) > 0; {
		n, maxAge := 0, metadataTTL
		for size := 0; n < len(queue) && size < limit; n++ {
			size += p.messages[queue[n]].size()
		}
		err := p.patience.Retry(ctx, func() error {
			leader, err := p.client.findLeader(ctx, partition, maxAge)
			if err == nil {
				err = p.write(ctx, partition, leader, queue[:n])
			}
			maxAge = 0 // a retry asks for fresh metadata
			return err
		})
		switch {
		case n > 1 && (errors.Is(err, kafkago.MessageSizeTooLarge) || errors.Is(err, kafkago.RecordListTooLarge)):
			limit /= 2 // the topic's limit is below Kafka's default
		case err != nil:
			return err
		default:
			queue = queue[n:]
		}
	}
	return nil
}

func (m Message) size() int {
	size := 16 + len(m.Key) + len(m.Value) // with its framing
	for _, h := range m.Headers {
		size += len(h.Key) + len(h.Value)
	}
	return size
}

func (c *Client) findLeader(ctx context.Context, partition int, maxAge time.Duration) (string, error) {
	meta, err := c.find(ctx, maxAge)
	if err != nil {
		return "", err
	}
	if meta.leaders[partition].address == "" {
		return "", c.translate(meta.from, kafkago.LeaderNotAvailable)
	}
	return meta.leaders[partition].address, nil
}

// write makes one attempt to store a batch.
func (p producer) write(ctx context.Context, partition int, leader string, batch []int) error {
	// A broker does not read from a client that is over its quota, and so would look dead.
	if err := fault.Sleep(ctx, time.Until(time.UnixMilli(p.client.quotaEnds.Load()))); err != nil {
		return err
	}
	// Wait for a slow leader, but give up if it was replaced or if the whole cluster is silent.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for fault.Sleep(ctx, heartbeat) == nil {
			if now, _ := p.client.findLeader(ctx, partition, heartbeat); now != leader {
				cancel(context.DeadlineExceeded)
			}
		}
	}()
	records, now := make([]kafkago.Record, len(batch)), time.Now()
	for i, index := range batch {
		m := p.messages[index]
		records[i] = kafkago.Record{Time: now, Key: kafkago.NewBytes(m.Key), Value: kafkago.NewBytes(m.Value)}
		for _, h := range m.Headers {
			records[i].Headers = append(records[i].Headers, kafkago.Header(h))
		}
	}
	return p.client.call(leader, produceTimeout, func(api *kafkago.Client) error {
		reply, err := api.Produce(ctx, &kafkago.ProduceRequest{
			Topic: p.client.Name(), Partition: partition, RequiredAcks: kafkago.RequireAll,
			Records: kafkago.NewRecordReader(records...),
		})
		if err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		if reply.Throttle > 0 {
			p.client.quotaEnds.Store(time.Now().Add(reply.Throttle).UnixMilli())
		}
		for i, index := range batch {
			p.places[index] = Place{partition, reply.BaseOffset + int64(i), cmp.Or(reply.LogAppendTime, now).UnixMilli()}
		}
		return reply.Error
	})
}
