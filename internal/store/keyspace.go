package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/projection"
)

// The read format is all that package query uses. The write format is the rest.
const (
	ReadFormat  = 2 // the latest; a keyspace has that of its indexing mode
	WriteFormat = 4
)

// FollowWithin is the longest that the router goes on using a keyspace after a switch.
const FollowWithin = 5 * time.Second

// Info is a migrated keyspace's name, and its metadata as it was when opened.
type Info struct {
	Name string
	Metadata
	// Now is the cluster's time, by which rows expire, whatever this machine's clock says.
	Now func() time.Time
}

func (k *Info) info() *Info { return k }

// Keyspace is all of a keyspace, for the projector and the operators' commands.
type Keyspace struct {
	Info
	Catalog     Catalog
	Journal     Journal
	Rows        Rows
	Checkpoints Checkpoints
	DeadLetters DeadLetters
	Changes     ChangeLog
}

// Readable is the part of a keyspace that readers and editors use. It cannot be written through.
type Readable struct {
	Info
	Journal     JournalReader
	Rows        RowReader
	Checkpoints CheckpointReader
	DeadLetters DeadLetterReader
	Changes     ChangeReader
}

// Readable returns the part that only reads.
func (k *Keyspace) Readable() *Readable {
	return &Readable{k.Info, k.Journal, k.Rows, k.Checkpoints, k.DeadLetters, k.Changes}
}

// Metadata is what a keyspace says of itself.
type Metadata struct {
	Format      int       // the read format
	WriteFormat int       // below the present one until an upgrade has finished
	ID          uuid.UUID // new when the keyspace is created, emptied, or upgraded from write format 1 or 2
	projection.Layout
	Topic      string    // empty until the first run or replay
	DataCenter string    // where its writers are; empty likewise
	Readers    string    // the keyspace that its readers were switched to, if any
	SwitchedAt time.Time // when they were last switched, by the cluster's clock
	// SwitchSeenAt is a time by which readers could see that switch. SwitchedAt is when its write began.
	SwitchSeenAt time.Time
	// SwitchedFrom is the keyspace that the readers left then. It is empty if that is not known.
	SwitchedFrom string
	// CopyingFrom is the source of a replay that has not finished, if any, or [Retired].
	CopyingFrom string
	// EarlierTopic says that it has the past of a topic that was replaced. Write format 3 did not record that.
	EarlierTopic bool

	RaisedTTL RaisedTTL
	// DeparturesFrom is the earliest time from which Q5 lacks no departure. It is
	// zero if Q5 is complete for the whole TTL.
	DeparturesFrom time.Time
}

// Retired is the [Metadata.CopyingFrom] of a keyspace that was emptied. No keyspace can
// have that name, and earlier releases take a retired keyspace for incomplete.
const Retired = "(retired)"

// Catalog is a keyspace's metadata and schema.
type Catalog interface {
	// Reload fails with [ErrUnfilled] as [Replication.Check] does, and so does opening the keyspace.
	Reload(context.Context) (Metadata, error)
	// Claim returns this client's data center. It also stores that and the topic,
	// unless the keyspace has a topic already or has been created anew.
	Claim(ctx context.Context, topic string) (dataCenter string, err error)
	// SetEarlierTopic records that the keyspace has the past of a topic that was replaced.
	SetEarlierTopic(context.Context) error
	// SetCopyingFrom records that the keyspace lacks the past that source holds; "" clears the record.
	SetCopyingFrom(ctx context.Context, source string) error
	// MoveReaders switches the keyspace's readers to the keyspace named to, if they still use the keyspace
	// named from. Either may be this keyspace. It returns the keyspace that they use afterwards.
	MoveReaders(ctx context.Context, from, to string) (uses string, err error)
	// SetDepartureTTL applies to the rows that are written from now on.
	SetDepartureTTL(context.Context, time.Duration) error
	SetRaisedTTL(context.Context, RaisedTTL) error
	// CheckSchema fails with [ErrRejected] if a table, column or index has been dropped.
	CheckSchema(context.Context) error
	// Truncate empties all but the metadata. The keyspace gets a new id before and
	// after, so that a replay into it starts over.
	Truncate(context.Context) error
	// Replication counts the replicas and the nodes in this client's data center.
	Replication(context.Context) (replicas, nodes int, err error)
}

