package harness

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"

	"github.com/gocql/gocql"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/vesselprojector/vessel-projector/integration/model"
)

// T is what a site needs of [testing.T], so that the benchmark can have sites too.
type T interface {
	Helper()
	Context() context.Context
	Cleanup(func())
	Logf(format string, args ...any)
	Error(args ...any)
	Errorf(format string, args ...any)
	Fatal(args ...any)
	Fatalf(format string, args ...any)
	Failed() bool
}

// Site is one test's topic and keyspace. A changed copy aims the binary at
// other addresses, or another topic, and still belongs to the same test.
type Site struct {
	Brokers, Hosts []string
	Topic          *Topic
	Keyspace       string
	// Layout is what the model takes the keyspace to be; Migrate follows it.
	Layout model.Keyspace
	// Traffic makes this test's events.
	Traffic *Traffic
	// Flags and Env are added to every command.
	Flags, Env []string

	t         T
	program   string
	servers   *Servers
	processes *[]*Process
}

// New returns a site on the servers of [MainWithServers], and makes the test
// parallel. Its topic and keyspace do not exist until [Site.Create].
func New(t *testing.T) *Site {
	t.Helper()
	skipIfShort(t)
	t.Parallel()
	return shared.Site(t)
}

// Site returns a site whose topic and keyspace do not exist yet.
func (s *Servers) Site(t *testing.T) *Site {
	t.Helper()
	skipIfShort(t)
	program, err := testedProgram()
	if err != nil {
		t.Fatal(err)
	}
	site := s.SiteOf(t, program)
	site.must(touchSources())
	if release := os.Getenv("VESSEL_TEST_RELEASE"); release == "1" || release == "2" {
		site.LimitToReleases()
	}
	return site
}

// SiteOf returns such a site for the given binary.
func (s *Servers) SiteOf(t T, program string) *Site {
	t.Helper()
	seed := rand.Uint64N(1_000_000)
	if text := os.Getenv("VESSEL_TEST_SEED"); text != "" {
		var err error
		if seed, err = strconv.ParseUint(text, 10, 64); err != nil {
			t.Fatal("VESSEL_TEST_SEED:", err)
		}
	}
	site := &Site{
		Brokers:   s.Brokers,
		Hosts:     s.Hosts,
		Keyspace:  uniqueName(),
		Layout:    model.Keyspace{DepartureTTL: model.DefaultTTL},
		Traffic:   NewTraffic(seed),
		t:         t,
		program:   program,
		servers:   s,
		processes: new([]*Process),
	}
	site.Topic = site.NewTopic()
	return site
}

func uniqueName() string { return fmt.Sprintf("test_%012x", rand.Uint64N(1<<48)) }

// Create makes the topic and the keyspace, with the product's own commands.
func (s *Site) Create(partitions int) *Site {
	s.t.Helper()
	s.CreateTopic(partitions)
	s.Migrate()
	return s
}

// CreateTopic runs create-topic.
func (s *Site) CreateTopic(partitions int) {
	s.t.Helper()
	s.OK("create-topic", "--partitions", strconv.Itoa(partitions))
}

// Migrate creates the keyspace that Layout describes.
func (s *Site) Migrate() {
	s.t.Helper()
	args := []string{"migrate", "--indexing", s.Layout.Indexing()}
	if s.Layout.DepartureTTL != model.DefaultTTL {
		args = append(args, "--departure-ttl", s.Layout.DepartureTTL.String())
	}
	s.OK(args...)
}

// LimitToReleases keeps the site to what the first two releases treat as today's
// does: they have no memory indexing and no attributes, and a reveal can win a tie.
func (s *Site) LimitToReleases() {
	s.Layout.Tables = true
	s.Traffic.ForReleases = true
}

// Sibling returns a site with the same topic and a keyspace yet to be migrated.
func (s *Site) Sibling() *Site {
	sibling := *s
	sibling.Keyspace = uniqueName()
	return &sibling
}

// Rebuild migrates a sibling, and starts a projector that has caught up there.
func (s *Site) Rebuild() (*Site, *Process) {
	s.t.Helper()
	rebuilt := s.Sibling()
	rebuilt.Migrate()
	projector := rebuilt.Project()
	rebuilt.CatchUp()
	return rebuilt, projector
}

// Session returns the harness's own connection to Cassandra.
func (s *Site) Session() *gocql.Session {
	s.t.Helper()
	session, err := s.servers.Connect()
	s.must(err)
	return session
}

// Kafka returns a new client that produces to the site's topic.
func (s *Site) Kafka(opts ...kgo.Opt) *kgo.Client {
	s.t.Helper()
	return s.Topic.NewProducer(opts...).client
}

// CQL runs a statement in which %s stands for the keyspace. A node gives up on a
// write that has waited two seconds behind others, so that one is sent again.
func (s *Site) CQL(statement string, args ...any) {
	s.t.Helper()
	s.Eventually("Cassandra has time for a statement", func() error {
		err := s.Session().Query(fmt.Sprintf(statement, s.Keyspace), args...).Exec()
		if _, busy := errors.AsType[*gocql.RequestErrWriteTimeout](err); !busy {
			s.must(err)
		}
		return err
	})
}

// KeyspaceExists asks Cassandra's schema.
func (s *Site) KeyspaceExists() bool {
	s.t.Helper()
	var count int
	s.must(s.Session().Query(`SELECT COUNT(*) FROM system_schema.keyspaces WHERE keyspace_name = ?`, s.Keyspace).Scan(&count))
	return count > 0
}

func (s *Site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}
