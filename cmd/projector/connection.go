package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/vesselprojector/vessel-projector/cassandra"
	"github.com/vesselprojector/vessel-projector/events/publish"
	"github.com/vesselprojector/vessel-projector/internal/edit"
	"github.com/vesselprojector/vessel-projector/internal/read/reader"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/kafka"
	"github.com/vesselprojector/vessel-projector/query"
)

// connection is the flags that every command accepts. A command connects only
// to what it asks for here.
type connection struct {
	Brokers   []string `help:"Kafka brokers." default:"localhost:9092" placeholder:"HOST:PORT" group:"Connection"`
	Topic     string   `help:"The topic of events. With --keyspace, that keyspace's own." default:"vessel-events" group:"Connection"`
	Cassandra []string `help:"Cassandra nodes of the local data center." default:"localhost:9042" placeholder:"HOST:PORT" group:"Connection"`
	Keyspace  string   `help:"The keyspace of the tables." default:"vessel" group:"Connection"`
	NoFollow  bool     `help:"Read or check --keyspace itself, although its readers were switched to another." group:"Connection"`

	KafkaSecurity     security      `embed:"" prefix:"kafka-" group:"Kafka" set:"secret=PROJECTOR_KAFKA_PASSWORD"`
	KafkaLogin        kafkaLogin    `embed:"" prefix:"kafka-" group:"Kafka"`
	KafkaMaxBatchMiB  int           `name:"kafka-max-batch-mib" help:"Refuse a compressed batch that inflates to more than this." default:"32" group:"Kafka"`
	CassandraSecurity security      `embed:"" prefix:"cassandra-" group:"Cassandra" set:"secret=PROJECTOR_CASSANDRA_PASSWORD"`
	CassandraDC       string        `name:"cassandra-dc" help:"The local data center. By default, that of the first node that answers." placeholder:"NAME" group:"Cassandra"`
	CassandraTimeout  time.Duration `help:"Time to wait for one request." default:"5s" group:"Cassandra"`

	SchemaRegistry   string   `help:"A Confluent schema registry, for events in Avro." placeholder:"URL" group:"Schema registry"`
	RegistrySecurity security `embed:"" prefix:"schema-registry-" group:"Schema registry" set:"secret=PROJECTOR_SCHEMA_REGISTRY_PASSWORD"`

	// Each client is made when first asked for.
	clusterClient              *cassandra.Cluster
	kafkaClient                *kafka.Client
	publisher                  *publish.Publisher
	kafkaSettings              *kafka.Config
	maxBatchBytes, concurrency int
}

func (c *connection) close() {
	if c.publisher != nil {
		c.publisher.Close()
	}
	if c.clusterClient != nil {
		c.clusterClient.Close()
	}
	if c.kafkaClient != nil {
		c.kafkaClient.Close()
	}
}

func trimmed(addresses []string) []string { return strings.Fields(strings.Join(addresses, " ")) }

func (c *connection) cluster() (*cassandra.Cluster, error) {
	if c.clusterClient != nil {
		return c.clusterClient, nil
	}
	config, password, err := c.CassandraSecurity.load("cassandra")
	if err == nil {
		c.clusterClient, err = cassandra.New(cassandra.Config{
			Hosts: trimmed(c.Cassandra), DataCenter: c.CassandraDC, Timeout: c.CassandraTimeout,
			MaxBatchBytes: c.maxBatchBytes, Concurrency: c.concurrency,
			Username: c.CassandraSecurity.User, Password: password, TLS: config,
		})
	}
	return c.clusterClient, err
}

// kafkaConfig reads the files of Kafka's flags only once, because a file may be a pipe. It connects to nothing.
func (c *connection) kafkaConfig() (kafka.Config, error) {
	if c.kafkaSettings != nil {
		c.kafkaSettings.Topic = c.Topic // the keyspace may have named another since
		return *c.kafkaSettings, nil
	}
	if c.KafkaMaxBatchMiB < 0 || c.KafkaMaxBatchMiB > 2047 {
		return kafka.Config{}, errors.New("--kafka-max-batch-mib must be from 1 to 2047")
	}
	secure, password, err := c.KafkaSecurity.load("kafka")
	if err != nil {
		return kafka.Config{}, err
	}
	login, err := c.KafkaLogin.mechanism(c.KafkaSecurity.User, password)
	if err != nil {
		return kafka.Config{}, err
	}
	c.kafkaSettings = &kafka.Config{
		Brokers: trimmed(c.Brokers), Topic: c.Topic, TLS: secure, Login: login, MaxInflatedBytes: c.KafkaMaxBatchMiB << 20,
	}
	return *c.kafkaSettings, nil
}

