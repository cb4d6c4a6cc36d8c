package lifecycle_test

import (
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/simulation"
	"github.com/vesselprojector/vessel-projector/internal/lifecycle"
	"github.com/vesselprojector/vessel-projector/internal/memory"
	"github.com/vesselprojector/vessel-projector/internal/pipeline"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
	"github.com/vesselprojector/vessel-projector/query"
)

func TestSwitchNeedsALiveProjectorAndMovesEveryReader(t *testing.T) {
	simulation.Script(t, func(t *testing.T, s *simulation.Site) {
		home := s.Keyspace()
		for _, name := range []string{"alias", "apart", "target"} {
			s.Cluster.Create(name, 0)
		}
		s.Must(s.Client.PointReaders(t.Context(), "alias", home.Name))
		s.Config.Keyspace = "target"
		s.Cargo("Ada", events.AllCenters)
		s.Replay()
		try := func() ([]string, error) {
			return lifecycle.Switch(t.Context(), s.Client, home, s.Keyspace(), s.Config.Topic, lifecycle.SwitchOptions{})
		}

		s.Must(s.Project(time.Second)())
		_, err := try()
		s.Refused(err, "no live projector")
		s.Cargo("Zoe", events.AllCenters)
		partitions, err := lifecycle.Partitions(t.Context(), s.Keyspace(), s.Config.Topic)
		if err != nil || !partitions[0].Neglected(time.Now()) {
			t.Errorf("with no projector: %+v, %v", partitions, err)
		}

		wait := s.Project(time.Minute)
		s.Must(s.Keyspace().Catalog.SetCopyingFrom(t.Context(), home.Name))
		_, err = try()
		s.Refused(err, "lacks part of the past")
		s.Must(s.Keyspace().Catalog.SetCopyingFrom(t.Context(), ""))
		if moved, err := try(); err != nil || !slices.Equal(moved, []string{"alias", home.Name}) {
			t.Errorf("moved %q: %v", moved, err)
		}
		s.Must(wait())
	})
}

// Readers of the old tables have already seen such a hide take effect.
func TestSwitchWaitsForAHideThatCameWhileItWaited(t *testing.T) {
	simulation.Script(t, func(t *testing.T, s *simulation.Site) {
		home := s.Keyspace()
		s.Cluster.Create("target", 0)
		s.Config.Keyspace = "target"
		s.Intercept(func(r memory.Request) error {
			if r.Name == "Rows.Write" {
				time.Sleep(time.Minute)
			}
			return nil
		})
		ada, wait := s.Cargo("Ada", events.AllCenters), s.Project(3*time.Minute)
		time.AfterFunc(10*time.Second, func() { s.Send(ada, 0, events.VisibilityChanged{Visibility: events.CreationCenterOnly}) })
		_, err := lifecycle.Switch(t.Context(), s.Client, home, s.Keyspace(), s.Config.Topic, lifecycle.SwitchOptions{})
		if _, seen := query.On(s.Client, home.Name, true).Center("brest").Get(t.Context(), ada); err != nil || !errors.Is(seen, query.ErrNotFound) {
			t.Errorf("after the switch (%v), reading the hidden vessel gives the error %v", err, seen)
		}
		s.Must(wait())
	})
}

func TestSwitchRefusesToShowWhatIsHiddenOrDeleted(t *testing.T) {
	for _, lost := range []events.Data{events.VisibilityChanged{Visibility: events.CreationCenterOnly}, events.Deleted{}} {
		simulation.Script(t, func(t *testing.T, s *simulation.Site) {
			id, home := s.Cargo("Ada", events.AllCenters), s.Keyspace()
			s.Replay()
			only := projection.FactsOf(events.Event{Time: time.Now().Add(time.Second), Data: lost}, 0, 99)
			s.Must(pipeline.Write(t.Context(), s.Config, []projection.Write{{Vessel: id, Facts: only}}))
			s.Cluster.Create("target", 0)
			s.Config.Keyspace = "target"
			wait := s.Project(time.Minute)
			_, err := lifecycle.Switch(t.Context(), s.Client, home, s.Keyspace(), s.Config.Topic, lifecycle.SwitchOptions{})
			s.Refused(err, id.String())
			_, err = lifecycle.Switch(t.Context(), s.Client, home, s.Keyspace(), s.Config.Topic, lifecycle.SwitchOptions{Force: true})
			s.Must(errors.Join(err, wait()))
		})
	}
}

func TestALiveProjectorThatGetsNowhereIsStuck(t *testing.T) {
	simulation.Script(t, func(t *testing.T, s *simulation.Site) {
		var failing atomic.Bool
		s.Intercept(func(r memory.Request) error {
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
			partitions, err := lifecycle.Partitions(t.Context(), s.Keyspace(), s.Config.Topic)
			s.Must(err)
			if stuck, err := lifecycle.Stuck(t.Context(), s.Keyspace(), partitions); err != nil || len(stuck) != want {
				t.Errorf("%d are stuck (%v), want %d", len(stuck), err, want)
			}
		}
		s.Must(wait())
	})
}
