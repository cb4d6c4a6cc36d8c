//go:build faults && unix

package faults_test

import (
	"cmp"
	"fmt"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
)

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
		s.Topic.AwaitMembers(s.Keyspace, 0)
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
	projector.Wait().Exits(2).Says("re-created", "start it again")
	s.Run("run").Exits(2).Says("re-created", "--new-topic")

	s.Topic.Forget(func(model.Record) bool { before--; return before < 0 })
	s.Check()
}

// A broker answers a client that is above its quota with nothing but a time to
// wait. The quota is for every projector, so this test runs alone.
func fetchesUnderQuota(t *testing.T, s *harness.Site) {
	alter := func(op kadm.AlterClientQuotaOp) {
		op.Key = "consumer_byte_rate"
		altered, err := s.Topic.Admin().AlterClientQuotas(t.Context(), []kadm.AlterClientQuotaEntry{{
			Entity: kadm.ClientQuotaEntity{{Type: "client-id", Name: new("vessel-projector")}}, Ops: []kadm.AlterClientQuotaOp{op},
		}})
		if err != nil || altered[0].Err != nil {
			t.Fatal(err, altered)
		}
	}
	const rate, window = 20_000, 10 // bytes a second, and the seconds over which they are averaged
	alter(kadm.AlterClientQuotaOp{Value: rate})
	lift := sync.OnceFunc(func() { alter(kadm.AlterClientQuotaOp{Remove: true}) })
	defer lift()
	s.Create(1)
	s.Topic.Send(s.Traffic.Fleet(20)...)
	plain := s.Topic.NewProducer(kgo.ProducerBatchCompression(kgo.NoCompression()))
	pad := func(seconds int) {
		plain.SendRaw(&kgo.Record{Value: fmt.Appendf(nil, `{"type":"berth.booked","data":"%*s"}`, seconds*rate, "")})
	}
	for range window + 1 {
		pad(1)
	}
	s.Topic.Send(s.Traffic.Fleet(20)...)

	if replay := s.OK("replay"); strings.Contains(replay.Stderr, "waiting for Kafka") {
		t.Errorf("a quota was taken for a fault by %s", replay)
	}
	s.Check()

	// A batch larger than the window never gets through, and that must be said.
	pad(4 * window)
	s.Topic.Send(s.Traffic.Fleet(20)...)
	s.Project().AwaitLog("consumer_byte_rate")
	lift()
	s.Converge()
}

func nativeIsOff(t *testing.T, s *harness.Site) {
	s.Run("migrate", "--indexing", "native").Exits(2).OneLine().Says("sasi_indexes_enabled", "materialized_views_enabled")
	if s.KeyspaceExists() {
		t.Error("the refused migration left a keyspace")
	}
	s.Migrate()
}
