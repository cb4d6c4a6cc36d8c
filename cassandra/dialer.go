package cassandra

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gocql/gocql"

	"github.com/vesselprojector/vessel-projector/internal/fault"
)

const dialTimeout = 3 * time.Second

// dialer makes the driver's connections, and so learns what the driver does not
// report: why a connection failed, and that a connection was lost.
type dialer struct {
	tls     *tls.Config
	hasUser bool
	losses  atomic.Int64

	mu         sync.Mutex
	dataCenter string
	names      map[string]string // address to the host name that led to it
	failure    error             // of the last attempt to connect
	filtered   error             // why the last host was turned away
}

func newDialer(config Config) *dialer {
	return &dialer{tls: config.TLS, hasUser: config.Username != "", dataCenter: config.DataCenter, names: map[string]string{}}
}

// DialHost implements [gocql.HostDialer].
func (d *dialer) DialHost(ctx context.Context, host *gocql.HostInfo) (*gocql.DialedHost, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	address := host.ConnectAddressAndPort()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	// The driver forgets a contact point's name once it has the node's address, but the name is what the
	// certificate is for. ScyllaDB's fork of the driver gives the name only in the host's description.
	var hostname string
	_, _ = fmt.Sscanf(host.String(), "[HostInfo hostname=%q", &hostname) // with no name, the address is verified
	d.mu.Lock()
	name := cmp.Or(d.names[address], hostname, host.ConnectAddress().String())
	d.names[address] = name
	d.mu.Unlock()
	watched := &watchedConn{Conn: conn, losses: &d.losses}
	return gocql.WrapTLS(ctx, watched, net.JoinHostPort(name, strconv.Itoa(host.Port())), d.tls)
}

// Accept implements [gocql.HostFilter].
func (d *dialer) Accept(host *gocql.HostInfo) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.dataCenter = cmp.Or(d.dataCenter, host.DataCenter())
	if host.DataCenter() != d.dataCenter {
		d.filtered = fault.Permanent("node %s is in data center %q, not %q; give hosts of the local data center",
			host.ConnectAddress(), host.DataCenter(), d.dataCenter)
	}
	return host.DataCenter() == d.dataCenter
}

// ObserveConnect implements [gocql.ConnectObserver].
func (d *dialer) ObserveConnect(attempt gocql.ObservedConnect) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if attempt.Err == nil {
		d.failure = nil
	} else if !errors.Is(attempt.Err, context.Canceled) {
		d.failure = explainHandshake(attempt.Err, d.tls != nil, d.hasUser)
	}
}

// cause returns what lies behind an error of the driver, which flattens them to text.
func (d *dialer) cause(err error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if strings.Contains(err.Error(), "host was filtered") {
		return cmp.Or(d.filtered, err)
	}
	return cmp.Or(d.failure, err)
}

// authenticator answers a server's authenticator of any class, whereas the driver knows only
// a few. A server that logs clients in by their certificates ignores the answer.
type authenticator struct{ gocql.PasswordAuthenticator }

func (a authenticator) Challenge(class []byte) ([]byte, gocql.Authenticator, error) {
	a.AllowedAuthenticators = []string{string(class)}
	return a.PasswordAuthenticator.Challenge(class)
}

// watchedConn counts the loss of a connection that has worked, even if no
// request was on it at the time.
type watchedConn struct {
	net.Conn
	losses *atomic.Int64
	worked atomic.Bool
}

func (c *watchedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.worked.Store(true)
	}
	c.note(err)
	return n, err
}

func (c *watchedConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	c.note(err)
	return n, err
}

func (c *watchedConn) note(err error) {
	if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) && !errors.Is(err, net.ErrClosed) && c.worked.Swap(false) {
		c.losses.Add(1)
	}
}
