// Package cassandra holds all of the product's CQL. It implements package store
// on a cluster, migrations included.
//
// Services that read vessels want package query. This package's API serves the
// projector and may change in any release.
package cassandra

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gocql/gocql"

	"github.com/vesselprojector/vessel-projector/internal/fault"
)

// Config says how to reach a cluster.
type Config struct {
	Hosts []string // host or host:port, in the local data center
	// DataCenter is the only data center that is used. It defaults to that of the first
	// host that answers.
	DataCenter         string
	Username, Password string
	TLS                *tls.Config   // nil for none
	Timeout            time.Duration // for one request; default 5 s
	// MaxBatchBytes is the size, as Cassandra counts it, up to which vessels
	// share a logged batch. One vessel alone may exceed it. By default it is
	// the largest size for which the server logs no warning or, in a large write, nearly the largest that it takes.
	MaxBatchBytes int
	Concurrency   int // requests of a large write in flight; default 64
}

const (
	defaultPort    = 9042
	defaultTimeout = 5 * time.Second
	connectTimeout = 10 * time.Second
	// The driver can stay dead after a node is replaced, so a session that has
	// had no connection for this long is built anew.
	rebuildAfter = 2 * time.Second
)

// Cluster is a connection to Cassandra that outlives outages. It is safe for
// concurrent use.
type Cluster struct {
	config  Config
	dialer  *dialer // nil if the session is borrowed
	session atomic.Pointer[gocql.Session]

	inFlight   chan struct{}
	batchSizes atomic.Pointer[batchSizes] // once they are known

	clock     atomic.Pointer[clockReading]
	downSince atomic.Int64 // nanoseconds since 1970; 0 while up

	mu         sync.Mutex
	rebuilding bool
	closed     bool
}

// New checks the configuration. It does not connect until the first request.
func New(config Config) (*Cluster, error) {
	if len(config.Hosts) == 0 {
		return nil, fault.Permanent("no Cassandra hosts were given")
	}
	if config.Username == "" && config.Password != "" {
		return nil, fault.Permanent("a Cassandra password was given with no user name")
	}
	return &Cluster{config: config, dialer: newDialer(config), inFlight: make(chan struct{}, cmp.Or(config.Concurrency, 64))}, nil
}

// connect returns the session. While there is no session, each call dials once.
func (c *Cluster) connect(ctx context.Context) (*gocql.Session, error) {
	if session := c.session.Load(); session != nil {
		return session, nil
	}
	session, err := c.dial(ctx)
	if err == nil && !c.session.CompareAndSwap(nil, session) {
		closeSession(session)
	}
	return c.session.Load(), err
}

// Borrow wraps a session that the caller keeps, and closes.
func Borrow(session *gocql.Session) *Cluster {
	c := &Cluster{inFlight: make(chan struct{}, 1)}
	c.session.Store(session)
	return c
}

// Close ends the connections, unless they are borrowed.
func (c *Cluster) Close() {
	if c.dialer == nil || c.session.Load() == nil {
		return
	}
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	closeSession(c.session.Load())
}

// dial makes a session. The driver takes no context, so a dial that is given up finishes in the background.
func (c *Cluster) dial(ctx context.Context) (*gocql.Session, error) {
	config, err := c.driverConfig()
	if err != nil {
		return nil, err
	}
	type result struct {
		session *gocql.Session
		err     error
	}
	ctx, cancel := context.WithTimeoutCause(ctx, connectTimeout, errors.New("no answer"))
	defer cancel()
	done := make(chan result)
	go func() {
		session, err := config.CreateSession()
		select {
		case done <- result{session, err}:
		case <-ctx.Done():
			if err == nil {
				session.Close()
			}
		}
	}()
	select {
	case r := <-done:
		if r.err != nil {
			return nil, c.unreachable(r.err)
		}
		return r.session, nil
	case <-ctx.Done():
		return nil, c.unreachable(context.Cause(ctx))
	}
}

