package simulation

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/vesselprojector/vessel-projector/integration/model"
	"github.com/vesselprojector/vessel-projector/integration/twin"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/write/metrics"
)

const (
	topicName, newTopicName = "events", "events_2"
	homeName, rebuiltName   = "vessel", "vessel_2"
	// A seed that has not ended by then is stuck.
	timeLimit = 15 * time.Minute
)

var (
	epoch = time.Date(2026, 3, 1, 8, 0, 0, 0, time.UTC)
	// Nothing reads them, and they cost more to make than a seed does to run.
	sharedMetrics = metrics.New()
)

// world is one seed's servers, processes and history.
type world struct {
	seed    uint64
	ctx     context.Context // ends with the run, or its first failure
	end     context.CancelFunc
	tasks   sync.WaitGroup // which end with ctx
	readers sync.WaitGroup // which make their last checks once healed is closed
	healed  chan struct{}

	cluster   *twin.Cluster
	home      *keyspace
	vessels   []*vessel
	storm     time.Duration // how long traffic and faults last
	faultRate float64       // of requests, during the storm
	maxSkew   time.Duration // of a process's clock

	mu           sync.Mutex // guards the rest, and makes a step and its checks one
	rolls        map[string]uint64
	notes        []note
	failure      error
	due          int     // steps that are put off
	logs         []*log  // producers write to the last
	latest       *record // that has an event
	keyspaces    []*keyspace
	inUse        *keyspace // where the pointer sends readers
	projectors   []*process
	restart      func() // takes Cassandra back to its last sync
	afterLogRead func() // runs when a reader has read entries of the change log
	restarts     int
	downUntil    time.Time // writers cannot reach a node that is restarting
	busyUntil    time.Time // services read often until then
	// logBroken says that a fault has given a watch cause to lose its place.
	logBroken bool
}

func newWorld(ctx context.Context, seed uint64) *world {
	w := &world{seed: seed, cluster: twin.NewCluster(), rolls: map[string]uint64{}, healed: make(chan struct{})}
	w.afterLogRead = func() {}
	w.ctx, w.end = context.WithCancel(ctx)
	d := w.dice("world")
	w.storm = 3 * time.Second
	w.faultRate = pick(d, 0, 0.02, 0.05, 0.15)
	w.maxSkew = pick(d, 0, 0, 20*time.Millisecond, 2*time.Second, 2*time.Minute)
	w.addLog(topicName, 1+d.IntN(3))
	for i := range 1 + d.IntN(4) {
		w.vessels = append(w.vessels, newVessel(d, i))
	}
	layout := model.Keyspace{Tables: d.chance(0.5), DepartureTTL: pick(d, model.DefaultTTL, model.DefaultTTL, 0)}
	w.home = w.addKeyspace(homeName, layout, w.logs[0])
	w.inUse = w.home
	w.sync()
	return w
}

func (w *world) run() {
	limit := time.AfterFunc(timeLimit, func() { w.step(func() { w.failf("not healed after %s", timeLimit) }) })
	defer limit.Stop()
	defer w.closeAuditors()
	defer w.tasks.Wait()
	defer w.readers.Wait()
	defer w.end()

	d := w.dice("plot")
	var actors sync.WaitGroup
	maybe := func(chance float64, group *sync.WaitGroup, do func(dice)) {
		own, start := d.split(), d.upTo(2*time.Second)
		if d.chance(chance) {
			group.Go(func() {
				w.sleep(start)
				do(own)
			})
		}
	}
	if d.chance(0.25) {
		w.maxSkew = pick(d, 0, w.maxSkew)
		w.storm = 7 * time.Second // so that it outlasts the switch
		maybe(1, &actors, w.rebuildAndSwitch)
		maybe(0.6, &w.readers, w.readSlowly)
		maybe(0.5, &w.readers, func(d dice) { w.serve(d, "portal") })
	}
	actors.Go(w.produce)
	actors.Go(w.disturb)
	maybe(0.3, &actors, w.replayInPlace)
	maybe(0.3, &actors, w.driftAndRepair)
	maybe(0.1, &actors, w.killReplay)
	maybe(0.1, &actors, w.keepVerifying)
	maybe(0.4, &actors, w.keepRegister)
	maybe(0.6, &w.readers, func(d dice) { w.serve(d, "service") })
	maybe(0.3, &w.readers, func(d dice) { w.keepMirror(d, "watch") })
	maybe(0.3, &actors, w.undoProducer)
	for i := range 1 + d.IntN(3) {
		w.keepProjecting(fmt.Sprint("run-", i), w.home, d.upTo(time.Second))
	}
	actors.Wait()
	w.sleep(time.Until(epoch.Add(w.storm)))
	w.await(func() bool { return w.due == 0 && !slices.ContainsFunc(w.keyspaces, (*keyspace).isBehind) })
	if w.inUse == w.home && d.chance(0.05) {
		// No later event writes these vessels, so readers depend on what the replay logged.
		w.drift(d, 1)
		w.sleep(time.Second)
		w.killReplay(d)
	}
	w.heal()
	if w.inUse != w.home && d.chance(0.5) {
		w.retire(w.home)
	}
	close(w.healed)
	w.readers.Wait()
}

// stormy reports whether faults are still being injected.
func (w *world) stormy() bool { return time.Since(epoch) < w.storm }

// sleep reports whether the run goes on.
func (w *world) sleep(d time.Duration) bool { return fault.Sleep(w.ctx, d) == nil }

// sleepUnlessHealed reports whether the run goes on, and is not healed yet.
func (w *world) sleepUnlessHealed(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-w.healed:
	case <-w.ctx.Done():
	}
	return false
}

// await returns once a step has found done true, or the run has ended.
func (w *world) await(done func() bool) {
	for finished := false; !finished && w.sleep(100*time.Millisecond); {
		w.step(func() { finished = done() })
	}
}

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
