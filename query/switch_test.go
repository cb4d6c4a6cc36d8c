package query_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"go.uber.org/goleak"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/simulation"
	"github.com/vesselprojector/vessel-projector/integration/twin"
	"github.com/vesselprojector/vessel-projector/internal/read/reader"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
	"github.com/vesselprojector/vessel-projector/query"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// site has the keyspaces blue, which readers are configured with, and green.
type site struct {
	*simulation.Site
	t       *testing.T
	vessels []uuid.UUID // public cargo vessels of oslo that have just left NOOSL
}

func inSite(t *testing.T, vessels int, test func(*testing.T, *site)) {
	t.Helper()
	simulation.Script(t, func(t *testing.T, script *simulation.Site) {
		s := &site{Site: script, t: t}
		s.Cluster.CreateWith("blue", projection.DefaultLayout())
		s.Cluster.CreateWith("green", projection.DefaultLayout())
		for i := range vessels {
			id := s.Cargo(fmt.Sprint("Ship ", i), events.AllCenters)
			s.Send(id, time.Minute, events.DepartureRecorded{Port: "NOOSL", DepartedAt: time.Now().Add(-time.Hour)})
			s.vessels = append(s.vessels, id)
		}
		s.project("blue", "green")
		test(t, s)
	})
}

// project brings those keyspaces up to date, and leaves them with no projector.
func (s *site) project(keyspaces ...string) {
	for _, s.Config.Keyspace = range keyspaces {
		s.Must(s.Project(100 * time.Millisecond)())
	}
}

// projectFor keeps a keyspace up to date for that long.
func (s *site) projectFor(keyspace string, d time.Duration) {
	s.Config.Keyspace = keyspace
	wait := s.Project(d)
	s.t.Cleanup(func() { _ = wait() }) // the test's end cancels it
}

func (s *site) open(follow bool) *query.DB {
	db := reader.Wrap[query.DB](reader.New(s.Cluster.Connect(), "blue", follow))
	s.t.Cleanup(db.Close)
	return db
}

// running returns the DB of a process that has been reading.
func (s *site) running() *query.DB {
	db := s.open(true)
	_, err := db.Center("brest").List().Page(s.t.Context(), 1, "")
	s.Must(err)
	return db
}

func (s *site) point(target string) { s.Must(s.Client.PointReaders(s.t.Context(), "blue", target)) }

func (s *site) empty(keyspace string) {
	s.Config.Keyspace = keyspace
	s.Must(s.Keyspace().Catalog.Truncate(s.t.Context()))
}

func (s *site) hide(id uuid.UUID) events.Receipt {
	_, receipt := s.Send(id, 0, events.VisibilityChanged{Visibility: events.CreationCenterOnly})
	return receipt
}

func (s *site) get(db *query.DB, id uuid.UUID) error {
	_, err := db.Center("brest").Get(s.t.Context(), id)
	return err
}

func (s *site) isHidden(db *query.DB, id uuid.UUID) {
	s.t.Helper()
	if err := s.get(db, id); !errors.Is(err, query.ErrNotFound) {
		s.t.Errorf("a hidden vessel gave %v", err)
	}
}

type lister interface {
	All(context.Context) iter.Seq2[query.Vessel, error]
}

// readSlowly reads a list, and calls meanwhile after its first vessel.
func (s *site) readSlowly(list lister, meanwhile func(first uuid.UUID)) (map[uuid.UUID]bool, error) {
	got := map[uuid.UUID]bool{}
	for v, err := range list.All(s.t.Context()) {
		if err != nil {
			return got, err
		}
		if got[v.UUID] {
			s.t.Errorf("%s came twice", v.Name)
		}
		got[v.UUID] = true
		if len(got) == 1 {
			meanwhile(v.UUID)
		}
	}
	return got, nil
}

// hideHalf hides the first half of the fleet, less one vessel, and returns those.
func (s *site) hideHalf(except uuid.UUID) (hidden []uuid.UUID) {
	for _, id := range s.vessels[:len(s.vessels)/2] {
		if id != except {
			s.hide(id)
			hidden = append(hidden, id)
		}
	}
	return hidden
}

var lists = map[string]func(query.Center) query.List{
	"Q1": query.Center.List,
	"Q3": func(c query.Center) query.List { return c.ByName("ship") },
	"Q4": func(c query.Center) query.List { return c.ByCategory("cargo") },
	"Q5": func(c query.Center) query.List { return c.Departures("NOOSL").List },
}

func TestASlowListShowsNothingHiddenSinceAndLacksNothing(t *testing.T) {
	stories := map[string]func(*site){
		"no switch": func(s *site) { s.project("blue") },
		"a switch and a retire": func(s *site) {
			s.project("green")
			s.point("green")
			time.Sleep(store.FollowWithin)
			s.empty("blue")
		},
	}
	for name, list := range lists {
		for story, happen := range stories {
			for _, cached := range []bool{false, true} {
				inSite(t, 150, func(t *testing.T, s *site) {
					db := s.open(true)
					if cached {
						db = db.Cached(time.Second)
					}
					var hidden []uuid.UUID
					got, err := s.readSlowly(list(db.Center("brest")), func(first uuid.UUID) {
						hidden = s.hideHalf(first)
						happen(s)
						time.Sleep(2 * time.Second)
					})
					if err != nil || len(got) != len(s.vessels)-len(hidden) || got[hidden[0]] {
						t.Errorf("%s, %s, cached %t: %d vessels of %d, %v", name, story, cached, len(got), len(s.vessels)-len(hidden), err)
					}
				})
			}
		}
	}
}

