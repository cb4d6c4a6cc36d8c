// Package edit turns what a person or a file wants into events, publishes them, and says what came of them.
// It also gives the history of a vessel, or of the whole register.
//
// Each command is one call: [Editor.Change], [Editor.Undo], [Import.Run] or [Publication.Run]. A plan counts the
// events that are not projected yet, so planning never waits for a projector.
package edit

import (
	"cmp"
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/ingest"
	"github.com/vesselprojector/vessel-projector/internal/ingest/registry"
	"github.com/vesselprojector/vessel-projector/internal/progress"
	"github.com/vesselprojector/vessel-projector/internal/read/await"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

// Editor is a keyspace together with its topic, which is ahead of it.
type Editor struct {
	Keyspace *store.Readable
	Log      topic.Source
	Schemas  *registry.Client // nil if there is none
	Progress progress.Func

	// Publisher publishes to Log. If it is nil, the editor only plans.
	Publisher Publisher
	// Readers, if set, makes the editor wait until they show what it has published.
	Readers await.Readers
	// Timeout, if set, limits that wait.
	Timeout time.Duration
}

// Options say who edits, and whom to tell about it. All but Source are optional.
type Options struct {
	Source string
	Allow  []Permission
	// Brief gives Planned only a few notes of each kind of an import or an undo, and its refusals last.
	Brief bool

	Say       func(format string, args ...any) // tells a person what is not a result
	Progress  progress.Func
	Planned   func(Note)
	Published func(events.Event, events.Receipt)
	Confirmed func(Result)
}

// withDefaults fills in the callbacks that are called from many places.
func (o Options) withDefaults() Options {
	if o.Say == nil {
		o.Say = func(string, ...any) {}
	}
	if o.Confirmed == nil {
		o.Confirmed = func(Result) {}
	}
	return o
}

// ID is a vessel, and what a person calls it.
type ID struct {
	UUID uuid.UUID
	Text string // such as imo:9074729; empty if that is the UUID
}

// IDOf returns the vessel with that id.
func IDOf(id events.ID) ID {
	if id.Kind == "" {
		return ID{UUID: id.UUID}
	}
	return ID{UUID: id.UUID, Text: id.Kind + ":" + id.Value}
}

func (id ID) String() string { return cmp.Or(id.Text, id.UUID.String()) }

// Describe names the vessel as the person did, and by its UUID.
func (id ID) Describe() string {
	if id.Text == "" {
		return id.UUID.String()
	}
	return id.Text + " (" + id.UUID.String() + ")"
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
