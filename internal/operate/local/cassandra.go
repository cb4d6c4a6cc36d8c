package local

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/url"
	"path/filepath"
	"strings"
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

// Node is a Cassandra node. The first node is the seed of any others.
type Node struct {
	Jars Jars
	Heap string   // such as "2g"
	Java string   // a Java 11, for a release that runs on no later Java
	YAML []string // further lines of cassandra.yaml, which win over the package's own
	// JavaOptions go before the class's name.
	JavaOptions []string
}

// AddNode prepares a node on the next loopback address. [Server.Restart] starts it.
func (s *Servers) AddNode(ctx context.Context, c Node) (*Server, error) {
	lib, err := c.Jars.fetch(ctx, s.say)
	if err != nil {
		return nil, err
	}
	n := len(s.Cassandra)
	node := &Server{
		name: "Cassandra on " + Loopback(n), addr: Address(n, s.Ports.CQL),
		home: filepath.Join(s.Dir, fmt.Sprint("cassandra", n+1)),
		java: cmp.Or(c.Java, s.java), ready: "Startup complete",
	}
	yaml, err := node.write("cassandra.yaml", c.yaml(n, s.Ports))
	if err != nil {
		return nil, err
	}
	logging, err := node.write("logback.xml", logback)
	if err != nil {
		return nil, err
	}
	if node.args, err = c.args(lib, node.home, yaml, logging); err != nil {
		return nil, err
	}
	s.Cassandra = append(s.Cassandra, node)
	return node, nil
}

func (c Node) yaml(n int, p Ports) string {
	lines := []string{
		"cluster_name: vessel-projector",
		"partitioner: org.apache.cassandra.dht.Murmur3Partitioner",
		"endpoint_snitch: SimpleSnitch",
		"auto_bootstrap: false",
		"num_tokens: 1",
		fmt.Sprintf(`initial_token: "%d"`, int64(math.MinInt64)),
		"seed_provider:",
		"  - class_name: org.apache.cassandra.locator.SimpleSeedProvider",
		fmt.Sprintf("    parameters: [{seeds: %q}]", Address(0, p.Gossip)),
		"listen_address: " + Loopback(n),
		"rpc_address: " + Loopback(n),
		fmt.Sprint("storage_port: ", p.Gossip),
		fmt.Sprint("native_transport_port: ", p.CQL),
		"commitlog_sync: periodic",
		"commitlog_sync_period: 10000ms",
		"auto_snapshot: false",
	}
	return strings.Join(append(lines, c.YAML...), "\n") + "\n"
}

func (c Node) args(lib, home, yaml, logging string) ([]string, error) {
	agents, err := filepath.Glob(filepath.Join(lib, "jamm-*.jar"))
	if err != nil || len(agents) == 0 {
		return nil, fmt.Errorf("%s has no jamm jar; remove the directory to have it fetched again", lib)
	}
	config := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(yaml, "/")}
	args := []string{
		"-Xms" + c.Heap, "-Xmx" + c.Heap, "-XX:+UseParallelGC",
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
	if c.Java == "" {
		// Java 21 refuses Cassandra's security manager without this option. Java 11 takes "allow" for a class name.
		args = append(args, "-Djava.security.manager=allow")
	}
	for _, pkg := range javaExports {
		args = append(args, "--add-exports="+pkg+"=ALL-UNNAMED")
	}
	for _, pkg := range javaOpens {
		args = append(args, "--add-opens="+pkg+"=ALL-UNNAMED")
	}
	args = append(args, c.JavaOptions...)
	return append(args, "-cp", filepath.Join(lib, "*"), "org.apache.cassandra.service.CassandraDaemon"), nil
}
