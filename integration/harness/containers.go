package harness

import (
	"context"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/wait"
	"golang.org/x/sync/errgroup"
)

const (
	kafkaPort      = "9092/tcp"
	cassandraPort  = "9042/tcp"
	containerStart = 4 * time.Minute
)

// dockerHost returns the IPv4 address at which containers' ports appear, if a
// Docker engine answers.
func dockerHost(ctx context.Context) (string, bool) {
	provider, err := testcontainers.NewDockerProvider()
	if err != nil {
		return "", false
	}
	defer provider.Close()
	probe, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if provider.Health(probe) != nil {
		return "", false
	}
	name, err := provider.DaemonHost(ctx)
	if err != nil {
		return "", false
	}
	addresses, err := net.DefaultResolver.LookupIP(ctx, "ip4", name)
	if err != nil {
		return "", false
	}
	return addresses[0].String(), true
}

func startContainers(ctx context.Context, host, kafkaVersion, cassandraVersion string) (*Servers, error) {
	var kafka, cassandra *testcontainers.DockerContainer
	s := &Servers{Brokers: make([]string, 1), Hosts: make([]string, 1)}
	s.stop = func() {
		for _, container := range []*testcontainers.DockerContainer{kafka, cassandra} {
			if err := testcontainers.TerminateContainer(container, testcontainers.StopTimeout(0)); err != nil {
				fmt.Fprintln(os.Stderr, "removing a container:", err)
			}
		}
	}

	var g errgroup.Group
	g.Go(func() (err error) {
		if kafka, err = runKafka(ctx, host, kafkaVersion); err == nil {
			s.Brokers[0], err = mapped(ctx, kafka, host, kafkaPort)
		}
		return err
	})
	g.Go(func() (err error) {
		if cassandra, err = runCassandra(ctx, host, cassandraVersion); err == nil {
			s.Hosts[0], err = mapped(ctx, cassandra, host, cassandraPort)
		}
		return err
	})
	if err := g.Wait(); err != nil {
		s.stop()
		return nil, fmt.Errorf("starting containers: %w", err)
	}
	return s, nil
}

// runKafka holds the broker back until Docker has chosen the port that the
// broker must advertise.
func runKafka(ctx context.Context, host, version string) (*testcontainers.DockerContainer, error) {
	const addressFile = "/tmp/advertised"
	script := `until [ -s ` + addressFile + ` ]; do sleep 0.1; done
export KAFKA_ADVERTISED_LISTENERS="OUTSIDE://$(cat ` + addressFile + `),INSIDE://localhost:9094"
exec /etc/kafka/docker/run`
	advertise := func(ctx context.Context, container testcontainers.Container) error {
		if err := wait.ForMappedPort(kafkaPort).WaitUntilReady(ctx, container); err != nil {
			return err
		}
		address, err := mapped(ctx, container, host, kafkaPort)
		if err != nil {
			return err
		}
		return container.CopyToContainer(ctx, []byte(address), addressFile, 0o644)
	}
	return testcontainers.Run(ctx, "apache/kafka:"+version,
		testcontainers.WithExposedPorts(kafkaPort),
		testcontainers.WithEnv(map[string]string{
			"KAFKA_NODE_ID":                                  "1",
			"KAFKA_PROCESS_ROLES":                            "broker,controller",
			"KAFKA_LISTENERS":                                "OUTSIDE://:9092,CONTROLLER://:9093,INSIDE://:9094",
			"KAFKA_LISTENER_SECURITY_PROTOCOL_MAP":           "OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT,INSIDE:PLAINTEXT",
			"KAFKA_INTER_BROKER_LISTENER_NAME":               "INSIDE",
			"KAFKA_CONTROLLER_LISTENER_NAMES":                "CONTROLLER",
			"KAFKA_CONTROLLER_QUORUM_VOTERS":                 "1@localhost:9093",
			"KAFKA_AUTO_CREATE_TOPICS_ENABLE":                "false",
			"KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS":         "0",
			"KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS":             "1",
			"KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR":         "1",
			"KAFKA_TRANSACTION_STATE_LOG_NUM_PARTITIONS":     "1",
			"KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR": "1",
			"KAFKA_TRANSACTION_STATE_LOG_MIN_ISR":            "1",
		}),
		testcontainers.WithEntrypoint("sh", "-c"),
		testcontainers.WithCmd(script),
		testcontainers.WithAdditionalLifecycleHooks(testcontainers.ContainerLifecycleHooks{
			PostStarts: []testcontainers.ContainerHook{advertise},
		}),
		testcontainers.WithWaitStrategyAndDeadline(containerStart, wait.ForLog("Kafka Server started").WithStartupTimeout(containerStart)),
	)
}

// runCassandra has the node give host as its address, since drivers dial the
// address that a node gives.
func runCassandra(ctx context.Context, host, version string) (*testcontainers.DockerContainer, error) {
	const script = `sed -i -E '/^(sasi_indexes_enabled|materialized_views_enabled|auto_snapshot):/d' /etc/cassandra/cassandra.yaml
printf '\nsasi_indexes_enabled: true\nmaterialized_views_enabled: true\nauto_snapshot: false\n' >>/etc/cassandra/cassandra.yaml
exec docker-entrypoint.sh cassandra -f`
	return testcontainers.Run(ctx, "cassandra:"+version,
		testcontainers.WithExposedPorts(cassandraPort),
		testcontainers.WithEnv(map[string]string{
			"CASSANDRA_BROADCAST_RPC_ADDRESS": host,
			"CASSANDRA_NUM_TOKENS":            "1",
			"MAX_HEAP_SIZE":                   "2G",
			"JVM_EXTRA_OPTS":                  "-Dcassandra.skip_wait_for_gossip_to_settle=0",
		}),
		testcontainers.WithEntrypoint("sh", "-ec"),
		testcontainers.WithCmd(script),
		testcontainers.WithWaitStrategyAndDeadline(containerStart, wait.ForLog("Startup complete").WithStartupTimeout(containerStart)),
	)
}

func mapped(ctx context.Context, container testcontainers.Container, host, port string) (string, error) {
	outer, err := container.MappedPort(ctx, port)
	if err != nil {
		return "", err
	}
	return net.JoinHostPort(host, outer.Port()), nil
}
