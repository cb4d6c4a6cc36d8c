package follower_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/simulation"
	"github.com/vesselprojector/vessel-projector/integration/twin"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/read/fleet"
	"github.com/vesselprojector/vessel-projector/internal/read/follower"
	"github.com/vesselprojector/vessel-projector/internal/read/reader"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

// scene is a site's fleet in memory, behind a network that the test controls.
type scene struct {
	*simulation.Site
	*follower.Follower
	t *testing.T

	mu       sync.Mutex
	name     string // of the keyspace that readers use
	requests map[string]int
	delays   map[string]time.Duration // of the answer, which is made at once
	failure  error
}

func inScene(t *testing.T, test func(*testing.T, *scene)) {
	simulation.Script(t, func(t *testing.T, site *simulation.Site) {
		s := &scene{Site: site, t: t, name: site.Config.Keyspace, requests: map[string]int{}, delays: map[string]time.Duration{}}
		client := site.Cluster.Connect()
		client.Network = s.serve
		s.Follower = follower.New(func(ctx context.Context) (*store.Readable, error) {
			s.mu.Lock()
			name := s.name
			s.mu.Unlock()
			return client.OpenReadable(ctx, name)
		}, reader.CheckProjected)
		defer s.Close()
		test(t, s)
	})
}

func (s *scene) serve(ctx context.Context, r twin.Request) error {
	s.mu.Lock()
	s.requests[r.Name]++
	delay, failure := s.delays[r.Name], s.failure
	s.mu.Unlock()
	if failure != nil {
		return failure
	}
	r.Parts[0]()
	return fault.Sleep(ctx, delay)
}

func (s *scene) set(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *scene) delay(request string, d time.Duration) { s.set(func() { s.delays[request] = d }) }

// sent demands that many requests of a kind since the last call.
func (s *scene) sent(request string, want int) {
	s.t.Helper()
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	if got := s.requests[request]; got != want {
		s.t.Errorf("%d requests of %s, want %d", got, request, want)
	}
	delete(s.requests, request)
}

// forget starts counting requests anew.
func (s *scene) forget() {
	synctest.Wait()
	s.set(func() { clear(s.requests) })
}

// idle waits until the follower has stopped, so that the next read finds the changes itself.
func (s *scene) idle() { time.Sleep(11 * time.Minute) }

func (s *scene) project() { s.Must(s.Project(time.Second)()) }

func (s *scene) addVessels(n int) (last uuid.UUID) {
	for range n {
		last = s.Cargo("Ada", events.AllCenters)
	}
	s.project()
	return last
}

func (s *scene) hide(id uuid.UUID) {
	s.Send(id, 0, events.VisibilityChanged{Visibility: events.CreationCenterOnly})
	s.project()
}

func (s *scene) read(maxAge time.Duration) *fleet.Fleet {
	s.t.Helper()
	state, err := s.Read(s.t.Context(), maxAge)
	s.Must(err)
	return state.Fleet
}

func (s *scene) isPublic(id uuid.UUID, maxAge time.Duration) bool {
	s.t.Helper()
	v, _ := s.read(maxAge).Get(id)
	return v.Visibility == events.AllCenters
}

func TestItLoadsOnceAndThenFollowsTheLog(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		if n := s.read(0).Len(); n != 0 {
			t.Errorf("%d vessels before any projector", n)
		}
		ada, gone := s.addVessels(1), s.addVessels(1)
		s.read(0)
		s.Send(gone, 0, events.Deleted{})
		s.hide(ada)
		if s.isPublic(ada, 0) || s.read(0).Len() != 1 {
			t.Error("the hide or the deletion does not show")
		}
		s.sent("Rows.Scan", 1)
		s.forget()
		s.read(0)
		s.sent("Changes.Head", 1)
	})
}

