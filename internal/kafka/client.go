// Package kafka reads a topic's committed records, in order, and does the
// little else that the product needs of a broker.
//
// It has a fetch loop of its own because kafka-go's Reader delivers aborted
// records and jumps a retention gap in silence.
package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"

	"github.com/vesselprojector/vessel-projector/internal/fault"
)

const (
	clientID       = "vessel-projector"
	dialTimeout    = 3 * time.Second
	requestTimeout = 10 * time.Second
	metadataTTL    = 3 * time.Second
)

// Config says how to reach a topic.
type Config struct {
	Brokers []string
	Topic   string
	TLS     *tls.Config // nil for none
	// Mechanism is "plain", "scram-sha-256", "scram-sha-512", or empty for no SASL.
	Mechanism, Username, Password string
}

// Client speaks to the brokers about one topic. It is safe for concurrent use,
// and outlives outages.
type Client struct {
	Topic string

	config    Config
	transport *kafkago.Transport
	api       *kafkago.Client
	firstID   atomic.Pointer[uuid.UUID] // of the topic
}

// New checks the configuration. It does not connect.
func New(config Config) (*Client, error) {
	if len(config.Brokers) == 0 || config.Topic == "" {
		return nil, fault.Permanent("Kafka needs at least one broker and a topic")
	}
	mechanism, err := config.mechanism()
	if err != nil {
		return nil, err
	}
	transport := &kafkago.Transport{
		ClientID: clientID, DialTimeout: dialTimeout, MetadataTTL: metadataTTL, MetadataTopics: []string{config.Topic},
		TLS: config.TLS, SASL: mechanism,
	}
	api := &kafkago.Client{Addr: kafkago.TCP(config.Brokers...), Timeout: requestTimeout, Transport: transport}
	return &Client{Topic: config.Topic, config: config, transport: transport, api: api}, nil
}

func (c Config) mechanism() (sasl.Mechanism, error) {
	name := strings.ToLower(c.Mechanism)
	switch {
	case name == "" && c.Username == "" && c.Password == "":
		return nil, nil
	case name == "" || c.Username == "" || c.Password == "":
		return nil, fault.Permanent("SASL for Kafka needs all of a mechanism, a user name and a password")
	case name == "plain":
		return plain.Mechanism{Username: c.Username, Password: c.Password}, nil
	}
	algorithm, ok := map[string]scram.Algorithm{"scram-sha-256": scram.SHA256, "scram-sha-512": scram.SHA512}[name]
	if !ok {
		return nil, fault.Permanent("SASL mechanism %q is none of plain, scram-sha-256 and scram-sha-512", c.Mechanism)
	}
	mechanism, err := scram.Mechanism(algorithm, c.Username, c.Password)
	if err != nil { // its text would quote the password
		return nil, fault.Permanent("the Kafka user name or password has a character that SCRAM forbids")
	}
	return mechanism, nil
}

// Close ends the connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// ErrNoTopic marks a topic that does not exist.
var ErrNoTopic = errors.New("no such topic")

// translate turns the driver's errors into this package's, in one place.
func (c *Client) translate(err error) error {
	var code kafkago.Error
	errors.As(err, &code)
	switch code {
	case 0:
		err = fault.Handshake(err, c.config.TLS != nil)
	case kafkago.UnknownTopicOrPartition:
		return fault.Mark(ErrNoTopic, `topic %q does not exist; check --topic, or run "projector create-topic"`, c.Topic)
	case kafkago.InvalidTopic:
		return fault.Permanent("topic name %q must be up to 249 letters, digits, dots, dashes and underscores", c.Topic)
	case kafkago.SASLAuthenticationFailed:
		err = fault.Permanent("SASL authentication failed: wrong user name or password")
	case kafkago.UnsupportedSASLMechanism, kafkago.IllegalSASLState:
		err = fault.Permanent("this listener does not offer the SASL mechanism %s", c.config.Mechanism)
	case kafkago.TopicAuthorizationFailed, kafkago.GroupAuthorizationFailed, kafkago.ClusterAuthorizationFailed:
		return fault.Permanent("Kafka refused: %s, for topic %q; grant this user the ACLs in the manual", code.Title(), c.Topic)
	default:
		// The driver's own text runs to a paragraph.
		return fault.Mark(code, "from Kafka, for topic %q: %s (error %d)", c.Topic, code.Title(), int(code))
	}
	return fmt.Errorf("cannot reach Kafka at %s: %w", strings.Join(c.config.Brokers, ","), err)
}

// metadata comes from the transport's cache. It must precede the first fetch,
// which would report a wrong password as a missing topic.
func (c *Client) metadata(ctx context.Context) (*kafkago.MetadataResponse, error) {
	reply, err := c.api.Metadata(ctx, &kafkago.MetadataRequest{Topics: []string{c.Topic}})
	if err != nil {
		return nil, c.translate(err)
	}
	return reply, nil
}