func TestAListThatCannotGoOnFails(t *testing.T) {
	switchTo := func(layout projection.Layout) func(*site) {
		return func(s *site) {
			s.Cluster.CreateWith("green", layout)
			s.project("green")
			s.point("green")
			time.Sleep(store.FollowWithin)
		}
	}
	brest := func(name string) func(*query.DB) lister {
		return func(db *query.DB) lister { return lists[name](db.Center("brest")) }
	}
	scan := func(db *query.DB) lister { return db.Unrestricted().List() }
	for _, c := range []struct {
		says   string
		follow bool
		list   func(*query.DB) lister
		happen func(*site)
	}{
		{"another order", true, brest("Q3"), switchTo(projection.Layout{Indexing: projection.Tables})},
		{"less time", true, brest("Q5"), switchTo(projection.Layout{Indexing: projection.Memory, DepartureTTL: time.Minute})},
		{"were switched", true, scan, switchTo(projection.DefaultLayout())},
		{"were switched", true, func(db *query.DB) lister { return scan(db.Cached(time.Second)) }, switchTo(projection.DefaultLayout())},
		{"emptied", false, brest("Q1"), func(s *site) { s.empty("blue") }},
		{"emptied", false, scan, func(s *site) { s.empty("blue") }},
	} {
		inSite(t, 150, func(t *testing.T, s *site) {
			got, err := s.readSlowly(c.list(s.open(c.follow)), func(uuid.UUID) { c.happen(s) })
			if err == nil || !strings.Contains(err.Error(), "not complete") || !strings.Contains(err.Error(), c.says) {
				t.Errorf("%s: %d vessels, and %v", c.says, len(got), err)
			}
		})
	}
}

func TestReadersDoNotMoveToAKeyspaceThatIsBehind(t *testing.T) {
	inSite(t, 1, func(_ *testing.T, s *site) {
		running := s.running()
		s.hide(s.vessels[0])
		s.project("blue")
		s.point("green")
		time.Sleep(time.Minute)
		for _, db := range []*query.DB{running, running.Cached(time.Second), s.open(true)} {
			s.Refused(s.get(db, s.vessels[0]), `"green", which is behind "blue"`)
		}
		time.AfterFunc(time.Second, func() { s.projectFor("green", time.Second) })
		s.isHidden(running, s.vessels[0])
	})
}

func TestEverySwitchHoldsBackReadersThatDidNotSeeIt(t *testing.T) {
	for story, target := range map[string]string{"a switch back": "blue", "a chain": "red"} {
		inSite(t, 1, func(t *testing.T, s *site) {
			s.Cluster.CreateWith("red", projection.DefaultLayout())
			s.project("red")
			idle := s.running()
			s.point("green")
			s.hide(s.vessels[0])
			s.project("green")
			s.point(target)
			time.Sleep(time.Minute)
			for _, db := range []*query.DB{idle, idle.Cached(time.Second), s.open(true)} {
				if err := s.get(db, s.vessels[0]); err == nil || !strings.Contains(err.Error(), `behind "green"`) {
					t.Errorf("%s: reading the hidden vessel gave %v", story, err)
				}
			}
			s.project(target)
			s.isHidden(idle, s.vessels[0])
		})
	}
}

func TestAnOldKeyspaceThatCannotBeReadIsNotTakenForPassed(t *testing.T) {
	for _, refusal := range []error{store.ErrRejected, store.ErrNoKeyspace} {
		inSite(t, 1, func(t *testing.T, s *site) {
			s.hide(s.vessels[0])
			s.project("blue")
			s.point("green")
			time.Sleep(time.Minute)
			s.Intercept(func(r twin.Request) error {
				if r.Keyspace == "blue" && r.Name == "Checkpoints.Load" {
					return refusal
				}
				return nil
			})
			db := reader.Wrap[query.DB](reader.New(s.Client, "blue", true))
			defer db.Close()
			if err := s.get(db, s.vessels[0]); err == nil {
				t.Errorf("%v: the hidden vessel shows", refusal)
			}
		})
	}
}

func TestAProcessThatStartsJustAfterASecondSwitch(t *testing.T) {
	inSite(t, 1, func(_ *testing.T, s *site) {
		s.Cluster.Create("red", 0)
		s.project("red")
		s.point("red")
		s.hide(s.vessels[0])
		s.project("red")
		s.point("green") // which has passed blue, but not red
		time.AfterFunc(time.Second, func() { s.projectFor("green", time.Minute) })
		s.isHidden(s.open(true), s.vessels[0])
	})
}

