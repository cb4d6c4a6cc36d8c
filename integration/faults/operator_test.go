//go:build faults && unix

package faults_test

import (
	"cmp"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/internal/model"
)

func partitionsAdded(t *testing.T, s *harness.Site) {
	_, converge := busy(s)
	s.Topic.AddPartitions(3)
	s.AwaitTraffic(300)
	converge()
	if ends := s.Topic.Ends(); len(ends) != 7 || ends[6] == 0 {
		t.Errorf("the new partitions got no traffic: %v", ends)
	}
}

// Kafka lets only an empty group's offsets be changed, so each change falls
// between two projectors.
func groupOffsetsChanged(t *testing.T, s *harness.Site) {
	projectors, converge := busy(s)
	admin := s.Topic.Admin()
	reset := func(to func(end int64) int64) error {
		var offsets kadm.Offsets
		for partition, end := range s.Topic.Ends() {
			offsets.AddOffset(s.Topic.Name, partition, to(end), -1)
		}
		return admin.CommitAllOffsets(t.Context(), s.Keyspace, offsets)
	}
	for _, change := range []func() error{
		func() error { return reset(func(end int64) int64 { return end }) },
		func() error { return reset(func(int64) int64 { return 0 }) },
		func() error {
			deleted, err := admin.DeleteGroup(t.Context(), s.Keyspace)
			return cmp.Or(err, deleted.Err)
		},
	} {
		for _, projector := range projectors {
			projector.Terminate()
		}
		s.AwaitTraffic(100) // which a projector that trusted the group would skip
		if err := change(); err != nil {
			t.Fatal(err)
		}
		projectors = []*harness.Process{s.Project("--group", s.Keyspace)}
		s.CatchUp()
	}
	converge()
}

func keyspaceDropped(_ *testing.T, s *harness.Site) {
	s.Create(4)
	projector := s.Project() // in the default group, whose name holds the keyspace's id
	stop := s.Stream()
	s.AwaitTraffic(200)
	s.CatchUp()

	s.CQL(`DROP KEYSPACE %s`)
	projector.AwaitLog("projector migrate")
	s.Migrate()
	s.AwaitTraffic(200)
	s.CatchUp()

	// Again, with no pause in which to notice.
	s.CQL(`DROP KEYSPACE %s`)
	s.Migrate()
	s.AwaitTraffic(200)
	stop()
	s.Converge()
}

func topicRecreated(_ *testing.T, s *harness.Site) {
	s.Create(1)
	projector := s.Start("run")
	s.Topic.Send(s.Traffic.Fleet(20)...)
	s.Converge()

	// Frozen, it sees neither the topic's absence nor a short topic.
	projector.Signal(syscall.SIGSTOP)
	// This answers its waiting fetch, which the deletion would otherwise fail.
	s.Topic.Producer().SendRaw(&kgo.Record{Value: []byte(`{"type":"berth.booked"}`)})
	before := len(s.Topic.Records())
	s.Topic.Delete()
	s.CreateTopic(1)
	s.Topic.Send(s.Traffic.Fleet(100)...)
	projector.Signal(syscall.SIGCONT)
	projector.Wait().Exits(2).Says("re-created", "--new-topic")

	s.Topic.Forget(func(model.Record) bool { before--; return before < 0 })
	s.Check()
}

func nativeIsOff(t *testing.T, s *harness.Site) {
	s.Run("migrate", "--indexing", "native").Exits(2).OneLine().Says("sasi_indexes_enabled", "materialized_views_enabled")
	if s.KeyspaceExists() {
		t.Error("the refused migration left a keyspace")
	}
	s.Migrate()
}
