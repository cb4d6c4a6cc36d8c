package local

import (
	"context"
	"fmt"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"
)

const logback = `<configuration>
  <appender name="out" class="ch.qos.logback.core.ConsoleAppender">
    <encoder><pattern>%date %level %msg%n</pattern></encoder>
  </appender>
  <root level="INFO"><appender-ref ref="out"/></root>
</configuration>
`

// The parts of the JDK that Cassandra reaches into.
var (
	javaExports = []string{
		"java.base/java.lang.ref", "java.base/jdk.internal.misc",
		"java.management/com.sun.jmx.remote.security", "java.management.rmi/com.sun.jmx.remote.internal.rmi",
		"java.rmi/sun.rmi.registry", "java.rmi/sun.rmi.server",
		"java.sql/java.sql", "jdk.unsupported/sun.misc",
	}
	javaOpens = []string{
		"java.base/java.io", "java.base/java.lang", "java.base/java.lang.module", "java.base/java.lang.reflect",
		"java.base/java.nio", "java.base/java.util", "java.base/sun.nio.ch",
		"java.base/jdk.internal.loader", "java.base/jdk.internal.math", "java.base/jdk.internal.module",
		"java.base/jdk.internal.ref", "java.base/jdk.internal.reflect", "java.base/jdk.internal.util.jar",
		"jdk.management/com.sun.management.internal",
	}
)

func (o Options) cassandra4() bool { return strings.HasPrefix(o.CassandraVersion, "4.") }

func (s *Servers) startCassandra(ctx context.Context, opts Options, java, lib string, p ports) error {
	if opts.cassandra4() {
		home := os.Getenv("JAVA11_HOME")
		if home == "" {
			return fmt.Errorf("set JAVA11_HOME to a Java 11, which Cassandra %s needs", opts.CassandraVersion)
		}
		java = filepath.Join(home, "bin", "java")
	}
	for n := range opts.Nodes {
		node := &Server{
			name:  "Cassandra on " + loopback(n),
			addr:  address(n, p.cql),
			home:  filepath.Join(opts.Dir, fmt.Sprint("cassandra", n+1)),
			java:  java,
			ready: "Startup complete",
		}
		yaml, err := node.write("cassandra.yaml", cassandraYAML(opts, n, p, s.Credentials))
		if err != nil {
			return err
		}
		logging, err := node.write("logback.xml", logback)
		if err != nil {
			return err
		}
		if node.args, err = cassandraArgs(opts, lib, node.home, yaml, logging); err != nil {
			return err
		}
		s.Cassandra = append(s.Cassandra, node)
	}

	opts.Say(fmt.Sprintf("waiting for Cassandra %s to start on %s", opts.CassandraVersion, strings.Join(s.Hosts(), ", ")))
	seed := s.Cassandra[0]
	fresh := !exists(seed.LogPath())
	if err := seed.Restart(ctx); err != nil {
		return err
	}
	if opts.Secure && fresh {
		if err := seed.await(ctx, "Created default superuser role"); err != nil {
			return err
		}
	}
	// The others give up unless the seed already answers.
	g, joining := errgroup.WithContext(ctx)
	for _, node := range s.Cassandra[1:] {
		g.Go(func() error { return node.Restart(joining) })
	}
	if err := g.Wait(); err != nil {
		return err
	}
	return s.awaitRing(ctx, p)
}

func cassandraYAML(opts Options, n int, p ports, c *Credentials) string {
	// Evenly spaced tokens spare the nodes a bootstrap.
	token := math.MinInt64 + int64(uint64(n)*(math.MaxUint64/uint64(opts.Nodes)))
	lines := []string{
		"cluster_name: vessel-projector",
		"partitioner: org.apache.cassandra.dht.Murmur3Partitioner",
		"endpoint_snitch: SimpleSnitch",
		"auto_bootstrap: false",
		"num_tokens: 1",
		fmt.Sprintf(`initial_token: "%d"`, token),
		"seed_provider:",
		"  - class_name: org.apache.cassandra.locator.SimpleSeedProvider",
		fmt.Sprintf("    parameters: [{seeds: %q}]", address(0, p.gossip)),
		"listen_address: " + loopback(n),
		"rpc_address: " + loopback(n),
		fmt.Sprint("storage_port: ", p.gossip),
		fmt.Sprint("native_transport_port: ", p.cql),
		"commitlog_sync: periodic",
		"commitlog_sync_period: 10000ms",
		"auto_snapshot: false",
	}
	if opts.Native {
		lines = append(lines, "sasi_indexes_enabled: true", "materialized_views_enabled: true")
	}
	if c != nil {
		lines = append(lines,
			"authenticator: PasswordAuthenticator",
			"client_encryption_options:",
			"  enabled: true",
			"  ssl_context_factory: {class_name: org.apache.cassandra.security.PEMBasedSslContextFactory}",
			fmt.Sprintf("  keystore: %q", c.serverPEM),
		)
		if opts.ClientCertificates {
			lines = append(lines, "  require_client_auth: true", fmt.Sprintf("  truststore: %q", c.CA))
		}
	}
	return strings.Join(append(lines, opts.CassandraYAML, ""), "\n")
}

func cassandraArgs(opts Options, lib, home, yaml, logging string) ([]string, error) {
	agents, err := filepath.Glob(filepath.Join(lib, "jamm-*.jar"))
	if err != nil || len(agents) == 0 {
		return nil, fmt.Errorf("%s has no jamm jar; remove the directory to have it fetched again", lib)
	}
	config := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(yaml, "/")}
	args := []string{
		"-Xms" + opts.Heap, "-Xmx" + opts.Heap, "-XX:+UseParallelGC",
		"-javaagent:" + agents[0],
		"-Djava.net.preferIPv4Stack=true",
		"-Dio.netty.tryReflectionSetAccessible=true",
		"-Dchronicle.analytics.disable=true",
		"-Dlogback.configurationFile=" + logging,
		"-Dcassandra-foreground=yes",
		"-Dcassandra.config=" + config.String(),
		"-Dcassandra.storagedir=" + home,
		// These pauses are for real networks.
		"-Dcassandra.skip_wait_for_gossip_to_settle=0",
		"-Dcassandra.superuser_setup_delay_ms=100",
		"-Dcassandra.shutdown_announce_in_ms=0",
	}
	if !opts.cassandra4() {
		// Java 21 refuses Cassandra's without this, and Java 11 takes it for a class.
		args = append(args, "-Djava.security.manager=allow")
	}
	for _, pkg := range javaExports {
		args = append(args, "--add-exports="+pkg+"=ALL-UNNAMED")
	}
	for _, pkg := range javaOpens {
		args = append(args, "--add-opens="+pkg+"=ALL-UNNAMED")
	}
	return append(args, "-cp", filepath.Join(lib, "*"), "org.apache.cassandra.service.CassandraDaemon"), nil
}
