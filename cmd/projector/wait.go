package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/edit"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// newReceipts must be called before anything is published.
func newReceipts(ctx context.Context, a *app) (*edit.Receipts, error) {
	k, err := a.resolve(ctx)
	if err != nil {
		return nil, err
	}
	return edit.NewReceipts(ctx, k, a.Topic)
}

// awaitReceipts returns the keyspace that reflects them.
func awaitReceipts(ctx context.Context, a *app, receipts *edit.Receipts, timeout time.Duration) (*store.Keyspace, error) {
	if err := a.out.flush(); err != nil {
		return nil, err
	}
	waiting, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("gave up waiting for the projector after --timeout %s", timeout))
	defer cancel()
	bar, wasAlive := a.progress(), true
	defer bar.clear()
	return receipts.Await(waiting, a.resolve, func(done, total int64, alive bool) {
		if !alive && wasAlive {
			bar.clear()
			a.say(`Waiting, but no projector is running on keyspace %q; start "projector run".`, cmp.Or(a.followed, a.Keyspace))
		}
		wasAlive = alive
		bar.update("projecting", done, total)
	})
}

// reportConfirmed gives the counts, and a negative answer if a vessel may still be showing.
func reportConfirmed(a *app, c edit.Confirmed) error {
	a.say("Vessels, by their last event: %d in effect, %d overruled, %d with no vessel.",
		c.Vessels[projection.InEffect], c.Vessels[projection.Overruled], c.Vessels[projection.NoVessel])
	for _, f := range c.Failed[:min(len(c.Failed), maxFaults)] {
		event, cause := "hide", "was overruled by an event with a later time, and the vessel still shows"
		if f.Deletion {
			event = "deletion"
		}
		if f.Outcome == projection.NoVessel {
			cause = "found no vessel; check the UUID"
		}
		a.say("The %s of %s %s.", event, f.Vessel, cause)
	}
	if len(c.Failed) > 0 {
		return no(`%d hides or deletions did not take; "projector history ID" says why`, len(c.Failed))
	}
	return nil
}
