// Package edit turns what a person or a file wants into events, and says what
// came of them. It also gives a vessel's history.
//
// It plans against the facts as they will be once the projector has caught up,
// so it never waits for one. The caller publishes the plan's events.
package edit

import (
	"context"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/ingest"
	"github.com/vesselprojector/vessel-projector/internal/registry"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

// Editor is a keyspace together with its topic, which is ahead of it.
type Editor struct {
	Keyspace *store.Keyspace
	Log      topic.Log
	Schemas  *registry.Client // nil if there is none
	// Progress, if set, is told how many offsets of the topic have been read.
	Progress func(done, total int64)
}

// ID is a vessel, and what a person calls it.
type ID struct {
	UUID uuid.UUID
	Text string // such as imo:9074729; empty if that is the UUID
}

func (id ID) String() string {
	if id.Text == "" {
		return id.UUID.String()
	}
	return id.Text
}

func (ed Editor) partitions(ctx context.Context) ([]store.Partition, error) {
	if err := ed.Keyspace.CheckComplete(); err != nil {
		return nil, err
	}
	return store.Partitions(ctx, ed.Keyspace, ed.Log)
}

func (ed Editor) scan() ingest.Scan {
	return ingest.Scan{Log: ed.Log, Registry: ed.Schemas, DeadLetters: ed.Keyspace.DeadLetters, Progress: ed.Progress}
}
