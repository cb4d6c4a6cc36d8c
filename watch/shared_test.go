package watch_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/internal/write/pipeline"
	"github.com/vesselprojector/vessel-projector/projection"
	"github.com/vesselprojector/vessel-projector/query"
	"github.com/vesselprojector/vessel-projector/watch"
)

func (w *world) loadFleet() {
	_, err := w.db.Center("oslo").Search(w.Context(), query.Search{})
	w.must(err)
}

// withAndWithoutFleet runs a test for both of the places that a watch's rows come from.
func withAndWithoutFleet(t *testing.T, test func(w *world)) {
	t.Run("alone", func(t *testing.T) {
		inWorld(t, func(w *world) {
			test(w)
			if w.scans.Load() > 0 {
				w.Error("a watch loaded the fleet")
			}
		})
	})
	t.Run("beside the fleet", func(t *testing.T) {
		inWorld(t, func(w *world) {
			w.loadFleet()
			test(w)
		})
	})
}

func TestManyWatchesCostNoMoreRequestsThanOne(t *testing.T) {
	requests := func(watches int64) (n int64) {
		inWorld(t, func(w *world) {
			w.project("blue")
			var changes atomic.Int64
			w.background(func(ctx context.Context) {
				var all sync.WaitGroup
				defer all.Wait()
				for range watches {
					all.Go(func() {
						for _, err := range watch.Changes(ctx, w.db, oslo) {
							if err == nil {
								changes.Add(1)
							}
						}
					})
				}
			})
			before := w.requests.Load()
			for range 10 {
				w.create(0, "A")
				pass(1)
			}
			n = w.requests.Load() - before
			if got := changes.Load(); got != 10*watches {
				w.Errorf("%d watches got %d changes", watches, got)
			}
		})
		return n
	}
	if one, many := requests(1), requests(300); many > one+one/10 {
		t.Errorf("%d requests for one watch, and %d for many", one, many)
	}
}

func TestAStalledWatchHoldsUpNobodyAndMissesNothing(t *testing.T) {
	withAndWithoutFleet(t, func(w *world) {
		w.project("blue")
		resume := make(chan struct{})
		var mu sync.Mutex
		shown := map[uuid.UUID]bool{}
		w.background(func(ctx context.Context) {
			for change, err := range watch.Changes(ctx, w.db, oslo) {
				<-resume
				mu.Lock()
				shown[change.UUID] = err == nil && !change.Gone
				mu.Unlock()
			}
		})
		quick := w.watch(oslo)
		var ids []uuid.UUID
		for range 150 { // more batches than the follower keeps
			ids = append(ids, w.create(0, "A"))
			pass(1)
		}
		quick.saw(slices.Repeat([]string{"A"}, len(ids))...)
		w.hide(ids[1])
		quick.saw("gone")
		close(resume)
		pass(1)
		mu.Lock()
		defer mu.Unlock()
		for i, id := range ids {
			if visible, heard := shown[id]; !heard || visible != (i != 1) {
				w.Errorf("vessel %d: heard %t, visible %t", i, heard, visible)
			}
		}
	})
}

func TestALargeCatchUpComesInPartsAndCanBeResumed(t *testing.T) {
	inWorld(t, func(w *world) {
		w.project("blue")
		c := w.watch(oslo)
		start := c.token()
		c.stop()
		const vessels = 17_000
		fleet := make([]topic.Record, vessels)
		for i := range fleet {
			fleet[i] = w.record(uuid.New(), named("A"))
		}
		w.topic.Append(0, fleet...)
		pass(3)
		whole := w.watch(from(start))
		changes := whole.take()
		whole.live(true)
		distinct := map[uuid.UUID]bool{}
		for _, change := range changes {
			distinct[change.UUID] = true
		}
		if len(changes) != vessels || len(distinct) != vessels {
			w.Fatalf("%d changes of %d vessels", len(changes), len(distinct))
		}
		for _, after := range []int{100, 8191, vessels - 1} {
			if n := len(w.watch(from(changes[after].Token)).take()); n != vessels-after-1 {
				w.Errorf("%d changes after change %d", n, after)
			}
		}
	})
}

func TestAWatchGoesOnWhileTheFleetLoads(t *testing.T) {
	inWorld(t, func(w *world) {
		id := w.create(0, "A")
		w.project("blue")
		c := w.watch(oslo)
		w.silent.Store(new("Rows.Scan"))
		var loading sync.WaitGroup
		loading.Go(w.loadFleet)
		pass(10)
		w.hide(id)
		c.saw("gone")
		c.live(true)
		w.silent.Store(nil)
		loading.Wait()
		w.create(0, "B")
		c.saw("B")
	})
}

