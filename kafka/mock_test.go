package kafka_test

import (
	"context"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"go.uber.org/goleak"

	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/kafka"
)

// These tests use a mock, for what a real broker will not do on demand.

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var login = plain.Auth{User: "app", Pass: "secret"}.AsMechanism()

// mock makes the test parallel, since most of them wait for a timer of the client's.
func mock(t *testing.T, partitions int32, opts ...kfake.Opt) (context.Context, *kfake.Cluster, *kafka.Client) {
	t.Parallel()
	ctx, cluster := serialMock(t, partitions, opts...)
	return ctx, cluster, open(t, cluster, kafka.Config{})
}

func serialMock(t *testing.T, partitions int32, opts ...kfake.Opt) (context.Context, *kfake.Cluster) {
	opts = append(opts, kfake.SeedTopics(partitions, "events"), kfake.EnableSASL(), kfake.Superuser("PLAIN", "app", "secret"))
	// In kfake's default order, two sleeps in a row on one connection are a data race. Replies stay in order either way.
	cluster, err := kfake.NewCluster(append(opts, kfake.SleepOutOfOrder())...)
	must(t, err)
	t.Cleanup(cluster.Close)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Second)
	t.Cleanup(cancel)
	return ctx, cluster
}

func open(t *testing.T, cluster *kfake.Cluster, config kafka.Config) *kafka.Client {
	config.Brokers, config.Topic = cluster.ListenAddrs(), "events"
	if config.Login == nil {
		config.Login = login
	}
	client, err := kafka.New(config)
	must(t, err)
	t.Cleanup(client.Close)
	return client
}

// producer returns an independent client.
func producer(t *testing.T, cluster *kfake.Cluster, opts ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(opts, kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.SASL(login))...)
	must(t, err)
	t.Cleanup(client.Close)
	return client
}

// read reads the only partition.
func read(ctx context.Context, t *testing.T, client *kafka.Client, from topic.Position) topic.Reader {
	t.Helper()
	reader, err := client.Read(ctx, map[int]topic.Position{0: from})
	must(t, err)
	t.Cleanup(reader.Close)
	return reader
}

func next(ctx context.Context, t *testing.T, reader topic.Reader) topic.Fetch {
	t.Helper()
	fetches, err := reader.Poll(ctx)
	must(t, err)
	return fetches[0]
}

// listen has the brokers pass each new connection through wrap.
func listen(wrap func(net.Conn) net.Conn) kfake.Opt {
	return kfake.ListenFn(func(network, address string) (net.Listener, error) {
		listener, err := net.Listen(network, address)
		return wrappingListener{listener, wrap}, err
	})
}

type wrappingListener struct {
	net.Listener
	wrap func(net.Conn) net.Conn
}

func (l wrappingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return l.wrap(conn), nil
}

func countConnections(accepted *atomic.Int32) kfake.Opt {
	return listen(func(conn net.Conn) net.Conn {
		accepted.Add(1)
		return conn
	})
}

func TestManyPartitionsTakeAFewConnections(t *testing.T) {
	const partitions, brokers = 200, 3
	var accepted atomic.Int32
	ctx, _, client := mock(t, partitions, kfake.NumBrokers(brokers), countConnections(&accepted))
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
