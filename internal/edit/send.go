package edit

import (
	"context"
	"fmt"
	"iter"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/read/await"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Publisher is the part of a publish.Publisher that an editor uses.
type Publisher interface {
	Publish(context.Context, ...events.Event) ([]events.Receipt, error)
}

// outgoing is events that have been checked, and are ready to publish.
type outgoing struct {
	events iter.Seq2[events.Event, error]
	total  int
	// These two collect the published events. The caller may set their options first.
	receipts await.Receipts
	intents  await.Intents
}

// One call publishes about sendBytes. An event takes about eventBytes, not counting its free-form fields.
const (
	sendBytes  = 2 << 20
	eventBytes = 400
)

// send publishes the events. If the editor has readers, it then waits for them, and calls confirm with the
// keyspace that reflects the events.
func (ed Editor) send(ctx context.Context, o Options, out *outgoing, confirm func(*store.Readable) error) error {
	if ed.Readers == nil {
		return ed.publish(ctx, o, out)
	}
	// The keyspace is checked first, so that nothing is published if waiting for it would fail.
	out.receipts.Topic = ed.Log.Name()
	if err := ed.Keyspace.CheckTopic(ed.Log.Name()); err != nil {
		return err
	}
	if err := ed.publish(ctx, o, out); err != nil {
		return err
	}
	k, err := ed.wait(ctx, o, &out.receipts)
	if err == nil {
		err = confirm(k)
	}
	if err != nil {
		return fmt.Errorf("all %d events were published, but: %w", out.total, err)
	}
	return nil
}

func (ed Editor) publish(ctx context.Context, o Options, out *outgoing) error {
	var batch []events.Event
	var done, size int
	for e, err := range out.events {
		if err != nil {
			return err
		}
		batch = append(batch, e)
		size += eventBytes + len(e.ID) + len(e.Source) + len(e.Extensions) + len(e.Unknown)
		if size < sendBytes && done+len(batch) < out.total {
			continue
		}
		receipts, err := ed.Publisher.Publish(ctx, batch...)
		if err != nil {
			return fmt.Errorf("stopped after %d of %d events, and it is safe to run this again: %w", done, out.total, err)
		}
		for i, r := range receipts {
			if ed.Readers != nil {
				out.receipts.Add(r)
				out.intents.Add(batch[i])
			}
			if o.Published != nil {
				o.Published(batch[i], r)
			}
		}
		done += len(batch)
		batch, size = batch[:0], 0
		if receipts != nil { // a dry run has none
			o.Progress.Report("publishing", int64(done), int64(out.total))
		}
	}
	return nil
}

func (ed Editor) wait(ctx context.Context, o Options, receipts *await.Receipts) (*store.Readable, error) {
	if ed.Timeout != 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, ed.Timeout, fmt.Errorf("gave up after --timeout %s", ed.Timeout))
		defer cancel()
	}
	receipts.Progress = o.Progress
	receipts.OnNoProjector = func() {
		o.Say(`Waiting, but no projector is running on keyspace %q; start "projector run".`, ed.Keyspace.Name)
	}
	return receipts.Wait(ctx, ed.Readers)
}

// Outcomes counts vessels by the outcome of their last event.
type Outcomes [projection.NoVessel + 1]int

// sendFile sends the events of a file, and adds their outcomes to counts. It names each vessel whose hide or deletion
// did not take, and then returns an [ErrNotAsAsked]. It also names the other vessels that are not as asked, unless
// named says that the plan has done so.
func (ed Editor) sendFile(ctx context.Context, o Options, out *outgoing, counts *Outcomes, named bool) error {
	var lost, others faults
	count := func(r await.Result) {
		counts[r.Outcome]++
		switch id := r.Vessel.UUID; {
		case r.Lost != "" && r.Outcome == projection.NoVessel:
			lost.add("The %s of %s found no vessel; check the UUID.", r.Lost, id)
		case r.Lost != "":
			lost.add("The %s of %s was overruled by an event with a later time.", r.Lost, id)
		case named:
		case r.Outcome == projection.NoVessel:
			others.add("%s: no such vessel.", id)
		case r.Outcome == projection.Overruled:
			others.add("%s: the tables do not show its last event.", id)
		}
	}
	err := ed.send(ctx, o, out, func(k *store.Readable) error { return out.intents.Confirm(ctx, k, count) })
	if err != nil || ed.Readers == nil {
		return err
	}
	o.Say("Vessels, by their last event: %d in effect, %d overruled, %d with no vessel.",
		counts[projection.InEffect], counts[projection.Overruled], counts[projection.NoVessel])
	others.say(o)
	lost.say(o)
	if lost.count > 0 {
		return fault.Errorf(ErrNotAsAsked, `%d hides or deletions did not take; "projector history ID" says why`, lost.count)
	}
	return nil
}
