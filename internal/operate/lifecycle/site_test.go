package lifecycle_test

import (
	"errors"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/simulation"
	"github.com/vesselprojector/vessel-projector/internal/operate/lifecycle"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/internal/write/pipeline"
	"github.com/vesselprojector/vessel-projector/projection"
)

var hide = events.VisibilityChanged{Visibility: events.CreationCenterOnly}

// site is a scripted site, with the steps that these tests share. Its first keyspace is home.
type site struct {
	*simulation.Site
	t    *testing.T
	home string
}

func script(t *testing.T, test func(*testing.T, site)) {
	simulation.Script(t, func(t *testing.T, s *simulation.Site) { test(t, site{s, t, s.Config.Keyspace}) })
}

func (s site) open(name string) *store.Keyspace {
	s.t.Helper()
	k, err := s.Client.Open(s.t.Context(), name)
	s.Must(err)
	return k
}

// use creates a keyspace, and makes it the one that is projected next.
func (s site) use(name string) {
	s.Cluster.Create(name, 0)
	s.Config.Keyspace = name
}

// project keeps a keyspace up to date for that long.
func (s site) project(name string, d time.Duration) {
	s.Config.Keyspace = name
	wait := s.Project(d)
	s.t.Cleanup(func() { _ = wait() }) // each test checks what it needs of the projector
}

// writeOnlyTo gives one keyspace an event that the topic lacks.
func (s site) writeOnlyTo(name string, id uuid.UUID, data events.Data) {
	s.t.Helper()
	config := s.Config
	config.Keyspace = name
	facts := projection.FactsOf(events.Event{Time: time.Now().Add(time.Second), Data: data}, 0, 99)
	s.Must(pipeline.Repairer(config)(s.t.Context(), []projection.Write{{Vessel: id, Facts: facts}}))
}

func (s site) vessel(keyspace string, id uuid.UUID) projection.Vessel {
	s.t.Helper()
	vessels, err := s.open(keyspace).Rows.Vessels(s.t.Context(), []uuid.UUID{id})
	s.Must(err)
	return vessels[id]
}

func (s site) switchTo(target string, force bool) ([]string, error) {
	return lifecycle.Switch(s.t.Context(), s.Client, s.open(s.home), s.open(target), s.Config.Topic, lifecycle.SwitchOptions{
		Force: force, OtherTopic: func(string) (topic.Log, error) { return s.Topic.Open(), nil },
	})
}

func (s site) rebuild(present string, o lifecycle.RebuildOptions) (lifecycle.Rebuilt, error) {
	return lifecycle.Rebuild(s.t.Context(), s.Client, s.Config, s.open(present), o)
}

func into(keyspace string) lifecycle.RebuildOptions {
	return lifecycle.RebuildOptions{Migration: store.Migration{Keyspace: keyspace}}
}

func (s site) wantError(err, kind error) {
	s.t.Helper()
	if !errors.Is(err, kind) {
		s.t.Fatalf("want an error that matches %q, got %v", kind, err)
	}
}

func (s site) wantReadersOn(want string) {
	s.t.Helper()
	k, err := store.Follow(s.t.Context(), s.open(s.home), s.Client.Open)
	if err != nil || k.Name != want {
		s.t.Fatalf("want the readers on %s, got %+v (%v)", want, k, err)
	}
}
