package simulation

import (
	"context"
	"slices"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/model"
	"github.com/vesselprojector/vessel-projector/internal/await"
	"github.com/vesselprojector/vessel-projector/internal/edit"
	"github.com/vesselprojector/vessel-projector/internal/reader"
)

// hideVessels is a clerk who runs hide a few times.
func (w *world) hideVessels(d dice) {
	for range 1 + d.IntN(3) {
		v := pick(d, w.vessels...)
		w.supervise("hide", w.home, func(p *process) error {
			p.readsOnly = true
			return p.hide(v)
		})
		w.sleep(d.upTo(w.storm / 2))
	}
}

// hide does what the command does: it plans, publishes, waits and confirms.
func (p *process) hide(v *vessel) error {
	db := reader.New(p.config.Cluster, homeName, true)
	defer db.Close()
	var l *log
	var earlier subset
	p.step(func() { l, earlier = p.presentLog(), v.all() })
	k, err := db.Keyspace(p.ctx)
	if err != nil {
		return err
	}
	if k.Name == homeName && l.number > 0 {
		return nil // readers have yet to be switched to the new topic
	}
	editor := edit.Editor{Keyspace: k, Log: broker{l.Open(), p}}
	hide := events.VisibilityChanged{Visibility: events.CreationCenterOnly}
	plan, err := editor.Change(p.ctx, []edit.ID{{UUID: v.id}}, hide, edit.Options{Source: "/clerk"})
	if err != nil {
		return err
	}
	var sent *record
	p.step(func() { sent = p.publishHide(l, v, earlier, slices.Collect(plan.Events())) })
	if sent == nil {
		return nil
	}
	return p.confirmHide(db, plan, sent)
}

// publishHide checks a plan against the records that were there before it was made.
func (p *process) publishHide(l *log, v *vessel, earlier subset, planned []events.Event) *record {
	isEarlier := func(r *record) bool { return slices.Contains(v.records[:earlier.count()], r) }
	if len(planned) == 0 {
		if p.undisturbed() && !v.couldBe(isEarlier, func(state model.Vessel) bool { return state == model.Vessel{} }) {
			p.failf("%s refuses vessel %s, which exists", p.name, v.id)
		}
		return nil
	}
	if l != p.presentLog() || p.killed {
		return nil
	}
	e := model.Event{Type: model.VisibilityChanged, Visibility: model.Restricted, Vessel: v.id, Time: planned[0].Time}
	r := &record{Record: model.Record{Event: e}, value: must(planned[0].MarshalJSON())}
	p.publish(p.partitionOf(e), r)
	if p.undisturbed() && v.state(earlier|1<<(len(v.records)-1)).Visibility == model.Public {
		p.failf("%s dated a hide of vessel %s so that it loses to an earlier record", p.name, v.id)
	}
	return r
}

func (p *process) confirmHide(db *reader.DB, plan *edit.Plan, sent *record) error {
	var receipt events.Receipt
	p.step(func() { receipt = p.receiptOf(sent) })
	receipts := await.Receipts{Topic: receipt.Topic, Reach: plan.Reach}
	receipts.Add(receipt)
	ctx, cancel := context.WithTimeout(p.ctx, time.Minute)
	defer cancel()
	k, err := receipts.Wait(ctx, db)
	if err != nil {
		// To plan again would publish one hide after another.
		return nil //nolint:nilerr // the command fails, and promises nothing
	}
	p.step(func() {
		p.notef(p.name, "has waited for %s", receipt)
		if p.undisturbed() {
			p.confirm(sent)
		}
	})
	_ = plan.Confirm(ctx, k, func(result edit.Result) { // likewise
		p.step(func() {
			v, lost := p.vessel(sent.Vessel), result.Lost != ""
			fits := func(state model.Vessel) bool { return (state.Visibility != model.Restricted) == lost }
			if p.undisturbed() && !v.tampered && !v.couldBe(promisedBefore(time.Now().Add(-time.Second)), fits) {
				p.failf("%s gives %+v", p.name, result)
			}
		})
	})
	return nil
}
