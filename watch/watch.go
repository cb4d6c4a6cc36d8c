// Package watch tells a service which vessels have changed, once the tables show it.
//
// A cache that evicts on the Kafka event itself races the projector: it is
// filled again from tables that do not have the event yet. [Changes] follows the
// topic too, but holds each event back until the checkpoint has passed it.
//
// It sees events only. Rows that "projector replay" or a repair rewrites in
// place are not reported.
package watch

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"iter"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events/publish"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/query"
)

// ErrLost matches the error of a watch that can no longer tell what has changed:
// records have expired or cannot be read, or the topic is another one. Drop all
// that you have kept, and watch again with no token.
var ErrLost = errors.New("changes were lost")

// Config says what to watch. It needs Kafka, and Center or Unrestricted.
type Config struct {
	// Kafka is as for a publisher, but Topic defaults to the keyspace's own. A
	// watch joins no consumer group, and needs only to read the topic.
	Kafka publish.Config
	// SchemaRegistry must be the projector's, if that has one.
	SchemaRegistry SchemaRegistry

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

	// Log takes the place of Kafka in tests. A querytest.Projector has one.
	Log topic.Log
}

// SchemaRegistry is a Confluent schema registry, for events in Avro.
type SchemaRegistry struct {
	URL      string
	Username string
	Password string      `json:"-"`
	TLS      *tls.Config // nil for the system's authorities
}

// Format keeps secrets out of logs.
func (r SchemaRegistry) Format(f fmt.State, _ rune) { fmt.Fprintf(f, "{%s}", r.Username) }

// Change is a vessel that has had one or more events, as the tables now show it.
type Change struct {
	UUID uuid.UUID
	// Gone says that there is no such vessel, or that it is hidden from the center.
	Gone   bool
	Vessel query.Vessel // zero if it is gone
	// Token resumes after this change. It is URL-safe.
	Token string
}

// State says whether changes are being reported as they happen. A watch is not
// live until it has caught up, during an outage or a switch, or once the loop
// has ended. It notices within four seconds that Cassandra does not answer,
// not counting the time that the loop's body takes.
//
// A cache should be emptied at every change of state, and used only while live.
type State struct {
	Live  bool
	Cause error  // why it is not live; it matches context.Canceled if the loop was left
	Token string // where the watch is, if it is live
}

// Changes yields vessels as they change, until ctx ends. It may repeat a vessel,
// but never misses one. It waits out outages, and follows a switch.
//
// An error ends it. That is the context's, [ErrLost], [query.ErrInvalid] for a
// bad center or token, or one that needs an operator, such as a wrong password.
func Changes(ctx context.Context, db *query.DB, config Config) iter.Seq2[Change, error] {
	return func(yield func(Change, error) bool) {
		w, err := newWatcher(db, config, func(c Change) bool { return yield(c, nil) })
		if err == nil {
			defer w.disconnect()
			err = w.run(ctx)
		}
		if !errors.Is(err, errStopped) {
			yield(Change{}, err)
		}
	}
}