func (c *connection) kafka() (*kafka.Client, error) {
	if c.kafkaClient != nil {
		return c.kafkaClient, nil
	}
	config, err := c.kafkaConfig()
	if err == nil {
		c.kafkaClient, err = kafka.New(config)
	}
	return c.kafkaClient, err
}

// resolve opens the keyspace that --keyspace means to a command that reads or
// checks. That is the keyspace that its readers use.
func (a *app) resolve(ctx context.Context) (*store.Keyspace, error) {
	cluster, err := a.cluster()
	if err != nil {
		return nil, err
	}
	k, err := cluster.Open(ctx, a.Keyspace)
	if err == nil && !a.NoFollow {
		k, err = a.follow(ctx, k)
	}
	if err == nil {
		err = k.CheckNotRetired()
	}
	if err != nil {
		return nil, err
	}
	a.adoptTopic(k)
	return k, nil
}

// adoptTopic makes k's topic the command's, if only --keyspace was given. It must precede any use of Kafka.
func (a *app) adoptTopic(k *store.Keyspace) {
	if a.useKeyspacesTopic && k.Topic != "" {
		a.Topic, a.useKeyspacesTopic = k.Topic, false
	}
}

// namedTopic returns the topic for a command that acts on --keyspace itself. A failure to open the
// keyspace is ignored here, because the command reports it later, and refuses a topic that is not the keyspace's.
func (a *app) namedTopic(ctx context.Context) (*kafka.Client, error) {
	if a.useKeyspacesTopic {
		cluster, err := a.cluster()
		if err != nil {
			return nil, err
		}
		if k, err := cluster.Open(ctx, a.Keyspace); err == nil {
			a.adoptTopic(k)
		}
	}
	return a.kafka()
}

func (a *app) follow(ctx context.Context, named *store.Keyspace) (*store.Keyspace, error) {
	k, err := store.Follow(ctx, named, a.clusterClient.Open)
	if err == nil && k != named && k.Name != a.followed {
		a.followed = k.Name
		a.say("Using keyspace %q, to which the readers of %q were switched; --no-follow uses %[2]q itself.", k.Name, named.Name)
	}
	return k, err
}

// findTopic keeps a command that was given only --keyspace from using the
// default topic, which may feed another keyspace.
func (a *app) findTopic(ctx context.Context) error {
	if !a.useKeyspacesTopic {
		return nil
	}
	if _, err := a.resolve(ctx); err != nil {
		return fmt.Errorf("give --topic, as that of keyspace %q cannot be looked up: %w", a.Keyspace, err)
	}
	if a.useKeyspacesTopic && a.Keyspace != defaultKeyspace {
		return fmt.Errorf("give --topic, as keyspace %q has not projected one yet", a.Keyspace)
	}
	return nil
}

const defaultKeyspace = "vessel"

// noteSwitched warns that a command has acted on a keyspace that its readers have left.
func (a *app) noteSwitched(k *store.Keyspace) {
	if k.Readers != "" {
		a.say("warning: the readers of keyspace %q were switched to %q; give --keyspace %[2]s to act on what they read.",
			k.Name, k.Readers)
	}
}

// keyspace is like resolve, and also requires the present write format.
func (a *app) keyspace(ctx context.Context) (*store.Keyspace, error) {
	k, err := a.resolve(ctx)
	if err != nil {
		return nil, err
	}
	return k, k.CheckWriteFormat()
}

func (a *app) db(ctx context.Context) (*query.DB, error) {
	if _, err := a.resolve(ctx); err != nil {
		return nil, err
	}
	return reader.Wrap[query.DB](reader.New(a.clusterClient, a.Keyspace, !a.NoFollow)), nil
}

// editor opens the keyspace together with its topic.
func (a *app) editor(ctx context.Context) (edit.Editor, error) {
	k, err := a.keyspace(ctx)
	if err == nil {
		err = a.findTopic(ctx)
	}
	if err != nil {
		return edit.Editor{}, err
	}
	schemas, err := a.registry()
	if err != nil {
		return edit.Editor{}, err
	}
	client, err := a.kafka()
	return edit.Editor{Keyspace: k.Readable(), Log: client, Schemas: schemas, Progress: a.bar.update}, err
}
