package lifecycle_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/simulation"
	"github.com/vesselprojector/vessel-projector/integration/twin"
	"github.com/vesselprojector/vessel-projector/internal/operate/lifecycle"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/internal/write/pipeline"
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
			status, err := lifecycle.CheckStatus(t.Context(), s.Keyspace(), s.Config.Topic, 1)
			if err != nil || len(status.Faults) != want {
				t.Fatalf("the status has the faults %v (%v), want %d", status.Faults, err, want)
			}
			for _, found := range status.Faults {
				s.Refused(found, "have a live projector and do not move")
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

// scriptedCatalog answers what the twin holds constant.
type scriptedCatalog struct {
	store.Catalog
	schema          error
	replicas, nodes int
}

func (c scriptedCatalog) CheckSchema(context.Context) error { return c.schema }

func (c scriptedCatalog) Replication(context.Context) (replicas, nodes int, err error) {
	return c.replicas, c.nodes, nil
}

func TestStatusTellsAMissingColumnFromAnOutage(t *testing.T) {
	for cause, damaged := range map[error]bool{store.ErrRejected: true, store.ErrTimeout: false} {
		script(t, func(t *testing.T, s site) {
			k := s.Keyspace()
			k.Catalog = scriptedCatalog{Catalog: k.Catalog, schema: cause}
			_, err := lifecycle.CheckStatus(t.Context(), k, s.Config.Topic, 1)
			if !errors.Is(err, cause) || errors.Is(err, lifecycle.ErrDamaged) != damaged {
				t.Errorf("%v gave %v, want damage: %t", cause, err, damaged)
			}
		})
	}
}

func TestStatusAsksForNoMoreReplicasThanThereAreNodes(t *testing.T) {
	for _, c := range []struct {
		replicas, nodes int
		advice          string
	}{{1, 1, ""}, {3, 5, ""}, {1, 2, "migrate --replication 2"}, {2, 5, "migrate --replication 3"}} {
		script(t, func(t *testing.T, s site) {
			k := s.Keyspace()
			k.Catalog = scriptedCatalog{Catalog: k.Catalog, replicas: c.replicas, nodes: c.nodes}
			status, err := lifecycle.CheckStatus(t.Context(), k, s.Config.Topic, 3)
			s.Must(err)
			if faults := errors.Join(status.Faults...); c.advice == "" {
				s.Must(faults)
			} else {
				s.Refused(faults, c.advice)
			}
		})
	}
}

func TestStatusFindsACopyThatDidNotFinish(t *testing.T) {
	script(t, func(t *testing.T, s site) {
		s.Must(s.Keyspace().Catalog.SetCopyingFrom(t.Context(), "older"))
		status, err := lifecycle.CheckStatus(t.Context(), s.Keyspace(), s.Config.Topic, 1)
		s.Must(err)
		s.Refused(errors.Join(status.Faults...), "lacks part of the past")
	})
}

func TestStatusOnlyWarnsOfProducersClocks(t *testing.T) {
	script(t, func(t *testing.T, s site) {
		s.Topic.Configure(topic.Settings{MaxClockLead: time.Hour})
		status, err := lifecycle.CheckStatus(t.Context(), s.Keyspace(), s.Config.Topic, 1)
		if err != nil || len(status.Faults) > 0 || !errors.Is(status.Warning, pipeline.ErrProducerClocks) {
			t.Errorf("got %+v (%v)", status, err)
		}
	})
}
