package kafka

import (
	"context"
	"errors"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"golang.org/x/sync/errgroup"

	"github.com/vesselprojector/vessel-projector/internal/topic"
)

const batchBytes = 512 << 10

// Message is a record to publish.
type Message struct {
	Key, Value []byte
	Headers    []topic.Header
}

// Place is where a message was stored.
type Place struct {
	Partition int
	Offset    int64
}

// Ping connects, and fails if the topic does not exist or the credentials are wrong.
func (c *Client) Ping(ctx context.Context) error {
	return failover.retry(ctx, func() error {
		_, err := c.find(ctx)
		return err
	})
}

// Produce appends the messages, each key's in the order given, to the partitions
// that Java's producer would choose. It returns their places once every replica
// in sync has them, and tries each batch again for up to retryFor.
//
// After an error some may be stored, and after a retry some may be stored twice.
func (c *Client) Produce(ctx context.Context, messages []Message, retryFor time.Duration) ([]Place, error) {
	p := producer{c, retryPolicy{retryFor, retryFor}, messages, make([]Place, len(messages))}
	meta := c.latest.Load()
	if meta == nil || len(meta.leaders) == 0 || time.Since(meta.at) > metadataTTL {
		err := p.retryPolicy.retry(ctx, func() (err error) {
			meta, err = c.find(ctx)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	partitions := make([]int, len(meta.leaders))
	for i := range partitions {
		partitions[i] = i
	}
	queues := map[int][]int{}
	for i, m := range messages {
		partition := kafkago.Murmur2Balancer{}.Balance(kafkago.Message{Key: m.Key}, partitions...)
		queues[partition] = append(queues[partition], i)
	}
	senders, ctx := errgroup.WithContext(ctx)
	senders.SetLimit(16)
	for partition, queue := range queues {
		senders.Go(func() error { return p.send(ctx, partition, meta.leaders[partition].address, queue) })
	}
	if err := senders.Wait(); err != nil {
		return nil, err
	}
	return p.places, nil
}

type producer struct {
	client      *Client
	retryPolicy retryPolicy
	messages    []Message
	places      []Place
}

// send stores a queue of messages, given by their indexes, batch by batch.
func (p producer) send(ctx context.Context, partition int, leader string, queue []int) error {
	for limit := batchBytes; len(queue) > 0; {
		n := 0
		for size := 0; n < len(queue) && size < limit; n++ {
			size += p.messages[queue[n]].size()
		}
		err := p.retryPolicy.retry(ctx, func() error {
			if leader == "" {
				meta, err := p.client.find(ctx)
				if err != nil {
					return err
				}
				if partition >= len(meta.leaders) || meta.leaders[partition].address == "" {
					return p.client.translate(meta.from, kafkago.LeaderNotAvailable)
				}
				leader = meta.leaders[partition].address
			}
			err := p.client.call(ctx, leader, func(ctx context.Context, api *kafkago.Client) error {
				return p.write(ctx, api, partition, queue[:n])
			})
			if err != nil {
				leader = ""
			}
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

func (p producer) write(ctx context.Context, api *kafkago.Client, partition int, batch []int) error {
	records, now := make([]kafkago.Record, len(batch)), time.Now()
	for i, index := range batch {
		m := p.messages[index]
		records[i] = kafkago.Record{Time: now, Key: kafkago.NewBytes(m.Key), Value: kafkago.NewBytes(m.Value)}
		for _, h := range m.Headers {
			records[i].Headers = append(records[i].Headers, kafkago.Header(h))
		}
	}
	reply, err := api.Produce(ctx, &kafkago.ProduceRequest{
		Topic: p.client.Name(), Partition: partition, RequiredAcks: kafkago.RequireAll, Records: kafkago.NewRecordReader(records...),
	})
	if err != nil {
		return err
	}
	for i, index := range batch {
		p.places[index] = Place{partition, reply.BaseOffset + int64(i)}
	}
	return reply.Error
}
