//go:build faults && unix

package faults_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/gocql/gocql"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/testbed"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

func restart(t *testing.T, server *testbed.Server) {
	t.Helper()
	if err := server.Restart(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func kafkaKilled(t *testing.T, servers *harness.Servers) {
	s := servers.Site(t)
	projectors, converge := busy(s)
	client := s.Topic.Client()
	bounds, err := client.Bounds(t.Context())
	if err != nil {
		t.Fatal(err)
	}

	servers.Local.Kafka[0].Kill()
	projectors[0].AwaitLog(servers.Brokers[0])
	// A partition added just before the outage is missing from cached metadata.
	if err := client.Check(t.Context(), map[int]topic.Position{len(bounds): {Next: 1}}); err == nil || errors.Is(err, fault.ErrPermanent) {
		t.Errorf("an unknown partition during an outage gave %v, want an error to wait out", err)
	}
	newcomer := s.Project("--group", s.Keyspace)
	newcomer.AwaitLog(servers.Brokers[0])
	restart(t, servers.Local.Kafka[0])
	converge()
	s.Topic.AwaitMembers(s.Keyspace, 3)
}

// The stock commit log is synced every ten seconds, so each kill takes
// acknowledged writes with it.
func cassandraKilled(t *testing.T, servers *harness.Servers) {
	s := servers.Site(t)
	s.Layout.Tables = true // name rows are written outside the logged batch
	node := servers.Local.Cassandra[0]
	_, converge := busy(s)
	address := s.FreeAddress()
	s.Project("--group", s.Keyspace, "--listen", address)
	s.Topic.AwaitMembers(s.Keyspace, 3)
	s.AwaitTraffic(5000) // over 20 s, so that the migration itself is synced

	node.Kill()
	servers.Disconnect()
	if cause := s.AwaitStatus(address, "/readyz", http.StatusServiceUnavailable); !strings.Contains(cause, "Cassandra") {
		t.Errorf("/readyz does not name the cause: %s", cause)
	}
	s.AwaitStatus(address, "/livez", http.StatusOK)
	restart(t, node)
	s.AwaitStatus(address, "/readyz", http.StatusOK)

	// Again, while the backlog is being written.
	s.AwaitProgress()
	restart(t, node)
	servers.Disconnect()
	converge()
}

func TestOneNodeOfThreeKilled(t *testing.T) {
	servers := harness.StartLocal(t, testbed.Options{Nodes: 3})
	s := servers.Site(t)
	// Each node could give a new table its own id.
	migrations := []*harness.Process{s.Start("migrate"), s.Start("migrate"), s.Start("migrate")}
	for _, migration := range migrations {
		migration.Wait().Exits(0)
	}
	projectors, converge := busy(s)
	var replication map[string]string
	err := s.Session().Query(`SELECT replication FROM system_schema.keyspaces WHERE keyspace_name = ?`, s.Keyspace).Scan(&replication)
	if err != nil || replication["datacenter1"] != "3" {
		t.Fatalf("the replication is %v (%v), want 3", replication, err)
	}

	// The first node is the projectors' first contact, and the seed.
	node := servers.Local.Cassandra[0]
	node.Kill()
	servers.Disconnect()
	s.AwaitTraffic(300)
	s.CatchUp()

	restart(t, node)
	servers.Disconnect()
	converge()
	// A restarted node takes clients before it and the others see each other as up.
	for _, host := range s.Hosts {
		s.Eventually(host+" knows that every node is up", func() error { return readEveryReplica(s, host) })
	}
	s.OK("verify")

	s.OK("status")
	s.CQL(`ALTER KEYSPACE %s WITH replication = {'class': 'NetworkTopologyStrategy', 'datacenter1': 2}`)
	s.Run("status").Exits(1).Says("replication")
	s.OK("status", "--min-replicas", "2")

	// This comes last, as a node that has missed a schema change is slow to start.
	for _, projector := range projectors {
		projector.Terminate()
	}
	node.Kill()
	servers.Disconnect()
	migrateWithANodeDown(t, s)
}

// readEveryReplica has that node, and no other, coordinate the read.
func readEveryReplica(s *harness.Site, host string) error {
	address := netip.MustParseAddrPort(host)
	config := gocql.NewCluster(host)
	config.Port, config.ProtoVersion = int(address.Port()), 4
	config.HostFilter = gocql.WhiteListHostFilter(address.Addr().String())
	session, err := config.CreateSession()
	if err != nil {
		return err
	}
	defer func() { go session.Close() }() // it can hang while the ring changes
	return session.Query(`SELECT COUNT(*) FROM ` + s.Keyspace + `.keyspace_record`).Consistency(gocql.All).Exec()
}

func migrateWithANodeDown(t *testing.T, s *harness.Site) {
	for _, host := range s.Hosts[1:] {
		s.Eventually(host+" knows that the node is down", func() error {
			err := readEveryReplica(s, host)
			if _, known := errors.AsType[*gocql.RequestErrUnavailable](err); !known {
				return fmt.Errorf("a read of every replica gives %w", err)
			}
			return nil
		})
	}
	// The driver would wait a minute for the dead node to agree on the schema.
	rebuilt := s.Sibling()
	migration := rebuilt.OK("migrate", "--output", "json").Within(55 * time.Second)
	if harness.Object[struct{ Replication int }](migration).Replication != 3 {
		t.Errorf("want a replica on the dead node too from %s", migration)
	}
	rebuilt.OK("query", "list", "--center", "oslo")
}
