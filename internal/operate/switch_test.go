package operate_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/simulation"
	"github.com/vesselprojector/vessel-projector/internal/memory"
	"github.com/vesselprojector/vessel-projector/internal/operate"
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
			return operate.Switch(t.Context(), s.Client, home, s.Keyspace(), s.Config.Topic, func(_, _ int64) {})
		}

		s.Must(s.Project(time.Second)())
		_, err := try()
		s.Refused(err, "no live projector")
		s.Cargo("Zoe", events.AllCenters)
		partitions, err := operate.Partitions(t.Context(), s.Keyspace(), s.Config.Topic)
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
		_, err := operate.Switch(t.Context(), s.Client, home, s.Keyspace(), s.Config.Topic, func(_, _ int64) {})
		if _, seen := query.On(s.Client, home.Name, true).Center("brest").Get(t.Context(), ada); err != nil || !errors.Is(seen, query.ErrNotFound) {
			t.Errorf("after the switch (%v), reading the hidden vessel gives the error %v", err, seen)
		}
		s.Must(wait())
	})
}
