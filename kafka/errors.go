package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"
	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

var saslErrors = []kafkago.Error{kafkago.SASLAuthenticationFailed, kafkago.UnsupportedSASLMechanism, kafkago.IllegalSASLState}

// translate turns both drivers' errors into this package's, in one place. An
// error code stays matchable as a [kafkago.Error].
func (c *Client) translate(address string, err error) error {
	code, _ := errors.AsType[kafkago.Error](err)
	if franz, ok := errors.AsType[*kerr.Error](err); ok {
		code = kafkago.Error(franz.Code)
	}
	if c.config.Login == nil && slices.Contains(saslErrors, code) {
		return fault.Permanent("Kafka at %s needs a SASL login", address)
	}
	switch code {
	case 0:
		err = c.handshake(err)
	case kafkago.InvalidTopic:
		return fault.Permanent("topic name %q must be up to 249 letters, digits, dots, dashes and underscores", c.Name())
	case kafkago.SASLAuthenticationFailed:
		err = c.loginRefused()
	case kafkago.UnsupportedSASLMechanism, kafkago.IllegalSASLState:
		if code == kafkago.IllegalSASLState && c.seen.Load() {
			err = errors.New("it refused to renew a SASL session so soon; the credentials may be about to expire")
			break
		}
		err = fault.Permanent("this listener does not offer the SASL mechanism %s", c.config.Login.Name())
	case kafkago.TopicAuthorizationFailed, kafkago.GroupAuthorizationFailed, kafkago.ClusterAuthorizationFailed:
		return fault.Permanent("Kafka refused: %s, for topic %q; grant this user the ACLs in the manual", code.Title(), c.Name())
	default: // the drivers' own texts run to a paragraph
		title := cmp.Or(code.Title(), kerr.TypedErrorForCode(int16(code)).Message)
		return fault.Mark(code, "from Kafka, for topic %q: %s (error %d)", c.Name(), title, int(code))
	}
	return fmt.Errorf("cannot reach Kafka at %s: %w", address, err)
}

func (c *Client) handshake(err error) error {
	switch text := err.Error(); {
	case errors.Is(err, context.DeadlineExceeded):
		return errors.New("no answer in time") // not to be taken for the caller's own deadline
	case strings.Contains(text, "tls alert"):
		return errors.New("the server answered in TLS, which this client was not told to use")
	}
	return fault.Handshake(err, c.config.TLS != nil)
}

// markNonRetriable makes permanent a refusal that the broker would only repeat.
func markNonRetriable(err error) error {
	if code, ok := errors.AsType[kafkago.Error](err); ok && !kerr.IsRetriable(kerr.ErrorForCode(int16(code))) {
		return fault.Permanent("%w", err)
	}
	return err
}

func (c *Client) replaced(evidence string, args ...any) error {
	return fault.Permanent("%w", fault.Mark(topic.ErrReplaced,
		"topic %q was re-created or truncated, or is on another cluster: %s", c.Name(), fmt.Sprintf(evidence, args...)))
}

// idChanged may be cured by a new process, which goes by the checkpoints' fingerprints.
func (c *Client) idChanged() error {
	return c.replaced("its id has changed since this process began (if it is a copy that keeps the offsets, start it again)")
}

// tentative is an error that is believed once it has lasted a moment: that no
// broker answers, or what a broker with stale metadata might say.
type tentative struct{ error }

// retryPolicy is how long to go on trying, after each kind of error.
type retryPolicy struct{ transient, tentative time.Duration }

// failover outlasts the election of a controller, and then of new leaders.
var failover = retryPolicy{transient: 40 * time.Second, tentative: 3 * time.Second}

func (p retryPolicy) retry(ctx context.Context, attempt func() error) error {
	var last error
	began := time.Now()
	tentativeSince := began
	err := backoff.Retry(func() error {
		err := attempt()
		if err != nil && ctx.Err() != nil {
			return backoff.Permanent(ctx.Err())
		}
		var over bool
		if d, ok := errors.AsType[tentative](err); ok {
			last, over = d.error, time.Since(tentativeSince) > p.tentative
		} else {
			last, over, tentativeSince = err, fatal(err), time.Now()
		}
		if over || time.Since(began) > p.transient {
			return backoff.Permanent(last)
		}
		return last
	}, backoff.WithContext(fault.Backoff(500*time.Millisecond), ctx))
	switch {
	case err == nil || ctx.Err() == nil:
		return err
	case last == nil:
		return context.Cause(ctx)
	}
	return fmt.Errorf("%w, after: %s", context.Cause(ctx), last.Error())
}

func fatal(err error) bool {
	return errors.Is(err, fault.ErrPermanent) || errors.Is(err, topic.ErrNotFound) || errors.Is(err, topic.ErrGap)
}
