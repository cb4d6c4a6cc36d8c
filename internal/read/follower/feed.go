package follower

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// A feed asks for a state of at most this age, and trusts the follower's rows for as long again. So a row that it
// reports was current a second before.
const trustRowsFor = 500 * time.Millisecond

// ErrSwitched is a feed's error, once, when readers have been switched to another keyspace.
var ErrSwitched = errors.New("readers are moving to another keyspace")

// Feed is one watch's way through the changes, for one goroutine. The follower never waits for a feed. While its caller
// runs, a feed holds one batch, and no row or state.
type Feed struct {
	// Live limits each wait for Cassandra to [AnswerWithin]. A watch that is not live
	// promises nothing, so it can wait for a slow answer.
	Live bool

	follower  *Follower
	place     place  // every change before it has been reported
	era, step uint64 // the follower's, at the place; step is 0 if that is unknown
	batch     *batch
	rest      []store.Change // of the batch, yet to be reported
	keyspace  uuid.UUID      // of the last state
	askedAt   time.Time      // when the follower last answered; zero at first
	news      <-chan struct{}
}

// Progress is how near a feed is to the present, once it has reported its batch.
type Progress struct {
	At     time.Time // it has then reported all that was confirmed before this; zero if that is unknown
	Idle   bool      // there was nothing to report, so call [Feed.Wait]
	Behind error     // why the projectors are not keeping the tables current
}

// Change is a vessel's row, which is zero if it does not exist.
type Change struct {
	store.Change
	Row projection.Vessel
}