func (c *Cluster) driverConfig() (*gocql.ClusterConfig, error) {
	config := gocql.NewCluster(c.config.Hosts...)
	// The driver finds nodes by address, and takes this for their port.
	config.Port = defaultPort
	if _, port, err := net.SplitHostPort(c.config.Hosts[0]); err == nil {
		if config.Port, err = strconv.Atoi(port); err != nil {
			return nil, fault.Permanent("Cassandra address %q is not host:port", c.config.Hosts[0])
		}
	}
	config.ProtoVersion = 4
	config.Consistency, config.SerialConsistency = gocql.LocalQuorum, gocql.LocalSerial
	config.Timeout = cmp.Or(c.config.Timeout, defaultTimeout)
	config.ConnectTimeout = dialTimeout
	config.ReconnectInterval = time.Second
	config.ReconnectionPolicy = &gocql.ConstantReconnectionPolicy{MaxRetries: 1}
	config.WriteCoalesceWaitTime = 0
	config.MaxWaitSchemaAgreement = 0 // the driver would wait for nodes that are down
	config.NumConns = 1
	config.Events.DisableSchemaEvents = true
	config.Logger = log.New(io.Discard, "", 0)
	// Hosts are filtered, because a DC-aware policy falls back on other data centers,
	// where LOCAL_QUORUM would miss the writes made in this data center.
	config.HostFilter, config.HostDialer, config.ConnectObserver = c.dialer, c.dialer, c.dialer
	config.PoolConfig.HostSelectionPolicy = hostPolicy{gocql.RoundRobinHostPolicy()}
	config.Authenticator = authenticator{gocql.PasswordAuthenticator{Username: c.config.Username, Password: c.config.Password}}
	return config, nil
}

func (c *Cluster) unreachable(err error) error {
	return fmt.Errorf("cannot reach Cassandra at %s: %w", strings.Join(c.config.Hosts, ","), c.dialer.cause(err))
}

// lost returns the error for a session that worked and now has no connection. It is never
// permanent, as the last failure to connect may have come from a different node.
func (c *Cluster) lost(err error) error {
	if c.dialer == nil {
		return fmt.Errorf("cannot reach Cassandra: %w", err)
	}
	return errors.New(c.unreachable(err).Error())
}

// note records a request's outcome, and starts a new session if the present session
// has been down too long.
func (c *Cluster) note(err error) {
	if err == nil && c.downSince.Load() != 0 {
		c.downSince.Store(0)
	}
	if !errors.Is(err, gocql.ErrNoConnections) {
		return
	}
	now := time.Now().UnixNano()
	if c.dialer == nil || c.downSince.CompareAndSwap(0, now) || time.Duration(now-c.downSince.Load()) < rebuildAfter {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.rebuilding && !c.closed {
		c.rebuilding = true
		go c.rebuild()
	}
}

func (c *Cluster) rebuild() {
	session, err := c.dial(context.Background())
	c.mu.Lock()
	c.rebuilding = false
	if err == nil && !c.closed && c.downSince.Swap(0) != 0 {
		c.dialer.losses.Add(1)
		session = c.session.Swap(session)
	}
	c.mu.Unlock()
	if err == nil {
		closeSession(session)
	}
}

// closeSession does not wait long, as the driver's Close can hang.
func closeSession(session *gocql.Session) {
	done := make(chan struct{})
	go func() {
		session.Close()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(time.Second):
	}
}

// clockTolerance is how far this machine's clock may be from Cassandra's and still be
// used. The local clock is preferred, because measuring Cassandra's adds jitter to stamps.
const clockTolerance = 200 * time.Millisecond

// clockReading ties Cassandra's time to this process's monotonic clock.
type clockReading struct{ local, server time.Time }

// now returns Cassandra's time. Each read of a keyspace's metadata corrects it.
func (c *Cluster) now() time.Time {
	reading := c.clock.Load()
	return reading.server.Add(time.Since(reading.local))
}

// setClock records the server's time, as given in the reply to a request that left at sent.
func (c *Cluster) setClock(sent, server time.Time) {
	now := time.Now()
	earliest, latest := server.Add(-clockTolerance), server.Add(now.Sub(sent)+clockTolerance)
	if wall := now.Round(0); wall.After(earliest) && wall.Before(latest) {
		server = wall
	}
	c.clock.Store(&clockReading{now, server})
}
