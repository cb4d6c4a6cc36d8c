// Package simulation runs the product's own run, replay, verify and switch on
// the in-memory adapters, through a few simulated seconds of faults. It then
// heals, and package model judges what they left.
//
// Every choice is a hash of the seed, of who makes it, and of how many such
// choices they have made. So a seed gives the same faults whatever order Go
// runs the goroutines in. What Go still decides is which of several ready
// channels a select takes, and the order of a map.
package simulation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	globalrand "math/rand"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/pprof"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/integration/model"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/memory"
	"github.com/vesselprojector/vessel-projector/internal/metrics"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

const (
	topicName     = "events"
	home, rebuilt = "vessel", "vessel_2"
	// Traffic and faults last for storm. All must be well by the time limit.
	storm     = 3 * time.Second
	timeLimit = 3 * time.Minute
)

var (
	epoch = time.Date(2026, 3, 1, 8, 0, 0, 0, time.UTC)
	// Nothing reads them, and they cost more to make than a seed does to run.
	sharedMetrics = metrics.New()
)

// Check runs the seeds from first on, and fails at the first bad one with its
// trace. The test cannot be parallel.
func Check(t *testing.T, first, count uint64) {
	t.Helper()
	// The first lets each seed fix the jitter of backoff, the second names the seed in a panic.
	t.Setenv("GODEBUG", os.Getenv("GODEBUG")+",randseednop=0,tracebacklabels=1")
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	for seed := first; seed < first+count; seed++ {
		var w *world
		synctest.Test(t, func(t *testing.T) {
			globalrand.Seed(int64(seed)) //nolint:staticcheck // backoff draws from the global generator
			time.Sleep(time.Until(epoch))
			pprof.Do(t.Context(), pprof.Labels("seed", fmt.Sprint(seed)), func(ctx context.Context) {
				w = newWorld(ctx, seed)
				w.run()
			})
		})
		if w.failure != nil {
			t.Fatalf("%s\nseed %d: %v\nRepeat it: go test ./integration/simulation -first %[2]d -seeds 1", w.trace(), seed, w.failure)
		}
	}
}

// world is one seed's servers, processes and history.
type world struct {
	seed  uint64
	ctx   context.Context // ends with the run, or its first failure
	end   context.CancelFunc
	tasks sync.WaitGroup // which end with ctx

	topic     *memory.Topic
	cluster   *memory.Cluster
	layout    model.Keyspace
	faultRate float64       // of requests, during the storm
	maxSkew   time.Duration // of a process's clock
	vessels   []uuid.UUID

	mu         sync.Mutex // guards the rest, and makes a step and its checks one
	rolls      map[string]uint64
	notes      []note
	failure    error
	due        int        // steps that are put off
	records    [][]record // by partition and offset
	trimmed    bool
	keyspaces  []*keyspace
	projectors []*process
	restart    func() // takes Cassandra back to its last sync
	restarts   int
	reader     *reader
}

func newWorld(ctx context.Context, seed uint64) *world {
	w := &world{seed: seed, cluster: memory.NewCluster(), rolls: map[string]uint64{}}
	w.ctx, w.end = context.WithCancel(ctx)
	d := w.dice("world")
	w.faultRate = pick(d, 0, 0.02, 0.05, 0.15)
	w.maxSkew = pick(d, 0, 0, 20*time.Millisecond, 2*time.Second, 2*time.Minute)
	w.layout.DepartureTTL = pick(d, model.DefaultTTL, model.DefaultTTL, 0)
	w.layout.Tables = true
	w.records = make([][]record, 1+d.IntN(3))
	w.topic = memory.NewTopic(topicName, len(w.records))
	for i := range 1 + d.IntN(4) {
		w.vessels = append(w.vessels, uuid.UUID{0: byte(i + 1), 6: 0x40, 8: 0x80, 15: byte(d.Uint32())})
	}
	w.cluster.Create(home, w.layout.DepartureTTL)
	w.cluster.Create(rebuilt, w.layout.DepartureTTL)
	w.adopt(home)
	w.reader = newReader(w.cluster)
	w.sync()
	return w
}

