package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/registry"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/query"
)

// rewindBy is how much is repeated, at least, after an interruption. A killed
// node loses up to ten seconds of writes, and a keyspace that readers are
// switched to can trail the old one. Either may catch up before the watch looks
// at its checkpoints, and have served older rows meanwhile.
const rewindBy = 10 * time.Second

// answerWithin is how long a live watch waits for Cassandra. A server that is
// frozen or cut off gives no error until much later.
const answerWithin = 3 * time.Second

var (
	errStopped  = fault.Mark(context.Canceled, "the caller has left the loop")
	errSilent   = fmt.Errorf("no answer from Cassandra for %s", answerWithin)
	errSwitched = errors.New("readers are moving to another keyspace")
)

func lost(cause error) error {
	return fault.Permanent("%w: %w; drop what you have cached, and watch again with no token", ErrLost, cause)
}

// watcher is what outlasts an interruption.
type watcher struct {
	Config
	db       *query.DB
	yield    func(Change) bool
	registry *registry.Client

	topic      string // empty until it is known
	disconnect func()
	keyspace   uuid.UUID
	state      State
	tokens     tokenEncoder

	done positions // every event before these has been reported; nil until the watch has a start
	// Two earlier values of done, taken rewindBy apart; nil before the first session.
	older, newer positions
	newerAt      time.Time
}

func newWatcher(db *query.DB, config Config, yield func(Change) bool) (w *watcher, err error) {
	w = &watcher{Config: config, db: db, yield: yield, disconnect: func() {}}
	if config.Unrestricted == (config.Center != "") {
		return nil, fault.Mark(query.ErrInvalid, "a watch names the center that asks, or is unrestricted, and not both")
	}
	if !config.Unrestricted {
		w.Center, err = db.Center(config.Center).Name()
		if err != nil {
			return nil, err
		}
	}
	if r := config.SchemaRegistry; r.URL != "" {
		w.registry, err = registry.New(registry.Config{URL: r.URL, Username: r.Username, Password: r.Password, TLS: r.TLS, Patience: time.Second})
		if err != nil {
			return nil, fmt.Errorf("schema registry: %w", err)
		}
	}
	if config.From != "" {
		w.topic, w.done, err = decodeToken(config.From)
	}
	return w, err
}

// run starts one session after another, until an error that waiting will not mend.
func (w *watcher) run(ctx context.Context) error {
	defer w.report(State{Cause: errStopped}) // also if the loop's body panics
	waits := fault.Backoff(time.Second)
	for {
		err := w.session(ctx)
		if w.state.Live {
			waits.Reset()
		}
		wait, final := waits.NextBackOff(), false
		switch {
		case errors.Is(err, errStopped):
			return err
		case ctx.Err() != nil:
			err, final = context.Cause(ctx), true
		case errors.Is(err, topic.ErrGap), errors.Is(err, topic.ErrReplaced):
			err, final = lost(err), true
		case errors.Is(err, errSwitched):
			// Until then, the caller's other readers may answer from the old tables.
			wait = store.FollowWithin
		case !errors.Is(err, registry.ErrUnavailable):
			final = errors.Is(err, fault.ErrPermanent) || errors.Is(err, topic.ErrNotFound)
		}
		w.report(State{Cause: err})
		if final {
			return err
		}
		if w.older != nil {
			w.done = earliest(w.done, w.older)
		}
		if err := fault.Sleep(ctx, wait); err != nil {
			return err
		}
	}
}

// report passes on the first state, and each that differs from the last in being live.
func (w *watcher) report(state State) {
	first := !w.state.Live && w.state.Cause == nil
	changed := first || state.Live != w.state.Live
	w.state = state
	if changed && w.OnState != nil {
		w.OnState(state)
	}
}

// bound limits one request to Cassandra. A watch that is not live promises
// nothing, so it can wait for a slow answer.
func (w *watcher) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	if !w.state.Live {
		return ctx, func() {}
	}
	return context.WithTimeoutCause(ctx, answerWithin, errSilent)
}

// look returns the keyspace that readers use, and its checkpoints.
func (w *watcher) look(ctx context.Context) (*store.Keyspace, positions, error) {
	ctx, cancel := w.bound(ctx)
	defer cancel()
	k, err := w.db.Keyspace(ctx)
	if err != nil {
		return nil, nil, err
	}
	if k.Topic == "" {
		return nil, nil, query.ErrNeverProjected
	}
	w.topic = cmp.Or(w.topic, k.Topic)
	if err := k.CheckTopic(w.topic); err != nil {
		return nil, nil, lost(errors.New(err.Error())) // it is no mistake of the caller's
	}
	was := cmp.Or(w.keyspace, k.ID)
	w.keyspace = k.ID
	if k.ID != was {
		return nil, nil, fmt.Errorf("%w, %q", errSwitched, k.Name)
	}
	checkpoints, err := k.Checkpoints.Load(ctx, k.Topic)
	return k, store.Positions(checkpoints), err
}

// resume settles where a session starts: never ahead of the tables.
func (w *watcher) resume(ctx context.Context) error {
	k, projected, err := w.look(ctx)
	if w.done == nil && (err == nil || errors.Is(err, query.ErrNeverProjected)) {
		w.done = positions{}
		maps.Copy(w.done, projected)
	}
	if err != nil {
		return err
	}
	if err := w.connect(k); err != nil {
		return err
	}
	start := earliest(w.done, projected)
	if w.older == nil {
		// The first positions may be of another topic.
		if err := w.Log.Check(ctx, w.done); err != nil {
			return err
		}
		w.older, w.newer, w.newerAt = start, start, time.Now()
	}
	w.done = start
	return nil
}

func (w *watcher) connect(k *store.Keyspace) error {
	if w.Log == nil {
		w.Kafka.Topic = cmp.Or(w.Kafka.Topic, k.Topic)
		client, err := w.Kafka.Client()
		if err != nil {
			return fault.Permanent("%w", err)
		}
		w.Log, w.disconnect = client, client.Close
	}
	return k.CheckTopic(w.Log.Name())
}

// advance records that the events before these positions have been reported.
func (w *watcher) advance(to positions) {
	if time.Since(w.newerAt) >= rewindBy {
		w.older, w.newer, w.newerAt = w.newer, w.done, time.Now()
	}
	w.done = to
}
