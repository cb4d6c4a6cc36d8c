package pipeline_test

import (
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/simulation"
	"github.com/vesselprojector/vessel-projector/integration/twin"
	"github.com/vesselprojector/vessel-projector/internal/read/changelog"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/write/pipeline"
	"github.com/vesselprojector/vessel-projector/projection"
)

var hide = events.VisibilityChanged{Visibility: events.CreationCenterOnly}

// changesFromNow returns a function that follows the change log from here, but not its routine rewrites.
func changesFromNow(t *testing.T, s *simulation.Site) func() map[uuid.UUID]projection.Audience {
	k := s.Keyspace()
	head := func() store.Head {
		h, err := k.Changes.Head(t.Context(), s.Config.Topic.Name(), store.Head{})
		s.Must(err)
		return h
	}
	from := changelog.At(head())
	return func() map[uuid.UUID]projection.Audience {
		found := map[uuid.UUID]projection.Audience{}
		now := head()
		to, _ := from.Next(now, true)
		err := changelog.Between(t.Context(), k.Changes, from, to, now, func(c store.Change) error {
			found[c.UUID] = found[c.UUID].Union(c.Audience)
			return nil
		})
		s.Must(err)
		return found
	}
}

func TestAnEntryMarksWhoMayHaveLostSightOfAVessel(t *testing.T) {
	simulation.Script(t, func(t *testing.T, s *simulation.Site) {
		public, own, sailing := s.Cargo("Ada", events.AllCenters), s.Cargo("Bea", events.CreationCenterOnly), s.Cargo("Cy", events.AllCenters)
		s.Cargo("Untouched", events.AllCenters)
		s.Replay()
		changes := changesFromNow(t, s)
		s.Send(public, 0, hide)
		s.Send(own, 0, events.Deleted{})
		s.Send(sailing, 0, events.DepartureRecorded{Port: "NOOSL", DepartedAt: time.Now()})
		s.Must(s.Project(5 * time.Second)())
		want := map[uuid.UUID]projection.Audience{public: projection.Everyone, own: "oslo", sailing: ""}
		if got := changes(); !maps.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

// Readers of write format 3 know no routine rewrites, and so read both.
func TestAReplayLogsEveryVesselAndThoseThatItChanges(t *testing.T) {
	simulation.Script(t, func(t *testing.T, s *simulation.Site) {
		s.Cargo("Ada", events.AllCenters)
		changed := s.Cargo("Bea", events.AllCenters)
		s.Must(s.Project(5 * time.Second)())
		s.Send(changed, 0, hide)
		s.Replay()
		k := s.Keyspace()
		head, err := k.Changes.Head(t.Context(), k.Topic, store.Head{})
		s.Must(err)
		logged := map[bool][]store.Change{}
		for series, r := range head.Rewrites {
			entries, err := k.Changes.Entries(t.Context(), series, 0, r.Entries)
			s.Must(err)
			for _, e := range entries {
				logged[r.Routine] = append(logged[r.Routine], e.Changes...)
			}
		}
		if urgent := logged[false]; len(logged[true]) != 2 || len(urgent) != 1 || urgent[0].UUID != changed {
			t.Errorf("it logged %v", logged)
		}
	})
}

func TestAReplayThatStopsHalfWayStillReachesReaders(t *testing.T) {
	simulation.Script(t, func(t *testing.T, s *simulation.Site) {
		id := s.Cargo("Ada", events.AllCenters)
		s.Replay()
		changes := changesFromNow(t, s)
		s.Send(id, 0, hide)
		s.Intercept(func(r twin.Request) error {
			if r.Name == "Journal.Settle" {
				return store.ErrNoKeyspace
			}
			return nil
		})
		if _, err := pipeline.Replay(t.Context(), s.Config, pipeline.ReplayOptions{}); err == nil {
			t.Fatal("the replay finished")
		}
		time.Sleep(changelog.SilentAfter + time.Second)
		if got := changes(); got[id] != projection.Everyone {
			t.Errorf("got %q", got)
		}
	})
}

func TestAFailedRoundDropsNoVesselFromTheNameTable(t *testing.T) {
	simulation.Script(t, func(t *testing.T, s *simulation.Site) {
		s.Config.IndexAhead = 1
		id := s.Cargo("Ada", events.AllCenters)
		s.Replay()
		s.Send(id, 0, events.Created{Name: "Zoe", Category: "cargo", CreationCenter: "oslo", Visibility: events.AllCenters})
		s.Intercept(func(r twin.Request) error {
			if r.Name == "Rows.Write" {
				return store.ErrRejected
			}
			return nil
		})
		s.Refused(s.Project(time.Minute)(), "rejected")
		chunk, err := s.Keyspace().Rows.Select(t.Context(), projection.Selection{Table: projection.ByName, Scope: events.PublicScope, Text: "ada"}, nil, 10)
		if err != nil || len(chunk.Hits) != 1 {
			t.Errorf("the vessel that is still called Ada gives %+v, %v", chunk, err)
		}
	})
}

func TestASlowRoundHoldsUpTheNextCheckpointButNotTheNextRows(t *testing.T) {
	simulation.Script(t, func(t *testing.T, s *simulation.Site) {
		var slowed atomic.Bool
		s.Intercept(func(r twin.Request) error {
			if r.Name == "Journal.Settle" && !slowed.Swap(true) {
				time.Sleep(5 * time.Second)
			}
			return nil
		})
		s.Cargo("Ada", events.AllCenters)
		wait := s.Project(10 * time.Second)
		time.Sleep(time.Second)
		next := s.Cargo("Bea", events.AllCenters)
		time.Sleep(time.Second)
		checkpoint := func() int64 {
			checkpoints, err := s.Keyspace().Checkpoints.Load(t.Context(), s.Config.Topic.Name())
			s.Must(err)
			return checkpoints[0].Next
		}
		if visibilityOf(t, s, next) == "" || checkpoint() != 0 {
			t.Errorf("the second vessel is %q, and the checkpoint at %d", visibilityOf(t, s, next), checkpoint())
		}
		s.Must(wait())
		if checkpoint() != 2 {
			t.Errorf("the checkpoint ends at %d", checkpoint())
		}
	})
}

func TestRejudgeHidesWhatEarlierReleasesLeftShowing(t *testing.T) {
	simulation.Script(t, func(t *testing.T, s *simulation.Site) {
		tied, refused, other := s.Cargo("Tied", events.AllCenters), s.Cargo("Refused", events.AllCenters), s.Cargo("Other", events.AllCenters)
		s.Replay()
		k, ctx := s.Keyspace(), t.Context()
		journals, err := k.Journal.Read(ctx, []uuid.UUID{tied})
		s.Must(err)
		state, now := journals[tied].State, time.Now()
		state.Hidden, state.Revealed = projection.Mark{Time: now.UnixMicro(), Offset: 7}, projection.Mark{Time: now.UnixMicro(), Offset: 8}
		s.Must(k.Journal.Settle(ctx, []projection.Plan{{ID: tied, State: state, Stamp: journals[tied].Stamp + 1}}))
		letter := store.DeadLetter{Reason: "source: missing", Dismissed: true}
		letter.Offset, letter.Timestamp = 9, now
		letter.Value = fmt.Appendf(nil, `{"specversion":"1.0","id":"1","type":"vessel.deleted","subject":%q}`, refused)
		s.Must(k.DeadLetters.Store(ctx, []store.DeadLetter{letter}))

		var hid []string
		s.Must(pipeline.Rejudge(ctx, s.Config, func(v projection.Vessel) { hid = append(hid, v.Name) }))
		slices.Sort(hid)
		public, err := k.Rows.Select(ctx, projection.Selection{Table: projection.Vessels, Scope: events.PublicScope}, nil, 10)
		s.Must(err)
		if !slices.Equal(hid, []string{"Refused", "Tied"}) || len(public.Hits) != 1 || public.Hits[0].Vessel.UUID != other {
			t.Errorf("it named %q, and left %+v public", hid, public.Hits)
		}
	})
}

func TestAnEntryMarksAVesselThatAKilledWritersHideConceals(t *testing.T) {
	simulation.Script(t, func(t *testing.T, s *simulation.Site) {
		id := s.Cargo("Ada", events.AllCenters)
		s.Replay()
		changes := changesFromNow(t, s)
		killed := &projection.Write{Vessel: id, Facts: projection.FactsOf(events.Event{Time: time.Now(), Data: hide}, 0, 0)}
		killed.Begin(time.Now().Add(time.Second), 1)
		s.Must(s.Keyspace().Journal.Announce(t.Context(), []*projection.Write{killed}))
		s.Send(id, 0, events.DepartureRecorded{Port: "NOOSL", DepartedAt: time.Now()})
		s.Must(s.Project(5 * time.Second)())
		if got := changes(); got[id] != projection.Everyone {
			t.Errorf("got %q", got)
		}
	})
}

func TestAnUpgradedCheckpointGainsATimestamp(t *testing.T) {
	simulation.Script(t, func(t *testing.T, s *simulation.Site) {
		s.Cargo("Ada", events.AllCenters)
		s.Replay()
		k := s.Keyspace()
		load := func() store.Checkpoint {
			checkpoints, err := k.Checkpoints.Load(t.Context(), k.Topic)
			s.Must(err)
			return checkpoints[0]
		}
		old := load()
		recorded := old.Recorded
		old.Recorded, old.Stamp = 0, old.Stamp+1
		s.Must(k.Checkpoints.Store(t.Context(), k.Topic, map[int]store.Checkpoint{0: old}))
		s.Must(s.Project(5 * time.Second)())
		if got := load().Recorded; got < recorded || got > time.Now().UnixMilli() {
			t.Errorf("got %d for a record of %d", got, recorded)
		}
	})
}
