package watch_test

import (
	"cmp"
	"compress/zlib"
	"context"
	"encoding/base64"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	"go.uber.org/goleak"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/twin"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/read/reader"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/internal/write/metrics"
	"github.com/vesselprojector/vessel-projector/internal/write/pipeline"
	"github.com/vesselprojector/vessel-projector/projection"
	"github.com/vesselprojector/vessel-projector/query"
	"github.com/vesselprojector/vessel-projector/watch"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// world is a topic, keyspaces and real projectors in memory, on synctest's clock.
type world struct {
	*testing.T
	topic           *twin.Topic
	cluster         *twin.Cluster
	db              *query.DB
	away            atomic.Bool            // Cassandra, from db
	silent          atomic.Pointer[string] // the start of the names of db's requests that hang
	reads           atomic.Int64           // of rows, by db
	scans, requests atomic.Int64
}

func inWorld(t *testing.T, test func(w *world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, topic: twin.NewTopic("events", 2), cluster: twin.NewCluster()}
		w.cluster.Create("blue", 0)
		w.cluster.Create("green", 0)
		client := w.cluster.Connect()
		client.Network = func(ctx context.Context, r twin.Request) error {
			for name := w.silent.Load(); name != nil && strings.HasPrefix(r.Name, *name); name = w.silent.Load() {
				if err := fault.Sleep(ctx, 100*time.Millisecond); err != nil {
					return err
				}
			}
			if w.away.Load() {
				return errors.New("Cassandra is away")
			}
			if strings.HasPrefix(r.Name, "Rows.") {
				w.reads.Add(1)
			}
			if r.Name == "Rows.Scan" {
				w.scans.Add(1)
			}
			w.requests.Add(1)
			r.Parts[0]()
			return nil
		}
		w.db = reader.Wrap[query.DB](reader.New(client, "blue", true))
		t.Cleanup(w.db.Close)
		test(w)
	})
}

// pass moves the fake clock on.
func pass(seconds time.Duration) {
	time.Sleep(seconds * time.Second)
	synctest.Wait()
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) background(run func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(w.Context())
	var running sync.WaitGroup
	running.Go(func() { run(ctx) })
	stop = func() {
		cancel()
		running.Wait()
	}
	w.Cleanup(stop)
	pass(3)
	return stop
}

func (w *world) config(keyspace string) pipeline.Config {
	return pipeline.Config{
		Topic: w.topic.Open(), Cluster: w.cluster.Connect(), Keyspace: keyspace, Concurrency: 2,
		Log: slog.New(slog.DiscardHandler), Metrics: metrics.New(),
	}
}

func (w *world) project(keyspace string) (stop func()) {
	config := w.config(keyspace)
	return w.background(func(ctx context.Context) { _ = pipeline.Run(ctx, config, "") }) // some tests break it
}

func (w *world) keyspace(name string) *store.Keyspace {
	k, err := w.cluster.Connect().Open(w.Context(), name)
	w.must(err)
	return k
}

func (w *world) record(id uuid.UUID, data events.Data) topic.Record {
	value, err := events.Event{ID: "1", Source: "/test", Subject: id, Time: time.Now().Add(time.Second), Data: data}.MarshalJSON()
	w.must(err)
	return topic.Record{Value: value, Timestamp: time.Now()}
}

func named(name string) events.Created {
	return events.Created{Name: name, Category: "cargo", CreationCenter: "bergen", Visibility: events.AllCenters}
}

func (w *world) create(partition int, name string) uuid.UUID {
	id := uuid.New()
	w.topic.Append(partition, w.record(id, named(name)))
	return id
}

func (w *world) hide(id uuid.UUID) {
	w.topic.Append(0, w.record(id, events.VisibilityChanged{Visibility: events.CreationCenterOnly}))
}

// watcher keeps what a watch yields.
type watcher struct {
	t    *testing.T
	stop func()

	mu      sync.Mutex
	changes []watch.Change
	state   watch.State
	err     error
}

func (w *world) watch(config watch.Config) *watcher {
	c := &watcher{t: w.T}
	locked := func(do func()) {
		c.mu.Lock()
		defer c.mu.Unlock()
		do()
	}
	config.OnState = func(s watch.State) { locked(func() { c.state = s }) }
	c.stop = w.background(func(ctx context.Context) {
		for change, err := range watch.Changes(ctx, w.db, config) {
			locked(func() {
				c.err = err
				if err == nil {
					c.changes = append(c.changes, change)
				}
			})
		}
	})
	return c
}

