// Package follower follows a keyspace for one DB. It reads the checkpoints, the change log and the changed rows once,
// for the fleet in memory and for every watch.
//
// The work is a sequence of refreshes, each of which gives a [State]. A read asks for a refresh when it needs one. A
// timer asks for the others, while there is a watch or the fleet is in use. What takes long is done beside the
// refreshes: a scan of the tables, and the catch-up of a watch that is far behind.
package follower

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/read/changelog"
	"github.com/vesselprojector/vessel-projector/internal/read/fleet"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

const (
	// The pause between refreshes while there is a watch, and while there is only the fleet or a failure.
	watchPause, fleetPause = 100 * time.Millisecond, 500 * time.Millisecond
	// The follower keeps the fleet current until it has been unused for this long.
	keepCurrentFor = 10 * time.Minute
	// AnswerWithin is how long a live watch waits for Cassandra. A server that is
	// frozen or cut off gives no error until much later.
	AnswerWithin = 3 * time.Second
)

var (
	errClosed = fault.Permanent("the DB is closed")
	errSilent = fmt.Errorf("no answer from Cassandra for %s", AnswerWithin)
)

// Follower is safe for concurrent use. One refresh runs at a time, on a goroutine of its own, so that no caller's
// context can fail another caller's read.
type Follower struct {
	keyspace             func(context.Context) (*store.Readable, error)
	checkProjected       func(map[int]store.Checkpoint, time.Time) error
	maxVessels, maxBytes atomic.Int64
	refused              atomic.Pointer[refusal]

	// Refreshes are numbered as they begin, because two readings of a clock can be equal.
	begun atomic.Uint64
	// A refresh up to this number began before the last call of Expire.
	expired atomic.Uint64
	latest  atomic.Pointer[State]
	loaded  atomic.Pointer[State] // the latest state with a fleet, which serves cached reads during a load
	used    atomic.Bool           // a read has asked for the fleet since the last refresh began

	ctx     context.Context // ends at Close
	stop    context.CancelFunc
	workers sync.WaitGroup

	mu      sync.Mutex
	running *refresh
	next    *refresh    // for the reads that began after the running one did
	timer   *time.Timer // finds the running refresh silent, or begins the next refresh
	feeds   int
	wanted  map[uuid.UUID]bool // the rows that feeds have asked for
	trouble error              // why the last refresh failed, or errSilent
	news    chan struct{}      // closed and replaced when feeds have something to do
	newsAt  time.Time

	// Only the running refresh uses these.
	usedAt time.Time
	mendAt time.Time // zero unless a routine rewrite is waiting
}

// State is the result of one refresh. Later refreshes may change its fleet.
type State struct {
	Keyspace *store.Readable
	Fleet    *fleet.Fleet // nil until it is loaded

	start
	head     store.Head
	position changelog.Position
	behind   error // why the projectors are not keeping the tables current
	scan     *scan // the load or the mend that is under way
	tooLarge error // why there is no load

	// An era ends whenever the follower cannot tell what has changed. A step ends then too, and with each batch.
	era, step uint64
	shared    *shared  // nil unless there are feeds
	batches   []*batch // of the latest steps, in order
}

// start says when a refresh began. Its state shows all that was confirmed before then.
type start struct {
	number uint64
	at     time.Time
}

type refresh struct {
	start
	done  chan struct{}
	state *State
	err   error
}

// New sends nothing yet. Each refresh reads whichever keyspace the first function returns. The second says whether
// projectors are keeping its checkpoints current.
func New(
	keyspace func(context.Context) (*store.Readable, error), checkProjected func(map[int]store.Checkpoint, time.Time) error,
) *Follower {
	f := &Follower{keyspace: keyspace, checkProjected: checkProjected, wanted: map[uuid.UUID]bool{}, news: make(chan struct{})}
	f.ctx, f.stop = context.WithCancel(context.Background())
	f.SetMaxVessels(DefaultMaxVessels)
	return f
}

// Read returns a state whose fleet shows all that had been confirmed maxAge before
// the call, or fails. With a maxAge of 0 it always waits for a new refresh.
func (f *Follower) Read(ctx context.Context, maxAge time.Duration) (*State, error) {
	for {
		if !f.used.Load() { // most reads then write nothing that cores must share
			f.used.Store(true)
		}
		s, err := f.await(ctx, &f.loaded, maxAge)
		switch {
		case err != nil || s.Fleet != nil:
			return s, err
		case s.tooLarge != nil:
			return nil, s.tooLarge
		case s.scan != nil:
			if err := s.scan.await(ctx); err != nil {
				return nil, err
			}
		}
	}
}

