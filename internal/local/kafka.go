package local

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// clusterID is any 16 bytes, in base64.
const clusterID = "dmVzc2VsLXByb2plY3Rvcg"

func (s *Servers) startKafka(ctx context.Context, opts Options, java, lib string, p ports) error {
	// The quick compiler alone starts sooner and leaves the cores to Cassandra.
	jvm := []string{"-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", filepath.Join(lib, "*")}
	for n := range opts.Brokers {
		broker := &Server{
			name:  "Kafka",
			addr:  address(n, p.broker),
			home:  filepath.Join(opts.Dir, "kafka"),
			java:  java,
			ready: "Kafka Server started",
		}
		if n > 0 {
			broker.name += " on " + loopback(n)
			broker.home += fmt.Sprint(n + 1)
		}
		if opts.Secure {
			broker.addr = address(n, p.secured)
		}
		s.Kafka = append(s.Kafka, broker)
	}

	opts.Say(fmt.Sprintf("waiting for Kafka %s to start on %s", opts.KafkaVersion, strings.Join(s.Brokers(), ", ")))
	// None is ready until most are up.
	g, ctx := errgroup.WithContext(ctx)
	for n, broker := range s.Kafka {
		g.Go(func() error {
			data := filepath.Join(broker.home, "data")
			properties, err := broker.write("server.properties", kafkaProperties(opts, n, p, data, s.Credentials))
			if err != nil {
				return err
			}
			broker.args = slices.Concat(jvm, []string{"kafka.Kafka", properties})
			if !exists(filepath.Join(data, "meta.properties")) {
				format := slices.Concat(jvm, formatArgs(opts, properties, s.Credentials))
				if err := runToEnd(ctx, filepath.Join(broker.home, "format.log"), java, format...); err != nil {
					return fmt.Errorf("formatting Kafka's storage: %w", err)
				}
			}
			return broker.Restart(ctx)
		})
	}
	return g.Wait()
}

// standalone is whether the controller is alone, and can change its port between runs.
func (o Options) standalone() bool { return o.Brokers == 1 && !beforeKafka4(o.KafkaVersion) }

func formatArgs(opts Options, properties string, c *Credentials) []string {
	args := []string{"kafka.tools.StorageTool", "format", "--cluster-id", clusterID, "--config", properties}
	if opts.standalone() {
		args = append(args, "--standalone")
	}
	if c != nil {
		for _, mechanism := range []string{"SCRAM-SHA-256", "SCRAM-SHA-512"} {
			args = append(args, "--add-scram", fmt.Sprintf("%s=[name=%s,password=%s]", mechanism, c.KafkaUser, c.KafkaPassword))
		}
	}
	return args
}

func kafkaProperties(opts Options, n int, p ports, data string, c *Credentials) string {
	quorum := "controller.quorum.bootstrap.servers=" + address(n, p.controller)
	if !opts.standalone() {
		var voters []string
		for voter := range opts.Brokers {
			voters = append(voters, fmt.Sprintf("%d@%s", voter+1, address(voter, p.controller)))
		}
		quorum = "controller.quorum.voters=" + strings.Join(voters, ",")
	}
	listeners := "PLAINTEXT://" + address(n, p.broker)
	lines := []string{
		fmt.Sprint("node.id=", n+1),
		"process.roles=broker,controller",
		"controller.listener.names=CONTROLLER",
		"listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL",
		quorum,
		"log.dirs=" + filepath.ToSlash(data),
		"auto.create.topics.enable=false",
		"group.initial.rebalance.delay.ms=0",
		"offsets.topic.num.partitions=1",
		fmt.Sprint("offsets.topic.replication.factor=", min(3, opts.Brokers)),
		"transaction.state.log.num.partitions=1",
		fmt.Sprint("transaction.state.log.replication.factor=", min(3, opts.Brokers)),
		"transaction.state.log.min.isr=1",
	}
	if c != nil {
		// The plain listener stays, for the broker's requests to itself.
		listeners += ",SASL_SSL://" + address(n, p.secured)
		const (
			secured = "listener.name.sasl_ssl."
			modules = "org.apache.kafka.common.security."
		)
		lines = append(lines,
			"ssl.keystore.type=PEM",
			"ssl.keystore.location="+filepath.ToSlash(c.serverPEM),
			"sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
			secured+"plain.sasl.jaas.config="+modules+fmt.Sprintf("plain.PlainLoginModule required user_%s=%q;", c.KafkaUser, c.KafkaPassword),
			secured+"scram-sha-256.sasl.jaas.config="+modules+"scram.ScramLoginModule required;",
			secured+"scram-sha-512.sasl.jaas.config="+modules+"scram.ScramLoginModule required;",
		)
		if opts.ClientCertificates {
			lines = append(lines,
				secured+"ssl.client.auth=required",
				"ssl.truststore.type=PEM",
				"ssl.truststore.location="+filepath.ToSlash(c.CA),
			)
		}
	}
	lines = append(lines, "listeners="+listeners+",CONTROLLER://"+address(n, p.controller), "advertised.listeners="+listeners)
	return strings.Join(append(lines, opts.KafkaProperties, ""), "\n")
}
