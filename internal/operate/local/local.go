// Package local runs real Apache Kafka and Apache Cassandra on loopback, for demo
// and dev. The tests build their larger clusters from the same parts.
//
// It needs Java 17 or 21. The first run also needs Maven, which fetches the
// servers' jars into the user's cache directory.
package local

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"
)

// The releases that Start runs.
const (
	CassandraVersion = "5.0.9"
	KafkaVersion     = "4.4.0"
)

// Options says where servers run. The zero value is a temporary directory, and free ports.
type Options struct {
	// Dir holds the servers' settings, data and logs, and outlives Stop.
	// The default is a temporary directory, which Stop removes.
	Dir string
	// Lasting locks Dir against a second Start, and has Stop shut the servers
	// down cleanly, because a killed node loses its last writes.
	Lasting bool
	// Port is Kafka's, and the next is Cassandra's. The three after that are
	// for their own use. The default is free ports, at random.
	Port int
	// Say is told what takes time.
	Say func(string)
}

// Servers is some brokers and nodes, in one directory.
type Servers struct {
	Kafka, Cassandra []*Server
	Dir              string
	Ports            Ports

	java      string
	say       func(string)
	temporary bool
	lock      *flock.Flock // of a lasting directory
	stop      sync.Once
}

// Start runs one broker and one node with stock settings, and returns once both
// accept clients. They run until Stop is called or ctx ends, so ctx must outlast
// their use. On Linux they also die with this process, however it ends. After an
// error nothing is left running.
func Start(ctx context.Context, opts Options) (*Servers, error) {
	s, err := Open(ctx, opts, 1)
	if err != nil {
		return nil, err
	}
	if err := s.startPair(ctx); err != nil {
		s.Stop()
		return nil, err
	}
	context.AfterFunc(ctx, s.Stop)
	return s, nil
}

func (s *Servers) startPair(ctx context.Context) error {
	quiet := []string{"batch_size_warn_threshold: 45KiB"} // the size of the batches of a large round
	node, err := s.AddNode(ctx, Node{Jars: CassandraJars(CassandraVersion), Heap: "1g", YAML: quiet})
	if err != nil {
		return err
	}
	broker, err := s.AddBroker(ctx, Broker{Jars: KafkaJars(KafkaVersion), Port: s.Ports.Broker})
	if err != nil {
		return err
	}
	s.say(fmt.Sprintf("waiting for Kafka %s to start on %s, and Cassandra %s on %s",
		KafkaVersion, broker.addr, CassandraVersion, node.addr))
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() error { return node.Restart(ctx) })
	g.Go(func() error { return broker.Restart(ctx) })
	return g.Wait()
}

// Open returns Servers with no server yet. Its ports are free on that many
// loopback addresses. The caller must call Stop.
func Open(ctx context.Context, opts Options, addresses int) (_ *Servers, err error) {
	s := &Servers{say: opts.Say}
	if s.say == nil {
		s.say = func(string) {}
	}
	if s.java, err = findJava(ctx); err != nil {
		return nil, err
	}
	if err := s.openDir(opts); err != nil {
		return nil, err
	}
	if s.Ports, err = findPorts(opts.Port, addresses); err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

func (s *Servers) openDir(opts Options) (err error) {
	s.temporary = opts.Dir == ""
	if s.temporary {
		if opts.Dir, err = os.MkdirTemp("", "vessel-servers-"); err != nil {
			return err
		}
	}
	s.Dir, err = filepath.Abs(opts.Dir)
	if err == nil && opts.Lasting {
		s.lock, err = lockDir(s.Dir)
	}
	return err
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
		if s.temporary {
			_ = os.RemoveAll(s.Dir) // the system clears what is left
		}
	})
}

func lockDir(dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, "servers.lock"))
	locked, err := lock.TryLock()
	switch {
	case err != nil:
		return nil, fmt.Errorf("locking %s: %w", dir, err)
	case !locked:
		return nil, fmt.Errorf("directory %s: other servers are running on it; "+
			`stop the other "projector dev", or choose another --dir and --port`, dir)
	}
	return lock, nil
}
