package main

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/edit"
)

// sendFlags are those that publish and import share.
type sendFlags struct {
	Encoding string        `help:"The file's encoding, if it is not UTF-8 and has no byte-order mark." placeholder:"NAME"`
	DryRun   bool          `help:"Check the file and print its events as JSON Lines. It connects to nothing." xor:"send"`
	Wait     bool          `help:"Return when the tables show the events. Exit 1 if a hide or deletion did not take." xor:"send"`
	Timeout  time.Duration `help:"How long --wait waits." default:"5m"`
}

func nothingPublished(err error) error { return fmt.Errorf("%w; nothing was published", err) }

// limitMemory has the collector work harder near the memory that a million vessels take.
func limitMemory() { tuneGC(100, 400<<20) }

// outgoing is events that have been checked, and are ready to publish.
type outgoing struct {
	events iter.Seq2[events.Event, error]
	total  int
	// These are optional.
	now       func() time.Time // the clock by which they were dated
	reach     map[int]int64    // how far the tables must get, beside the events themselves
	published func(events.Event, events.Receipt)
}

func outgoingPlan(plan *edit.Plan) outgoing {
	return outgoing{total: plan.Len(), now: plan.Now, reach: plan.Reach, events: func(yield func(events.Event, error) bool) {
		for e := range plan.Events() {
			if !yield(e, nil) {
				return
			}
		}
	}}
}

// print writes the events as JSON Lines.
func (o outgoing) print(a *app) error {
	for e, err := range o.events {
		if err != nil {
			return err
		}
		line, err := e.MarshalJSON()
		if err != nil {
			return err
		}
		fmt.Fprintln(a.out, printable(string(line)))
	}
	return nil
}

// One call publishes about sendBytes, and an event takes eventBytes beside what it carries along.
const (
	sendBytes  = 2 << 20
	eventBytes = 400
)

// send publishes the events, and gives each receipt to sent.
func (a *app) send(ctx context.Context, o outgoing, sent func(events.Receipt)) error {
	publisher, err := a.publisher(ctx, o.now)
	if err != nil {
		return err
	}
	defer publisher.Close()
	bar := a.progress()
	defer bar.clear()
	var batch []events.Event
	var done, size int
	flush := func() error {
		receipts, err := publisher.Publish(ctx, batch...)
		if err != nil {
			return fmt.Errorf("stopped after %d of %d events, and it is safe to run this again: %w", done, o.total, err)
		}
		for i, r := range receipts {
			sent(r)
			if o.published != nil {
				o.published(batch[i], r)
			}
		}
		done += len(batch)
		batch, size = batch[:0], 0
		bar.update("publishing", int64(done), int64(o.total))
		return nil
	}
	for e, err := range o.events {
		if err == nil && size >= sendBytes {
			err = flush()
		}
		if err != nil {
			return err
		}
		batch = append(batch, e)
		size += eventBytes + len(e.ID) + len(e.Source) + len(e.Extensions) + len(e.Unknown)
	}
	if len(batch) == 0 {
		return nil
	}
	return flush()
}
