// Package kafka is a topic on Apache Kafka: it reads the committed records in
// order, shares out the partitions, publishes, and makes the topic.
//
// kafka-go keeps the group, administers and publishes. franz-go reads, since
// kafka-go's reader delivers aborted records.
package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

const (
	clientID       = "vessel-projector"
	requestTimeout = 7 * time.Second
	metadataTTL    = 3 * time.Second
)

// Config says how to reach a topic.
type Config struct {
	Brokers []string // host:port; the others are learnt from whichever answers
	Topic   string
	TLS     *tls.Config    // nil for none
	Login   sasl.Mechanism // nil for none; see [PasswordLogin], and packages oauth and mskiam
	// MaxInflatedBytes bounds a compressed batch once it is decompressed. The default
	// is 32 MiB. Reading stops at a larger batch, with [ErrInflated].
	MaxInflatedBytes int
}

// Client speaks to the brokers about one topic. It is safe for concurrent use,
// and works again after an outage. It reads only the first topic that it finds under the
// name: once that is re-created, reads fail with [topic.ErrReplaced].
type Client struct {
	config       Config
	ctx          context.Context // ends at Close
	cancel       context.CancelFunc
	driver       *kgo.Client // for metadata and bounds
	decompressor kgo.Decompressor
	transport    *kafkago.Transport
	latest       atomic.Pointer[metadata]
	seen         atomic.Bool // whether the topic was ever there
	firstID      atomic.Pointer[uuid.UUID]
	quotaEnds    atomic.Int64 // when publishing may go on, in Unix milliseconds
}

var _ topic.Log = (*Client)(nil)

// New checks the configuration. It does not connect.
func New(config Config) (*Client, error) {
	if len(config.Brokers) == 0 || config.Topic == "" {
		return nil, fault.Permanent("Kafka needs at least one broker and a topic")
	}
	config.MaxInflatedBytes = cmp.Or(config.MaxInflatedBytes, 32<<20)
	c := &Client{config: config}
	driver, err := c.newDriver(config.Brokers, kgo.RequestRetries(0), kgo.MaxDecompressBatchBytes(config.MaxInflatedBytes))
	if err != nil {
		return nil, fault.Permanent("the Kafka settings are not valid: %v", err)
	}
	c.driver, c.decompressor = driver, driver.OptValue(kgo.WithDecompressor).(kgo.Decompressor)
	c.transport = &kafkago.Transport{
		ClientID: clientID, Dial: c.dial, DialTimeout: requestTimeout,
		MetadataTTL: metadataTTL, MetadataTopics: []string{config.Topic},
	}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	return c, nil
}

func (c *Client) newDriver(seeds []string, options ...kgo.Opt) (*kgo.Client, error) {
	options = append([]kgo.Opt{
		kgo.SeedBrokers(seeds...), kgo.Dialer(c.connect), kgo.ClientID(clientID),
		kgo.RequestTimeoutOverhead(requestTimeout), kgo.DisableClientMetrics(),
	}, options...)
	if c.config.Login != nil {
		options = append(options, kgo.SASL(c.config.Login))
	}
	return kgo.NewClient(options...)
}

// Name returns the topic's name.
func (c *Client) Name() string { return c.config.Topic }

// Close ends the connections. Close the members first, so that they can leave their groups.
func (c *Client) Close() {
	c.cancel()
	c.driver.Close()
	c.transport.CloseIdleConnections()
}

// call makes a request with kafka-go. The address must be a live broker's, because kafka-go learns
// of the cluster only from there. kafka-go gives the broker half of the timeout to do the work.
func (c *Client) call(address string, timeout time.Duration, request func(*kafkago.Client) error) error {
	err := request(&kafkago.Client{Addr: kafkago.TCP(address), Transport: c.transport, Timeout: timeout})
	if err != nil {
		c.transport.CloseIdleConnections() // this also makes kafka-go forget the leaders
	}
	if code, ok := errors.AsType[kafkago.Error](err); ok && !kerr.IsRetriable(kerr.ErrorForCode(int16(code))) {
		return fault.Permanent("%w", c.translate(address, err)) // the broker would only refuse again
	}
	return c.translate(address, err)
}
