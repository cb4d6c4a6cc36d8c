// Package store is what the projector and its readers need of a keyspace.
// Package cassandra implements it on a cluster, and package twin for tests.
//
// Reads and writes use quorums: what one call has written, the next one reads.
// A write that returns an error may still land, in part or later. A scan yields
// its rows in no order, and an error ends it.
package store

import (
	"context"
	"encoding/binary"
	"errors"
	"iter"
	"math/bits"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/projection"
)

// Match these with [errors.Is].
var (
	// ErrNoKeyspace is a keyspace that is missing, or needs a migration.
	ErrNoKeyspace = errors.New("no migrated keyspace")
	// ErrRejected is a request that the schema or a guardrail forbids. That can
	// pass, while a schema change spreads; if it lasts, it needs an operator.
	ErrRejected = errors.New("rejected")
	// ErrTimeout is a writer's request that kept timing out.
	ErrTimeout = errors.New("timed out")
)

// Limits on one request.
const (
	// MaxKeys is the most keys that one request names.
	MaxKeys = 100
	// PageRows is the most vessels fetched. A vessel with no departure has two
	// tombstones, and Cassandra warns above a thousand.
	PageRows = 400
)

// Cluster holds keyspaces. It is safe for concurrent use, and outlives outages.
type Cluster interface {
	// Open reads a keyspace's metadata, and refuses a read format that is not this release's.
	Open(ctx context.Context, name string) (*Keyspace, error)
	// OpenReadable is Open for a reader.
	OpenReadable(ctx context.Context, name string) (*Readable, error)
	// OpenWriter is Open for one attempt at writing. Its requests are sent again while
	// they time out, each time with a call to resent. Once any connection is lost they
	// all fail: a killed node drops its last writes, so work must restart from what is stored.
	// A read of the journal may also fail once the replication has changed.
	OpenWriter(ctx context.Context, name string, resent func(cause error)) (*Keyspace, error)
	// Pointers returns, for every vessel keyspace, the one that its readers use.
	Pointers(context.Context) (map[string]string, error)
	Close()
}

// Buckets is how many partitions the journal has. Like Bucket, it is part of the write format.
const Buckets = 64

// Bucket returns the partition of the journal that holds a vessel.
func Bucket(id uuid.UUID) int {
	// Mixed, as ids may be sequential, or differ only in a few bits.
	mixed := (binary.BigEndian.Uint64(id[:8])*0x9e3779b97f4a7c15 ^ binary.BigEndian.Uint64(id[8:])) * 0x9e3779b97f4a7c15
	bucket, _ := bits.Mul64(mixed, Buckets)
	return int(bucket)
}

// JournalReader reads the journal, which holds a row for each vessel.
type JournalReader interface {
	// Read leaves out a vessel with no row, so a lookup in the map gives the empty journal.
	Read(context.Context, []uuid.UUID) (map[uuid.UUID]projection.Journal, error)
	Scan(context.Context) iter.Seq2[JournalRow, error]
}

// Journal reads and writes the journal, in the steps of [projection.Write].
type Journal interface {
	JournalReader
	// Announce adds each write's announcement to its vessel's pending announcements, at its stamp.
	Announce(context.Context, []*projection.Write) error
	// Settle stores each plan's state and clears the announcements up to its stamp, atomically.
	Settle(context.Context, []projection.Plan) error
	// Count reads one [Bucket]. It returns its rows, and the vessels that exist by their settled states.
	Count(ctx context.Context, bucket int) (rows, vessels int, err error)
}

// JournalRow is one vessel's row of the journal.
type JournalRow struct {
	ID uuid.UUID
	projection.Journal
}

// RowReader reads the five tables. It gets past any number of tombstones.
type RowReader interface {
	// Vessels is Q2 for any number of vessels, hidden or not. It leaves out vessels that have no row.
	Vessels(context.Context, []uuid.UUID) (map[uuid.UUID]projection.Vessel, error)
	// Select reads up to limit rows from after a position, or from the start if that is nil.
	Select(ctx context.Context, sel projection.Selection, after *projection.Position, limit int) (projection.Chunk, error)
	// Scan yields a whole table, a page at a time.
	Scan(context.Context, projection.Table) iter.Seq2[[]Row, error]
}

// Rows is the five tables, for writing and verifying.
type Rows interface {
	RowReader
	// Write applies each plan in a logged batch, which it may share, at its stamp.
	Write(context.Context, []projection.Plan) ([]Batch, error)
	// WriteIndex applies plans of name rows only. Its batches are unlogged, so a failure may apply only some rows.
	WriteIndex(context.Context, []projection.Plan) error
	// Row reads one row by its key, with its write time. An absent row has only its key and UUID.
	Row(context.Context, uuid.UUID, projection.Key) (row Row, found bool, err error)
}

// Batch is a logged batch that was acknowledged.
type Batch struct {
	Bytes int // as Cassandra counts them
	Took  time.Duration
	// Warned says that it was filled past the size at which Cassandra logs a warning.
	Warned bool
}

// Row is a row as it is stored, right or wrong.
type Row struct {
	Key     projection.Key
	Vessel  projection.Vessel // only the UUID, in a name row
	Folded  string            // the folded_name column, where there is one
	TTL     int               // seconds left; 0 for no expiry
	Written int64             // the latest write time of its cells, if it has any
}
