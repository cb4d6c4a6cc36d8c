// Package local runs real Apache Kafka and Apache Cassandra on free loopback
// ports, for the demo, the tests and the benchmark.
//
// It needs Java 17 or 21. The first run also needs Maven, which fetches the
// servers' jars into the user's cache directory.
package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"
)

// The releases that Start runs by default.
const (
	CassandraVersion = "5.0.9"
	KafkaVersion     = "4.4.0"
)

// Options says what to start. The zero value is one broker and one node with
// stock settings, in a temporary directory.
type Options struct {
	// Dir holds the servers' settings, data and logs, and outlives Stop.
	// The default is a temporary directory, which Stop removes.
	Dir string
	// Lasting locks Dir against a second Start, and has Stop shut the servers
	// down cleanly: a killed node loses its last writes.
	Lasting bool
	// Port is Kafka's, and the next is Cassandra's. The three after that are
	// for their own use. The default is free ports, at random.
	Port int
	// Nodes is the number of Cassandra nodes, on 127.0.0.1, 127.0.0.2 and so
	// on. The default is 1. On macOS the further addresses need an alias.
	Nodes int
	// Brokers is the number of Kafka brokers, likewise. Each is a controller too.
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
	// Say is told what Start is waiting for, one call at a time.
	Say func(string)
}

// Servers is the running brokers and nodes.
type Servers struct {
	// Kafka has one entry per broker.
	Kafka []*Server
	// Cassandra has one entry per node.
	Cassandra []*Server
	// Credentials is nil unless [Options.Secure] is set.
	Credentials *Credentials

	temporary string
	lock      *flock.Flock // of a lasting directory
	stop      sync.Once
}

// Start returns once every server accepts clients. The servers run until Stop
// is called or ctx ends, so ctx must outlast their use. On Linux they also die
// with this process, however it ends. After an error nothing is left running.
func Start(ctx context.Context, opts Options) (*Servers, error) {
	if err := opts.check(); err != nil {
		return nil, err
	}
	opts.Nodes = cmp.Or(opts.Nodes, 1)
	opts.Brokers = cmp.Or(opts.Brokers, 1)
	opts.KafkaVersion = cmp.Or(opts.KafkaVersion, KafkaVersion)
	opts.CassandraVersion = cmp.Or(opts.CassandraVersion, CassandraVersion)
	opts.Heap = cmp.Or(opts.Heap, "1g")
	opts.Say = serialized(opts.Say)

	s := &Servers{}
	if err := s.start(ctx, opts); err != nil {
		s.Stop()
		return nil, err
	}
	context.AfterFunc(ctx, s.Stop)
	return s, nil
}

// Brokers returns Kafka's addresses, as host:port.
func (s *Servers) Brokers() []string { return addresses(s.Kafka) }

// Hosts returns the Cassandra nodes' addresses, as host:port.
func (s *Servers) Hosts() []string { return addresses(s.Cassandra) }

func addresses(servers []*Server) []string {
	var all []string
	for _, server := range servers {
		all = append(all, server.Addr())
	}
	return all
}

// Stop ends every server for good and returns when all have exited. It may be
// called again, and from any goroutine.
func (s *Servers) Stop() {
	s.stop.Do(func() {
		for _, server := range slices.Concat(s.Kafka, s.Cassandra) {
			server.stop(s.lock != nil)
		}
		if s.lock != nil {
			_ = s.lock.Unlock() // it ends with the process at the latest
		}
		if s.temporary != "" {
			_ = os.RemoveAll(s.temporary) // the system clears what is left
		}
	})
}

func (s *Servers) start(ctx context.Context, opts Options) error {
	java, err := findJava(ctx)
	if err != nil {
		return err
	}
	if opts.Dir == "" {
		if s.temporary, err = os.MkdirTemp("", "vessel-servers-"); err != nil {
			return err
		}
		opts.Dir = s.temporary
	}
	if opts.Dir, err = filepath.Abs(opts.Dir); err != nil {
		return err
	}
	if opts.Lasting {
		s.lock, err = lockDir(opts.Dir)
		if err != nil {
			return err
		}
	}
	if opts.Secure {
		if s.Credentials, err = NewCredentials(filepath.Join(opts.Dir, "tls")); err != nil {
			return err
		}
	}

	// One fetch at a time: Maven's local repository has no locks.
	var cassandraLib string
	if !opts.NoCassandra {
		if cassandraLib, err = cassandraJars(opts.CassandraVersion).fetch(ctx, opts.Say); err != nil {
			return err
		}
	}
	kafkaLib, err := kafkaJars(opts.KafkaVersion).fetch(ctx, opts.Say)
	if err != nil {
		return err
	}

	ports, err := opts.ports()
	if err != nil {
		return err
	}
	g, ctx := errgroup.WithContext(ctx)
	if !opts.NoCassandra {
		g.Go(func() error { return s.startCassandra(ctx, opts, java, cassandraLib, ports) })
	}
	g.Go(func() error { return s.startKafka(ctx, opts, java, kafkaLib, ports) })
	return g.Wait()
}

func (o Options) check() error {
	switch {
	case o.ClientCertificates && !o.Secure:
		return errors.New("ClientCertificates needs Secure")
	case o.Secure && o.Nodes > 1:
		return errors.New("secured servers have one node")
	case o.Secure && o.Brokers > 1:
		return errors.New("secured servers have one broker")
	case o.Brokers < 0 || o.Brokers > maxNodes:
		return fmt.Errorf("a local cluster has 1 to %d brokers, not %d", maxNodes, o.Brokers)
	case o.Nodes < 0 || o.Nodes > maxNodes:
		return fmt.Errorf("a local cluster has 1 to %d nodes, not %d", maxNodes, o.Nodes)
	}
	return nil
}

func serialized(say func(string)) func(string) {
	if say == nil {
		return func(string) {}
	}
	var mu sync.Mutex
	return func(text string) {
		mu.Lock()
		defer mu.Unlock()
		say(text)
	}
}