var oslo = watch.Config{Center: "oslo"}

func from(token string) watch.Config { return watch.Config{Center: "oslo", From: token} }

// take returns the changes since the last call, after a few seconds.
func (c *watcher) take() (changes []watch.Change) {
	pass(3)
	c.mu.Lock()
	defer c.mu.Unlock()
	changes, c.changes = c.changes, nil
	return changes
}

// saw demands those names, in any order, and a watch that is still going.
func (c *watcher) saw(want ...string) []watch.Change {
	c.t.Helper()
	changes := c.take()
	var got []string
	for _, change := range changes {
		if change.Gone != (change.Vessel == query.Vessel{}) {
			c.t.Errorf("%+v", change)
		}
		got = append(got, cmp.Or(change.Vessel.Name, "gone"))
	}
	slices.Sort(got)
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Equal(got, want) || c.err != nil {
		c.t.Fatalf("saw %q (%v), want %q", got, c.err, want)
	}
	return changes
}

// sawAtLeast is saw, but allows repeats.
func (c *watcher) sawAtLeast(want ...string) {
	c.t.Helper()
	var got []string
	for _, change := range c.take() {
		got = append(got, cmp.Or(change.Vessel.Name, "gone"))
	}
	slices.Sort(got)
	if got = slices.Compact(got); !slices.Equal(got, want) {
		c.t.Fatalf("saw %q, want %q", got, want)
	}
}

func (c *watcher) token() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state.Token
}

func (c *watcher) live(want bool) {
	c.t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.state.Live != want {
		c.t.Fatalf("the state is %+v", c.state)
	}
}

func (c *watcher) ended(kind error, says string) {
	c.t.Helper()
	c.take()
	c.mu.Lock()
	err := c.err
	c.mu.Unlock()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), says) {
		c.t.Fatalf("the watch ended with %v, want %q and %q", err, kind, says)
	}
	c.live(false)
}

func TestAChangeWaitsForTheTables(t *testing.T) {
	inWorld(t, func(w *world) {
		id := w.create(0, "Old")
		w.project("blue")()
		w.hide(id) // before the watches start
		stranger, owner, all := w.watch(oslo), w.watch(watch.Config{Center: " bergen"}), w.watch(watch.Config{Unrestricted: true})
		stranger.saw()
		w.project("blue")
		if got := stranger.saw("gone")[0].UUID; got != id {
			w.Errorf("%s is gone, not %s", got, id)
		}
		owner.saw("Old")
		all.saw("Old")
		w.topic.Append(1, w.record(id, events.Deleted{}))
		all.saw("gone")
	})
}

func TestAWatchBeforeTheFirstProjector(t *testing.T) {
	inWorld(t, func(w *world) {
		c := w.watch(oslo)
		c.live(false)
		w.create(0, "A")
		w.project("blue")
		c.saw("A")
		c.live(true)
	})
}

func TestEveryTokenResumesWithoutAMiss(t *testing.T) {
	inWorld(t, func(w *world) {
		w.project("blue")
		c := w.watch(oslo)
		start := c.token()
		c.stop()
		w.create(0, "A")
		w.create(1, "B")
		pass(1)
		changes := w.watch(from(start)).saw("A", "B")
		w.create(1, "C")
		pass(1)
		w.watch(from(changes[0].Token)).sawAtLeast(changes[1].Vessel.Name, "C")
		w.watch(from(changes[1].Token)).saw("C")
	})
}

func TestAddedPartitions(t *testing.T) {
	inWorld(t, func(w *world) {
		w.project("blue")
		c := w.watch(oslo)
		start := c.token()
		w.topic.AddPartitions(1)
		w.create(2, "A")
		c.saw("A")
		w.watch(from(start)).saw("A")
	})
}

func TestABacklogIsMergedAndReadInBatches(t *testing.T) {
	inWorld(t, func(w *world) {
		w.project("blue")
		c := w.watch(oslo)
		start := c.token()
		c.stop()
		const vessels = 250
		var fleet []topic.Record
		for range vessels {
			fleet = append(fleet, w.record(uuid.New(), named("A")))
		}
		for range 5 {
			w.topic.Append(0, fleet...)
			pass(1)
		}
		w.watch(from(start)).saw(slices.Repeat([]string{"A"}, vessels)...)
		if reads := w.reads.Load(); reads != 1 {
			w.Errorf("%d reads of rows", reads)
		}
	})
}

