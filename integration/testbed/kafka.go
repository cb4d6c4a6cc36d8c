package testbed

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vesselprojector/vessel-projector/internal/operate/local"
)

func (s *Servers) addBroker(ctx context.Context, opts Options, n int) error {
	version, replicas := cmp.Or(opts.KafkaVersion, local.KafkaVersion), min(3, opts.Brokers)
	broker := local.Broker{Jars: local.KafkaJars(version), Port: s.Ports.Broker, Properties: []string{
		fmt.Sprint("offsets.topic.replication.factor=", replicas),
		fmt.Sprint("transaction.state.log.replication.factor=", replicas),
	}}
	before4 := strings.HasPrefix(version, "2.") || strings.HasPrefix(version, "3.")
	if before4 {
		broker.Jars.Artifacts = slices.DeleteFunc(broker.Jars.Artifacts, func(a local.Artifact) bool { return a.ID == "kafka-tools" })
	}
	if before4 || opts.Brokers > 1 {
		var voters []string
		for voter := range opts.Brokers {
			voters = append(voters, fmt.Sprintf("%d@%s", voter+1, local.Address(voter, s.Ports.Controller)))
		}
		broker.Quorum = "controller.quorum.voters=" + strings.Join(voters, ",")
	}
	if s.Credentials != nil {
		s.secure(&broker, n, opts.ClientCertificates)
	}
	broker.Properties = append(broker.Properties, opts.KafkaProperties)
	server, err := s.AddBroker(ctx, broker)
	s.Kafka = append(s.Kafka, &Server{server})
	return err
}

// secure keeps the plain listener, for the broker's requests to itself.
func (s *Servers) secure(broker *local.Broker, n int, clientCertificates bool) {
	const (
		secured = "listener.name.sasl_ssl."
		modules = "org.apache.kafka.common.security."
	)
	c := s.Credentials
	broker.Port = s.Ports.Spare
	listeners := "PLAINTEXT://" + local.Address(n, s.Ports.Broker) + ",SASL_SSL://" + local.Address(n, broker.Port)
	broker.Properties = append(broker.Properties,
		"listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL",
		"listeners="+listeners+",CONTROLLER://"+local.Address(n, s.Ports.Controller),
		"advertised.listeners="+listeners,
		"ssl.keystore.type=PEM",
		"ssl.keystore.location="+filepath.ToSlash(c.serverPEM),
		"sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
		secured+"plain.sasl.jaas.config="+modules+fmt.Sprintf("plain.PlainLoginModule required user_%s=%q;", c.KafkaUser, c.KafkaPassword),
		secured+"scram-sha-256.sasl.jaas.config="+modules+"scram.ScramLoginModule required;",
		secured+"scram-sha-512.sasl.jaas.config="+modules+"scram.ScramLoginModule required;",
	)
	if clientCertificates {
		broker.Properties = append(broker.Properties,
			secured+"ssl.client.auth=required",
			"ssl.truststore.type=PEM",
			"ssl.truststore.location="+filepath.ToSlash(c.CA),
		)
	}
	for _, mechanism := range []string{"SCRAM-SHA-256", "SCRAM-SHA-512"} {
		broker.FormatArgs = append(broker.FormatArgs, "--add-scram", fmt.Sprintf("%s=[name=%s,password=%s]", mechanism, c.KafkaUser, c.KafkaPassword))
	}
}
