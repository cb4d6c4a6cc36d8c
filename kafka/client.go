// Package kafka is a topic on Apache Kafka: it reads the committed records in
// order, shares out the partitions, publishes, and makes the topic.
//
// kafka-go keeps the group, administers and publishes. franz-go fetches, by its
// requests and its batch decoder. Its whole consumer would not do: it says
// nothing of an idle or stalled partition, and stops at an oversized batch.
package kafka

import (
	"context"
	"crypto/tls"
	"hash/maphash"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

const (
	clientID       = "vessel-projector"
	requestTimeout = 7 * time.Second
	metadataTTL    = 3 * time.Second
	sparePools     = 4 // a scan has about as many readers at once
)

// Config says how to reach a topic.
type Config struct {
	Brokers []string // host:port; the others are learnt from whichever answers
	Topic   string
	TLS     *tls.Config    // nil for none
	Login   sasl.Mechanism // nil for none; see [PasswordLogin], and packages oauth and mskiam
}

// Client speaks to the brokers about one topic. It is safe for concurrent use,
// and outlives outages. It reads only the first topic that it finds under the
// name: once that is re-created, reads fail with [topic.ErrReplaced].
type Client struct {
	config    Config
	options   []kgo.Opt
	transport *kafkago.Transport
	pool      *brokerPool
	spare     chan *brokerPool
	seed      maphash.Seed // picks the brokers that this client asks for metadata
	latest    atomic.Pointer[metadata]
	seen      atomic.Bool // whether the topic was ever there
	firstID   atomic.Pointer[uuid.UUID]
}

var _ topic.Log = (*Client)(nil)

// New checks the configuration. It does not connect.
func New(config Config) (*Client, error) {
	if len(config.Brokers) == 0 || config.Topic == "" {
		return nil, fault.Permanent("Kafka needs at least one broker and a topic")
	}
	c := &Client{
		config: config, spare: make(chan *brokerPool, sparePools), seed: maphash.MakeSeed(),
		options: []kgo.Opt{
			kgo.ClientID(clientID), kgo.DialTimeout(requestTimeout), kgo.RequestTimeoutOverhead(requestTimeout), kgo.DisableClientMetrics(),
		},
		transport: &kafkago.Transport{
			ClientID: clientID, DialTimeout: requestTimeout, MetadataTTL: metadataTTL, MetadataTopics: []string{config.Topic},
		},
	}
	if config.TLS != nil {
		c.options = append(c.options, kgo.DialTLSConfig(config.TLS))
	}
	if config.Login != nil {
		c.options = append(c.options, kgo.SASL(config.Login))
	}
	c.transport.Dial = c.dial
	c.pool = c.newPool(context.Background())
	return c, nil
}

// Name returns the topic's name.
func (c *Client) Name() string { return c.config.Topic }

// Close ends the connections. Close the members first, so that they can leave their groups.
func (c *Client) Close() {
	c.pool.close()
	c.transport.CloseIdleConnections()
}

// call makes a request with kafka-go, which learns of the cluster only from the
// address that it is given, and so must be given a live one.
func (c *Client) call(ctx context.Context, address string, request func(context.Context, *kafkago.Client) error) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err := request(ctx, &kafkago.Client{Addr: kafkago.TCP(address), Transport: c.transport})
	if err == nil {
		return nil
	}
	c.transport.CloseIdleConnections() // and with them its idea of who leads
	return markNonRetriable(c.translate(address, err))
}
