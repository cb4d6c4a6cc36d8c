package watch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/read/reader"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/query"
)

// pollEvery is how often the head of the change log is read.
const pollEvery = 100 * time.Millisecond

// answerWithin is how long a live watch waits for Cassandra. A server that is
// frozen or cut off gives no error until much later.
const answerWithin = 3 * time.Second

var (
	errStopped  = fault.Errorf(context.Canceled, "the caller has left the loop")
	errSilent   = fmt.Errorf("no answer from Cassandra for %s", answerWithin)
	errSwitched = errors.New("readers are moving to another keyspace")
)

type watcher struct {
	Config
	db    *reader.DB
	yield func(Change) bool

	position position  // every change before it has been reported
	keyspace uuid.UUID // the keyspace that the last step read
	state    State
	tokens   tokenEncoder
}

func newWatcher(db *query.DB, config Config, yield func(Change) bool) (w *watcher, err error) {
	w = &watcher{Config: config, db: reader.Of(db), yield: yield}
	if config.Unrestricted == (config.Center != "") {
		return nil, fault.Errorf(query.ErrInvalid, "a watch names the center that asks, or is unrestricted, and not both")
	}
	if !config.Unrestricted {
		w.Center, err = db.Center(config.Center).Name()
		if err != nil {
			return nil, err
		}
	}
	if config.From != "" {
		w.position, err = decodeToken(config.From)
	}
	return w, err
}

// run takes one step after another, until an error that waiting will not mend.
func (w *watcher) run(ctx context.Context) error {
	defer w.report(State{Cause: errStopped}) // also if the loop's body panics
	retries := fault.Backoff(time.Second)
	for {
		err := w.step(ctx)
		wait := pollEvery
		switch {
		case err == nil:
			retries.Reset()
		case errors.Is(err, errStopped):
			return err
		case ctx.Err() != nil:
			return w.fail(context.Cause(ctx))
		case errors.Is(err, ErrLost):
			return w.fail(fault.Permanent("%w; drop what you have cached, and watch again with no token", err))
		case errors.Is(err, fault.ErrPermanent), errors.Is(err, store.ErrNoKeyspace):
			return w.fail(fault.Permanent("%w", err))
		case errors.Is(err, errSwitched):
			// Until then, the caller's other readers may answer from the old tables.
			wait = store.FollowWithin
		default:
			wait = retries.NextBackOff()
		}
		if err != nil {
			w.report(State{Cause: err})
		}
		if err := fault.Sleep(ctx, wait); err != nil {
			return w.fail(err)
		}
	}
}

func (w *watcher) fail(err error) error {
	w.report(State{Cause: err})
	return err
}

// step reports the changes up to the head of the log.
func (w *watcher) step(ctx context.Context) error {
	began := time.Now()
	k, head, err := w.head(ctx)
	if err != nil {
		return err
	}
	if err := w.position.enter(k, head); err != nil {
		return err
	}
	behind := reader.CheckProjected(head.Checkpoints, head.Now)
	if behind != nil {
		w.report(State{Cause: behind})
	}
	if w.position.Batch != nil {
		if err := w.reportBatch(ctx, k, head); err != nil {
			return err
		}
	}
	if err := w.reportBatch(ctx, k, head); err != nil {
		return err
	}
	// After a long step, more changes are waiting.
	if behind == nil && !w.state.Live && time.Since(began) < answerWithin {
		w.report(State{Live: true, Token: w.tokens.encode(w.position)})
	}
	return nil
}

func (w *watcher) head(ctx context.Context) (*store.Readable, store.Head, error) {
	ctx, cancel := w.bound(ctx)
	defer cancel()
	k, err := w.currentKeyspace(ctx)
	if err != nil {
		return nil, store.Head{}, err
	}
	head, err := k.Changes.Head(ctx, k.Topic)
	return k, head, err
}

// currentKeyspace returns the keyspace that readers use. It fails once after each switch.
func (w *watcher) currentKeyspace(ctx context.Context) (*store.Readable, error) {
	k, err := w.db.Keyspace(ctx)
	if err != nil {
		return nil, err
	}
	was := w.keyspace
	w.keyspace = k.ID
	if was != uuid.Nil && was != k.ID {
		return nil, fmt.Errorf("%w, %q", errSwitched, k.Name)
	}
	return k, nil
}

// report tells OnState of the first state, and then of each change between live and not live.
func (w *watcher) report(state State) {
	first := !w.state.Live && w.state.Cause == nil
	changed := first || state.Live != w.state.Live
	w.state = state
	if changed && w.OnState != nil {
		w.OnState(state)
	}
}

// bound limits the wait for Cassandra. A watch that is not live promises
// nothing, so it can wait for a slow answer.
func (w *watcher) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	if !w.state.Live {
		return ctx, func() {}
	}
	return context.WithTimeoutCause(ctx, answerWithin, errSilent)
}
