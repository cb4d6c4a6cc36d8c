package integration_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

func TestCompactedTopicIsRefused(t *testing.T) {
	s := harness.New(t)
	s.Topic.Create(1, map[string]string{"cleanup.policy": "compact"})
	s.Migrate()
	for _, command := range []string{"run", "replay"} {
		s.Run(command).Exits(2).Says("compacted", "cleanup.policy=delete")
	}
}

func TestRetentionGapStopsUntilAccepted(t *testing.T) {
	s := harness.New(t)
	s.Topic.Create(1, map[string]string{"retention.ms": "86400000"})
	s.Migrate()
	s.Topic.Send(s.Traffic.Fleet(20)...)
	projector := s.Project()
	projector.AwaitLog("retention")
	s.Converge()
	projector.Terminate()

	// lose publishes events and removes them unseen, as retention would.
	lose := func() (gap string) {
		from := s.Topic.Length()
		s.Topic.Send(s.Traffic.Fleet(10)...)
		start := s.Topic.Length()
		s.Topic.Trim(0, start)
		s.Topic.Forget(func(r model.Record) bool { return r.Offset >= from })
		s.Topic.Send(s.Traffic.Fleet(10)...)
		return fmt.Sprint("0:", start)
	}

	gap := lose()
	for _, command := range []string{"run", "replay"} {
		s.Run(command).Exits(2).Says("--accept-gap " + gap)
	}
	s.Run("run", "--accept-gap", "0:1").Exits(2).Says("--accept-gap " + gap)
	projector = s.Project("--accept-gap", gap)
	s.Converge()
	projector.Terminate()

	// The flag, left in a deployment, does not accept the next gap.
	next := lose()
	s.Run("run", "--accept-gap", gap).Exits(2).Says("--accept-gap " + next)
	s.OK("replay", "--accept-gap", next)
	s.Check()
}

// Past an accepted gap, a checkpoint has no record to know its topic by.
func TestTopicRecreatedAfterAGap(t *testing.T) {
	s := harness.New(t).Create(1)
	s.Topic.Send(s.Traffic.Fleet(5)...)
	start := s.Topic.Length()
	s.Topic.Trim(0, start)
	projector := s.Project("--accept-gap", fmt.Sprint("0:", start))
	s.CatchUp()
	projector.Terminate()

	s.Topic.Delete()
	s.CreateTopic(1)
	s.Topic.Send(s.Traffic.Fleet(100)...)
	for _, command := range []string{"status", "verify", "replay", "run"} {
		s.Run(command).Exits(2).Says("re-created", "--new-topic")
	}
}

func TestTopicRecreatedWithFewerPartitions(t *testing.T) {
	s := harness.New(t).Create(3)
	s.Topic.Send(s.Traffic.Fleet(100)...)
	s.OK("replay")

	s.Topic.Delete()
	s.CreateTopic(2)
	s.Run("run").Exits(2).Says("re-created", "it has 2 partitions, and partition 2 has a checkpoint", "--new-topic")
}

// A replay or a verify takes the bounds first, and reaches some partitions much later.
func TestTopicRecreatedDuringAPass(t *testing.T) {
	s := harness.New(t)
	s.CreateTopic(1)
	s.Topic.Send(s.Traffic.Fleet(5)...)
	client := s.Topic.Client()
	bounds, err := client.Bounds(t.Context())
	if err != nil {
		t.Fatal(err)
	}

	s.Topic.Delete()
	s.CreateTopic(1)
	s.Topic.Send(s.Traffic.Fleet(100)...)
	err = topic.Scan(t.Context(), client, []topic.Range{{Until: bounds[0].End}}, 1, func(topic.Range, topic.Fetch) error {
		return errors.New("the new topic was read")
	})
	if !errors.Is(err, topic.ErrReplaced) {
		t.Errorf("the pass ended with: %v", err)
	}
}
