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

// brokerPool is connections to brokers, by address. A broker answers a connection's
// requests in order, so whoever fetches has a pool of its own.
type brokerPool struct {
	client *Client
	ctx    context.Context
	close  context.CancelFunc

	mu   sync.Mutex
	open map[string]*broker
}

func (c *Client) newPool(parent context.Context) *brokerPool {
	ctx, end := context.WithCancel(parent)
	return &brokerPool{client: c, ctx: ctx, close: end, open: map[string]*broker{}}
}

// borrowPool returns a pool for the caller alone, already connected if one is spare.
func (c *Client) borrowPool() *brokerPool {
	select {
	case pool := <-c.spare:
		return pool
	default:
		return c.newPool(c.pool.ctx)
	}
}

// giveBack ends the loan of a pool that has no request in flight.
func (pool *brokerPool) giveBack() {
	select {
	case pool.client.spare <- pool:
	default:
		pool.close()
	}
}

// broker is the connections to one address. franz-go connects, logs in, and agrees on versions.
type broker struct {
	client    *Client
	address   string
	driver    *kgo.Broker
	err       error       // why no request can be made
	throttled atomic.Bool // a quota holds back its fetch
}

func (pool *brokerPool) broker(address string) *broker {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	if b := pool.open[address]; b != nil {
		return b
	}
	b := &broker{client: pool.client, address: address}
	pool.open[address] = b
	if address == "" {
		b.err = pool.client.translate(address, kafkago.LeaderNotAvailable)
		return b
	}
	driver, err := kgo.NewClient(append([]kgo.Opt{kgo.SeedBrokers(address)}, pool.client.options...)...)
	if err != nil {
		b.err = fault.Permanent("the Kafka broker %q is not a host:port: %v", address, err)
		return b
	}
	context.AfterFunc(pool.ctx, driver.Close)
	b.driver = driver.SeedBrokers()[0]
	return b
}

// Request makes one attempt. It implements [kmsg.Requestor].
func (b *broker) Request(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	if b.err != nil {
		return nil, b.err
	}
	timeout := requestTimeout
	if fetch, ok := request.(*kmsg.FetchRequest); ok {
		timeout += time.Duration(fetch.MaxWaitMillis) * time.Millisecond
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	reply, err := b.driver.Request(ctx, request)
	if err != nil {
		return nil, b.client.translate(b.address, err)
	}
	return reply, nil
}

// codeError returns the error of a code in a reply, or nil.
func (b *broker) codeError(code int16) error {
	if code == 0 {
		return nil
	}
	return b.client.translate(b.address, kafkago.Error(code))
}
