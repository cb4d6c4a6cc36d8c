package follower_test

import (
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/twin"
	"github.com/vesselprojector/vessel-projector/internal/read/changelog"
	"github.com/vesselprojector/vessel-projector/internal/read/follower"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/write/pipeline"
	"github.com/vesselprojector/vessel-projector/projection"
)

var hide = events.VisibilityChanged{Visibility: events.CreationCenterOnly}

// drift makes a vessel's row of Q2 public, or removes it, behind the journal's back.
func (s *scene) drift(id uuid.UUID, remove bool) {
	plan := projection.Plan{ID: id, Stamp: time.Now().UnixMicro(), Puts: []projection.Key{{Table: projection.ByUUID}}}
	plan.Vessel = projection.Vessel{UUID: id, Name: "Ada", Category: "cargo", CreationCenter: "oslo", Visibility: events.AllCenters}
	if remove {
		plan.Puts, plan.Deletes = nil, plan.Puts
	}
	_, err := s.Keyspace().Rows.Write(s.t.Context(), []projection.Plan{plan})
	s.Must(err)
	time.Sleep(time.Millisecond)
}

// killReplay runs a replay that stops after it has written its rows.
func (s *scene) killReplay() {
	s.Intercept(func(r twin.Request) error {
		if r.Name == "Journal.Settle" {
			return store.ErrNoKeyspace
		}
		return nil
	})
	if _, err := pipeline.Replay(s.t.Context(), s.Config, pipeline.ReplayOptions{}); err == nil {
		s.t.Fatal("the replay finished")
	}
	s.Intercept(func(twin.Request) error { return nil })
}

func TestAReplayThatChangesNothingDelaysNoRead(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.addVessels(1100)
		before := s.read(0)
		s.forget()
		s.delay("Rows.Scan", 10*time.Second)
		s.Replay()
		for range 120 {
			began := time.Now()
			if s.read(0) != before || time.Since(began) > 0 {
				t.Fatal("a read waited, or got another fleet")
			}
			time.Sleep(time.Second)
		}
		s.sent("Rows.Scan", 1)
		s.sent("Rows.Vessels", 0)
	})
}

func TestDriftThatAReplayMendsLeavesTheFleetWithinAMinute(t *testing.T) {
	for _, killed := range []bool{false, true} {
		inScene(t, func(t *testing.T, s *scene) {
			hidden, deleted, missing := s.addVessels(1), s.addVessels(1), s.addVessels(1)
			s.Send(deleted, 0, events.Deleted{})
			s.hide(hidden)
			s.drift(hidden, false)
			s.drift(deleted, false)
			s.drift(missing, true)
			if !s.isPublic(hidden, 0) || !s.isPublic(deleted, 0) || s.isPublic(missing, 0) {
				t.Fatal("the fleet has no drift")
			}
			s.drift(deleted, true) // a replay removes no stray row
			if killed {
				s.killReplay()
			} else {
				s.Replay()
			}
			time.Sleep(changelog.SilentAfter + follower.MendWithin + 2*time.Second)
			if s.isPublic(hidden, 0) || s.isPublic(deleted, 0) || !s.isPublic(missing, 0) {
				t.Errorf("killed %t: the fleet still has drift", killed)
			}
		})
	}
}

func TestAReaderThatWasIdlePutsOffNothingThatAReplayMended(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		hidden := s.addVessels(1)
		s.hide(hidden)
		s.drift(hidden, false)
		drifted := s.isPublic(hidden, 0)
		s.idle()
		s.Replay()
		time.Sleep(time.Hour)
		if !drifted || s.isPublic(hidden, 0) {
			t.Errorf("drifted %t, and the fleet still shows it", drifted)
		}
	})
}

func TestWhatAKilledReplayChangedShowsOnceItIsSilent(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		ada := s.addVessels(1)
		s.read(0)
		s.delay("Rows.Scan", time.Hour)
		s.Send(ada, 0, hide)
		s.killReplay()
		time.Sleep(changelog.SilentAfter + time.Second)
		if s.isPublic(ada, 0) {
			t.Error("the hide does not show")
		}
	})
}

// The replay changes no fact, but it is what confirms the hide.
func TestAReplayThatRaisesCheckpointsShowsAKilledProjectorsHide(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		ada := s.addVessels(1)
		s.read(0)
		s.delay("Rows.Scan", time.Hour)
		s.Send(ada, 0, hide)
		s.Intercept(func(r twin.Request) error {
			if r.Name == "Changes.Append" {
				return store.ErrRejected
			}
			return nil
		})
		s.Refused(s.Project(time.Minute)(), "rejected")
		s.Intercept(func(twin.Request) error { return nil })
		if !s.isPublic(ada, 0) {
			t.Fatal("the projector has told readers")
		}
		s.Replay()
		if s.isPublic(ada, 0) {
			t.Error("the hide does not show")
		}
	})
}

func TestAReplayIntoAnEmptyKeyspaceShowsAtOnce(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.read(0)
		ada := s.Cargo("Ada", events.AllCenters)
		s.Replay()
		if !s.isPublic(ada, 0) {
			t.Error("the vessel does not show")
		}
	})
}