func (w *world) run() {
	limit := time.AfterFunc(timeLimit, func() { w.step(func() { w.failf("not healed after %s", timeLimit) }) })
	defer limit.Stop()
	defer w.tasks.Wait()
	defer w.end()

	d := w.dice("plot")
	var actors sync.WaitGroup
	actors.Go(w.produce)
	actors.Go(w.disturb)
	for _, job := range []struct {
		chance float64
		do     func(dice)
	}{{0.4, w.replayInPlace}, {0.4, w.driftAndRepair}, {0.2, w.keepVerifying}, {0.3, w.rebuildAndSwitch}} {
		own, start := dice{rand.New(rand.NewPCG(d.Uint64(), 0))}, d.upTo(storm)
		if d.chance(job.chance) {
			actors.Go(func() {
				w.sleep(start)
				job.do(own)
			})
		}
	}
	for i := range 1 + d.IntN(3) {
		w.keepProjecting(fmt.Sprint("run-", i), home, d.upTo(storm/4))
	}
	actors.Wait()
	w.sleep(time.Until(epoch.Add(storm)))
	w.heal()
}

// stormy reports whether faults are still being injected.
func stormy() bool { return time.Since(epoch) < storm }

// sleep reports whether the run goes on.
func (w *world) sleep(d time.Duration) bool { return fault.Sleep(w.ctx, d) == nil }

func (w *world) step(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

// after puts off a step. Like all that changes the world, it needs the lock.
func (w *world) after(d time.Duration, do func()) {
	w.due++
	w.tasks.Go(func() {
		if w.sleep(d) {
			w.step(func() {
				w.due--
				do()
			})
		}
	})
}

// note is a line of the trace, which is formatted only after a failure.
type note struct {
	at          time.Duration
	who, format string
	args        []any
}

func (w *world) notef(who, format string, args ...any) {
	if w.failure == nil {
		w.notes = append(w.notes, note{time.Since(epoch), who, format, args})
	}
}

func (w *world) trace() string {
	var text strings.Builder
	for _, n := range w.notes {
		fmt.Fprintf(&text, "\n%10.6f %-10s %s", n.at.Seconds(), n.who, fmt.Sprintf(n.format, n.args...))
	}
	return text.String()
}

// failf keeps the first failure, and ends the run.
func (w *world) failf(format string, args ...any) {
	w.failure = cmp.Or(w.failure, fmt.Errorf(format, args...))
	w.end()
}

// must is for the simulation's own requests, which no fault touches.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

var errInjected = errors.New("an injected fault")

// dice makes the choices of one decision.
type dice struct{ *rand.Rand }

// dice returns the next of a named series.
func (w *world) dice(series string) dice {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.rolls[series]++
	const odd = 0x9e3779b97f4a7c15 // spreads numbers that count up
	name := uint64(crc32.ChecksumIEEE([]byte(series)))
	return dice{rand.New(rand.NewPCG(w.seed*odd, (name<<32|w.rolls[series])*odd))}
}

func (d dice) chance(p float64) bool { return d.Float64() < p }

// upTo is in nanoseconds, so that two timers seldom fire at one instant.
func (d dice) upTo(most time.Duration) time.Duration {
	return time.Duration(d.Int64N(int64(most) + 1))
}

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

// keyspace is the simulation's own view of one, past every fault.
type keyspace struct {
	*store.Keyspace
	// passed is the furthest that each checkpoint has been, in writes that Cassandra still has.
	passed    map[int]int64
	tampered  map[uuid.UUID]bool
	dismissed map[store.RecordID]bool
}

func (w *world) adopt(name string) *keyspace {
	k := &keyspace{
		Keyspace: must(w.cluster.Connect().Open(context.Background(), name)),
		passed:   map[int]int64{}, tampered: map[uuid.UUID]bool{}, dismissed: map[store.RecordID]bool{},
	}
	w.keyspaces = append(w.keyspaces, k)
	return k
}

func (w *world) keyspace(name string) *keyspace {
	if name == home {
		return w.keyspaces[0]
	}
	return w.keyspaces[1]
}

func (k *keyspace) checkpoints() map[int]store.Checkpoint {
	return must(k.Checkpoints.Load(context.Background(), topicName))
}
