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
	"github.com/twmb/franz-go/pkg/sasl/oauth"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/kafka"
)

// These tests use a mock, for what a real broker will not do on demand.

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mock(t *testing.T, partitions int32, opts ...kfake.Opt) (context.Context, *kfake.Cluster, *kafka.Client) {
	opts = append(opts, kfake.SeedTopics(partitions, "events"), kfake.EnableSASL(), kfake.Superuser("PLAIN", "app", "secret"))
	cluster, err := kfake.NewCluster(opts...)
	must(t, err)
	t.Cleanup(cluster.Close)
	login, err := kafka.PasswordLogin("plain", "app", "secret")
	must(t, err)
	client, err := kafka.New(kafka.Config{Brokers: cluster.ListenAddrs(), Topic: "events", Login: login})
	must(t, err)
	t.Cleanup(client.Close)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx, cluster, client
}

func next(ctx context.Context, t *testing.T, reader topic.Reader) topic.Fetch {
	t.Helper()
	fetches, err := reader.Poll(ctx)
	must(t, err)
	return fetches[0]
}

// Tiered storage answers with the true end and no records, if it is slow.
func TestAnEmptyReplyIsWaitedOut(t *testing.T) {
	ctx, cluster, client := mock(t, 1)
	produce := func(value string) {
		_, err := client.Produce(ctx, []kafka.Message{{Value: []byte(value)}}, time.Minute)
		must(t, err)
	}
	produce("first")
	reader, err := client.Read(ctx, map[int]topic.Position{0: {}})
	must(t, err)
	checkpoint := next(ctx, t, reader).Position
	reader.Close()
	produce("second")

	for _, from := range []topic.Position{{}, checkpoint} {
		var served atomic.Bool
		cluster.ControlKey(kmsg.Fetch.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
			cluster.KeepControl()
			if served.Load() {
				return nil, nil, false
			}
			partition := kmsg.NewFetchResponseTopicPartition()
			partition.HighWatermark, partition.LastStableOffset, partition.LogStartOffset = 2, 2, 0
			reply := r.ResponseKind().(*kmsg.FetchResponse)
			reply.Topics = []kmsg.FetchResponseTopic{{Partitions: []kmsg.FetchResponseTopicPartition{partition}}}
			return reply, nil, true
		})
		reader, err := client.Read(ctx, map[int]topic.Position{0: from})
		must(t, err)
		f := next(ctx, t, reader)
		if f.Stalled == nil || !strings.Contains(f.Stalled.Error(), "tiered storage") {
			t.Errorf("from %d: got %+v, want a stall", from.Next, f)
		}
		served.Store(true)
		for f.Stalled != nil {
			f = next(ctx, t, reader)
		}
		if len(f.Records) == 0 || f.Records[0].Offset != from.Next {
			t.Errorf("from %d: got %+v", from.Next, f)
		}
		reader.Close()
	}
}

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
	refusals.Store(2)
	reader, err := client.Read(ctx, map[int]topic.Position{0: {}})
	must(t, err)
	defer reader.Close()
	if f := next(ctx, t, reader); f.Stalled == nil || !strings.Contains(f.Stalled.Error(), "refused the token") {
		t.Errorf("a later refusal gave %+v", f)
	}
	for stalled := true; stalled; {
		stalled = next(ctx, t, reader).Stalled != nil
	}
}

type countingListener struct {
	net.Listener
	accepted *atomic.Int32
}

func (l countingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	l.accepted.Add(1)
	return conn, err
}

func TestManyPartitionsTakeAFewConnections(t *testing.T) {
	const partitions, brokers = 200, 3
	var accepted atomic.Int32
	ctx, _, client := mock(t, partitions, kfake.NumBrokers(brokers), kfake.ListenFn(func(network, address string) (net.Listener, error) {
		listener, err := net.Listen(network, address)
		return countingListener{listener, &accepted}, err
	}))
	member, err := client.Join(ctx, "group")
	must(t, err)
	defer member.Close()
	assignment, err := member.Next(ctx)
	must(t, err)
	unreported := map[int]topic.Position{}
	for _, partition := range assignment.Partitions {
		unreported[partition] = topic.Position{}
	}
	if len(unreported) != partitions {
		t.Fatalf("the only member owns %d partitions", len(unreported))
	}
	reader, err := client.Read(ctx, unreported)
	must(t, err)
	defer reader.Close()
	for len(unreported) > 0 {
		fetches, err := reader.Poll(ctx)
		must(t, err)
		for _, f := range fetches {
			delete(unreported, f.Partition)
		}
	}
	_, err = client.Bounds(ctx)
	must(t, err)
	t.Log(accepted.Load(), "connections")
	if accepted.Load() > 6*brokers {
		t.Error("that is more than a few for each broker")
	}
}

func TestAReplyOfTinyRecordsIsTakenInParts(t *testing.T) {
	const records = 200_000
	ctx, _, client := mock(t, 1)
	for range 10 {
		_, err := client.Produce(ctx, make([]kafka.Message, records/10), time.Minute)
		must(t, err)
	}
	reader, err := client.Read(ctx, map[int]topic.Position{0: {}})
	must(t, err)
	defer reader.Close()
	for want := int64(0); want < records; {
		f := next(ctx, t, reader)
		if len(f.Records) > 1<<16 {
			t.Fatalf("%d records were decoded at once", len(f.Records))
		}
		for _, r := range f.Records {
			if r.Offset != want {
				t.Fatalf("got offset %d, want %d", r.Offset, want)
			}
			want++
		}
	}
}
