package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/netip"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gocql/gocql"

	"github.com/vesselprojector/vessel-projector/internal/local"
)

// Servers is a Kafka broker and a Cassandra cluster for tests.
type Servers struct {
	Brokers, Hosts []string
	// Local kills and restarts them. It is set by [StartLocal].
	Local *local.Servers

	stop func()

	mu      sync.Mutex
	session *gocql.Session
}

// StartLocal starts servers that end with the test.
func StartLocal(t *testing.T, opts local.Options) *Servers {
	t.Helper()
	skipIfShort(t)
	s, err := startLocal(context.Background(), opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.close)
	return s
}

func startLocal(ctx context.Context, opts local.Options) (*Servers, error) {
	started, err := local.Start(ctx, opts)
	if err != nil {
		return nil, err
	}
	return &Servers{Brokers: started.Brokers(), Hosts: started.Hosts(), Local: started, stop: started.Stop}, nil
}

func startShared(ctx context.Context) (*Servers, error) {
	if brokers, hosts := os.Getenv("VESSEL_TEST_BROKERS"), os.Getenv("VESSEL_TEST_CASSANDRA"); brokers != "" || hosts != "" {
		return borrow(brokers, hosts)
	}
	if host, ok := dockerHost(ctx); ok {
		return startContainers(ctx, host)
	}
	return startLocal(ctx, local.Options{Native: true, Heap: "2g"})
}

// borrow takes loopback addresses only, so that a stray setting cannot turn
// the tests on a real cluster.
func borrow(brokers, hosts string) (*Servers, error) {
	if brokers == "" || hosts == "" {
		return nil, errors.New("set both VESSEL_TEST_BROKERS and VESSEL_TEST_CASSANDRA, or neither")
	}
	for address := range strings.SplitSeq(brokers+","+hosts, ",") {
		if parsed, err := netip.ParseAddrPort(address); err != nil || !parsed.Addr().IsLoopback() {
			return nil, fmt.Errorf("test server %q is not a loopback address like 127.0.0.1:9042", address)
		}
	}
	return &Servers{Brokers: strings.Split(brokers, ","), Hosts: strings.Split(hosts, ","), stop: func() {}}, nil
}

func (s *Servers) close() {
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

func (s *Servers) connect() (*gocql.Session, error) {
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
	config.WriteCoalesceWaitTime = 0
	config.Events.DisableSchemaEvents = true
	config.Logger = log.New(io.Discard, "", 0)
	session, err := config.CreateSession()
	s.session = session
	return session, err
}
