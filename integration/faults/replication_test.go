//go:build faults && unix

package faults_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gocql/gocql"
	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/vesselprojector/vessel-projector/cassandra"
	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
	"github.com/vesselprojector/vessel-projector/integration/testbed"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// From one replica to three, the two new ones start empty and are a quorum.
func TestReplicationRises(t *testing.T) {
	servers := harness.StartLocal(t, testbed.Options{Nodes: 3})
	t.Run("by migrate", func(t *testing.T) { raisedByMigrate(t, servers.Site(t)) })
	t.Run("by an unsafe ALTER", func(t *testing.T) { raisedByHand(t, servers.Site(t)) })
	t.Run("during a read", func(t *testing.T) { raisedDuringARead(t, servers.Site(t)) })
}

// The replicas may have been empty when they answered, although they are filled by the time that the writer checks.
func raisedDuringARead(t *testing.T, s *harness.Site) {
	s.CreateTopic(1)
	s.OK("migrate", "--replication", "1")
	cluster, err := cassandra.New(cassandra.Config{Hosts: s.Hosts})
	must(t, err)
	defer cluster.Close()
	open := func() *store.Keyspace {
		k, err := cluster.OpenWriter(t.Context(), s.Keyspace, func(error) {})
		must(t, err)
		return k
	}
	writer, ids := open(), []uuid.UUID{{1}}
	hide := &projection.Write{Vessel: ids[0], Facts: projection.Facts{Hidden: projection.Mark{Time: 1}}}
	hide.Begin(time.Now(), 1)
	must(t, writer.Journal.Announce(t.Context(), []*projection.Write{hide}))

	s.OK("migrate", "--replication", "3")
	if _, err := writer.Journal.Read(t.Context(), ids); err == nil || !strings.Contains(err.Error(), "replication") {
		t.Errorf("a writer that was opened before the change got %v", err)
	}
	_, err = open().Journal.Read(t.Context(), ids)
	must(t, err)
}

func raisedByMigrate(t *testing.T, s *harness.Site) {
	s.Layout.Tables = true
	_, hideTheRest := hidingOnOneReplica(t, s)
	s.Run("status").Exits(1).Says("projector migrate --replication 3")
	s.Run("migrate", "--replication", "4").Exits(2).Says("3 nodes")

	migration := s.Start("migrate", "--replication", "3")
	s.Eventually("a replica has been added", func() error {
		var replication map[string]string
		err := s.Session().Query(`SELECT replication FROM system_schema.keyspaces WHERE keyspace_name = ?`, s.Keyspace).Scan(&replication)
		if err == nil && replication["datacenter1"] == "1" {
			return errors.New("there is one")
		}
		return err
	})
	migration.Kill()
	s.OK("query", "list", "--center", "oslo")
	s.OK("migrate", "--replication", "3", "--output", "json").Says(`"replication":3`, "changed")
	wantEveryNodeFilled(t, s)

	hideTheRest()
	s.Converge()
	s.OK("verify")
	s.OK("status")
	s.OK("migrate", "--replication", "3").Says("up to date")
	s.Run("migrate", "--replication", "1").Exits(2).Says("only raises")
}

func raisedByHand(t *testing.T, s *harness.Site) {
	const cure = "projector migrate --replication 3"
	projector, hideTheRest := hidingOnOneReplica(t, s)
	s.CQL(`ALTER KEYSPACE %s WITH replication = {'class': 'NetworkTopologyStrategy', 'datacenter1': 3}`)
	projector.AwaitLog(cure)
	hideTheRest()
	s.Run("status").Exits(1).Says(cure)
	for _, command := range [][]string{{"replay"}, {"verify", "--repair"}, {"query", "list", "--center", "oslo"}} {
		s.Run(command...).Exits(2).Says(cure)
	}

	s.OK("migrate", "--replication", "3").Says("changed")
	wantEveryNodeFilled(t, s)
	s.Converge()
	s.OK("verify")
	s.OK("status")
}

// hidingOnOneReplica projects some public vessels, and then hides one after
// another. The function that it returns hides the rest at once.
func hidingOnOneReplica(t *testing.T, s *harness.Site) (projector *harness.Process, hideTheRest func()) {
	s.CreateTopic(2)
	s.OK("migrate", "--replication", "1", "--indexing", s.Layout.Indexing())
	var vessels, hides []model.Event
	for i := range 2000 {
		v := s.Traffic.Cargo(fmt.Sprint("V", i), model.Public)
		vessels, hides = append(vessels, v), append(hides, s.Traffic.Hide(v))
	}
	s.Topic.Send(append(vessels, s.Traffic.Fleet(50)...)...)
	producer := s.Topic.Producer()
	producer.SendRaw(withNoSource(vessels[0]), &kgo.Record{Value: []byte("garbage")})
	projector = s.Project()
	s.CatchUp()

	hurry := make(chan struct{})
	var hiding sync.WaitGroup
	hiding.Go(func() {
		for ; len(hides) > 0; hides = hides[1:] {
			select {
			case <-t.Context().Done():
				return
			case <-hurry:
				producer.Send(hides...)
				return
			case <-time.After(25 * time.Millisecond):
				producer.Send(hides[0])
			}
		}
	})
	t.Cleanup(hiding.Wait)
	s.AwaitProgress()
	return projector, func() {
		close(hurry)
		hiding.Wait()
	}
}

// wantEveryNodeFilled looks at tables that no hide adds a row to. A read at ONE repairs nothing.
func wantEveryNodeFilled(t *testing.T, s *harness.Site) {
	t.Helper()
	want := map[string]int{
		"keyspace_record": 1, "write_format": 1, "checkpoints": 2, "dead_letters": 2, "dead_letters_by_subject": 1,
		"vessels_by_uuid": len(s.Vessels()),
	}
	for _, host := range s.Hosts {
		session := sessionWith(t, host)
		for table, rows := range want {
			var got int
			must(t, session.Query(`SELECT COUNT(*) FROM `+s.Keyspace+`.`+table).Consistency(gocql.One).Scan(&got))
			if got != rows {
				t.Errorf("%s has %d rows of %s, want %d", host, got, table, rows)
			}
		}
	}
}