// NewFeed starts at a token or, with none, where the tables are. It fails only for a malformed token.
func (f *Follower) NewFeed(token string) (d *Feed, err error) {
	d = &Feed{follower: f}
	if token != "" {
		if d.place, err = decodeToken(token); err != nil {
			return nil, err
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.feeds++
	return d, nil
}

// Close must be called once, so that the follower can stop.
func (d *Feed) Close() {
	d.follower.mu.Lock()
	defer d.follower.mu.Unlock()
	d.follower.feeds--
}

// Advance takes the next batch, unless an error has left some of the last batch to report.
func (d *Feed) Advance(ctx context.Context) (Progress, error) {
	ctx, cancel := d.bound(ctx)
	defer cancel()
	s, err := d.current(ctx)
	if err != nil {
		return Progress{}, err
	}
	was := d.keyspace
	d.keyspace = s.Keyspace.ID
	if was != uuid.Nil && was != d.keyspace {
		return Progress{}, fmt.Errorf("%w, %q", ErrSwitched, s.Keyspace.Name)
	}
	if s.era != d.era {
		starting := d.place.Keyspace == ""
		if err := d.place.enter(s); err != nil {
			return Progress{}, err
		}
		d.era, d.step, d.batch, d.rest = s.era, 0, nil, nil
		if starting {
			d.step = s.step
		}
	}
	if len(d.rest) == 0 {
		if d.place.Batch == nil && d.step == s.step {
			d.place.Log, d.batch = s.position, nil
			return Progress{At: s.at, Idle: true, Behind: s.behind}, nil
		}
		b, err := d.nextBatch(ctx, s)
		if err != nil {
			return Progress{}, err
		}
		d.batch, d.rest = b, b.changes
	}
	if d.batch.partial || d.batch.step == 0 {
		return Progress{Behind: s.behind}, nil
	}
	return Progress{At: d.batch.at, Behind: s.behind}, nil
}

// nextBatch returns the follower's own batch if it has the right one, and otherwise reads the change log.
func (d *Feed) nextBatch(ctx context.Context, s *State) (*batch, error) {
	if d.place.Batch == nil {
		if b := s.batchAfter(d.step); b != nil {
			return b, nil
		}
	}
	if err := d.place.enter(s); err != nil {
		return nil, err
	}
	to := s.position
	if d.place.Batch != nil {
		to = *d.place.Batch
	}
	p, err := s.shared.catchUp(ctx, s, d.place.Log, to, d.place.last)
	if err != nil {
		return nil, err
	}
	b := newBatch(s, d.place.Log, to, p.changes)
	b.partial = p.partial
	switch {
	case d.place.Batch == nil:
	case d.batch != nil: // the part before this
		b.step, b.at = d.batch.step, d.batch.at
	default:
		b.step = 0
	}
	return b, nil
}

// Report visits the rest of the batch, until visit returns false. It reports whether it reached the end.
func (d *Feed) Report(ctx context.Context, visit func(Change) bool) (whole bool, err error) {
	for len(d.rest) > 0 {
		c := Change{Change: d.rest[0]}
		var sameEra bool
		if c.Row, sameEra, err = d.row(ctx, c.UUID); err != nil || !sameEra {
			return false, err
		}
		d.rest, d.place = d.rest[1:], d.batch.within
		d.place.last = c.UUID
		d.leaveBatch()
		if !visit(c) {
			return false, nil
		}
	}
	d.leaveBatch()
	return true, nil
}

// leaveBatch moves the place past a batch that has been reported.
func (d *Feed) leaveBatch() {
	if d.batch != nil && len(d.rest) == 0 && !d.batch.partial {
		d.place, d.step = d.batch.end, d.batch.step
	}
}

// Token resumes after the last change that was visited.
func (d *Feed) Token() string {
	switch {
	case d.batch == nil:
		return d.place.encode()
	case d.place.Batch == nil:
		return d.batch.endToken()
	}
	return withLast(d.batch.withinToken(), d.place.last)
}

// Wait returns once the follower has had news since the last Advance, or ctx has ended.
func (d *Feed) Wait(ctx context.Context) {
	select {
	case <-d.news:
	case <-ctx.Done():
	}
}

// current returns a recent state. At first that is a state from after the feed began, because a token may be newer
// than any other state.
func (d *Feed) current(ctx context.Context) (*State, error) {
	f := d.follower
	if d.news == nil {
		if _, err := f.await(ctx, &f.latest, 0); ctx.Err() != nil {
			return nil, cmp.Or(err, context.Cause(ctx))
		}
	}
	f.mu.Lock()
	trouble := f.trouble
	d.news = f.news
	f.mu.Unlock()
	// The follower tries again by itself, so that feeds add no requests to an outage.
	if trouble != nil && (d.Live || !errors.Is(trouble, errSilent)) {
		return nil, trouble
	}
	s, err := f.await(ctx, &f.latest, trustRowsFor)
	if err == nil {
		d.askedAt = time.Now()
	}
	return s, err
}

// row returns a vessel's present row. In another era the tables may be older than the batch, so it returns false.
func (d *Feed) row(ctx context.Context, id uuid.UUID) (projection.Vessel, bool, error) {
	for {
		if time.Since(d.askedAt) < trustRowsFor {
			s := d.follower.latest.Load()
			switch {
			case s == nil || s.era != d.era:
				return projection.Vessel{}, false, nil
			case s.Fleet != nil:
				row, _ := s.Fleet.Get(id)
				return row, true, nil
			}
			if row, held := s.shared.row(id); held {
				return row, true, nil
			}
		}
		if err := d.ask(ctx, id); err != nil {
			return projection.Vessel{}, false, err
		}
	}
}

// ask waits for a recent state, and for a refresh that reads the next rows if the follower lacks this vessel's.
func (d *Feed) ask(ctx context.Context, id uuid.UUID) error {
	ctx, cancel := d.bound(ctx)
	defer cancel()
	s, err := d.current(ctx)
	if err != nil || s.Fleet != nil || s.era != d.era {
		return err
	}
	if _, held := s.shared.row(id); held {
		return nil
	}
	f := d.follower
	f.mu.Lock()
	if len(f.wanted) < rowsAtOnce {
		for _, c := range d.rest[:min(len(d.rest), rowsAtOnce/2)] {
			f.wanted[c.UUID] = true
		}
	}
	f.mu.Unlock()
	if _, err := f.await(ctx, &f.latest, 0); err != nil {
		return err
	}
	d.askedAt = time.Now()
	return nil
}

func (d *Feed) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	if !d.Live {
		return ctx, func() {}
	}
	return context.WithTimeoutCause(ctx, AnswerWithin, errSilent)
}