func TestTheFleetIsKeptCurrentUntilItIsUnusedForTenMinutes(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.read(0)
		time.Sleep(9 * time.Minute)
		s.addVessels(3)
		time.Sleep(time.Second)
		s.sent("Rows.Vessels", 1)
		time.Sleep(time.Minute)
		s.forget()
		s.addVessels(2)
		time.Sleep(time.Hour)
		s.sent("Changes.Head", 0)
		if n := s.read(0).Len(); n != 5 {
			t.Errorf("%d vessels", n)
		}
		s.sent("Rows.Scan", 0)
	})
}

func TestReadsShareARequestThatBeganAfterThem(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		ada := s.addVessels(1)
		s.read(0)
		s.forget()
		s.delay("Changes.Head", time.Minute)
		var readers sync.WaitGroup
		readers.Go(func() { s.read(0) })
		s.sent("Changes.Head", 1)
		s.hide(ada)
		for range 20 {
			readers.Go(func() {
				if s.isPublic(ada, 0) {
					t.Error("a read used a request from before the hide")
				}
			})
		}
		readers.Wait()
		s.sent("Changes.Head", 2) // before and after the rows
	})
}

func TestACancelledReadFailsNoOther(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		ada := s.addVessels(1)
		s.delay("Rows.Scan", time.Minute)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		go func() {
			if _, err := s.Read(ctx, time.Hour); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("the cancelled read gave %v", err)
			}
		}()
		synctest.Wait()
		if !s.isPublic(ada, time.Hour) {
			t.Error("the other read has no vessel")
		}
		s.sent("Rows.Scan", 1)
	})
}

func TestCachedReadsInUseNeverWait(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.addVessels(1)
		s.read(0)
		s.forget()
		s.delay("Changes.Head", 200*time.Millisecond)
		for range 100 {
			time.Sleep(100 * time.Millisecond)
			began := time.Now()
			s.read(time.Second)
			if waited := time.Since(began); waited > 0 {
				t.Fatalf("a read waited %s", waited)
			}
		}
		s.sent("Changes.Head", 20)
	})
}

func TestACachedReadFailsRatherThanBeTooOld(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.addVessels(1)
		s.read(0)
		away := errors.New("away")
		s.set(func() { s.failure = away })
		time.Sleep(999 * time.Millisecond)
		s.read(time.Second)
		time.Sleep(time.Millisecond)
		if _, err := s.Read(t.Context(), time.Second); !errors.Is(err, away) {
			t.Errorf("got %v", err)
		}
		s.set(func() { s.failure = nil })
		s.read(time.Second)
	})
}

func TestExpireOutdatesARunningRefreshToo(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		ada := s.addVessels(1)
		s.read(0)
		s.delay("Changes.Head", time.Minute)
		go s.read(0)
		synctest.Wait()
		s.hide(ada)
		s.Expire()
		if s.isPublic(ada, time.Hour) {
			t.Error("the hide does not show")
		}
	})
}

func TestAReloadDoesNotStopYoungReads(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		ada := s.addVessels(1)
		s.read(0)
		s.idle()
		s.hide(ada)
		s.Cluster.ExpireChanges(s.Config.Keyspace)
		s.delay("Rows.Scan", time.Minute)
		var reload sync.WaitGroup
		reload.Go(func() {
			if s.isPublic(ada, 0) {
				t.Error("a gap in the log was passed over")
			}
		})
		s.sent("Rows.Scan", 2)
		began := time.Now()
		if s.read(time.Hour).Len() != 1 || time.Since(began) > 0 {
			t.Error("a cached read waited, or saw half a load")
		}
		reload.Wait()
	})
}

func TestALargeCatchUpLoadsInstead(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.addVessels(1)
		s.read(0)
		s.idle()
		s.addVessels(1001)
		if n := s.read(0).Len(); n != 1002 {
			t.Errorf("%d vessels", n)
		}
		s.sent("Rows.Scan", 2)
		s.sent("Rows.Vessels", 0)
	})
}

