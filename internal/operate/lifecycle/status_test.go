package lifecycle_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/simulation"
	"github.com/vesselprojector/vessel-projector/integration/twin"
	"github.com/vesselprojector/vessel-projector/internal/operate/lifecycle"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

func TestALiveProjectorThatGetsNowhereIsStuck(t *testing.T) {
	simulation.Script(t, func(t *testing.T, s *simulation.Site) {
		var failing atomic.Bool
		s.Intercept(func(r twin.Request) error {
			if r.Name == "Journal.Announce" && failing.Load() {
				time.Sleep(time.Second)
				return store.ErrTimeout
			}
			return nil
		})
		wait := s.Project(5 * time.Minute)
		for _, want := range []int{0, 1} {
			failing.Store(want > 0)
			s.Cargo("Ada", events.AllCenters)
			time.Sleep(90 * time.Second)
			partitions, err := store.Partitions(t.Context(), s.Keyspace().Readable(), s.Config.Topic)
			s.Must(err)
			if stuck, err := lifecycle.Stuck(t.Context(), s.Keyspace(), partitions); err != nil || len(stuck) != want {
				t.Errorf("%d are stuck (%v), want %d", len(stuck), err, want)
			}
		}
		s.Must(wait())
	})
}

func TestStatusFindsRecordsThatNoProjectorIsAliveFor(t *testing.T) {
	script(t, func(t *testing.T, s site) {
		s.Cargo("Ada", events.AllCenters)
		status, err := lifecycle.CheckStatus(t.Context(), s.Keyspace(), s.Config.Topic, 1)
		if err != nil || status.Lag != 1 || len(status.Faults) != 1 {
			t.Fatalf("with no projector: got %+v (%v)", status, err)
		}
		s.Refused(status.Faults[0], "1 records are waiting and no projector is alive")

		s.Must(s.Project(time.Minute)())
		status, err = lifecycle.CheckStatus(t.Context(), s.Keyspace(), s.Config.Topic, 1)
		if err != nil || status.Lag != 0 || len(status.Faults) != 0 {
			t.Errorf("once it is projected: got %+v (%v)", status, err)
		}
	})
}
