package twin_test

import (
	"slices"
	"testing"
	"testing/synctest"

	"github.com/vesselprojector/vessel-projector/integration/contract"
	"github.com/vesselprojector/vessel-projector/integration/twin"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

type subject struct{ *twin.Topic }

func (s subject) Open() topic.Log { return s.Topic.Open() }

func TestLogContract(t *testing.T) {
	contract.RunLog(t, func(t *testing.T, test func(*testing.T, contract.Topic)) {
		synctest.Test(t, func(t *testing.T) { test(t, subject{twin.NewTopic("events", 2)}) })
	})
}

func TestExpelledMemberIsToldLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		own := func(log *twin.Log) topic.Assignment {
			m, err := log.Join(t.Context(), "group")
			if err != nil {
				t.Fatal(err)
			}
			assignment, err := m.Next(t.Context())
			if err != nil || !slices.Equal(assignment.Partitions, []int{0, 1}) {
				t.Fatal(assignment.Partitions, err)
			}
			return assignment
		}
		events := twin.NewTopic("events", 2)
		zombie := events.Open()
		stale := own(zombie)
		tell := zombie.Expel()
		own(events.Open())
		select {
		case <-stale.Revoked:
			t.Fatal("the zombie was told at once")
		default:
		}
		tell()
		<-stale.Revoked
	})
}
