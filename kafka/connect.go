package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/vesselprojector/vessel-projector/internal/fault"
)

// PasswordLogin returns the mechanism "plain", "scram-sha-256" or
// "scram-sha-512", or nil if all three arguments are empty.
func PasswordLogin(mechanism, user, password string) (sasl.Mechanism, error) {
	name := strings.ToLower(mechanism)
	switch {
	case name == "" && user == "" && password == "":
		return nil, nil
	case name == "" || user == "" || password == "":
		return nil, fault.Permanent("SASL for Kafka needs all of a mechanism, a user name and a password")
	case name == "plain":
		return plain.Auth{User: user, Pass: password}.AsMechanism(), nil
	case name == "scram-sha-256":
		return scram.Auth{User: user, Pass: password}.AsSha256Mechanism(), nil
	case name == "scram-sha-512":
		return scram.Auth{User: user, Pass: password}.AsSha512Mechanism(), nil
	}
	return nil, fault.Permanent(
		"SASL mechanism %q is none of those with a password: plain, scram-sha-256 and scram-sha-512", mechanism)
}

// loginRefused explains a failed login. In franz-go's error, the broker's reason follows the error code's text.
func (c *Client) loginRefused(err error) error {
	_, reason, _ := strings.Cut(err.Error(), kerr.SaslAuthenticationFailed.Error()+": ")
	cause, renewed := "wrong user name or password", true
	switch name := c.config.Login.Name(); {
	case strings.Contains(reason, "Too many connects"): // Amazon MSK's limit has the same code
		return fmt.Errorf("the broker limits new connections (it says %q)", reason)
	case name == "OAUTHBEARER":
		cause = "the broker refused the token; check its expiry, audience and scope"
	case name == "AWS_MSK_IAM":
		cause = "the broker refused the AWS credentials; check them, and that they allow kafka-cluster:Connect"
	default:
		renewed = false
	}
	if reason != "" {
		cause += fmt.Sprintf(" (the broker says %q)", reason)
	}
	if renewed && c.seen.Load() { // these credentials are renewed and have worked, so try again
		return fmt.Errorf("SASL authentication failed: %s", cause)
	}
	return fault.Permanent("SASL authentication failed: %s", cause)
}

func (c *Client) connect(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: requestTimeout}
	if c.config.TLS != nil {
		return (&tls.Dialer{NetDialer: dialer, Config: c.config.TLS}).DialContext(ctx, network, address)
	}
	return dialer.DialContext(ctx, network, address)
}

// dial connects for kafka-go. With a login, the requests are relayed through franz-go, because
// kafka-go's own SASL cannot renew a session (KIP-368), and takes a hang-up for a wrong password.
func (c *Client) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if c.config.Login == nil {
		return c.connect(ctx, network, address)
	}
	driver, err := c.newDriver([]string{address})
	if err != nil {
		return nil, err
	}
	near, far := net.Pipe()
	ctx, end := context.WithCancelCause(context.Background())
	go func() {
		defer driver.Close()
		defer far.Close()
		for ctx.Err() == nil {
			if err := forward(ctx, far, driver.SeedBrokers()[0]); err != nil {
				end(err)
			}
		}
	}()
	return relay{near, ctx, end}, nil
}

// relay is kafka-go's end of a pipe to franz-go.
type relay struct {
	net.Conn
	ctx context.Context
	end context.CancelCauseFunc
}

func (r relay) Read(p []byte) (int, error) {
	n, err := r.Conn.Read(p)
	return n, cmp.Or(context.Cause(r.ctx), err)
}

func (r relay) Close() error {
	r.end(net.ErrClosed)
	return r.Conn.Close()
}

// forward passes one request to the broker, and its reply back. Each message starts with its size.
func forward(ctx context.Context, pipe net.Conn, broker *kgo.Broker) error {
	var size uint32
	err := binary.Read(pipe, binary.BigEndian, &size)
	in := kbin.Reader{Src: make([]byte, size)}
	if _, readErr := io.ReadFull(pipe, in.Src); err != nil || readErr != nil {
		return net.ErrClosed
	}
	request := kmsg.RequestForKey(in.Int16())
	request.SetVersion(in.Int16())
	header := kbin.AppendInt32(nil, in.Int32()) // the reply's header repeats the correlation id
	in.NullableString()                         // the client's id
	if request.IsFlexible() {
		kmsg.SkipTags(&in)
		header = append(header, 0)
	}
	reply, err := broker.Request(ctx, encoded{request, in.Src})
	if err == nil {
		_, err = pipe.Write(kbin.AppendBytes(nil, reply.AppendTo(header)))
	}
	return err
}

// encoded is a request that is already encoded, in one version. kafka-go's deadline ends the wait for its reply.
type encoded struct {
	kmsg.Request
	body []byte
}

func (e encoded) MaxVersion() int16            { return e.GetVersion() }
func (e encoded) AppendTo(frame []byte) []byte { return append(frame, e.body...) }
func (encoded) Timeout() int32                 { return int32(produceTimeout.Milliseconds()) }
