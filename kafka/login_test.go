package kafka_test

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/kafka"
)

func TestAHangUpDuringALoginIsNoWrongPassword(t *testing.T) {
	ctx, cluster, client := mock(t, 1, kfake.NumBrokers(1))
	var hangUps atomic.Int32
	cluster.ControlKey(kmsg.SASLAuthenticate.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		if hangUps.Add(-1) < 0 {
			return nil, nil, false
		}
		return nil, errors.New("hang up"), true
	})
	despiteHangUps := func(what string, do func() error) {
		hangUps.Store(2)
		if err := do(); err != nil || hangUps.Load() >= 0 {
			t.Errorf("%s: %v, with %d hang-ups to come", what, err, hangUps.Load())
		}
	}
	despiteHangUps("metadata", func() error { return client.Ping(ctx) })
	despiteHangUps("publishing", func() error {
		_, err := client.Produce(ctx, []kafka.Message{{}}, time.Minute)
		return err
	})
	member, err := client.Join(ctx, "group")
	must(t, err)
	defer member.Close()
	despiteHangUps("joining", func() error {
		_, err := member.Next(ctx)
		return err
	})
}

func TestARefusedTokenIsPermanentOnlyAtFirst(t *testing.T) {
	ctx, cluster, _ := mock(t, 1, kfake.NumBrokers(1))
	var refusals atomic.Int32
	cluster.Control(func(r kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		switch reply := r.ResponseKind().(type) {
		case *kmsg.SASLHandshakeResponse:
			r.(*kmsg.SASLHandshakeRequest).Mechanism = "PLAIN"
		case *kmsg.SASLAuthenticateResponse:
			if refusals.Add(-1) >= 0 {
				reply.ErrorCode = kerr.SaslAuthenticationFailed.Code
				return reply, nil, true
			}
			r.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes = []byte("\x00app\x00secret")
		}
		return nil, nil, false
	})
	client, err := kafka.New(kafka.Config{Brokers: cluster.ListenAddrs(), Topic: "events", Login: oauth.Auth{Token: "t"}.AsMechanism()})
	must(t, err)
	defer client.Close()
	refusals.Store(100)
	if err := client.Ping(ctx); !errors.Is(err, fault.ErrPermanent) {
		t.Errorf("the first refusal gave %v", err)
	}
	refusals.Store(0)
	must(t, client.Ping(ctx))
	produceOne(ctx, t, client)
	refusals.Store(1000)
	reader := read(ctx, t, client, topic.Position{})
	if cause := stall(ctx, t, reader); !strings.Contains(cause, "refused the token") {
		t.Errorf("a later refusal gave %q", cause)
	}
	refusals.Store(0)
	pollTo(ctx, t, reader, 1)
}

// refuseLogins has the next so many refused, for a reason.
func refuseLogins(cluster *kfake.Cluster, count int32, reason string) {
	cluster.ControlKey(kmsg.SASLAuthenticate.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		count--
		reply := r.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		reply.ErrorCode, reply.ErrorMessage = kerr.SaslAuthenticationFailed.Code, &reason
		return reply, nil, count >= 0
	})
}

func TestARefusedLoginGivesTheBrokersReason(t *testing.T) {
	ctx, cluster, client := mock(t, 1, kfake.NumBrokers(1))
	refuseLogins(cluster, 2, "[4f2c]: Too many connects")
	must(t, client.Ping(ctx))
	produceOne(ctx, t, client)

	refuseLogins(cluster, 100, "the account is locked")
	if err := open(t, cluster, kafka.Config{}).Ping(ctx); !errors.Is(err, fault.ErrPermanent) || !strings.Contains(err.Error(), "the account is locked") {
		t.Errorf("got %v", err)
	}
}

// lastWord is a login that, like Kerberos, has a message to send when it is done.
type lastWord struct{}

func (lastWord) Name() string { return "PLAIN" }

func (lastWord) Authenticate(context.Context, string) (sasl.Session, []byte, error) {
	return lastWord{}, []byte("hello"), nil
}

func (lastWord) Challenge([]byte) (bool, []byte, error) {
	return true, []byte("\x00app\x00secret"), nil
}

func TestALoginMayHaveTheLastWord(t *testing.T) {
	ctx, cluster, _ := mock(t, 1, kfake.NumBrokers(1))
	cluster.ControlKey(kmsg.SASLAuthenticate.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		return r.ResponseKind(), nil, string(r.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes) == "hello"
	})
	_, err := open(t, cluster, kafka.Config{Login: lastWord{}}).Produce(ctx, []kafka.Message{{}}, 10*time.Second)
	must(t, err)
}

// renewingConn is the broker's end of a connection whose session is short. It refuses
// to renew it, as a broker does when the principal has changed.
type renewingConn struct {
	net.Conn
	refused   *atomic.Int32
	logins    atomic.Int32
	loggingIn atomic.Int32 // the version of the SASLAuthenticate that awaits its reply, plus one
}

// Read relies on the mock, which reads a request's size and then the whole request.
func (c *renewingConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 4 && p[0] == 0 && p[1] == byte(kmsg.SASLAuthenticate) {
		c.loggingIn.Store(int32(p[3]) + 1)
	}
	return n, err
}

func (c *renewingConn) Write(p []byte) (int, error) {
	version := c.loggingIn.Swap(0) - 1
	if version < 0 {
		return c.Conn.Write(p)
	}
	reply := kmsg.SASLAuthenticateResponse{Version: int16(version), SessionLifetimeMillis: 2000}
	if c.logins.Add(1) > 1 {
		reply.ErrorCode = kerr.SaslAuthenticationFailed.Code
		c.refused.Add(1)
	}
	header := 8
	if reply.IsFlexible() {
		header++
	}
	frame := reply.AppendTo(p[:header:header])
	frame[3] = byte(len(frame) - 4)
	_, err := c.Conn.Write(frame)
	return len(p), err
}

func TestARefusedRenewalCostsNoRebalance(t *testing.T) {
	var refused, heartbeats atomic.Int32
	ctx, cluster, client := mock(t, 1, kfake.NumBrokers(1), kfake.BrokerConfigs(map[string]string{"connections.max.reauth.ms": "60000"}),
		listen(func(conn net.Conn) net.Conn { return &renewingConn{Conn: conn, refused: &refused} }))
	cluster.ControlKey(kmsg.Heartbeat.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		heartbeats.Add(1)
		return nil, nil, false
	})
	member, err := client.Join(ctx, "group")
	must(t, err)
	defer member.Close()
	assignment, err := member.Next(ctx)
	must(t, err)
	for heartbeats.Load() < 4 || refused.Load() == 0 {
		select {
		case <-assignment.Revoked:
			t.Fatal("the partitions were revoked")
		default:
			must(t, fault.Sleep(ctx, 50*time.Millisecond))
		}
	}
}
