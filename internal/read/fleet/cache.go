// Package fleet keeps the fleet in a reader's memory, and proves that it is current before each read.
//
// Reads drive the work. The first read loads the tables. Later reads check the checkpoints, and catch up by the
// change log. Nothing is sent between reads.
package fleet

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/read/changelog"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

// DefaultMaxVessels is the largest fleet that a reader holds in memory, unless told otherwise.
const DefaultMaxVessels = 2_000_000

// ErrTooLarge matches the error of a fleet with more vessels than the limit.
var ErrTooLarge = errors.New("the fleet is too large to hold in memory")

var errClosed = errors.New("the DB is closed")

// Cache loads the fleet and keeps it current. It is safe for concurrent use. One refresh runs at a time, on a
// goroutine of its own, so that no caller's context can fail another caller's read.
type Cache struct {
	keyspace   func(context.Context) (*store.Readable, error)
	maxVessels atomic.Int64

	// Refreshes are numbered as they begin, because two readings of a clock can be equal.
	begun atomic.Uint64
	// A refresh up to this number began before the last call of Expire.
	expired atomic.Uint64
	latest  atomic.Pointer[State] // nil until the first load

	mu      sync.Mutex
	running *refresh
	next    *refresh // for the reads that began after the running one did
	cancel  context.CancelFunc
	closed  bool
	worker  sync.WaitGroup

	// Only the running refresh uses this.
	refused refusal
}

// State is the result of one refresh. Later refreshes may change its fleet.
type State struct {
	Keyspace *store.Readable
	Fleet    *Fleet

	position changelog.Position
	start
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

// New loads nothing yet. Each refresh reads whichever keyspace that function returns.
func New(keyspace func(context.Context) (*store.Readable, error)) *Cache {
	r := &Cache{keyspace: keyspace}
	r.SetMaxVessels(DefaultMaxVessels)
	return r
}

// SetMaxVessels sets the size of fleet past which reads fail with [ErrTooLarge].
func (r *Cache) SetMaxVessels(n int) { r.maxVessels.Store(int64(n)) }

// Read returns a state that shows all that had been confirmed maxAge before the
// call, or fails. With a maxAge of 0 it always waits for a new refresh.
func (r *Cache) Read(ctx context.Context, maxAge time.Duration) (*State, error) {
	if s := r.latest.Load(); s != nil && r.isRecent(s.start, maxAge/2) {
		return s, nil
	}
	s, pending, err := r.request(maxAge)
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

func (r *Cache) isRecent(s start, maxAge time.Duration) bool {
	return s.number > r.expired.Load() && time.Since(s.at) < maxAge
}

// request returns a state that is recent enough, or else the refresh that will
// give one. Either way a refresh runs, so that a fleet in use never gets too old.
func (r *Cache) request(maxAge time.Duration) (*State, *refresh, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil, nil, errClosed
	}
	idle := r.running == nil
	if idle {
		r.begin(&refresh{done: make(chan struct{})})
	}
	if s := r.latest.Load(); s != nil && r.isRecent(s.start, maxAge) {
		return s, nil, nil
	}
	if idle || r.isRecent(r.running.start, maxAge) {
		return nil, r.running, nil
	}
	if r.next == nil {
		r.next = &refresh{done: make(chan struct{})}
	}
	return nil, r.next, nil
}

// begin starts a refresh. The caller must hold the lock.
func (r *Cache) begin(f *refresh) {
	ctx, cancel := context.WithCancel(context.Background())
	f.start = start{r.begun.Add(1), time.Now()}
	r.running, r.next, r.cancel = f, nil, cancel
	r.worker.Go(func() {
		defer cancel()
		f.state, f.err = r.update(ctx, r.latest.Load())
		r.finish(f)
	})
}

func (r *Cache) finish(f *refresh) {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer close(f.done)
	r.running = nil
	switch {
	case r.closed:
		f.state, f.err = nil, errClosed
		return
	case f.err == nil:
		f.state.start = f.start
		r.latest.Store(f.state)
	}
	if r.next != nil {
		r.begin(r.next)
	}
}

// Expire makes every later read wait for a refresh that begins after this call.
func (r *Cache) Expire() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.expired.Store(r.begun.Load())
}

// Close fails every read, drops the fleet, and waits for the running refresh to end.
func (r *Cache) Close() {
	r.mu.Lock()
	r.closed = true
	r.latest.Store(nil)
	if r.running != nil {
		r.cancel()
	}
	if r.next != nil {
		r.next.err = errClosed
		close(r.next.done)
		r.next = nil
	}
	r.mu.Unlock()
	r.worker.Wait()
}
