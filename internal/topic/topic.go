// Package topic is what the projector needs of a log of records. Package kafka
// implements it on a broker, and package twin for the simulation.
package topic

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/wire"
)

// Log is one topic. It is safe for concurrent use, and works again after an outage.
//
// A call waits through the loss of one broker. If it fails all the same, the caller
// may try again, unless the error matches [fault.ErrPermanent].
type Log interface {
	Source
	// Partitions returns the number of partitions, whether or not they have a leader.
	Partitions(context.Context) (int, error)
	// AvailableBounds leaves out the partitions that cannot be read for now.
	AvailableBounds(context.Context) (map[int]Bounds, error)
	Settings(context.Context) (Settings, error)
	// Join makes the caller a member of a consumer group.
	Join(ctx context.Context, group string) (Member, error)
}

// Source is the part of a [Log] that a scan of its records uses.
type Source interface {
	Name() string
	// Bounds returns the bounds of every partition, by partition.
	Bounds(context.Context) ([]Bounds, error)
	// OffsetsAt returns, by partition, the offset of the first record whose timestamp is not before that
	// millisecond, or [NoOffset]. Where producers date records, earlier timestamps may follow that record.
	OffsetsAt(context.Context, time.Time) ([]int64, error)
	// Check fails with [ErrReplaced] if the positions, by partition, are not of
	// this topic. A position whose record has expired cannot be checked, and passes.
	Check(context.Context, map[int]Position) error
	// Read checks the positions as Check does, and reads those partitions on from them.
	// A partition that cannot be read for now is checked later, and holds up no other.
	Read(context.Context, map[int]Position) (Reader, error)
}

// NoOffset is beyond the end of every partition.
const NoOffset = math.MaxInt64

// These errors are matched with [errors.Is]. Their messages give the evidence,
// and leave the way out to the command.
var (
	ErrNotFound = errors.New("no such topic")
	// ErrReplaced is permanent: the topic was re-created or truncated, or is on another cluster.
	ErrReplaced = errors.New("the topic was replaced")
	// ErrGap means that a reader's next record has expired.
	ErrGap = errors.New("retention gap")
)

// Replaced returns an [ErrReplaced] with its evidence.
func Replaced(name, format string, args ...any) error {
	const text = "topic %q was re-created or truncated, or is on another cluster: %s"
	return fault.Permanent("%w", fault.Errorf(ErrReplaced, text, name, fmt.Sprintf(format, args...)))
}

// Gap returns the [ErrGap] of a partition that starts after the next offset to read.
func Gap(name string, partition int, next, start int64) error {
	return fault.Errorf(ErrGap,
		"retention gap: partition %d of topic %q starts at offset %d, and offsets %d to %d are gone unprojected",
		partition, name, start, next, start-1)
}

// Bounds is the offsets that a partition holds.
type Bounds struct {
	Start int64
	End   int64 // of the committed records: an open transaction holds it back
	High  int64 // of all records
}

// Settings is what decides whether tables can be a function of the topic.
type Settings struct {
	Compacted bool
	Expires   bool // retention is finite
	// MaxClockLead is how far ahead of the broker's clock a record's timestamp
	// can be. It is 0 under LogAppendTime.
	MaxClockLead    time.Duration
	UncleanElection bool
	// Replicas is the fewest that any partition has, on a cluster of Brokers.
	Replicas, Brokers int
}

// Position is how far a partition has been read, with proof of which partition that was.
type Position struct {
	Next        int64  // the offset to read, past markers and aborted records
	Fingerprint string // of the last record before it or, if none was read, of the topic; may be empty
}

// A record beyond either limit has Truncated set, and is not read as an event.
const (
	MaxRecordBytes = 1 << 20 // of its key, value and headers together
	MaxHeaders     = 1000    // a reader drops the later ones
)

// Record is a committed record.
type Record struct {
	Partition  int
	Offset     int64
	Timestamp  time.Time // zero if it has none
	Key, Value []byte    // nil is null
	Headers    []Header
	Truncated  bool // it is too large to read, and only its start may be here
}

// Header is a record header.
type Header = wire.Header

// Reader reads the committed records of some partitions, each in order. One
// goroutine may use it at a time.
type Reader interface {
	// Poll returns one Fetch each for one or more partitions, valid until the next call.
	// Each partition is reported promptly at first, and then about once a second
	// even if it has no records, so that the caller knows where it ends.
	//
	// An error ends the reading: it is the context's, permanent, [ErrNotFound]
	// or [ErrGap]. Any other fault is waited out, and shows in [Fetch.Stalled].
	Poll(context.Context) ([]Fetch, error)
	// Drop stops reading a partition. Later polls leave it out.
	Drop(partition int)
	Close()
}

// Fetch is the next records of one partition, which may be none.
type Fetch struct {
	Partition int
	Records   []Record
	Position  // after the records
	Bounds
	// BrokerDated says that the broker gave the last record its timestamp, so no later record is much older.
	BrokerDated bool
	// AsOf is a moment, by this process's clock, no later than the one at which Bounds held.
	AsOf time.Time
	// Stalled is why the partition cannot be read for now. If it is set, the only other field set is Partition.
	Stalled error
}

// Member is a member of a consumer group.
type Member interface {
	// Next gives up the last assignment and waits for the next. After an error
	// the member is of no more use, and must be closed.
	Next(context.Context) (Assignment, error)
	// Close leaves the group.
	Close()
}

// Assignment is a member's partitions, which may be none.
type Assignment struct {
	Partitions []int
	// Revoked is closed once the partitions may have gone to another member, or the topic
	// has gained partitions or is gone.
	Revoked <-chan struct{}
	// Commit mirrors offsets to the group, for the usual lag tools. It does not
	// wait, and nothing reads them back. One goroutine may call it at a time.
	Commit func(offsets map[int]int64)
}
