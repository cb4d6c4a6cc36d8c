package main

import (
	"context"
	"fmt"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/events/publish"
	"github.com/vesselprojector/vessel-projector/internal/edit"
	"github.com/vesselprojector/vessel-projector/internal/read/reader"
)

// sendFlags are the flags that publish and import share.
type sendFlags struct {
	Encoding string        `help:"The file's encoding, if it is not UTF-8 and has no byte-order mark." placeholder:"NAME"`
	DryRun   bool          `help:"Check the file and print its events as JSON Lines. It connects to nothing." xor:"send"`
	Wait     bool          `help:"Return when the tables show the events. Exit 1 if a hide or deletion did not take." xor:"send"`
	Timeout  time.Duration `help:"How long --wait waits." default:"5m"`
}

// limitMemory has the collector work harder once the heap nears the size of a million vessels.
func limitMemory() { tuneGC(100, 400<<20) }

// editOptions sends what an edit has to say to the terminal.
func (a *app) editOptions(source string) edit.Options {
	progress := func(stage string, done, total int64) {
		if stage == "projecting" {
			_ = a.out.flush() // shows the receipts during the wait; the last flush reports any error
		}
		a.bar.update(printable(stage), done, total)
	}
	return edit.Options{Source: source, Brief: a.out.format == "table", Say: a.sayInOrder, Progress: progress}
}

// sayInOrder is like say, but first prints the results that are held back.
func (a *app) sayInOrder(format string, args ...any) {
	_ = a.out.flush() // the last flush reports any error
	a.say(format, args...)
}

// sender gives an editor its publisher and, if it should wait, its readers. It opens the topic if the editor has none.
func (a *app) sender(ctx context.Context, ed edit.Editor, wait bool, timeout time.Duration) (_ edit.Editor, err error) {
	now := time.Now
	if ed.Log != nil {
		now = ed.Keyspace.Now // the editor plans by the keyspace's clock
	} else if ed.Log, err = a.kafka(); err != nil {
		return ed, err
	}
	if wait {
		ed.Readers, ed.Timeout = reader.New(a.clusterClient, a.Keyspace, !a.NoFollow), max(timeout, 1)
	}
	config, err := a.kafkaConfig()
	if err != nil {
		return ed, err
	}
	a.publisher, err = publish.Open(ctx, publish.Config{
		Brokers: config.Brokers, Topic: config.Topic, TLS: config.TLS, Login: config.Login, Now: now,
	})
	ed.Publisher = a.publisher
	return ed, err
}

// dryRun is a publisher that prints the events as JSON Lines.
type dryRun struct{ out *printer }

func (d dryRun) Publish(_ context.Context, batch ...events.Event) ([]events.Receipt, error) {
	for _, e := range batch {
		if err := printEvent(d.out, e); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func printEvent(out *printer, e events.Event) error {
	line, err := e.MarshalJSON()
	if err == nil {
		fmt.Fprintln(out, printable(string(line)))
	}
	return err
}
