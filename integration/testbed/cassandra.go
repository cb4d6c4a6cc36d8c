package testbed

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/vesselprojector/vessel-projector/internal/operate/local"
)

func (s *Servers) addNode(ctx context.Context, opts Options, n int) error {
	version := cmp.Or(opts.CassandraVersion, local.CassandraVersion)
	// Evenly spaced tokens spare the nodes a bootstrap.
	token := math.MinInt64 + int64(uint64(n)*(math.MaxUint64/uint64(opts.Nodes)))
	node := local.Node{Jars: local.CassandraJars(version), Heap: cmp.Or(opts.Heap, "1g"), YAML: []string{fmt.Sprintf(`initial_token: "%d"`, token)}}
	if strings.HasPrefix(version, "4.") {
		home := os.Getenv("JAVA11_HOME")
		if home == "" {
			return fmt.Errorf("set JAVA11_HOME to a Java 11, which Cassandra %s needs", version)
		}
		node.Java = filepath.Join(home, "bin", "java")
	}
	if opts.Native {
		node.YAML = append(node.YAML, "sasi_indexes_enabled: true", "materialized_views_enabled: true")
	}
	if opts.RemoteNodes > 0 {
		dataCenter, path := "datacenter1", filepath.Join(s.Dir, fmt.Sprintf("rackdc%d.properties", n+1))
		if n >= opts.Nodes-opts.RemoteNodes {
			dataCenter = "datacenter2"
		}
		if err := os.WriteFile(path, []byte("dc="+dataCenter+"\nrack=rack1\n"), 0o600); err != nil {
			return err
		}
		node.YAML = append(node.YAML, "endpoint_snitch: GossipingPropertyFileSnitch")
		node.JavaOptions = []string{"-Dcassandra-rackdc.properties=file://" + path}
	}
	if c := s.Credentials; c != nil {
		node.YAML = append(node.YAML,
			"authenticator: PasswordAuthenticator",
			"client_encryption_options:",
			"  enabled: true",
			"  ssl_context_factory: {class_name: org.apache.cassandra.security.PEMBasedSslContextFactory}",
			fmt.Sprintf("  keystore: %q", c.serverPEM),
		)
		if opts.ClientCertificates {
			node.YAML = append(node.YAML, "  require_client_auth: true", fmt.Sprintf("  truststore: %q", c.CA))
		}
	}
	node.YAML = append(node.YAML, opts.CassandraYAML)
	server, err := s.AddNode(ctx, node)
	s.Cassandra = append(s.Cassandra, &Server{server})
	return err
}

func (s *Servers) startNodes(ctx context.Context) error {
	seed := s.Cassandra[0]
	if err := seed.Restart(ctx); err != nil {
		return err
	}
	if s.Credentials != nil {
		if err := seed.Await(ctx, "Created default superuser role"); err != nil {
			return err
		}
	}
	// The others give up unless the seed already answers.
	if err := startAll(ctx, s.Cassandra[1:]); err != nil {
		return err
	}
	return s.awaitRing(ctx, s.Ports)
}
