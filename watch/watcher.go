package watch

import (
	"context"
	"errors"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/read/follower"
	"github.com/vesselprojector/vessel-projector/internal/read/reader"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/query"
)

// retryEvery is the pause after an error. The DB's follower makes the requests, so a try costs Cassandra nothing,
// unless the watch is catching up.
const retryEvery = 500 * time.Millisecond

var errStopped = fault.Errorf(context.Canceled, "the caller has left the loop")

// watcher shows one center what its feed reports.
type watcher struct {
	Config
	feed  *follower.Feed
	yield func(Change) bool
	state State
}

func newWatcher(db *query.DB, config Config, yield func(Change) bool) (w *watcher, err error) {
	w = &watcher{Config: config, yield: yield}
	if config.Unrestricted == (config.Center != "") {
		return nil, fault.Errorf(query.ErrInvalid, "a watch names the center that asks, or is unrestricted, and not both")
	}
	if !config.Unrestricted {
		w.Center, err = db.Center(config.Center).Name()
		if err != nil {
			return nil, err
		}
	}
	w.feed, err = reader.Of(db).Follower().NewFeed(config.From)
	if err != nil {
		return nil, fault.Errorf(query.ErrInvalid, "token: %v", err)
	}
	return w, nil
}

// run takes one step after another, until an error that waiting will not mend.
func (w *watcher) run(ctx context.Context) error {
	defer w.feed.Close()
	defer w.report(State{Cause: errStopped}) // also if the loop's body panics
	for {
		err := w.step(ctx)
		wait := retryEvery
		switch {
		case errors.Is(err, errStopped):
			return err
		case ctx.Err() != nil:
			return w.fail(context.Cause(ctx))
		case err == nil:
			continue
		case errors.Is(err, ErrLost):
			return w.fail(fault.Permanent("%w; drop what you have cached, and watch again with no token", err))
		case errors.Is(err, fault.ErrPermanent), errors.Is(err, store.ErrNoKeyspace):
			return w.fail(fault.Permanent("%w", err))
		case errors.Is(err, follower.ErrSwitched):
			// Until then, the caller's other readers may answer from the old tables.
			wait = store.FollowWithin
		}
		w.report(State{Cause: err})
		if err := fault.Sleep(ctx, wait); err != nil {
			return w.fail(err)
		}
	}
}

func (w *watcher) fail(err error) error {
	w.report(State{Cause: err})
	return err
}

// step reports one batch of changes, or waits for one.
func (w *watcher) step(ctx context.Context) error {
	progress, err := w.feed.Advance(ctx)
	if err != nil {
		return err
	}
	if progress.Behind != nil {
		w.report(State{Cause: progress.Behind})
	}
	stopped := false
	whole, err := w.feed.Report(ctx, func(c follower.Change) bool {
		stopped = !w.show(c)
		return !stopped && ctx.Err() == nil
	})
	if stopped {
		return errStopped
	}
	if !whole {
		return err
	}
	// After a long batch, more changes are waiting.
	if progress.Behind == nil && !w.state.Live && time.Since(progress.At) < follower.AnswerWithin {
		w.report(State{Live: true, Token: w.feed.Token()})
	}
	if progress.Idle && (w.state.Live || progress.Behind != nil) {
		w.feed.Wait(ctx)
	}
	return nil
}

// show yields a change, unless the center is to hear nothing of it. It returns false if the caller has left the loop.
func (w *watcher) show(c follower.Change) bool {
	vessel := query.Vessel(c.Row)
	switch {
	case vessel.UUID == c.UUID && (w.Unrestricted || vessel.VisibleTo(w.Center)):
		return w.yield(Change{UUID: c.UUID, Vessel: vessel, Token: w.feed.Token()})
	case w.Unrestricted && c.Audience != "", c.Audience.Includes(w.Center):
		return w.yield(Change{UUID: c.UUID, Gone: true, Token: w.feed.Token()})
	}
	return true
}

// report tells OnState of the first state, and then of each change between live and not live.
func (w *watcher) report(state State) {
	first := !w.state.Live && w.state.Cause == nil
	changed := first || state.Live != w.state.Live
	w.state, w.feed.Live = state, state.Live
	if changed && w.OnState != nil {
		w.OnState(state)
	}
}
