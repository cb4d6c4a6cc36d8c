package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

var (
	// ErrInflated matches the error of a batch that is beyond [Config.MaxInflatedBytes].
	ErrInflated = errors.New("a batch is too large once decompressed")
	// ErrReplication matches a request for more replicas than there are brokers.
	ErrReplication = errors.New("too many replicas")
)

// translate turns both drivers' errors into this package's, in one place. An
// error code stays matchable as a [kafkago.Error].
func (c *Client) translate(address string, err error) error {
	if err == nil {
		return nil
	}
	code, _ := errors.AsType[kafkago.Error](err)
	if franz, ok := errors.AsType[*kerr.Error](err); ok {
		code = kafkago.Error(franz.Code)
	}
	aboutSASL := code == kafkago.SASLAuthenticationFailed || code == kafkago.UnsupportedSASLMechanism ||
		code == kafkago.IllegalSASLState
	if aboutSASL && c.config.Login == nil {
		return fault.Permanent("Kafka at %s needs a SASL login", address)
	}
	switch code {
	case 0:
		err = c.handshake(err)
	case kafkago.InvalidTopic:
		return fault.Permanent("topic name %q must be up to 249 letters, digits, dots, dashes and underscores", c.Name())
	case kafkago.SASLAuthenticationFailed:
		err = c.loginRefused(err)
	case kafkago.UnsupportedSASLMechanism, kafkago.IllegalSASLState:
		if code == kafkago.IllegalSASLState && c.seen.Load() {
			err = errors.New("it refused to renew a SASL session so soon; the credentials may be about to expire")
			break
		}
		err = fault.Permanent("this listener does not offer the SASL mechanism %s", c.config.Login.Name())
	case kafkago.TopicAuthorizationFailed, kafkago.GroupAuthorizationFailed, kafkago.ClusterAuthorizationFailed:
		return fault.Permanent("Kafka refused: %s, for topic %q; grant this user the ACLs in the manual",
			code.Title(), c.Name())
	default: // the drivers' own texts are too long
		title := cmp.Or(code.Title(), kerr.TypedErrorForCode(int16(code)).Message)
		return fault.Errorf(code, "from Kafka, for topic %q: %s (error %d)", c.Name(), title, int(code))
	}
	return fmt.Errorf("cannot reach Kafka at %s: %w", address, err)
}

func (c *Client) handshake(err error) error {
	switch text := err.Error(); {
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, os.ErrDeadlineExceeded):
		return errors.New("no answer in time") // so that the caller does not take it for its own deadline
	case strings.Contains(text, "tls alert"):
		return errors.New("the server answered in TLS, which this client was not told to use")
	}
	return fault.Handshake(err, c.config.TLS != nil)
}

// idChanged advises a restart, because a new process accepts a copy of the topic that matches the checkpoints.
func (c *Client) idChanged() error {
	return topic.Replaced(c.Name(),
		"its id has changed since this process began (if it is a copy that keeps the offsets, start it again)")
}

// failover retries for as long as it takes to elect a controller and then new leaders. It gives
// up sooner if no broker answers, or on an error that stale metadata could have caused.
var failover = topic.Patience{Transient: 40 * time.Second, Unconfirmed: 3 * time.Second}