// CheckWriteFormat refuses a keyspace that this release can read but not write.
// If the keyspace needs an upgrade, the error matches [ErrNoKeyspace].
func (k *Info) CheckWriteFormat() error {
	switch {
	case k.WriteFormat < WriteFormat:
		return fault.Errorf(ErrNoKeyspace, `keyspace %q has write format %d, and this release needs %d; run "projector migrate"`,
			k.Name, k.WriteFormat, WriteFormat)
	case k.WriteFormat > WriteFormat:
		return fault.Permanent("keyspace %q has write format %d, newer than this release's %d; upgrade vessel-projector",
			k.Name, k.WriteFormat, WriteFormat)
	}
	return nil
}

// Follow returns the keyspace that k's readers use: k, or the one it points to.
// It goes one hop, as the readers of every release do.
func Follow[K interface{ info() *Info }](ctx context.Context, k K, open func(context.Context, string) (K, error)) (K, error) {
	named := k.info()
	if named.Readers == "" {
		return k, nil
	}
	target, err := open(ctx, named.Readers)
	switch {
	case errors.Is(err, ErrNoKeyspace):
		return target, fault.Errorf(ErrNoKeyspace, `the readers of keyspace %q were switched to %q, which is gone; `+
			`"projector switch" them to another`, named.Name, named.Readers)
	case err != nil:
		return target, fmt.Errorf("the readers of keyspace %q were switched to %q: %w", named.Name, named.Readers, err)
	}
	return target, target.info().CheckNotRetired()
}

// CheckUnchanged fails if the keyspace was created anew or given other settings
// since it was opened.
func (k *Keyspace) CheckUnchanged(ctx context.Context) error {
	now, err := k.Catalog.Reload(ctx)
	if err == nil && (now.ID != k.ID || now.Layout != k.Layout || now.Topic != k.Topic ||
		now.Format != k.Format || now.WriteFormat != k.WriteFormat) {
		return fmt.Errorf("keyspace %q was migrated again", k.Name)
	}
	return err
}

// Claim stores the topic and the data center of the keyspace's first writer,
// and refuses a later writer that differs in either.
func (k *Keyspace) Claim(ctx context.Context, topic string) error {
	local, err := k.Catalog.Claim(ctx, topic)
	if err != nil {
		return err
	}
	if k.Topic == "" {
		now, err := k.Catalog.Reload(ctx)
		if err != nil {
			return err
		}
		if now.ID != k.ID {
			return fmt.Errorf("keyspace %q was migrated again", k.Name)
		}
		k.Topic, k.DataCenter = now.Topic, now.DataCenter
	}
	if k.DataCenter != local {
		return fault.Permanent("keyspace %q is written from data center %q, and these hosts are in %q; "+
			"two would lose each other's writes, so give hosts in %[2]q", k.Name, k.DataCenter, local)
	}
	return k.CheckTopic(topic)
}

// TopicError means that a keyspace projects another topic than the one given.
type TopicError struct{ Keyspace, Projected, Given string }

func (e *TopicError) Error() string {
	return fmt.Sprintf("keyspace %q projects topic %q, not %q", e.Keyspace, e.Projected, e.Given)
}

// CheckTopic fails with a [*TopicError] if the keyspace projects another topic.
func (k *Info) CheckTopic(topic string) error {
	if k.Topic != "" && k.Topic != topic {
		return fault.Permanent("%w", &TopicError{k.Name, k.Topic, topic})
	}
	return nil
}

// IncompleteError means that a replay from another keyspace began and did not finish.
type IncompleteError struct{ Keyspace, Source string }

func (e *IncompleteError) Error() string {
	return fmt.Sprintf("keyspace %q lacks part of the past until its replay from keyspace %q has finished", e.Keyspace, e.Source)
}

// CheckComplete fails with an [*IncompleteError], or a [*RetiredError].
func (k *Info) CheckComplete() error {
	if k.CopyingFrom != "" && k.CopyingFrom != Retired {
		return fault.Permanent("%w", &IncompleteError{k.Name, k.CopyingFrom})
	}
	return k.CheckNotRetired()
}

// RetiredError means that a keyspace was emptied, and only points its readers to another.
type RetiredError struct{ Keyspace, Readers string }

func (e *RetiredError) Error() string {
	return fmt.Sprintf("keyspace %q is retired, and its readers use %q", e.Keyspace, e.Readers)
}

// CheckNotRetired fails with a [*RetiredError].
func (k *Info) CheckNotRetired() error {
	if k.CopyingFrom == Retired {
		return fault.Permanent("%w", &RetiredError{k.Name, k.Readers})
	}
	return nil
}