func TestAWatchOutlivesAFleetThatIsTooLarge(t *testing.T) {
	inWorld(t, func(w *world) {
		w.project("blue")
		w.db.SetMaxVessels(1)
		w.loadFleet()
		c := w.watch(oslo)
		w.create(0, "A")
		w.create(0, "B")
		c.saw("A", "B")
		w.create(0, "C")
		c.saw("C")
	})
}

func TestAWatchHearsOfDriftThatAReplayMends(t *testing.T) {
	inWorld(t, func(w *world) {
		id := w.create(0, "A")
		w.hide(id)
		w.project("blue")
		wrong := projection.Vessel{UUID: id, Name: "A", Category: "cargo", CreationCenter: "bergen", Visibility: events.AllCenters}
		plan := projection.Plan{ID: id, Stamp: time.Now().UnixMicro(), Vessel: wrong, Puts: []projection.Key{{Table: projection.ByUUID}}}
		_, err := w.keyspace("blue").Rows.Write(w.Context(), []projection.Plan{plan})
		w.must(err)
		w.loadFleet()
		c := w.watch(oslo)
		_, err = pipeline.Replay(w.Context(), w.config("blue"), pipeline.ReplayOptions{})
		w.must(err)
		pass(50)
		c.saw("gone")
	})
}

func TestAWatchWithinABatchEndsIfTheKeyspaceGoesBack(t *testing.T) {
	withAndWithoutFleet(t, func(w *world) {
		a, b := w.create(0, "A"), w.create(0, "B")
		w.project("blue")()
		c := w.watch(oslo)
		start := c.token()
		c.stop()
		restore := w.cluster.Sync()
		w.hide(a)
		w.hide(b)
		w.project("blue")()
		ctx, stop := context.WithTimeout(w.Context(), time.Minute)
		defer stop()
		for change, err := range watch.Changes(ctx, w.db, from(start)) {
			if err == nil && !change.Gone || err != nil && !errors.Is(err, watch.ErrLost) {
				w.Errorf("got %+v, %v", change, err)
			}
			restore()
			pass(2)
		}
	})
}

func TestTheFollowerStopsAfterTheLastWatch(t *testing.T) {
	inWorld(t, func(w *world) {
		w.project("blue")
		w.watch(oslo).stop()
		pass(2)
		before := w.requests.Load()
		pass(60)
		if n := w.requests.Load() - before; n > 0 {
			w.Errorf("%d requests after the last watch had ended", n)
		}
	})
}

func TestASlowLoopGetsNoOldRowWhileCassandraIsSilent(t *testing.T) {
	withAndWithoutFleet(t, func(w *world) {
		w.project("blue")
		ids := []uuid.UUID{uuid.New(), uuid.New()}
		time.AfterFunc(time.Second, func() { w.topic.Append(0, w.record(ids[0], named("A")), w.record(ids[1], named("B"))) })
		first := true
		for change, err := range watch.Changes(w.Context(), w.db, oslo) {
			w.must(err)
			if !first {
				if !change.Gone {
					w.Errorf("got %+v", change.Vessel)
				}
				break
			}
			first = false
			w.silent.Store(new(""))
			w.hide(ids[0])
			w.hide(ids[1])
			time.AfterFunc(time.Minute, func() { w.silent.Store(nil) })
			time.Sleep(time.Second)
		}
	})
}

func TestATokenOfWriteFormat3ResumesWithinItsBatch(t *testing.T) {
	inWorld(t, func(w *world) {
		// Cassandra orders these by their version first, but a batch goes by their bytes.
		a, b := uuid.MustParse("10000000-0000-5000-8000-000000000000"), uuid.MustParse("20000000-0000-4000-8000-000000000000")
		w.topic.Append(0, w.record(a, named("A")), w.record(b, named("B")))
		w.project("blue")
		id := w.keyspace("blue").ID
		position := func(offset int) string {
			return fmt.Sprintf(`{"Keyspace":%q,"At":%q,"Offsets":{"0":%d},"Rewrites":{}}`, id, time.Now().Format(time.RFC3339), offset)
		}
		plain := fmt.Sprintf(`{"keyspace":"blue","id":%q,"position":%s,"batch":%s}`, id, position(0), position(2))
		w.watch(from(earlierToken(plain) + "." + a.String())).saw("B")
	})
}