func TestALoadThatOutlastsASwitchStartsAgain(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		ada := s.addVessels(1)
		s.Cluster.Create("green", 0)
		s.Config.Keyspace = "green"
		s.hide(ada)
		s.delay("Rows.Scan", time.Minute)
		time.AfterFunc(time.Second, func() { s.set(func() { s.name = "green" }) })
		if s.isPublic(ada, 0) {
			t.Error("the old keyspace was served")
		}
	})
}

func TestAFleetPastTheLimit(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		refused := func() {
			t.Helper()
			if _, err := s.Read(t.Context(), 0); !errors.Is(err, follower.ErrTooLarge) || !strings.Contains(err.Error(), "--indexing tables") {
				t.Errorf("got %v", err)
			}
		}
		s.addVessels(3)
		s.SetMaxVessels(2)
		refused()
		refused()
		s.sent("Rows.Scan", 1)
		s.SetMaxVessels(3)
		s.read(0)
		s.addVessels(5)
		refused()
		s.addVessels(5)
		refused()
		s.sent("Rows.Vessels", 1) // the fleet that outgrew the limit grows no more
	})
}

func TestAFleetPastTheLimitInBytes(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.addVessels(3)
		s.SetMaxBytes(s.read(0).Bytes())
		s.read(0)
		s.addVessels(1)
		if _, err := s.Read(t.Context(), 0); !errors.Is(err, follower.ErrTooLarge) || !strings.Contains(err.Error(), "bytes") {
			t.Errorf("got %v", err)
		}
		s.SetMaxBytes(0)
		s.read(0)
	})
}

func TestAHideDuringALoadShows(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		ada := s.addVessels(1)
		s.delay("Rows.Scan", time.Minute)
		go s.read(0)
		synctest.Wait()
		s.hide(ada)
		if s.isPublic(ada, 0) {
			t.Error("the hide does not show")
		}
		s.sent("Rows.Scan", 1)
	})
}

func TestAFailedLoadFailsItsReadsAndIsNotRepeated(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.addVessels(1)
		away := errors.New("away")
		s.delay("Rows.Scan", time.Minute)
		time.AfterFunc(59*time.Second, func() { s.set(func() { s.failure = away }) })
		if _, err := s.Read(t.Context(), 0); !errors.Is(err, away) {
			t.Errorf("got %v", err)
		}
		s.set(func() { s.failure = nil })
		time.Sleep(5 * time.Minute)
		s.sent("Rows.Scan", 1)
		s.read(0)
	})
}

func TestCloseEndsEveryRead(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) { // which fails if a goroutine is left
		s.addVessels(1)
		s.read(0)
		s.delay("Changes.Head", time.Hour)
		var readers sync.WaitGroup
		closed := func(maxAge time.Duration) {
			if _, err := s.Read(t.Context(), maxAge); err == nil || !strings.Contains(err.Error(), "closed") {
				t.Errorf("got %v", err)
			}
		}
		for range 2 {
			readers.Go(func() { closed(0) })
			synctest.Wait()
		}
		began := time.Now()
		s.Close()
		readers.Wait()
		closed(time.Hour)
		if waited := time.Since(began); waited > 0 {
			t.Errorf("Close took %s", waited)
		}
	})
}

func TestRowsThatARestartHasLostAreNotKept(t *testing.T) {
	for _, loaded := range []bool{false, true} {
		inScene(t, func(t *testing.T, s *scene) {
			ada := s.addVessels(1)
			if loaded {
				s.read(0)
			}
			s.idle()
			restart := s.Cluster.Sync()
			s.hide(ada)
			// The hide is lost after the checkpoints were read, and before the rows are.
			last := map[bool]string{false: "Changes.Head", true: "Changes.Entries"}[loaded]
			s.delay(last, time.Minute)
			time.AfterFunc(time.Second, restart)
			s.read(0)
			s.project()
			if s.isPublic(ada, 0) {
				t.Errorf("loaded %t: the hide never shows", loaded)
			}
		})
	}
}
