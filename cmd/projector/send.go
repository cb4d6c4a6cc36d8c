package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/events/publish"
	"github.com/vesselprojector/vessel-projector/internal/edit"
	"github.com/vesselprojector/vessel-projector/internal/read/reader"
)

// sendFlags are those that publish and import share.
type sendFlags struct {
	Encoding string        `help:"The file's encoding, if it is not UTF-8 and has no byte-order mark." placeholder:"NAME"`
	DryRun   bool          `help:"Check the file and print its events as JSON Lines. It connects to nothing." xor:"send"`
	Wait     bool          `help:"Return when the tables show the events. Exit 1 if a hide or deletion did not take." xor:"send"`
	Timeout  time.Duration `help:"How long --wait waits." default:"5m"`
}

// limitMemory has the collector work harder near the memory that a million vessels take.
func limitMemory() { tuneGC(100, 400<<20) }

// maxFaults is how many faults of one kind are spelled out.
const maxFaults = edit.MaxFaults

// editing is one command's use of package edit.
type editing struct {
	*app
	bar       *progressBar
	publisher *publish.Publisher
}

func (a *app) editing() *editing { return &editing{app: a, bar: a.progress()} }

// options sends what an edit has to say to the terminal.
func (e *editing) options(source string) edit.Options {
	progress := func(stage string, done, total int64) {
		if stage == "projecting" {
			_ = e.out.flush() // shows the receipts during the wait; the last flush reports any error
		}
		e.bar.update(printable(stage), done, total)
	}
	return edit.Options{Source: source, Say: e.say, Progress: progress}
}

func (e *editing) say(format string, args ...any) {
	e.bar.clear()
	_ = e.out.flush() // likewise
	e.app.say(format, args...)
}

// sender gives an editor its publisher and, if it should wait, its readers. The editor of publish has no topic yet.
func (e *editing) sender(ctx context.Context, ed edit.Editor, wait bool, timeout time.Duration) (_ edit.Editor, err error) {
	now := time.Now
	if ed.Log != nil {
		now = ed.Keyspace.Now // it has planned by that clock
	} else if ed.Log, err = e.kafka(); err != nil {
		return ed, err
	}
	if wait {
		ed.Readers, ed.Timeout = reader.New(e.clusterClient, e.Keyspace, !e.NoFollow), max(timeout, 1)
	}
	e.publisher, err = e.app.publisher(ctx, now)
	ed.Publisher = e.publisher
	return ed, err
}

// end closes what the edit used, and gives its error the right exit status.
func (e *editing) end(err error) error {
	e.bar.clear()
	if e.publisher != nil {
		e.publisher.Close()
	}
	if errors.Is(err, edit.ErrNotAsAsked) {
		return no("%w", err)
	}
	return err
}

// dryRun is a publisher that prints the events as JSON Lines.
type dryRun struct{ out *printer }

func (d dryRun) Publish(_ context.Context, batch ...events.Event) ([]events.Receipt, error) {
	for _, e := range batch {
		line, err := e.MarshalJSON()
		if err != nil {
			return nil, err
		}
		fmt.Fprintln(d.out, printable(string(line)))
	}
	return nil, nil
}
