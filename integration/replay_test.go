package integration_test

import (
	"maps"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
)

func wantCheckpointsAtEnd(t *testing.T, s *harness.Site) {
	t.Helper()
	checkpoints, err := s.Checkpoints()
	if ends := s.Topic.Ends(); err != nil || !maps.Equal(checkpoints, ends) {
		t.Errorf("the checkpoints are %v (%v), want %v", checkpoints, err, ends)
	}
}

func TestReplayInPlaceAndIntoOtherModes(t *testing.T) {
	s := harness.New(t)
	s.Layout.Tables = true
	s.Create(3)
	s.Topic.Send(s.Traffic.Fleet(200)...)
	projector := s.Project()
	s.Converge()
	projector.Terminate()

	s.CQL(`TRUNCATE %s.vessels`)
	s.CQL(`TRUNCATE %s.vessels_by_name`)
	s.Topic.Send(s.Traffic.Fleet(50)...)
	s.OK("replay")
	s.Check()
	wantCheckpointsAtEnd(t, s)

	native := s.Sibling()
	native.Layout.Native = true
	native.Migrate()
	native.OK("replay")
	native.Check()
	wantCheckpointsAtEnd(t, native)

	native.CQL(`DELETE FROM %s.vessels WHERE scope = '_ALL'`)
	native.Run("verify").Exits(1)
	native.OK("verify", "--repair")
	native.Check()
}

func TestReplayOfATopicWhoseStartIsGone(t *testing.T) {
	s := harness.New(t).Create(2)
	s.Topic.Producer().SendRaw(&kgo.Record{Value: []byte("garbage")})
	events := s.Traffic.Fleet(200)
	projected, later := events[:len(events)/2], events[len(events)/2:]
	s.Topic.Send(projected...)
	s.OK("replay")
	for partition, end := range s.Topic.Ends() {
		s.Topic.Trim(partition, end)
	}

	// In place, the journal stands in for the history.
	s.CQL(`TRUNCATE %s.vessels_by_uuid`)
	s.OK("replay")
	s.Check()

	s.Topic.Send(later...)
	rebuilt := s.Sibling()
	rebuilt.Migrate()
	rebuilt.Run("replay").Exits(2).Says("--from-keyspace")
	rebuilt.OK("replay", "--from-keyspace", s.Keyspace)
	rebuilt.Check()
	wantCheckpointsAtEnd(t, rebuilt)
	rebuilt.OK("verify")
	if letters := rebuilt.DeadLetters(); len(letters) != 1 {
		t.Errorf("want the old keyspace's one dead letter, got %+v", letters)
	}
}

func TestAnotherOrRecreatedTopicIsRefusedUntilReplayed(t *testing.T) {
	s := harness.New(t).Create(1)
	old := s.Traffic.Cargo("From Before", model.Public)
	s.Topic.Send(append(s.Traffic.Fleet(20), old)...)
	s.OK("replay")

	other := *s
	other.Topic = s.NewTopic()
	other.CreateTopic(1)
	other.Run("run").Exits(2).Says(s.Topic.Name, "--new-topic")

	s.Topic.Delete()
	s.CreateTopic(1)
	refused := func() {
		t.Helper()
		for _, command := range []string{"run", "replay"} {
			s.Run(command).Exits(2).Says("re-created", "--new-topic")
		}
	}
	refused()
	// Once the new topic is the longer, only the fingerprint tells them apart.
	s.Topic.Send(append(s.Traffic.Fleet(100), s.Traffic.Hide(old))...)
	refused()

	rebuilt := s.Sibling()
	rebuilt.Migrate()
	rebuilt.OK("replay", "--from-keyspace", s.Keyspace, "--new-topic")
	rebuilt.Check()
	rebuilt.Project()
	s.Topic.Send(s.Traffic.Fleet(10)...)
	rebuilt.Converge()
}
