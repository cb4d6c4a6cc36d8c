package simulation

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/model"
	"github.com/vesselprojector/vessel-projector/internal/edit"
	"github.com/vesselprojector/vessel-projector/internal/read/reader"
)

// undoing is an operator who takes back what the producer has sent about one vessel since some time.
// It is its editor's publisher too, and counts as a producer because it dates its events in the past.
type undoing struct {
	*process
	dice   dice
	vessel *vessel
	topic  *log
	since  time.Time
	sent   []*record // by all its runs
}

// undoProducer runs an undo again and again, until one run has finished.
func (w *world) undoProducer(d dice) {
	u := &undoing{dice: d, vessel: pick(d, w.vessels...), since: epoch.Add(d.upTo(w.storm / 2)).Truncate(time.Millisecond)}
	w.sleep(d.upTo(w.storm))
	w.supervise("undo", w.home, func(p *process) error {
		p.readsOnly, u.process = true, p
		var earlier subset
		p.step(func() { u.topic, earlier = p.presentLog(), u.vessel.all() })
		db := reader.New(p.config.Cluster, homeName, true)
		defer db.Close()
		k, err := db.Keyspace(p.ctx)
		if err != nil || u.topic.number > 0 {
			return err
		}
		ed := edit.Editor{Keyspace: k, Log: broker{u.topic.Open(), p}, Publisher: u, Readers: db, Timeout: time.Minute}
		of := edit.Selection{Source: producerSource}
		of.Since = u.since
		o := edit.Options{Source: "/operator", Allow: []edit.Permission{edit.AllowReveal}}
		if _, err = ed.Undo(p.ctx, of, []edit.ID{{UUID: u.vessel.id}}, o); err == nil {
			p.step(func() { u.check(earlier) })
		}
		moved := false
		p.step(func() { moved = u.topic != p.presentLog() })
		if moved || errors.Is(err, edit.ErrNotAsAsked) {
			return nil
		}
		return err
	})
}

// check compares the vessel with what the model makes of its other records.
func (u *undoing) check(earlier subset) {
	v := u.vessel
	own := v.where(func(r *record) bool { return slices.Contains(u.sent, r) })
	undone := v.where(func(r *record) bool { return r.source == producerSource && !r.publishedAt.Before(u.since) })
	crossed := v.all()&^own != earlier&^own
	if crossed || !u.undisturbed() || u.topic.trimmed {
		return
	}
	if got, want := v.state(v.all()), v.state(v.all()&^undone&^own); got != want {
		u.failf("%s leaves %+v, and without those events there would be %+v", u.name, got, want)
	}
}

// Publish may fail half way.
func (u *undoing) Publish(ctx context.Context, batch ...events.Event) (receipts []events.Receipt, err error) {
	if err := u.wait(ctx, u.dice.upTo(pick(u.dice, 0, time.Second))); err != nil {
		return nil, err
	}
	u.step(func() {
		for _, e := range batch {
			if u.topic != u.presentLog() || u.stormy() && u.dice.chance(0.2) {
				err = errInjected
				return
			}
			r := &record{Record: model.Record{Event: modelEvent(e)}, value: must(e.MarshalJSON())}
			u.publish(u.partitionOf(r.Event), r)
			u.sent, receipts = append(u.sent, r), append(receipts, u.receiptOf(r))
		}
	})
	return receipts, err
}