func TestACenterHearsNothingOfWhatItCouldNeverSee(t *testing.T) {
	inWorld(t, func(w *world) {
		w.project("blue")
		stranger, owner := w.watch(oslo), w.watch(watch.Config{Center: "bergen"})
		departure := events.DepartureRecorded{Port: "NOBGO", DepartedAt: time.Now()}
		secret := uuid.New()
		for _, data := range []events.Data{
			events.Created{Name: "Secret", Category: "cargo", CreationCenter: "bergen"}, departure,
			events.VisibilityChanged{Visibility: events.CreationCenterOnly},
		} {
			w.topic.Append(0, w.record(secret, data))
			owner.saw("Secret")
		}
		w.topic.Append(0, w.record(secret, events.Deleted{}))
		owner.saw("gone")
		stranger.saw()

		once := w.create(0, "Once")
		stranger.saw("Once")
		w.hide(once)
		stranger.saw("gone")
		w.topic.Append(0, w.record(once, departure))
		stranger.saw()
	})
}

func TestWhatAReplayHidesIsReported(t *testing.T) {
	inWorld(t, func(w *world) {
		id := w.create(0, "A")
		w.hide(id)
		w.project("blue")
		k := w.keyspace("blue")
		wrong := projection.Vessel{UUID: id, Name: "A", Category: "cargo", CreationCenter: "bergen", Visibility: events.AllCenters}
		_, err := k.Rows.Write(w.Context(), []projection.Plan{{ID: id, Stamp: time.Now().UnixMicro(), Vessel: wrong, Puts: []projection.Key{{Table: projection.ByUUID}}}})
		w.must(err)
		c := w.watch(oslo)
		_, err = pipeline.Replay(w.Context(), w.config("blue"), pipeline.ReplayOptions{})
		w.must(err)
		c.sawAtLeast("gone")
	})
}

func TestNotLiveWhileNoProjectorIs(t *testing.T) {
	inWorld(t, func(w *world) {
		stop := w.project("blue")
		c := w.watch(oslo)
		c.live(true)
		stop()
		pass(16)
		c.live(false)
		w.project("blue")
		pass(3)
		c.live(true)
	})
}

func TestASlowLoopGetsNoVesselThatWasHiddenMeanwhile(t *testing.T) {
	inWorld(t, func(w *world) {
		w.project("blue")
		c := w.watch(oslo)
		start := c.token()
		c.stop()
		ids := []uuid.UUID{w.create(0, "A"), w.create(0, "B")}
		pass(1)
		first := true
		for change, err := range watch.Changes(w.Context(), w.db, from(start)) {
			w.must(err)
			if !first {
				if !change.Gone {
					w.Errorf("got %+v", change.Vessel)
				}
				break
			}
			first = false
			w.hide(ids[0])
			w.hide(ids[1])
			pass(2)
		}
	})
}

func TestASwitchToAKeyspaceThatIsBehind(t *testing.T) {
	inWorld(t, func(w *world) {
		id := w.create(0, "A")
		w.project("blue")
		w.project("green")()
		c := w.watch(oslo)
		w.hide(id)
		c.saw("gone")
		pass(60)
		w.must(w.cluster.Connect().PointReaders(w.Context(), "blue", "green"))
		pass(20)
		c.saw()
		c.live(false)
		w.project("green")
		pass(5)
		c.saw("gone")
		c.live(true)
	})
}

func TestASwitchRepeatsEveryVesselOnceAllReadersHaveFollowed(t *testing.T) {
	inWorld(t, func(w *world) {
		id := w.create(0, "A")
		w.project("green")
		stopBlue := w.project("blue")
		c := w.watch(oslo)
		w.create(1, "B")
		token := c.saw("B")[0].Token
		stopBlue()
		w.hide(id) // so green is ahead
		w.must(w.cluster.Connect().PointReaders(w.Context(), "blue", "green"))
		c.saw()
		c.live(false)
		pass(1)
		c.saw("B", "gone")
		c.live(true)
		w.watch(from(token)).saw("B", "gone")
	})
}

func TestAnOutage(t *testing.T) {
	inWorld(t, func(w *world) {
		id := w.create(0, "A")
		w.project("blue")
		c := w.watch(oslo)
		w.away.Store(true)
		pass(1)
		c.live(false)
		w.hide(id)
		pass(600)
		c.saw()
		w.away.Store(false)
		c.saw("gone")
		c.live(true)
	})
}