// await returns the last state if it is recent enough, and otherwise the result of a refresh that is.
func (f *Follower) await(ctx context.Context, last *atomic.Pointer[State], maxAge time.Duration) (*State, error) {
	if s := last.Load(); s != nil && f.isRecent(s.start, maxAge/2) {
		return s, nil
	}
	s, pending, err := f.request(last, maxAge)
	if pending == nil {
		return s, err
	}
	select {
	case <-pending.done:
		return pending.state, pending.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (f *Follower) isRecent(s start, maxAge time.Duration) bool {
	return s.number > f.expired.Load() && time.Since(s.at) < maxAge
}

// request returns a state that is recent enough, or else the refresh that will give one.
// It begins a refresh once the state is half as old as allowed, so that reads in use never wait.
func (f *Follower) request(last *atomic.Pointer[State], maxAge time.Duration) (*State, *refresh, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ctx.Err() != nil {
		return nil, nil, errClosed
	}
	// A refresh may have ended since the caller looked, and then no other is needed yet.
	s := last.Load()
	if s != nil && f.isRecent(s.start, maxAge/2) {
		return s, nil, nil
	}
	idle := f.running == nil
	if idle {
		f.begin(&refresh{done: make(chan struct{})})
	}
	if s != nil && f.isRecent(s.start, maxAge) {
		return s, nil, nil
	}
	if idle || f.isRecent(f.running.start, maxAge) {
		return nil, f.running, nil
	}
	if f.next == nil {
		f.next = &refresh{done: make(chan struct{})}
	}
	return nil, f.next, nil
}

// begin starts a refresh. The caller must hold the lock.
func (f *Follower) begin(r *refresh) {
	r.start = start{f.begun.Add(1), time.Now()}
	f.running, f.next = r, nil
	if f.used.Swap(false) {
		f.usedAt = r.at
	}
	f.after(AnswerWithin, func() {
		if f.trouble == nil {
			f.trouble = errSilent
			f.notify()
		}
	})
	u := update{Follower: f, start: r.start, watched: f.feeds > 0, asked: f.wanted}
	f.wanted = map[uuid.UUID]bool{}
	f.workers.Go(func() {
		r.state, r.err = u.run()
		f.finish(r)
	})
}

func (f *Follower) finish(r *refresh) {
	f.mu.Lock()
	defer f.mu.Unlock()
	defer close(r.done)
	f.running = nil
	if f.ctx.Err() != nil {
		r.state, r.err = nil, errClosed
		return
	}
	f.trouble = r.err
	if r.err == nil {
		f.publish(r.state)
	} else {
		f.notify()
	}
	s, poll := f.latest.Load(), func() { f.begin(&refresh{done: make(chan struct{})}) }
	switch {
	case f.next != nil:
		f.begin(f.next)
	case f.feeds > 0 && r.err == nil:
		f.after(watchPause, poll)
	case f.feeds > 0, s != nil && (s.Fleet != nil || s.scan != nil) && f.isInUse():
		f.after(fleetPause, poll)
	default:
		f.timer.Stop()
		f.timer = nil
	}
}

func (f *Follower) isInUse() bool { return time.Since(f.usedAt) < keepCurrentFor }

// publish makes a state the latest. The caller must hold the lock.
func (f *Follower) publish(s *State) {
	old := f.latest.Swap(s)
	switch {
	case s.Fleet != nil:
		f.loaded.Store(s)
	case s.scan == nil:
		f.loaded.Store(nil)
	}
	// Even a feed with nothing to report moves its position on now and then, because an old position expires.
	if old == nil || old.step != s.step || (old.behind == nil) != (s.behind == nil) || time.Since(f.newsAt) > time.Minute {
		f.notify()
	}
}

// notify wakes the feeds. The caller must hold the lock.
func (f *Follower) notify() {
	close(f.news)
	f.news, f.newsAt = make(chan struct{}), time.Now()
}

// after replaces the timer. Both the caller and do run under the lock. A timer is used, and not a sleeping
// goroutine, so that a test under testing/synctest can end without closing its DB.
func (f *Follower) after(d time.Duration, do func()) {
	if f.timer != nil {
		f.timer.Stop()
	}
	var timer *time.Timer
	timer = time.AfterFunc(d, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.timer == timer && f.ctx.Err() == nil {
			do()
		}
	})
	f.timer = timer
}

// Expire makes every later read wait for a refresh that begins after this call.
func (f *Follower) Expire() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.expired.Store(f.begun.Load())
}

// Close fails every read and every feed, drops the fleet, and waits for the follower's goroutines to end.
func (f *Follower) Close() {
	f.mu.Lock()
	f.stop()
	f.latest.Store(nil)
	f.loaded.Store(nil)
	f.trouble = errClosed
	f.notify()
	if f.timer != nil {
		f.timer.Stop()
	}
	if f.next != nil {
		f.next.err = errClosed
		close(f.next.done)
		f.next = nil
	}
	f.mu.Unlock()
	f.workers.Wait()
}
