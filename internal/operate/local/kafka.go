package local

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// clusterID is any 16 bytes, in base64.
const clusterID = "dmVzc2VsLXByb2plY3Rvcg"

// Broker is a Kafka broker, which is a controller too.
type Broker struct {
	Jars Jars
	Port int // that clients use
	// Quorum is the line of properties that names the controllers. If it is empty, the
	// broker is alone, and can change its ports between runs.
	Quorum     string
	Properties []string // further lines, which win over the package's own
	FormatArgs []string // further arguments for formatting its storage
}

// AddBroker prepares a broker on the next loopback address. [Server.Restart] starts it.
func (s *Servers) AddBroker(ctx context.Context, b Broker) (*Server, error) {
	lib, err := b.Jars.fetch(ctx, s.say)
	if err != nil {
		return nil, err
	}
	n := len(s.Kafka)
	broker := &Server{
		name: "Kafka on " + Loopback(n), addr: Address(n, b.Port), home: filepath.Join(s.Dir, "kafka"), java: s.java,
		ready: "Kafka Server started",
	}
	if n > 0 {
		broker.home += fmt.Sprint(n + 1)
	}
	data := filepath.Join(broker.home, "data")
	properties, err := broker.write("server.properties", b.properties(n, s.Ports, data))
	if err != nil {
		return nil, err
	}
	// With only the quick compiler, Kafka starts sooner and leaves the cores to Cassandra.
	jvm := []string{"-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", filepath.Join(lib, "*")}
	broker.args = slices.Concat(jvm, []string{"kafka.Kafka", properties})
	storageTool := []string{"kafka.tools.StorageTool", "format", "--cluster-id", clusterID, "--config", properties}
	format := slices.Concat(jvm, storageTool, b.FormatArgs)
	if b.Quorum == "" {
		format = append(format, "--standalone")
	}
	broker.prepare = func(ctx context.Context) error {
		if exists(filepath.Join(data, "meta.properties")) {
			return nil
		}
		return runToEnd(ctx, filepath.Join(broker.home, "format.log"), s.java, format...)
	}
	s.Kafka = append(s.Kafka, broker)
	return broker, nil
}

func (b Broker) properties(n int, p Ports, data string) string {
	listener, controller := "PLAINTEXT://"+Address(n, p.Broker), Address(n, p.Controller)
	lines := []string{
		fmt.Sprint("node.id=", n+1),
		"process.roles=broker,controller",
		"controller.listener.names=CONTROLLER",
		"listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
		"listeners=" + listener + ",CONTROLLER://" + controller,
		"advertised.listeners=" + listener,
		cmp.Or(b.Quorum, "controller.quorum.bootstrap.servers="+controller),
		"log.dirs=" + filepath.ToSlash(data),
		"auto.create.topics.enable=false",
		"group.initial.rebalance.delay.ms=0",
		"offsets.topic.num.partitions=1",
		"offsets.topic.replication.factor=1",
		"transaction.state.log.num.partitions=1",
		"transaction.state.log.replication.factor=1",
		"transaction.state.log.min.isr=1",
	}
	return strings.Join(append(lines, b.Properties...), "\n") + "\n"
}