func TestLostChangesAreAnError(t *testing.T) {
	for says, lose := range map[string]func(w *world, restore func()){
		"does not reach back": func(w *world, _ func()) {
			w.create(0, "B")
			w.project("blue")()
			w.cluster.ExpireChanges("blue")
		},
		"gone back":    func(_ *world, restore func()) { restore() },
		"created anew": func(w *world, _ func()) { w.cluster.Create("blue", 0) },
	} {
		inWorld(t, func(w *world) {
			w.project("blue")()
			restore := w.cluster.Sync()
			w.create(0, "A")
			w.project("blue")()
			c := w.watch(oslo)
			start := c.token()
			c.stop()
			lose(w, restore)
			pass(5)
			w.watch(from(start)).ended(watch.ErrLost, says)
			w.project("blue")
			w.watch(oslo).live(true)
		})
	}
}

// earlierToken is one as releases before the change log made them.
func earlierToken(plain string) string {
	var token strings.Builder
	text := base64.NewEncoder(base64.RawURLEncoding, &token)
	z := zlib.NewWriter(text)
	_, err := z.Write([]byte(plain))
	if err := errors.Join(err, z.Close(), text.Close()); err != nil {
		panic(err)
	}
	return token.String()
}

func TestBadConfigurations(t *testing.T) {
	inWorld(t, func(w *world) {
		w.project("blue")
		token := w.watch(oslo).state.Token
		w.watch(watch.Config{}).ended(query.ErrInvalid, "center")
		w.watch(watch.Config{Center: "oslo", Unrestricted: true}).ended(query.ErrInvalid, "not both")
		w.watch(watch.Config{Center: "_ALL"}).ended(query.ErrInvalid, "center")
		w.watch(from(earlierToken(`{"topic":"events","partitions":[{"p":0,"n":1}]}`))).ended(query.ErrInvalid, "token")
		w.watch(from("nonsense")).ended(query.ErrInvalid, "token")
		w.watch(from(token[:len(token)-2])).ended(query.ErrInvalid, "token")
	})
}

func TestLeavingTheLoopEndsTheWatch(t *testing.T) {
	inWorld(t, func(w *world) { // which fails if a goroutine is left
		w.project("blue")
		time.AfterFunc(time.Second, func() { w.create(0, "A") })
		var states []watch.State
		config := watch.Config{Center: "oslo", OnState: func(s watch.State) { states = append(states, s) }}
		for _, err := range watch.Changes(context.Background(), w.db, config) {
			w.must(err)
			break
		}
		if len(states) != 2 || states[1].Live || !errors.Is(states[1].Cause, context.Canceled) {
			w.Errorf("the states were %+v", states)
		}
	})
}

func TestPollingGetsThroughABacklog(t *testing.T) {
	inWorld(t, func(w *world) {
		w.project("blue")
		c := w.watch(oslo)
		token := c.token()
		c.stop()
		a := w.create(0, "A")
		w.topic.Append(0, w.record(a, named("A")))
		w.create(0, "B")
		w.create(1, "C")
		w.create(1, "D")
		pass(1)
		for left := []string{"A", "B", "C", "D"}; len(left) > 0; {
			first := w.watch(from(token)).saw(left...)[0]
			token, left = first.Token, slices.DeleteFunc(left, func(name string) bool { return name == first.Vessel.Name })
		}
		w.watch(from(token)).saw()
	})
}

func TestASilentCassandraEndsBeingLive(t *testing.T) {
	for _, request := range []string{"", "Rows.", "Changes.Entries"} {
		inWorld(t, func(w *world) {
			w.project("blue")
			c := w.watch(oslo)
			w.silent.Store(&request)
			w.create(0, "A")
			pass(4)
			c.live(false)
			w.silent.Store(nil)
			c.saw("A")
			c.live(true)
		})
	}
}

func TestRowsThatARestartHasLostAreNotYielded(t *testing.T) {
	inWorld(t, func(w *world) {
		id := w.create(0, "A")
		w.project("blue")()
		c := w.watch(oslo)
		restart := w.cluster.Sync()
		w.silent.Store(new("Rows."))
		w.hide(id)
		w.background(func(ctx context.Context) {
			ctx, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			_ = pipeline.Run(ctx, w.config("blue"), "") // it ends with the context
			restart()
			w.silent.Store(nil)
		})
		if changes := c.take(); len(changes) > 0 {
			w.Errorf("it yielded %+v", changes)
		}
		w.project("blue")
		c.saw("gone")
	})
}
