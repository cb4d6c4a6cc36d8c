package store

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/projection"
)

// A change log's entries last for ChangeRetention. A rewrite is listed for a day
// more, so that a reader finds out when its entries have expired.
const (
	ChangeRetention  = 7 * 24 * time.Hour
	RewriteRetention = ChangeRetention + 24*time.Hour
)

// ChangeReader is the part of the change log that readers use. Package
// changelog knows how to follow it.
type ChangeReader interface {
	// Head returns an empty head if topic is empty. It takes two requests, or one if it can use the rewrites of
	// an earlier head, which may be zero. It fails with [ErrNoKeyspace] if the keyspace has
	// not been migrated to a format with a change log.
	Head(ctx context.Context, topic string, earlier Head) (Head, error)
	// Entries returns some of a series' entries that end in (after, upTo], latest end first.
	// If any entries end at upTo, at least one of them is returned.
	Entries(ctx context.Context, series Series, after, upTo int64) ([]Entry, error)
}

// ChangeLog tells readers which vessels to read again.
type ChangeLog interface {
	ChangeReader
	Append(context.Context, []Entry) error
	// SetRewrite stores a rewrite's progress. Of two calls, the one with the later At wins.
	SetRewrite(ctx context.Context, topic string, series Series, r Rewrite) error
}

// Series names a sequence of entries. A partition's series is its number, and its entries go by
// offset. A rewrite's series is negative, and its entries are numbered from 1.
type Series int64

// Head is how far the change log reached at one moment.
type Head struct {
	Keyspace    uuid.UUID
	Now         time.Time // by the cluster's clock
	Checkpoints map[int]Checkpoint
	Rewrites    map[Series]Rewrite // never changed, because heads share it
	Version     int64              // of Rewrites; only the adapter gives it a meaning
}

// Rewrite is a replay, a repair or an upgrade. These change rows that no
// partition's entries name, so each logs its vessels before it writes them.
type Rewrite struct {
	Entries int64
	At      time.Time // when it last logged an entry, or finished; in whole microseconds
	Done    bool      // every vessel in its entries is written
	// Routine says that its rows change only if they had drifted, so readers may take their time. A replay
	// logs every vessel in a routine rewrite, and those whose facts it changes in an ordinary rewrite too.
	Routine bool
}

// Entry names every vessel that had an event in (From, To].
type Entry struct {
	Series   Series
	From, To int64
	Changes  []Change
	// If a replay projected those offsets, the vessels are in the entries of its routine rewrite instead.
	Replay        Series
	ReplayEntries int64
}

// Change is a vessel to read again.
type Change struct {
	UUID uuid.UUID
	// Audience is empty, unless the events could have taken the vessel out of a center's
	// sight. Then it is every center that may ever have seen the vessel.
	Audience projection.Audience
}
