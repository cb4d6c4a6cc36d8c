package local

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// clusterID is any 16 bytes, in base64.
const clusterID = "dmVzc2VsLXByb2plY3Rvcg"

func (s *Servers) startKafka(ctx context.Context, opts Options, java, lib string, p ports) error {
	broker := &Server{
		name:  "Kafka",
		addr:  address(0, p.broker),
		home:  filepath.Join(opts.Dir, "kafka"),
		java:  java,
		ready: []string{"Kafka Server started"},
	}
	if opts.Secure {
		broker.addr = address(0, p.secured)
	}
	data := filepath.Join(broker.home, "data")
	properties, err := broker.write("server.properties", kafkaProperties(opts, p, data, s.Credentials))
	if err != nil {
		return err
	}
	// The quick compiler alone starts sooner and leaves the cores to Cassandra.
	jvm := []string{"-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", filepath.Join(lib, "*")}
	broker.args = slices.Concat(jvm, []string{"kafka.Kafka", properties})
	s.Kafka = broker

	opts.Say(fmt.Sprintf("waiting for Kafka %s to start on %s", KafkaVersion, broker.addr))
	if !exists(filepath.Join(data, "meta.properties")) {
		format := slices.Concat(jvm, []string{"kafka.tools.StorageTool", "format", "--standalone", "--cluster-id", clusterID, "--config", properties})
		if c := s.Credentials; c != nil {
			for _, mechanism := range []string{"SCRAM-SHA-256", "SCRAM-SHA-512"} {
				format = append(format, "--add-scram", fmt.Sprintf("%s=[name=%s,password=%s]", mechanism, c.KafkaUser, c.KafkaPassword))
			}
		}
		if err := runToEnd(ctx, filepath.Join(broker.home, "format.log"), java, format...); err != nil {
			return fmt.Errorf("formatting Kafka's storage: %w", err)
		}
	}
	return broker.Restart(ctx)
}

func kafkaProperties(opts Options, p ports, data string, c *Credentials) string {
	listeners := "listeners=PLAINTEXT://" + address(0, p.broker) + ",CONTROLLER://" + address(0, p.controller)
	lines := []string{
		"node.id=1",
		"process.roles=broker,controller",
		"controller.listener.names=CONTROLLER",
		"controller.quorum.bootstrap.servers=" + address(0, p.controller),
		"log.dirs=" + filepath.ToSlash(data),
		"auto.create.topics.enable=false",
		"group.initial.rebalance.delay.ms=0",
		"offsets.topic.num.partitions=1",
		"offsets.topic.replication.factor=1",
		"transaction.state.log.num.partitions=1",
		"transaction.state.log.replication.factor=1",
		"transaction.state.log.min.isr=1",
	}
	if c != nil {
		// The plain listener stays, for the broker's requests to itself.
		listeners += ",SASL_SSL://" + address(0, p.secured)
		const (
			secured = "listener.name.sasl_ssl."
			modules = "org.apache.kafka.common.security."
		)
		lines = append(lines,
			"listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL",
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
	return strings.Join(append(lines, listeners, opts.KafkaProperties, ""), "\n")
}
