package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/vesselprojector/vessel-projector/cassandra"
	"github.com/vesselprojector/vessel-projector/events/publish"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/kafka"
	"github.com/vesselprojector/vessel-projector/query"
)

// connection is the flags that every command accepts. A command connects only
// to what it asks for here.
type connection struct {
	Brokers   []string `help:"Kafka brokers." default:"localhost:9092" placeholder:"HOST:PORT" group:"Connection"`
	Topic     string   `help:"The topic of events." default:"vessel-events" group:"Connection"`
	Cassandra []string `help:"Cassandra nodes of the local data center." default:"localhost:9042" placeholder:"HOST:PORT" group:"Connection"`
	Keyspace  string   `help:"The keyspace of the tables." default:"vessel" group:"Connection"`
	NoFollow  bool     `help:"Read or judge --keyspace itself, although its readers were switched to another." group:"Connection"`

	KafkaSecurity     security      `embed:"" prefix:"kafka-" group:"Kafka" set:"secret=PROJECTOR_KAFKA_PASSWORD"`
	KafkaSASL         string        `name:"kafka-sasl" help:"plain, scram-sha-256 or scram-sha-512." placeholder:"MECHANISM" group:"Kafka"`
	CassandraSecurity security      `embed:"" prefix:"cassandra-" group:"Cassandra" set:"secret=PROJECTOR_CASSANDRA_PASSWORD"`
	CassandraDC       string        `name:"cassandra-dc" help:"The local data center. By default, that of the first node that answers." placeholder:"NAME" group:"Cassandra"`
	CassandraTimeout  time.Duration `help:"Time to wait for one request." default:"5s" group:"Cassandra"`

	SchemaRegistry   string   `help:"A Confluent schema registry, for events in Avro." placeholder:"URL" group:"Schema registry"`
	RegistrySecurity security `embed:"" prefix:"schema-registry-" group:"Schema registry" set:"secret=PROJECTOR_SCHEMA_REGISTRY_PASSWORD"`

	// Each is made when first asked for.
	clusterClient              *cassandra.Cluster
	kafkaClient                *kafka.Client
	maxBatchBytes, concurrency int
}

// security has no password flag, as any user of the machine can read a command line.
type security struct {
	TLS          bool   `name:"tls" help:"Use TLS, trusting the system's authorities. The next four flags imply it."`
	CA           string `name:"ca" help:"Trust the authorities in this PEM file instead." placeholder:"FILE"`
	Cert         string `help:"Client certificate, as PEM." placeholder:"FILE"`
	Key          string `help:"Its private key, as PEM, if that is in another file." placeholder:"FILE"`
	ServerName   string `help:"Expect this name in the servers' certificates, in place of their addresses." placeholder:"NAME"`
	User         string `help:"User name." placeholder:"NAME"`
	PasswordFile string `help:"A file that holds the password. Or set ${secret}." placeholder:"FILE"`
}

// load reads the files and the environment. The server is the prefix of its flags.
func (s security) load(server string) (config *tls.Config, password string, err error) {
	variable := "PROJECTOR_" + strings.ToUpper(strings.ReplaceAll(server, "-", "_")) + "_PASSWORD"
	password = os.Getenv(variable)
	if s.PasswordFile != "" {
		if password != "" {
			return nil, "", fmt.Errorf("both %s and --%s-password-file are set; keep one", variable, server)
		}
		content, err := os.ReadFile(s.PasswordFile)
		if err != nil {
			// The path is left out: it may be the password, in the wrong place.
			return nil, "", fmt.Errorf("--%s-password-file: %w", server, withoutPath(err))
		}
		password = strings.TrimRight(string(content), "\r\n")
	}
	if !s.TLS && s.CA+s.Cert+s.Key+s.ServerName == "" {
		return nil, password, nil
	}
	config = &tls.Config{ServerName: s.ServerName}
	if s.CA != "" {
		pem, err := os.ReadFile(s.CA)
		if err != nil {
			return nil, "", fmt.Errorf("--%s-ca: %w", server, err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, "", fmt.Errorf("--%s-ca: %s holds no PEM certificate", server, s.CA)
		}
	}
	if s.Cert+s.Key != "" {
		pair, err := tls.LoadX509KeyPair(s.Cert, cmp.Or(s.Key, s.Cert))
		if err != nil {
			return nil, "", fmt.Errorf("--%s-cert and --%[1]s-key: %w", server, withoutPath(err))
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, password, nil
}

func withoutPath(err error) error {
	if path, ok := errors.AsType[*os.PathError](err); ok {
		return path.Err
	}
	return err
}

func (c *connection) close() {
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
			Hosts: trimmed(c.Cassandra), DataCenter: c.CassandraDC, Timeout: c.CassandraTimeout, MaxBatchBytes: c.maxBatchBytes, Concurrency: c.concurrency,
			Username: c.CassandraSecurity.User, Password: password, TLS: config,
		})
	}
	return c.clusterClient, err
}

func (c *connection) kafka() (*kafka.Client, error) {
	if c.kafkaClient != nil {
		return c.kafkaClient, nil
	}
	config, password, err := c.KafkaSecurity.load("kafka")
	if err == nil {
		c.kafkaClient, err = kafka.New(kafka.Config{
			Brokers: trimmed(c.Brokers), Topic: c.Topic, TLS: config,
			Mechanism: c.KafkaSASL, Username: c.KafkaSecurity.User, Password: password,
		})
	}
	return c.kafkaClient, err
}

// publisher must be closed.
func (c *connection) publisher(ctx context.Context) (*publish.Publisher, error) {
	config, password, err := c.KafkaSecurity.load("kafka")
	if err != nil {
		return nil, err
	}
	return publish.Open(ctx, publish.Config{
		Brokers: trimmed(c.Brokers), Topic: c.Topic, TLS: config,
		SASL: publish.SASL{Mechanism: c.KafkaSASL, Username: c.KafkaSecurity.User, Password: password},
	})
}

// resolve opens the keyspace that --keyspace means to a command that reads or
// judges: the one that its readers use.
func (a *app) resolve(ctx context.Context) (*store.Keyspace, error) {
	cluster, err := a.cluster()
	if err != nil {
		return nil, err
	}
	named, err := cluster.Open(ctx, a.Keyspace)
	if err != nil || a.NoFollow {
		return named, err
	}
	k, err := named.Follow(ctx, cluster)
	if err == nil && k != named && k.Name != a.followed {
		a.followed = k.Name
		a.say("Using keyspace %q, to which the readers of %q were switched; --no-follow uses %[2]q itself.", k.Name, named.Name)
	}
	return k, err
}

// keyspace is resolve for a command that needs more than readers do.
func (a *app) keyspace(ctx context.Context) (*store.Keyspace, error) {
	k, err := a.resolve(ctx)
	if err != nil {
		return nil, err
	}
	return k, k.Catalog.CheckWriteFormat(ctx)
}

func (a *app) db(ctx context.Context) (*query.DB, error) {
	k, err := a.resolve(ctx)
	if err != nil {
		return nil, err
	}
	return query.On(a.clusterClient, k.Name, false), nil
}
