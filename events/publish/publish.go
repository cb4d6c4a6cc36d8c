// Package publish sends vessel events to Kafka, for upstream Go services.
//
// Events are checked before they are sent, keyed by vessel with the partitioner
// of Kafka's Java client, and acknowledged by every replica in sync. A call
// sends at once: to fill batches, pass it many events.
package publish

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/kafka"
)

// ErrNoTopic matches the error of a topic that does not exist. A publisher
// never creates one.
var ErrNoTopic = kafka.ErrNoTopic

// Config says where to publish.
type Config struct {
	Brokers []string    // host:port
	Topic   string      // default "vessel-events"
	TLS     *tls.Config // nil for none
	SASL    SASL
	// RetryFor is how long Publish waits for a broker that is down, if its
	// context allows. The default is 30 s.
	RetryFor time.Duration
}

// SASL is a user's credentials. The zero value is none.
type SASL struct {
	Mechanism string // "plain", "scram-sha-256" or "scram-sha-512"
	Username  string
	Password  string `json:"-"`
}

// Format keeps the password out of logs.
func (s SASL) Format(f fmt.State, _ rune) { fmt.Fprintf(f, "{%s %s}", s.Mechanism, s.Username) }

// Publisher publishes to one topic. It is safe for concurrent use.
type Publisher struct {
	client   *kafka.Client
	retryFor time.Duration
}

// Open connects, and fails if the topic does not exist or the credentials are wrong.
func Open(ctx context.Context, config Config) (*Publisher, error) {
	client, err := kafka.New(kafka.Config{
		Brokers: config.Brokers, Topic: cmp.Or(config.Topic, "vessel-events"), TLS: config.TLS,
		Mechanism: config.SASL.Mechanism, Username: config.SASL.Username, Password: config.SASL.Password,
	})
	if err != nil {
		return nil, err
	}
	if _, err := client.Partitions(ctx); err != nil {
		client.Close()
		return nil, err
	}
	return &Publisher{client: client, retryFor: cmp.Or(config.RetryFor, 30*time.Second)}, nil
}

// Close ends the connections. Nothing is buffered, so nothing is lost.
func (p *Publisher) Close() { p.client.Close() }

// Check returns the [*events.FieldError] for which [Publisher.Publish] would
// refuse the event now, if any. It needs no broker.
func Check(e events.Event) error {
	_, err := encode(e)
	return err
}

func encode(e events.Event) ([]byte, error) {
	value, err := e.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return value, e.CheckClock(time.Now())
}

// Publish sends the events, each vessel's in the order given, and returns a
// receipt for each.
//
// If any event is invalid, none is sent. After any other error some may have
// been stored; publishing them all again is safe.
func (p *Publisher) Publish(ctx context.Context, batch ...events.Event) ([]events.Receipt, error) {
	messages := make([]kafka.Message, len(batch))
	for i, e := range batch {
		value, err := encode(e)
		if err != nil {
			return nil, fmt.Errorf("event %d of %d: %w", i+1, len(batch), err)
		}
		messages[i] = kafka.Message{Key: []byte(e.Subject.String()), Value: value}
	}
	var partitions int
	err := p.retry(ctx, func() (err error) {
		partitions, err = p.client.Partitions(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}

	receipts := make([]events.Receipt, len(batch))
	queues := make([]queue, partitions)
	partitionOf := kafka.Partitioner(partitions)
	for i, m := range messages {
		q := &queues[partitionOf(m.Key)]
		q.messages, q.receipts = append(q.messages, m), append(q.receipts, &receipts[i])
	}
	senders, ctx := errgroup.WithContext(ctx)
	senders.SetLimit(16)
	for partition, q := range queues {
		if len(q.messages) > 0 {
			senders.Go(func() error { return p.send(ctx, partition, q) })
		}
	}
	if err := senders.Wait(); err != nil {
		return nil, err
	}
	return receipts, nil
}

// queue is one partition's messages, and where their receipts go.
type queue struct {
	messages []kafka.Message
	receipts []*events.Receipt
}

func (p *Publisher) send(ctx context.Context, partition int, q queue) error {
	for limit := 512 << 10; len(q.messages) > 0; {
		n := 0
		for size := 0; n < len(q.messages) && size < limit; n++ {
			size += len(q.messages[n].Key) + len(q.messages[n].Value)
		}
		var first int64
		err := p.retry(ctx, func() (err error) {
			first, err = p.client.Produce(ctx, partition, q.messages[:n])
			return err
		})
		if errors.Is(err, kafka.ErrTooLarge) && n > 1 {
			limit /= 2 // the topic's limit is below Kafka's default
			continue
		}
		if err != nil {
			return err
		}
		for i, receipt := range q.receipts[:n] {
			*receipt = events.Receipt{Topic: p.client.Topic, Partition: partition, Offset: first + int64(i)}
		}
		q = queue{q.messages[n:], q.receipts[n:]}
	}
	return nil
}

func (p *Publisher) retry(ctx context.Context, attempt func() error) error {
	deadline, wait := time.Now().Add(p.retryFor), fault.Backoff(time.Second)
	for {
		err := attempt()
		if err == nil || errors.Is(err, fault.ErrPermanent) || time.Now().After(deadline) {
			return err
		}
		if ended := fault.Sleep(ctx, wait.NextBackOff()); ended != nil {
			return fmt.Errorf("%w, after: %w", ended, err)
		}
	}
}
