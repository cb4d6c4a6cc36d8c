package kafka

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/vesselprojector/vessel-projector/internal/fault"
)

// links is connections to brokers, by address. A broker answers a connection's
// requests in order, so whoever fetches has links of its own.
type links struct {
	client *Client
	life   context.Context
	close  context.CancelFunc

	mu   sync.Mutex
	open map[string]*link
}

func (c *Client) newLinks(parent context.Context) *links {
	life, end := context.WithCancel(parent)
	return &links{client: c, life: life, close: end, open: map[string]*link{}}
}

// link sends requests to one broker. franz-go connects, logs in, and agrees on versions.
type link struct {
	client    *Client
	address   string
	broker    *kgo.Broker
	unusable  error
	throttled atomic.Bool // a quota holds back its fetch
}

func (s *links) to(address string) *link {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l := s.open[address]; l != nil {
		return l
	}
	l := &link{client: s.client, address: address}
	s.open[address] = l
	if address == "" {
		l.unusable = s.client.translate(address, kafkago.LeaderNotAvailable)
		return l
	}
	driver, err := kgo.NewClient(append([]kgo.Opt{kgo.SeedBrokers(address)}, s.client.options...)...)
	if err != nil {
		l.unusable = fault.Permanent("the Kafka broker %q is not a host:port: %v", address, err)
		return l
	}
	context.AfterFunc(s.life, driver.Close)
	l.broker = driver.SeedBrokers()[0]
	return l
}

// Request makes one attempt. It implements [kmsg.Requestor].
func (l *link) Request(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	if l.unusable != nil {
		return nil, l.unusable
	}
	timeout := requestTimeout
	if fetch, ok := request.(*kmsg.FetchRequest); ok {
		timeout += time.Duration(fetch.MaxWaitMillis) * time.Millisecond
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	reply, err := l.broker.Request(ctx, request)
	if err != nil {
		return nil, l.client.translate(l.address, err)
	}
	return reply, nil
}

// refusal returns the error of a code in a reply, or nil.
func (l *link) refusal(code int16) error {
	if code == 0 {
		return nil
	}
	return l.client.translate(l.address, kafkago.Error(code))
}
