package kafka

import (
	"context"
	"errors"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/vesselprojector/vessel-projector/internal/fault"
)

// Message is a record to publish.
type Message struct{ Key, Value []byte }

// Partitioner returns the function from key to partition that Java's producer uses.
func Partitioner(partitions int) func(key []byte) int {
	all := make([]int, partitions)
	for i := range all {
		all[i] = i
	}
	return func(key []byte) int { return kafkago.Murmur2Balancer{}.Balance(kafkago.Message{Key: key}, all...) }
}

// Produce appends messages to a partition as one batch, and returns the offset
// of the first once all the replicas in sync have it.
func (c *Client) Produce(ctx context.Context, partition int, messages []Message) (int64, error) {
	records, now := make([]kafkago.Record, len(messages)), time.Now()
	for i, m := range messages {
		records[i] = kafkago.Record{Time: now, Key: kafkago.NewBytes(m.Key), Value: kafkago.NewBytes(m.Value)}
	}
	reply, err := c.api.Produce(ctx, &kafkago.ProduceRequest{
		Topic: c.Topic, Partition: partition, RequiredAcks: kafkago.RequireAll, Records: kafkago.NewRecordReader(records...),
	})
	if err == nil {
		err = reply.Error
	}
	if err == nil {
		return reply.BaseOffset, nil
	}
	var code kafkago.Error
	if errors.As(err, &code) && !code.Temporary() {
		return 0, fault.Permanent("%w", c.translate(err))
	}
	return 0, c.translate(err)
}

// ErrTooLarge matches a batch above the topic's max.message.bytes.
const ErrTooLarge = kafkago.MessageSizeTooLarge
