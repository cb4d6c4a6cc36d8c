// Package watch tells a service which vessels have changed, once the tables show it.
//
// It follows the keyspace's change log, so it needs no Kafka, and it also reports
// what a replay or a repair rewrites. To read vessels from memory, use
// [query.DB.Cached], and not a cache of your own.
package watch

import (
	"context"
	"errors"
	"iter"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/read/changelog"
	"github.com/vesselprojector/vessel-projector/query"
)

// ErrLost matches the error of a watch that can no longer tell what has changed:
// the change log has expired, or the keyspace was restored or created anew. Drop
// all that you have kept, and watch again with no token.
var ErrLost = changelog.ErrLost

// Config says what to watch. It needs Center or Unrestricted.
type Config struct {
	// Center is who asks: a vessel that is hidden from it is gone.
	Center string
	// Unrestricted shows every center's hidden vessels.
	Unrestricted bool

	// From is a token to resume from. Without one, the watch starts where the
	// tables are, so it reports the events that are yet to be projected.
	From string
	// OnState, if set, is called when the watch becomes live and when it stops
	// being so, on the goroutine that ranges over the changes.
	OnState func(State)
}

// Change is a vessel that may have changed, as the tables now show it.
type Change struct {
	UUID uuid.UUID
	// Gone says that there is no such vessel, or that it is hidden from the center.
	// It is only said of a vessel that the center could once have seen.
	Gone   bool
	Vessel query.Vessel // zero if it is gone
	// Token resumes after this change, for seven days. It is URL-safe.
	Token string
}

// State says whether changes are being reported as they happen. A watch is not
// live until it has caught up, during an outage or a switch, or once the loop
// has ended. It notices within four seconds that Cassandra does not answer, and
// within sixteen that the projectors have stopped or fallen behind, not counting
// the time that the loop's body takes.
type State struct {
	Live  bool
	Cause error  // why it is not live; it matches context.Canceled if the loop was left
	Token string // where the watch is, if it is live
}

// Changes yields vessels as they change, until ctx ends. It may repeat a vessel,
// but never misses one. It waits out outages. After a switch, it yields every
// vessel of the new keyspace.
//
// An error ends it. That is the context's, [ErrLost], [query.ErrInvalid] for a
// bad center or token, or one that needs an operator, such as a wrong password.
func Changes(ctx context.Context, db *query.DB, config Config) iter.Seq2[Change, error] {
	return func(yield func(Change, error) bool) {
		w, err := newWatcher(db, config, func(c Change) bool { return yield(c, nil) })
		if err == nil {
			err = w.run(ctx)
		}
		if !errors.Is(err, errStopped) {
			yield(Change{}, err)
		}
	}
}
