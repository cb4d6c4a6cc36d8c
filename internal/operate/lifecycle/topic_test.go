package lifecycle_test

import (
	"context"
	"errors"
	"testing"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/operate/lifecycle"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/internal/write/pipeline"
)

// existingTopic is a topic that someone else has created.
type existingTopic struct {
	topic.Log
	adopted bool
}

func (*existingTopic) Create(context.Context, int, int) (bool, error) { return false, nil }

func (e *existingTopic) Adopt(context.Context) error {
	e.adopted = true
	return nil
}

func TestAnExistingTopicIsOnlyCheckedUnlessItIsAdopted(t *testing.T) {
	script(t, func(t *testing.T, s site) {
		s.Topic.Configure(topic.Settings{Compacted: true})
		log := &existingTopic{Log: s.Config.Topic}
		_, err := lifecycle.CreateTopic(t.Context(), log, 12, 1, false)
		if !errors.Is(err, pipeline.ErrCompacted) || log.adopted {
			t.Errorf("a compacted topic gave %v, and was adopted: %t", err, log.adopted)
		}
		done, err := lifecycle.CreateTopic(t.Context(), log, 12, 1, true)
		if err != nil || !done.Adopted || !log.adopted || done.Partitions != 1 {
			t.Errorf("got %+v (%v)", done, err)
		}
	})
}

func TestStatusNamesEachFaultOfTheTopic(t *testing.T) {
	script(t, func(t *testing.T, s site) {
		s.Cargo("Ada", events.AllCenters)
		s.Topic.Trim(0, 1)
		s.Topic.Configure(topic.Settings{Compacted: true, Replicas: 1, Brokers: 3})
		status, err := lifecycle.CheckStatus(t.Context(), s.Keyspace(), s.Config.Topic, 3)
		s.Must(err)
		for _, words := range []string{"replication 1 on 3 brokers", "retention gap", "compact"} {
			s.Refused(errors.Join(status.Faults...), words)
		}
	})
}
