package integration_test

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
)

func TestRebuildSwitchAndRetire(t *testing.T) {
	old := harness.New(t)
	old.Layout.DepartureTTL = 72 * time.Hour
	old.Create(2)
	old.Topic.Send(append(old.Traffic.Fleet(100), old.Traffic.Findable()...)...)
	old.Topic.Producer().SendRaw(&kgo.Record{Value: []byte("garbage")}, &kgo.Record{Value: []byte(`{"type":"vessel.sunk"}`)})
	old.OK("replay")
	old.OK("dead-letters", "dismiss", "--reason", "JSON")
	for partition, end := range old.Topic.Ends() {
		old.Topic.Trim(partition, end)
	}
	old.Topic.Send(old.Traffic.Fleet(20)...)

	built := old.Sibling()
	built.Layout.Native = true
	old.Run("rebuild", old.Keyspace).Exits(2).Says("name another")
	old.OK("rebuild", built.Keyspace, "--indexing", "native").Says("259200", "projector switch "+built.Keyspace, "projector retire "+old.Keyspace)
	built.Check()
	if open, all := built.DeadLetters(), built.DeadLetters("--all"); len(open) != 1 || len(all) != 2 {
		t.Errorf("the rebuilt keyspace has the dead letters %+v, of which %+v are open", all, open)
	}

	projector := old.Project()
	built.Project()
	awaitProjector(built)
	built.Check()
	old.Run("retire", old.Keyspace).Exits(2).Says("in use by the readers")
	old.OK("switch", built.Keyspace)
	old.Converge()
	old.Run("retire", old.Keyspace).Exits(2).Says("still running")
	old.Run("retire", built.Keyspace).Exits(2).Says("in use by the readers", old.Keyspace)
	projector.Terminate()
	old.OK("retire", old.Keyspace)

	if rows, err := old.Layout.Read(t.Context(), old.Session(), old.Keyspace); err != nil || len(rows) > 0 {
		t.Errorf("%d rows are left (%v)", len(rows), err)
	}
	for _, command := range [][]string{{"replay"}, {"run"}, {"query", "list", "--center", "oslo", "--no-follow"}, {"status", "--no-follow"}} {
		old.Run(command...).Exits(2).Says("retired", "projector rebuild "+old.Keyspace)
	}
	old.CheckReads("le-havre")

	// The retired keyspace can take the next rebuild.
	old.OK("rebuild", old.Keyspace, "--indexing", old.Layout.Indexing())
	old.Check()
	old.OK("verify", "--no-follow")
}

func TestABrokenProducersDeadLettersAreMendedInBulk(t *testing.T) {
	s := harness.New(t).Create(2)
	shown := s.Traffic.Cargo("Shown", model.Public)
	s.Topic.Send(shown)
	var meant []model.Record
	for i := range 30 {
		e := s.Traffic.Cargo("Broken", model.Public)
		meant = append(meant, model.Record{Event: e})
		e.Center = "_ALL"
		s.Topic.Producer().SendRaw([]*kgo.Record{harness.Structured(e), harness.Binary(e)}[i%2])
	}
	hide := s.Traffic.Hide(shown)
	hide.Visibility = "private"
	s.Topic.Producer().SendRaw(harness.Binary(hide), &kgo.Record{Value: []byte("garbage")})
	s.Project()
	s.Converge()

	for want, flags := range map[int][]string{
		31: {"--source", "/tests"}, 30: {"--reason", "CREATION_CENTER:"}, 1: {"--subject", shown.Vessel.String()}, 5: {"--limit", "5"}, 0: {"--source", "/other"},
	} {
		if got := s.DeadLetters(flags...); len(got) != want {
			t.Errorf("%v chose %d, want %d", flags, len(got), want)
		}
	}
	s.OK("dead-letters", "list").Says("/tests", "vessel.visibility_changed")
	s.Run("dead-letters", "export").Exits(1).Says("1 of 32 were not exported")
	exported := s.OK("dead-letters", "export", "--reason", "creation_center:").Stdout
	s.Feed(strings.ReplaceAll(exported, "_ALL", "oslo"), "publish", "--wait", "-").Exits(0).Says("30 in effect")
	s.Topic.Expect(meant...)
	s.Check()

	s.Run("dead-letters", "dismiss").Exits(2)
	s.Run("dead-letters", "dismiss", "--source", "/other").Exits(1)
	s.Run("dead-letters", "dismiss", "--source", "/tests").Exits(2).Says("--force", shown.Vessel.String())
	if open := s.DeadLetters(); len(open) != 32 {
		t.Fatalf("a refused dismissal left %d open", len(open))
	}
	s.OK("dead-letters", "dismiss", "--reason", "creation_center:")
	s.OK("dead-letters", "dismiss", "--all", "--force")
	s.OK("status", "--output", "json").Says(`"open_dead_letters":0`)
}

func TestSwitchRefusesToUndoAHideFromTheOldTopic(t *testing.T) {
	old := harness.New(t).Create(1)
	vessel := old.Traffic.Cargo("Secret", model.Public)
	old.Topic.Send(vessel)
	old.OK("replay")
	moved := *old
	moved.Topic = old.NewTopic()
	moved.CreateTopic(1)
	built := moved.Sibling()
	moved.OK("rebuild", built.Keyspace, "--new-topic")
	projector := built.Project()
	awaitProjector(built)

	old.Topic.Send(old.Traffic.Hide(vessel))
	old.OK("replay")
	moved.Run("switch", built.Keyspace).Exits(2).Says("not switched", vessel.Vessel.String(), "--force")
	moved.Run("rebuild", built.Keyspace, "--new-topic").Exits(2).Says("stop it")
	projector.Terminate()
	moved.OK("rebuild", built.Keyspace, "--new-topic")
	built.Project()
	awaitProjector(built)
	moved.OK("switch", built.Keyspace)
	moved.Get("le-havre", vessel.Vessel).Exits(1)
}

func TestWaitNoticesARecreatedTopic(t *testing.T) {
	s := harness.New(t).Create(1)
	s.Topic.Send(s.Traffic.Fleet(10)...)
	s.OK("replay")
	s.Topic.Delete()
	s.CreateTopic(1)
	s.Feed(harness.JSONLines(s.Traffic.Cargo("Lost", model.Public)), "publish", "--wait", "-").Exits(2).Says("re-created")
}
