package lifecycle_test

import (
	"errors"
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/twin"
	"github.com/vesselprojector/vessel-projector/internal/operate/lifecycle"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/write/pipeline"
)

func (s site) retire(force bool) error {
	return lifecycle.Retire(s.t.Context(), s.Client, s.open(s.home), force)
}

func TestRetireWaitsUntilNothingNeedsTheKeyspace(t *testing.T) {
	script(t, func(t *testing.T, s site) {
		ada := s.Cargo("Ada", events.AllCenters)
		s.project(s.home, 10*time.Second)
		s.use("older")
		s.use("next")
		refused := func(words string) {
			t.Helper()
			s.Refused(s.retire(false), words)
			if s.vessel(s.home, ada).Name == "" {
				t.Fatal("a refusal emptied the keyspace")
			}
		}
		time.Sleep(time.Second)
		refused("readers of " + s.home)
		s.Must(s.Client.PointReaders(t.Context(), s.home, "next"))
		s.Must(s.Client.PointReaders(t.Context(), "older", s.home))
		refused("readers of older")
		s.Must(s.Client.PointReaders(t.Context(), "older", "next"))
		refused("still running")
		time.Sleep(10 * time.Second)
		refused(ada.String()) // it has the only copy

		s.Replay()
		s.Must(s.retire(false))
		if s.vessel(s.home, ada).Name != "" {
			t.Error("the keyspace is not empty")
		}
		s.wantReadersOn("next")
		s.Must(s.retire(false))
	})
}

func TestOnlyARebuildFillsARetiredKeyspace(t *testing.T) {
	script(t, func(t *testing.T, s site) {
		ada := s.Cargo("Ada", events.AllCenters)
		s.Replay()
		s.use("next")
		s.Must(s.Client.PointReaders(t.Context(), s.home, "next"))
		s.Must(s.retire(true))
		s.Replay()

		s.Config.Keyspace = s.home
		_, replayed := pipeline.Replay(t.Context(), s.Config, pipeline.ReplayOptions{})
		_, switched := s.switchTo(s.home, true)
		_, copied := s.rebuild(s.home, into("third"))
		for what, err := range map[string]error{"replay": replayed, "run": s.Project(time.Minute)(), "switch": switched, "rebuild from it": copied} {
			if e, ok := errors.AsType[*store.RetiredError](err); !ok || e.Readers != "next" {
				t.Errorf("%s: %v", what, err)
			}
		}

		_, err := s.rebuild("next", into(s.home))
		s.Must(errors.Join(err, s.open(s.home).CheckComplete()))
		if s.vessel(s.home, ada).Name != "Ada" {
			t.Error("the rebuild left it empty")
		}
	})
}

func TestRetireSparesAKeyspaceThatGetsReadersMeanwhile(t *testing.T) {
	script(t, func(t *testing.T, s site) {
		ada := s.Cargo("Ada", events.AllCenters)
		s.Replay()
		s.use("next")
		s.Replay()
		s.Must(s.Client.PointReaders(t.Context(), s.home, "next"))
		s.Intercept(func(r twin.Request) error {
			if r.Name == "Journal.Scan" { // the comparison
				return s.Cluster.Connect().PointReaders(t.Context(), s.home, s.home)
			}
			return nil
		})
		s.Refused(s.retire(false), "readers of "+s.home)
		s.Must(s.open(s.home).CheckComplete())
		if s.vessel(s.home, ada).Name != "Ada" {
			t.Error("the keyspace was emptied under its readers")
		}
	})
}

func TestARetireThatFailsLeavesNoUsableKeyspaceAndCanBeRepeated(t *testing.T) {
	script(t, func(t *testing.T, s site) {
		ada := s.Cargo("Ada", events.AllCenters)
		s.Replay()
		s.use("next")
		s.Must(s.Client.PointReaders(t.Context(), s.home, "next"))
		s.Intercept(func(r twin.Request) error {
			if r.Name == "Catalog.Truncate" {
				return store.ErrTimeout
			}
			return nil
		})
		s.Refused(s.retire(true), "retire it again")
		if _, retired := errors.AsType[*store.RetiredError](s.open(s.home).CheckComplete()); !retired {
			t.Error("a keyspace that may be half empty can be used")
		}
		s.Intercept(func(twin.Request) error { return nil })
		s.Must(s.retire(false))
		if s.vessel(s.home, ada).Name != "" {
			t.Error("the keyspace is not empty")
		}
	})
}
