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

	"github.com/twmb/franz-go/pkg/sasl"
	"go.opentelemetry.io/otel/propagation"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/kafka"
)

// ErrNoTopic matches the error of a topic that does not exist. A publisher
// never creates one.
var ErrNoTopic = topic.ErrNotFound

// Config says where to publish.
type Config struct {
	Brokers []string    // host:port
	Topic   string      // default "vessel-events"
	TLS     *tls.Config // nil for none
	SASL    SASL
	// Login is used instead of SASL for a mechanism with no password. Packages
	// kafka/oauth and kafka/mskiam make such a login, and any franz-go mechanism will do.
	Login sasl.Mechanism `json:"-"`
	// RetryFor is how long Publish waits for a broker that is down, if its
	// context allows. The default is 30 s. Slow replicas always get 30 s.
	RetryFor time.Duration
	// Now is the clock. An event dated far ahead of it is refused. The default is [time.Now].
	Now func() time.Time `json:"-"`
}

// SASL is a user's credentials. The zero value is none.
type SASL struct {
	Mechanism string // "plain", "scram-sha-256" or "scram-sha-512"
	Username  string
	Password  string `json:"-"`
}

// Format keeps the password out of logs.
func (s SASL) Format(f fmt.State, _ rune) { fmt.Fprintf(f, "{%s %s}", s.Mechanism, s.Username) }

func (c Config) login() (sasl.Mechanism, error) {
	switch {
	case c.Login == nil:
		return kafka.PasswordLogin(c.SASL.Mechanism, c.SASL.Username, c.SASL.Password)
	case c.SASL != SASL{}:
		return nil, errors.New("both SASL and Login are set; keep one")
	}
	return c.Login, nil
}

// Publisher publishes to one topic. It is safe for concurrent use.
type Publisher struct {
	client   *kafka.Client
	retryFor time.Duration
	now      func() time.Time
}

// Open connects, and fails if the topic does not exist or the credentials are wrong.
func Open(ctx context.Context, config Config) (*Publisher, error) {
	login, err := config.login()
	if err != nil {
		return nil, err
	}
	client, err := kafka.New(kafka.Config{
		Brokers: config.Brokers, Topic: cmp.Or(config.Topic, "vessel-events"), TLS: config.TLS, Login: login,
	})
	if err != nil {
		return nil, err
	}
	if err := client.Ping(ctx); err != nil {
		client.Close()
		return nil, err
	}
	if config.Now == nil {
		config.Now = time.Now
	}
	return &Publisher{client: client, retryFor: cmp.Or(config.RetryFor, 30*time.Second), now: config.Now}, nil
}

// Close ends the connections. Nothing is buffered, so nothing is lost.
func (p *Publisher) Close() { p.client.Close() }

// Check returns the [*events.FieldError] for which [Publisher.Publish] would
// refuse the event now, if any. It needs no broker.
func Check(e events.Event) error {
	_, err := encode(e, time.Now())
	return err
}

func encode(e events.Event, now time.Time) ([]byte, error) {
	value, err := e.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return value, e.CheckClock(now)
}

// Publish sends the events, each vessel's in the order given, and returns a
// receipt for each. An event with no traceparent extension gets that of the
// OpenTelemetry span in ctx, if there is one.
//
// If any event is invalid, none is sent. After any other error some may have
// been stored; publishing them all again is safe.
func (p *Publisher) Publish(ctx context.Context, batch ...events.Event) ([]events.Receipt, error) {
	messages := make([]kafka.Message, len(batch))
	traced := tracer(ctx)
	headers := []topic.Header{{Key: "content-type", Value: []byte(events.ContentType)}}
	for i, e := range batch {
		value, err := encode(traced(e), p.now())
		if err != nil {
			return nil, fmt.Errorf("event %d of %d: %w", i+1, len(batch), err)
		}
		messages[i] = kafka.Message{Key: []byte(e.Subject.String()), Value: value, Headers: headers}
	}
	stored, err := p.client.Produce(ctx, messages, p.retryFor)
	if err != nil {
		return nil, err
	}
	receipts := make([]events.Receipt, len(stored))
	for i, at := range stored {
		receipts[i] = events.Receipt{
			Topic: p.client.Name(), Partition: at.Partition, Offset: at.Offset, Recorded: at.Recorded,
		}
	}
	return receipts, nil
}

// tracer returns a function that gives an event the trace of ctx, unless the event has its own.
func tracer(ctx context.Context) func(events.Event) events.Event {
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return func(e events.Event) events.Event {
		if len(carrier) > 0 && e.Extensions.Get("traceparent") == "" {
			for name, value := range carrier {
				e.Extensions = e.Extensions.With(name, value)
			}
		}
		return e
	}
}