// pointSlowly is a switch whose write takes four seconds, as on a node that pauses.
func (s *site) pointSlowly(target string, meanwhile func()) {
	slow := s.Cluster.Connect()
	slow.Network = func(_ context.Context, r twin.Request) error {
		landed := time.After(4 * time.Second)
		meanwhile()
		<-landed
		r.Parts[0]()
		return nil
	}
	s.Must(slow.PointReaders(s.t.Context(), "blue", target))
}

func TestASlowSwitchLosesNoHideThatWasConfirmedMeanwhile(t *testing.T) {
	inSite(t, 1, func(_ *testing.T, s *site) {
		s.pointSlowly("green", func() {
			time.Sleep(2 * time.Second)
			s.project("green")
			s.hide(s.vessels[0])
			s.project("blue")
		})
		s.Refused(s.get(s.open(true), s.vessels[0]), `"green", which is behind "blue"`)
	})
}

func TestASlowSwitchIsOutwaitedFromWhenItLanded(t *testing.T) {
	inSite(t, 1, func(_ *testing.T, s *site) {
		other := s.open(true)
		s.pointSlowly("green", func() {
			time.Sleep(3900 * time.Millisecond)
			s.Must(s.get(other, s.vessels[0]))
		})
		landed := time.Now()
		receipt := s.hide(s.vessels[0])
		s.project("green")
		s.Must(s.open(true).WaitFor(s.t.Context(), receipt))
		if waited := time.Since(landed); waited < store.FollowWithin {
			s.t.Errorf("the hide was confirmed after %s, while others could still read blue", waited)
		}
	})
}

func TestWhatDoesNotHoldReadersBack(t *testing.T) {
	for story, happen := range map[string]func(*site){
		"old projectors that have run on": func(s *site) {
			s.point("green")
			s.projectFor("green", 2*store.Heartbeat)
			time.Sleep(3 * store.Heartbeat)
			s.Cargo("Later", events.AllCenters)
			s.project("blue")
		},
		"a retired keyspace": func(s *site) {
			s.point("green")
			s.empty("blue")
		},
		"a new topic": func(s *site) {
			s.Cluster.Create("green", 0)
			s.Must(s.Keyspace().Claim(s.t.Context(), "another"))
			s.point("green")
		},
	} {
		inSite(t, 1, func(t *testing.T, s *site) {
			running := s.running()
			happen(s)
			time.Sleep(store.FollowWithin)
			began := time.Now()
			for _, db := range []*query.DB{running, s.open(true)} {
				if k, err := reader.Of(db).Keyspace(t.Context()); err != nil || k.Name != "green" || time.Since(began) > 0 {
					t.Errorf("%s: %v, after %s", story, err, time.Since(began))
				}
			}
		})
	}
}

func TestEveryProcessShowsWhatOneHasWaitedFor(t *testing.T) {
	// The waiter has yet to notice the switch, and the old keyspace gets the hide first.
	inSite(t, 1, func(_ *testing.T, s *site) {
		other := s.running()
		time.Sleep(store.FollowWithin)
		waiter := s.running()
		s.point("green")
		s.Must(s.get(other, s.vessels[0]))
		receipt := s.hide(s.vessels[0])
		s.project("blue")
		time.AfterFunc(time.Second, func() { s.projectFor("green", time.Minute) })
		s.Must(waiter.WaitFor(s.t.Context(), receipt))
		s.isHidden(other, s.vessels[0])
	})
	// The other has yet to notice, and the old keyspace never gets the hide.
	inSite(t, 1, func(_ *testing.T, s *site) {
		waiter := s.running()
		time.Sleep(store.FollowWithin)
		other := s.running()
		s.point("green")
		receipt := s.hide(s.vessels[0])
		s.project("green")
		s.Must(waiter.WaitFor(s.t.Context(), receipt))
		s.isHidden(other, s.vessels[0])
	})
}

func TestWaitForDoesNotOutwaitASwitchIfBothKeyspacesHaveTheEvent(t *testing.T) {
	inSite(t, 1, func(t *testing.T, s *site) {
		db := s.running()
		s.point("green")
		receipt := s.hide(s.vessels[0])
		s.project("blue", "green")
		began := time.Now()
		s.Must(db.WaitFor(t.Context(), receipt))
		if waited := time.Since(began); waited > time.Second {
			t.Errorf("it waited %s", waited)
		}
	})
}

func TestCheckProjected(t *testing.T) {
	inSite(t, 1, func(t *testing.T, s *site) {
		db := reader.Of(s.open(true))
		s.Must(db.CheckProjected(t.Context()))
		time.Sleep(time.Minute)
		s.Refused(db.CheckProjected(t.Context()), "no projector is keeping")
		s.Cluster.Create("blue", 0)
		time.Sleep(time.Minute)
		s.Refused(db.CheckProjected(t.Context()), "no projector has caught up")

		now := time.Now()
		s.Refused(reader.CheckProjected(map[int]store.Checkpoint{0: {SeenAt: now, CurrentAt: now}, 1: {SeenAt: now, CurrentAt: now.Add(-time.Hour)}}, now), "1h0m0s")
	})
}
