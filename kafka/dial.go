package kafka

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
)

// dial connects and logs in for kafka-go, whose own SASL cannot re-authenticate
// (KIP-368), and takes a hang-up for a wrong password.
func (c *Client) dial(ctx context.Context, network, address string) (net.Conn, error) {
	dial := new(net.Dialer).DialContext
	if c.config.TLS != nil {
		dial = (&tls.Dialer{Config: c.config.TLS}).DialContext
	}
	conn, err := dial(ctx, network, address)
	if err != nil || c.config.Login == nil {
		return conn, err
	}
	session := &saslConn{Conn: conn, address: address, mechanism: c.config.Login}
	_ = conn.SetDeadline(time.Now().Add(requestTimeout)) // if this fails, so does the login
	if err := session.login(ctx); err != nil {
		conn.Close()
		return nil, err
	}
	if session.renewAt.IsZero() {
		return conn, conn.SetDeadline(time.Time{})
	}
	return session, conn.SetDeadline(time.Time{})
}

// saslConn is a connection whose session expires. It can log in again only
// between requests, so the Write that ends a request waits for the response.
type saslConn struct {
	net.Conn
	address   string
	mechanism sasl.Mechanism
	renewAt   time.Time // zero for never
	request   []byte    // as much as has been written

	mu        sync.Mutex
	responses bytes.Buffer // not yet read
}

func (c *saslConn) Write(p []byte) (int, error) {
	c.request = append(c.request, p...)
	if len(c.request) < 4 || len(c.request) < 4+int(binary.BigEndian.Uint32(c.request)) {
		return len(p), nil
	}
	request := c.request
	c.request = nil
	if !c.renewAt.IsZero() && time.Now().After(c.renewAt) {
		if err := c.login(context.Background()); err != nil {
			return 0, err
		}
	}
	response, err := c.roundTrip(request)
	if err != nil {
		return 0, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.responses.Write(response)
	return len(p), nil
}

func (c *saslConn) Read(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.responses.Read(p)
}

func (c *saslConn) SetWriteDeadline(t time.Time) error { return c.SetDeadline(t) }

func (c *saslConn) SetReadDeadline(time.Time) error { return nil }

// roundTrip takes and returns a whole frame, which starts with its size.
func (c *saslConn) roundTrip(request []byte) ([]byte, error) {
	if _, err := c.Conn.Write(request); err != nil {
		return nil, err
	}
	var response bytes.Buffer
	if _, err := io.CopyN(&response, c.Conn, 4); err != nil {
		return nil, err
	}
	size := int64(binary.BigEndian.Uint32(response.Bytes()))
	if size < 4 || size > 100<<20 {
		return nil, fmt.Errorf("a response of %d bytes is not Kafka's", size)
	}
	_, err := io.CopyN(&response, c.Conn, size)
	return response.Bytes(), err
}

// exchange speaks version 1, the first to tell a session's lifetime (Kafka 2.2).
func (c *saslConn) exchange(request kmsg.Request, response kmsg.Response) error {
	const headerBytes = 8 // the size and the correlation id
	request.SetVersion(1)
	response.SetVersion(1)
	frame, err := c.roundTrip(kmsg.NewRequestFormatter(kmsg.FormatterClientID(clientID)).AppendRequest(nil, request, 0))
	if err != nil {
		return err
	}
	return response.ReadFrom(frame[headerBytes:])
}

func (c *saslConn) login(ctx context.Context) error {
	session, message, err := c.mechanism.Authenticate(ctx, c.address)
	if err != nil {
		return err
	}
	began := time.Now()
	var handshake kmsg.SASLHandshakeResponse
	if err := c.exchange(&kmsg.SASLHandshakeRequest{Mechanism: c.mechanism.Name()}, &handshake); err != nil {
		return err
	}
	if handshake.ErrorCode != 0 {
		return kafkago.Error(handshake.ErrorCode)
	}
	var reply kmsg.SASLAuthenticateResponse
	for done := false; !done; {
		if err := c.exchange(&kmsg.SASLAuthenticateRequest{SASLAuthBytes: message}, &reply); err != nil {
			return err
		}
		if reply.ErrorCode != 0 {
			return kafkago.Error(reply.ErrorCode)
		}
		done, message, err = session.Challenge(reply.SASLAuthBytes)
		if err != nil {
			return err
		}
	}
	c.renewAt = time.Time{}
	if lifetime := time.Duration(reply.SessionLifetimeMillis) * time.Millisecond; lifetime > 0 {
		// A broker allows one renewal a second.
		c.renewAt = time.Now().Add(max(lifetime/4*3-time.Since(began), time.Second))
	}
	return nil
}
