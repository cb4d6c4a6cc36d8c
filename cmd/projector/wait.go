package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/await"
	"github.com/vesselprojector/vessel-projector/internal/reader"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// sendAndWait publishes the events, and calls confirm with the keyspace that reflects them.
func (a *app) sendAndWait(ctx context.Context, o outgoing, timeout time.Duration, confirm func(*store.Keyspace) error) error {
	// Check the keyspace first, so that nothing is published if waiting for it would fail.
	k, err := a.resolve(ctx)
	if err != nil {
		return err
	}
	if err := k.CheckTopic(a.Topic); err != nil {
		return err
	}
	receipts := &await.Receipts{Topic: a.Topic, Reach: o.reach}
	if receipts.Before, err = k.Checkpoints.Load(ctx, a.Topic); err != nil {
		return err
	}
	if err := a.send(ctx, o, receipts.Add); err != nil {
		return err
	}
	if k, err = a.wait(ctx, receipts, timeout); err == nil {
		err = confirm(k)
	}
	if err != nil {
		return fmt.Errorf("all %d events were published, but: %w", o.total, err)
	}
	return nil
}

func (a *app) wait(ctx context.Context, receipts *await.Receipts, timeout time.Duration) (*store.Keyspace, error) {
	if err := a.out.flush(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("gave up after --timeout %s", timeout))
	defer cancel()
	bar, wasAlive := a.progress(), true
	defer bar.clear()
	receipts.Progress = func(done, total int64, alive bool) {
		if !alive && wasAlive {
			bar.clear()
			a.say(`Waiting, but no projector is running on keyspace %q; start "projector run".`, cmp.Or(a.followed, a.Keyspace))
		}
		wasAlive = alive
		bar.update("projecting", done, total)
	}
	return receipts.Wait(ctx, reader.New(a.clusterClient, a.Keyspace, !a.NoFollow))
}

// outcomes is what --wait reports.
type outcomes struct {
	vessels [projection.NoVessel + 1]int // by the outcome of their last event
	lost    faults                       // the hides and deletions that did not take
	others  faults                       // the other events that are not in effect
}

func (o *outcomes) add(r await.Result) {
	o.vessels[r.Outcome]++
	switch id := r.Vessel.UUID; {
	case r.Lost != "" && r.Outcome == projection.NoVessel:
		o.lost.add(fmt.Sprintf("The %s of %s found no vessel; check the UUID.", r.Lost, id))
	case r.Lost != "":
		o.lost.add(fmt.Sprintf("The %s of %s was overruled by an event with a later time, and the vessel still shows.", r.Lost, id))
	case r.Outcome == projection.NoVessel:
		o.others.add(fmt.Sprintf("%s: no such vessel.", id))
	case r.Outcome == projection.Overruled:
		o.others.add(fmt.Sprintf("%s: the tables do not show its last event.", id))
	}
}

// report gives a negative answer if a vessel may still be showing.
func (o *outcomes) report(a *app) error {
	a.say("Vessels, by their last event: %d in effect, %d overruled, %d with no vessel.",
		o.vessels[projection.InEffect], o.vessels[projection.Overruled], o.vessels[projection.NoVessel])
	o.others.say(a)
	o.lost.say(a)
	if o.lost.count > 0 {
		return no(`%d hides or deletions did not take; "projector history ID" says why`, o.lost.count)
	}
	return nil
}
