package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gocql/gocql"

	"github.com/vesselprojector/vessel-projector/integration/testbed"
	"github.com/vesselprojector/vessel-projector/internal/operate/local"
)

// Servers is a Kafka broker and a Cassandra cluster for tests.
type Servers struct {
	Brokers, Hosts []string
	// Local kills and restarts them. It is set by [Launch] and [StartLocal].
	Local *testbed.Servers

	stop func()

	mu      sync.Mutex
	session *gocql.Session
}

// StartLocal starts servers that end with the test.
func StartLocal(t *testing.T, opts testbed.Options) *Servers {
	t.Helper()
	skipIfShort(t)
	s, err := Launch(context.Background(), opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// Launch starts servers from their jars, which run until Close.
func Launch(ctx context.Context, opts testbed.Options) (*Servers, error) {
	started, err := testbed.Start(ctx, opts)
	if err != nil {
		return nil, err
	}
	return &Servers{Brokers: started.Brokers(), Hosts: started.Hosts(), Local: started, stop: started.Stop}, nil
}

// Stock returns servers like those of [MainWithServers], for one test that leaves them running.
func Stock(t *testing.T) *Servers {
	t.Helper()
	skipIfShort(t)
	s, err := startShared(context.Background())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func startShared(ctx context.Context) (*Servers, error) {
	if brokers, hosts := os.Getenv("VESSEL_TEST_BROKERS"), os.Getenv("VESSEL_TEST_CASSANDRA"); brokers != "" || hosts != "" {
		return Borrow(brokers, hosts)
	}
	source, err := chooseSource(os.Getenv("VESSEL_TEST_SERVERS"), installed)
	if err != nil {
		return nil, err
	}
	kafka := cmp.Or(os.Getenv("VESSEL_TEST_KAFKA_VERSION"), local.KafkaVersion)
	cassandra := cmp.Or(os.Getenv("VESSEL_TEST_CASSANDRA_VERSION"), local.CassandraVersion)
	if source == jars {
		return Launch(ctx, testbed.Options{Native: true, Heap: "2g", KafkaVersion: kafka, CassandraVersion: cassandra})
	}
	host, ok := dockerHost(ctx)
	if !ok {
		return nil, errors.New("no Docker engine answers; start one, or install Java and Maven and leave VESSEL_TEST_SERVERS unset")
	}
	return startContainers(ctx, host, kafka, cassandra)
}

// Where the main suite's servers come from.
const jars, docker = "jars", "docker"

func chooseSource(setting string, installed func(program string) bool) (string, error) {
	switch {
	case setting == jars || setting == docker:
		return setting, nil
	case setting != "":
		return "", fmt.Errorf("VESSEL_TEST_SERVERS is %q; set it to %s or %s", setting, jars, docker)
	case installed("mvn") && (installed("java") || installed(filepath.Join(os.Getenv("JAVA_HOME"), "bin", "java"))):
		return jars, nil
	}
	return docker, nil
}

func installed(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

// Borrow takes running servers, as lists of host:port. They must be on loopback,
// so that a stray setting cannot turn a test or a load on a real cluster.
func Borrow(brokers, hosts string) (*Servers, error) {
	if brokers == "" || hosts == "" {
		return nil, errors.New("the addresses of Kafka and Cassandra go together: give both, or neither")
	}
	for address := range strings.SplitSeq(brokers+","+hosts, ",") {
		host, _, err := net.SplitHostPort(address)
		if err != nil || host != "localhost" && !net.ParseIP(host).IsLoopback() {
			return nil, fmt.Errorf("%s is not a loopback address like 127.0.0.1:9042", address)
		}
	}
	return &Servers{Brokers: strings.Split(brokers, ","), Hosts: strings.Split(hosts, ","), stop: func() {}}, nil
}

// Close disconnects, and stops the servers unless they are borrowed.
func (s *Servers) Close() {
	s.Disconnect()
	s.stop()
}

// Disconnect makes the harness's next use of Cassandra connect anew. A test
// calls it after it has killed or restarted a node.
func (s *Servers) Disconnect() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.session != nil {
		go s.session.Close() // it can hang while the driver reconnects
		s.session = nil
	}
}

// Connect returns the one session that the harness has with Cassandra.
func (s *Servers) Connect() (*gocql.Session, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.session != nil {
		return s.session, nil
	}
	config := gocql.NewCluster(s.Hosts...)
	if first, err := netip.ParseAddrPort(s.Hosts[0]); err == nil {
		config.Port = int(first.Port())
	}
	config.ProtoVersion = 4
	config.Timeout = time.Minute
	config.ReconnectInterval = time.Second
	config.WriteCoalesceWaitTime = 0 // it would add its wait to every timed read
	config.Events.DisableSchemaEvents = true
	config.Logger = log.New(io.Discard, "", 0)
	session, err := config.CreateSession()
	s.session = session
	return session, err
}
