package lifecycle_test

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/twin"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

func TestSwitchNeedsALiveProjectorAndMovesEveryReader(t *testing.T) {
	script(t, func(t *testing.T, s site) {
		for _, name := range []string{"alias", "apart", "target"} {
			s.use(name)
		}
		s.Must(s.Client.PointReaders(t.Context(), "alias", s.home))
		s.Cargo("Ada", events.AllCenters)
		s.Replay()

		s.Must(s.Project(time.Second)())
		_, err := s.switchTo("target", false)
		s.Refused(err, "no live projector")
		s.Cargo("Zoe", events.AllCenters)
		partitions, err := store.Partitions(t.Context(), s.Keyspace().Readable(), s.Config.Topic)
		if err != nil || !partitions[0].Neglected(time.Now()) {
			t.Errorf("with no projector: %+v, %v", partitions, err)
		}

		s.project("target", time.Minute)
		s.Must(s.Keyspace().Catalog.SetCopyingFrom(t.Context(), s.home))
		_, err = s.switchTo("target", false)
		s.Refused(err, "lacks part of the past")
		s.Must(s.Keyspace().Catalog.SetCopyingFrom(t.Context(), ""))
		if moved, err := s.switchTo("target", false); err != nil || !slices.Equal(moved, []string{"alias", s.home}) {
			t.Errorf("moved %q: %v", moved, err)
		}
	})
}

// slowWrites delays each write to the target's rows.
func slowWrites(s site, by time.Duration, also func(twin.Request)) {
	s.Intercept(func(r twin.Request) error {
		if r.Name == "Rows.Write" && r.Keyspace == "target" {
			time.Sleep(by)
		}
		also(r)
		return nil
	})
}

func TestSwitchWaitsForAHideThatCameWhileItWaited(t *testing.T) {
	script(t, func(t *testing.T, s site) {
		s.use("target")
		slowWrites(s, time.Minute, func(twin.Request) {})
		ada := s.Cargo("Ada", events.AllCenters)
		s.project("target", 3*time.Minute)
		time.AfterFunc(10*time.Second, func() { s.Send(ada, 0, hide) })
		_, err := s.switchTo("target", false)
		if v := s.vessel("target", ada); err != nil || v.Visibility != events.CreationCenterOnly {
			t.Errorf("after the switch (%v), the vessel is %+v", err, v)
		}
	})
}

func TestSwitchEndsOnlyOnceTheTargetHasEveryHideOfTheOldTables(t *testing.T) {
	script(t, func(t *testing.T, s site) {
		s.use("target")
		early, late := s.Cargo("Early", events.AllCenters), s.Cargo("Late", events.AllCenters)
		slowWrites(s, 3*time.Second, func(r twin.Request) {
			switch r.Name {
			case "Journal.Scan": // the comparison has read the old journal by the time this is projected
				time.AfterFunc(time.Millisecond, func() { s.Send(early, 0, hide) })
			case "Journal.Read":
				if r.Resent == nil { // the comparison's, and not a projector's
					time.Sleep(time.Second)
				}
			case "PointReaders":
				time.AfterFunc(4*time.Second, func() { s.Send(late, 0, hide) })
			}
		})
		s.project(s.home, time.Minute)
		s.project("target", time.Minute)
		time.Sleep(10 * time.Second)
		_, err := s.switchTo("target", false)
		for _, id := range []uuid.UUID{early, late} {
			if v := s.vessel("target", id); err != nil || v.Visibility == events.AllCenters {
				t.Errorf("the switch ended (%v) before the target had the hide of %s", err, v.Name)
			}
		}
	})
}

func TestSwitchRefusesATargetThatLacksEvents(t *testing.T) {
	renamed := events.Created{Name: "Zoe", Category: "cargo", CreationCenter: "oslo", Visibility: events.AllCenters}
	for name, c := range map[string]struct {
		lost    events.Data
		another bool // the event is of a vessel that the topic never had
		want    string
	}{
		"a hide":                              {hide, false, "would show again"},
		"a deletion":                          {events.Deleted{}, false, "would show again"},
		"a deletion of a vessel that is gone": {events.Deleted{}, true, "are missing or out of date"},
		"a rename":                            {renamed, false, "are missing or out of date"},
		"a vessel":                            {renamed, true, "are missing or out of date"},
	} {
		t.Run(name, func(t *testing.T) {
			script(t, func(_ *testing.T, s site) {
				id := s.Cargo("Ada", events.AllCenters)
				s.Replay()
				if c.another {
					id = uuid.New()
				}
				s.writeOnlyTo(s.home, id, c.lost)
				s.use("target")
				s.project("target", time.Minute)
				_, err := s.switchTo("target", false)
				s.Refused(err, c.want)
				s.Refused(err, id.String())
				s.wantReadersOn(s.home)
				_, err = s.switchTo("target", true)
				s.Must(err)
				s.wantReadersOn("target")
			})
		})
	}
}

