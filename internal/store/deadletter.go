package store

import (
	"cmp"
	"context"
	"iter"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/topic"
)

// DeadLetterReader reads the refused records. It returns them in no order.
type DeadLetterReader interface {
	// Get leaves out the records that were not refused.
	Get(context.Context, []RecordID) ([]DeadLetter, error)
	// Of returns the dead letters whose subject is that vessel.
	Of(context.Context, uuid.UUID) ([]DeadLetter, error)
	Scan(context.Context) iter.Seq2[DeadLetter, error]
}

// DeadLetters reads and writes dead letters.
type DeadLetters interface {
	DeadLetterReader
	// Store never undoes a dismissal or a purge. A purged dead letter replaces the stored one, whichever lands first.
	Store(context.Context, []DeadLetter) error
	// CountOpen counts the dead letters that are not dismissed, without reading them.
	CountOpen(context.Context) (int, error)
	// Dismiss records that stored dead letters have been dealt with.
	Dismiss(context.Context, []RecordID) error
	// Remove deletes dead letters whose records have since been applied. It leaves those that are purged.
	Remove(context.Context, []RecordID) error
}

// RecordID identifies a record by its topic, partition and offset.
type RecordID struct {
	Era       int // 0 for the present topic, 1 for the one that it replaced
	Partition int
	Offset    int64
}

// DeadLetter is a refused record, with the verdict on it.
type DeadLetter struct {
	topic.Record
	Era       int
	Reason    string
	Subject   uuid.UUID // zero if it could not be read
	Dismissed bool
}

// PurgedReason replaces the reason of a purged dead letter, because a reason may quote its record.
// It is part of the write format.
const PurgedReason = "its content was purged"

// Purged reports whether the record's content was removed.
func (d DeadLetter) Purged() bool { return d.Reason == PurgedReason }

// ID identifies the refused record.
func (d DeadLetter) ID() RecordID { return RecordID{d.Era, d.Partition, d.Offset} }

// Compare orders dead letters as their topics did.
func (d DeadLetter) Compare(o DeadLetter) int {
	return cmp.Or(cmp.Compare(o.Era, d.Era), cmp.Compare(d.Partition, o.Partition), cmp.Compare(d.Offset, o.Offset))
}
