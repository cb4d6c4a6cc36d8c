// Package testbed starts the clusters of the tests and the benchmark: larger
// than the pair of package local, or secured, or of other releases.
package testbed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/vesselprojector/vessel-projector/internal/operate/local"
)

const maxServers = 9

// Options says what to start. The zero value is one broker and one node with stock settings.
type Options struct {
	// Nodes is the number of Cassandra nodes, on 127.0.0.1, 127.0.0.2 and so
	// on. The default is 1. On macOS the further addresses need an alias.
	Nodes int
	// RemoteNodes is how many of those, from the last, are in a second data center.
	RemoteNodes int
	// Brokers is the number of Kafka brokers, on the same addresses.
	Brokers int
	// KafkaVersion (2.8 or later) and CassandraVersion choose other releases.
	// Kafka 2.8 has no transactions when it runs without ZooKeeper.
	// Cassandra 4 runs on the Java 11 in JAVA11_HOME.
	KafkaVersion, CassandraVersion string
	// Heap is each node's Java heap, such as "2g". The default is "1g".
	Heap string
	// Native switches on SASI indexes and materialized views.
	Native bool
	// CassandraYAML and KafkaProperties are further lines of configuration.
	// They win over the package's own.
	CassandraYAML   string
	KafkaProperties string
	// NoCassandra starts only Kafka.
	NoCassandra bool
	// Secure demands TLS and a password on both, with one server each; see
	// [Servers.Credentials].
	Secure bool
	// ClientCertificates demands a client certificate too. It needs Secure.
	ClientCertificates bool
	// Say is told what takes time.
	Say func(string)
}

// Server is one broker or one node.
type Server struct{ *local.Server }

// Servers is the running brokers and nodes.
type Servers struct {
	*local.Servers
	Kafka, Cassandra []*Server
	// Credentials is nil unless [Options.Secure] is set.
	Credentials *Credentials
}

// Start is [local.Start] for any such cluster.
func Start(ctx context.Context, opts Options) (*Servers, error) {
	opts.Nodes, opts.Brokers = cmp.Or(opts.Nodes, 1), cmp.Or(opts.Brokers, 1)
	if err := opts.check(); err != nil {
		return nil, err
	}
	place, err := local.Open(ctx, local.Options{Say: opts.Say}, max(opts.Nodes, opts.Brokers))
	if err != nil {
		return nil, err
	}
	s := &Servers{Servers: place}
	if err := s.start(ctx, opts); err != nil {
		s.Stop()
		return nil, err
	}
	context.AfterFunc(ctx, s.Stop)
	return s, nil
}

func (s *Servers) start(ctx context.Context, opts Options) (err error) {
	if opts.Secure {
		if s.Credentials, err = NewCredentials(filepath.Join(s.Dir, "tls")); err != nil {
			return err
		}
	}
	for n := 0; n < opts.Nodes && !opts.NoCassandra; n++ {
		if err := s.addNode(ctx, opts, n); err != nil {
			return err
		}
	}
	for n := range opts.Brokers {
		if err := s.addBroker(ctx, opts, n); err != nil {
			return err
		}
	}
	if opts.Say != nil {
		opts.Say(fmt.Sprintf("waiting for Kafka to start on %v, and Cassandra on %v", s.Brokers(), s.Hosts()))
	}
	g, ctx := errgroup.WithContext(ctx)
	if !opts.NoCassandra {
		g.Go(func() error { return s.startNodes(ctx) })
	}
	g.Go(func() error { return startAll(ctx, s.Kafka) }) // none is ready until most are up
	return g.Wait()
}

func startAll(ctx context.Context, servers []*Server) error {
	g, ctx := errgroup.WithContext(ctx)
	for _, server := range servers {
		g.Go(func() error { return server.Restart(ctx) })
	}
	return g.Wait()
}

func (o Options) check() error {
	switch {
	case o.ClientCertificates && !o.Secure:
		return errors.New("ClientCertificates needs Secure")
	case o.Secure && (o.Nodes > 1 || o.Brokers > 1):
		return errors.New("secured servers have one node and one broker")
	case min(o.Nodes, o.Brokers) < 1 || max(o.Nodes, o.Brokers) > maxServers:
		return fmt.Errorf("a cluster has 1 to %d nodes and brokers, not %d and %d", maxServers, o.Nodes, o.Brokers)
	case o.RemoteNodes >= o.Nodes:
		return errors.New("the first data center needs a node")
	}
	return nil
}
