// Package store is what package query needs of the tables, so that Cassandra
// and querytest's memory can stand behind the same reads.
package store

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Store finds the tables that a read should use now.
type Store interface {
	Current(context.Context) (Tables, error)
	Close()
}

// Tables is one keyspace.
type Tables interface {
	Settings() projection.Layout
	Vessel(context.Context, uuid.UUID) (v projection.Vessel, found bool, err error)
	Select(ctx context.Context, sel projection.Selection, after *projection.Position, limit int) (projection.Chunk, error)
	// Passed reports whether the checkpoints are past all the receipts.
	Passed(context.Context, []events.Receipt) (bool, error)
	// Refusal returns why a record became a dead letter, or "".
	Refusal(context.Context, events.Receipt) (string, error)
	// CurrentAt returns a moment at which the tables lacked nothing of the
	// topic, or the zero time if none is known.
	CurrentAt(context.Context) (time.Time, error)
}