func TestSwitchFailsIfItCannotCompare(t *testing.T) {
	for name, spoil := range map[string]func(site){
		"the old keyspace is not upgraded": func(s site) { s.Cluster.SetWriteFormat(s.home, 1) },
		"a guardrail on the target": func(s site) {
			s.Intercept(func(r twin.Request) error {
				if r.Name == "Journal.Read" && r.Resent == nil {
					return fault.Errorf(store.ErrRejected, "a guardrail")
				}
				return nil
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			script(t, func(_ *testing.T, s site) {
				s.Cargo("Ada", events.AllCenters)
				s.Replay()
				spoil(s)
				s.use("target")
				s.project("target", time.Minute)
				_, err := s.switchTo("target", false)
				s.Refused(err, "cannot be compared with")
				s.wantReadersOn(s.home)
			})
		})
	}
}

func TestARepeatedSwitchWaitsAsTheFirstWouldHave(t *testing.T) {
	script(t, func(t *testing.T, s site) {
		s.use("target")
		ada := s.Cargo("Ada", events.AllCenters)
		s.project("target", time.Minute)
		time.Sleep(10 * time.Second)
		s.Must(s.Client.PointReaders(t.Context(), s.home, "target")) // by a switch that was then killed
		switched := s.open(s.home).SwitchedAt
		time.AfterFunc(store.FollowWithin-time.Second, func() { s.Send(ada, 0, hide) })
		_, err := s.switchTo("target", false)
		if v := s.vessel("target", ada); err != nil || v.Visibility == events.AllCenters {
			t.Errorf("it ended (%v) before the target had a hide that the last readers of the old tables saw", err)
		}
		if home := s.open(s.home); !home.SwitchedAt.Equal(switched) || home.SwitchedFrom != s.home {
			t.Errorf("the first switch is no longer on record: %+v", home.Metadata)
		}
	})
}

func TestSwitchMendsAPointerToNothing(t *testing.T) {
	script(t, func(t *testing.T, s site) {
		s.Must(s.Client.PointReaders(t.Context(), s.home, "dropped"))
		s.use("target")
		s.project("target", time.Minute)
		_, err := s.switchTo("target", false)
		s.Must(err)
		s.wantReadersOn("target")
	})
}

func TestOfTwoSwitchesAtOnceOneFails(t *testing.T) {
	for _, slowPointer := range []time.Duration{0, 10 * time.Second} {
		script(t, func(_ *testing.T, s site) {
			s.Intercept(func(r twin.Request) error {
				if r.Name == "PointReaders" {
					time.Sleep(slowPointer)
				}
				return nil
			})
			targets, failures := []string{"first", "second"}, make([]error, 2)
			for _, target := range targets {
				s.use(target)
				s.project(target, time.Minute)
			}
			var both sync.WaitGroup
			for i, target := range targets {
				both.Go(func() { _, failures[i] = s.switchTo(target, false) })
				time.Sleep(3 * time.Second)
			}
			both.Wait()
			s.Must(failures[0])
			s.Refused(failures[1], "another switch")
			s.wantReadersOn("first")
		})
	}
}

func TestSwitchRefusesToLeaveATopicThatIsInUse(t *testing.T) {
	script(t, func(_ *testing.T, s site) {
		s.Cargo("Ada", events.AllCenters)
		s.project(s.home, time.Minute)
		time.Sleep(time.Second)
		s.Config.Topic = twin.NewTopic("another", 1).Open()
		o := into("target")
		o.NewTopic = true
		_, err := s.rebuild(s.home, o)
		s.Must(err)
		s.project("target", time.Minute)

		time.AfterFunc(4*time.Second, func() { s.SendRaw(`{"specversion":"1.0","type":"other"}`) })
		_, err = s.switchTo("target", false)
		s.Refused(err, "still gets events")
		_, err = s.switchTo("target", false)
		s.Must(err)
	})
}

func TestSwitchRefusesToLeaveAHideWaitingInTheOldTopic(t *testing.T) {
	script(t, func(_ *testing.T, s site) {
		id := s.Cargo("Ada", events.AllCenters)
		s.Replay()
		s.Send(id, 0, hide)
		s.Config.Topic = twin.NewTopic("another", 1).Open()
		o := into("target")
		o.NewTopic = true
		_, err := s.rebuild(s.home, o)
		s.Must(err)
		s.project("target", time.Minute)
		_, err = s.switchTo("target", false)
		s.Refused(err, "has not projected")
	})
}
