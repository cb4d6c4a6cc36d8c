package lifecycle_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/twin"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/operate/lifecycle"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/write/pipeline"
)

func (s site) replicator() store.Replicator {
	r, err := s.Cluster.Connect().OpenReplicator(s.t.Context(), s.home, nil)
	s.Must(err)
	return r
}

func (s site) replicateTo(n int) (lifecycle.Migrated, error) {
	return s.migrate(lifecycle.MigrateOptions{Migration: store.Migration{Replication: n}})
}

func TestReplicationRisesOneFilledReplicaAtATime(t *testing.T) {
	whole := strings.Fields("Fill RecordWhole Alter Fill RecordWhole Alter Fill RecordWhole")
	for stopAt := range len(whole) + 1 {
		script(t, func(t *testing.T, s site) {
			var steps []string
			stopping, filled := true, 1
			s.Intercept(func(request twin.Request) error {
				step, ok := strings.CutPrefix(request.Name, "Replicator.")
				if !ok {
					return nil
				}
				if stopping && len(steps) == stopAt {
					return fault.Permanent("stopped")
				}
				steps = append(steps, step)
				r, err := s.replicator().Load(t.Context())
				if now := r.Now.In("datacenter1"); step == "Fill" && now <= filled+1 {
					filled = now
				} else if now != filled {
					t.Errorf("%s with %d replicas, of which %d are filled", step, now, filled)
				}
				return err
			})
			if _, err := s.replicateTo(3); stopAt < len(whole) {
				s.Refused(err, "run this again")
			}
			if !slices.Equal(steps, whole[:stopAt]) {
				t.Errorf("the steps were %q", steps)
			}
			s.open(s.home) // wherever it stops, the keyspace is in use

			stopping = false
			done, err := s.replicateTo(3)
			if err != nil || filled != 3 || done.Replicated != (stopAt < len(whole)) {
				t.Errorf("stopped at step %d and resumed, it filled %d replicas: %+v, %v", stopAt, filled, done, err)
			}
		})
	}
}

func TestAnUnsafeAlterStopsWritersUntilMigrateHasFilled(t *testing.T) {
	script(t, func(t *testing.T, s site) {
		const cure = "projector migrate --replication 3"
		ada := s.Cargo("Ada", events.AllCenters)
		s.Replay()
		k := s.open(s.home)
		s.Must(s.replicator().Alter(t.Context(), store.Replicas{"datacenter1": 3}))
		s.Send(ada, 0, hide)

		wait := s.Project(2 * time.Minute)
		time.Sleep(time.Minute)
		_, err := pipeline.Replay(t.Context(), s.Config, pipeline.ReplayOptions{})
		s.Refused(err, cure)
		if checkpoints, err := k.Checkpoints.Load(t.Context(), k.Topic); err != nil || checkpoints[0].Next != 1 {
			t.Errorf("the checkpoints are %+v (%v)", checkpoints, err)
		}

		_, err = s.replicateTo(3)
		s.Must(err)
		s.Must(wait())
		if s.vessel(s.home, ada).Visibility != events.CreationCenterOnly || !strings.Contains(s.Logs.String(), cure) {
			t.Errorf("the vessel is %+v, and the projector logged %s", s.vessel(s.home, ada), &s.Logs)
		}
	})
}

func TestAnUpgradeThatNamesAReplicationFillsFirst(t *testing.T) {
	script(t, func(t *testing.T, s site) {
		_, err := s.replicateTo(3)
		s.Must(err)
		s.Cluster.SetWriteFormat(s.home, 3)
		var steps []string
		s.Intercept(func(r twin.Request) error {
			if r.Name == "Replicator.Fill" || r.Name == "Upgrade.ShutOut" {
				steps = append(steps, r.Name)
			}
			return nil
		})
		_, err = s.replicateTo(3)
		if err != nil || !slices.Equal(steps, []string{"Replicator.Fill", "Upgrade.ShutOut"}) {
			t.Errorf("%q, %v", steps, err)
		}
	})
}
