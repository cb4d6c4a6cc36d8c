package simulation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/model"
	"github.com/vesselprojector/vessel-projector/internal/edit"
	"github.com/vesselprojector/vessel-projector/internal/edit/csvimport"
	"github.com/vesselprojector/vessel-projector/internal/read/reader"
	"github.com/vesselprojector/vessel-projector/projection"
)

// keepRegister has a few clerks run commands against each other, mostly on one vessel.
func (w *world) keepRegister(d dice) {
	busy := pick(d, w.vessels...)
	var clerks sync.WaitGroup
	for i := range 1 + d.IntN(3) {
		own := d.split()
		clerks.Go(func() {
			for range 1 + own.IntN(2) {
				w.sleep(own.upTo(w.storm / 4))
				w.runCommand(own, fmt.Sprint("clerk-", i), pick(own, busy, busy, pick(own, w.vessels...)))
			}
		})
	}
	clerks.Wait()
}

// command is one run of import, rename, set, hide or delete, on one vessel. It is its editor's publisher too.
type command struct {
	*process
	vessel *vessel
	topic  *log
	// stall is how long it stands still between its plan and publishing that.
	stall   time.Duration
	earlier subset // the vessel's records from before it began
	// conceals says that it hides, restricts or deletes, and describes that it renames or sets.
	conceals, describes bool
	sent                []*record
}

func (w *world) runCommand(d dice, name string, v *vessel) {
	row := model.Event{Name: pick(d, names...), Category: pick(d, categories...), Center: pick(d, centers...)}
	row.Visibility = pick(d, model.Restricted, model.Restricted, model.Public)
	if v.secret {
		row.Visibility = model.Restricted
	}
	hide := events.VisibilityChanged{Visibility: events.CreationCenterOnly}
	change := pick[events.Data](d, nil, nil, hide, events.Deleted{}, // nil is an import
		events.Created{Name: row.Name}, events.Created{Category: row.Category})
	allow := []edit.Permission{edit.AllowMove, edit.AllowReveal, edit.AllowOverwrite}[:pick(d, 2, 3, 3)]
	stall := d.upTo(pick(d, 0, time.Second, 2*time.Second))
	w.supervise(name, w.home, func(p *process) error {
		p.readsOnly = true
		c := &command{process: p, vessel: v, stall: stall}
		p.step(func() { c.topic, c.earlier = p.presentLog(), v.all() })
		db := reader.New(p.config.Cluster, homeName, true)
		defer db.Close()
		k, err := db.Keyspace(p.ctx)
		if err != nil || k.Name == homeName && c.topic.number > 0 { // readers have yet to be switched to the new topic
			return err
		}
		ed := edit.Editor{Keyspace: k, Log: broker{c.topic.Open(), p}, Publisher: c, Readers: db, Timeout: time.Minute}
		if change == nil {
			err = c.importRow(ed, row, allow)
		} else {
			err = c.change(ed, change)
		}
		if c.sent != nil || errors.Is(err, edit.ErrNotAsAsked) || errors.Is(err, errTopicMoved) {
			p.step(func() { p.notef(p.name, "gives %v", err) })
			return nil // running it again would publish one event after another
		}
		return err
	})
}

func (c *command) change(ed edit.Editor, change events.Data) error {
	v := c.vessel
	c.describes = change.Type() == events.TypeCreated
	c.conceals = !c.describes
	isEarlier := func(r *record) bool { return slices.Contains(v.records[:c.earlier.count()], r) }
	o := edit.Options{Source: "/clerk"}
	o.Planned = func(n edit.Note) {
		c.step(func() {
			if n.Action == edit.Refused && c.undisturbed() && !v.couldBe(isEarlier, isGone) {
				c.failf("%s refuses vessel %s, which exists: %s", c.name, v.id, n.Detail)
			}
		})
	}
	o.Confirmed = func(r edit.Result) {
		c.step(func() {
			c.confirmSent()
			fits := func(state model.Vessel) bool {
				if change.Type() == events.TypeDeleted {
					return isGone(state) == (r.Outcome == projection.InEffect)
				}
				return c.describes || (state.Visibility == model.Restricted) == (r.Outcome == projection.InEffect)
			}
			if c.undisturbed() && !v.tampered && !v.couldBe(promisedBefore(time.Now().Add(-time.Second)), fits) {
				c.failf("%s gives %+v", c.name, r)
			}
		})
	}
	_, err := ed.Change(c.ctx, []edit.ID{{UUID: v.id}}, change, o)
	return err
}

func (c *command) importRow(ed edit.Editor, row model.Event, allow []edit.Permission) error {
	c.conceals = row.Visibility == model.Restricted
	im := edit.Import{
		CSV: csvimport.Options{Kind: csvimport.Vessels, File: "ships.csv"}, AllowSharedIDs: true,
		Connect: func(context.Context) (edit.Editor, error) { return ed, nil },
	}
	im.Source, im.Allow = "/clerk/ships.csv", allow
	text := fmt.Sprintf("id,name,category,creation_center,visibility\n%s,%s,%s,%s,%s\n",
		c.vessel.id, row.Name, row.Category, row.Center, row.Visibility)
	_, err := im.Run(c.ctx, strings.NewReader(text))
	if err == nil {
		c.step(c.confirmSent)
	}
	return err
}

// confirmSent follows a wait that has returned.
func (c *command) confirmSent() {
	for _, r := range c.sent {
		c.notef(c.name, "has waited for %s", c.receiptOf(r))
		if c.undisturbed() {
			c.confirm(r)
		}
	}
}

var errTopicMoved = errors.New("producers have moved to another topic")

// Publish checks what the command's events do to the records that are there.
func (c *command) Publish(ctx context.Context, batch ...events.Event) (receipts []events.Receipt, err error) {
	if err := c.wait(ctx, c.stall); err != nil {
		return nil, err
	}
	c.step(func() {
		if c.topic != c.presentLog() {
			err = errTopicMoved
			return
		}
		before := c.vessel.all()
		for _, e := range batch {
			r := &record{Record: model.Record{Event: modelEvent(e)}, value: must(e.MarshalJSON()), command: c}
			c.publish(c.partitionOf(r.Event), r)
			c.sent, receipts = append(c.sent, r), append(receipts, c.receiptOf(r))
		}
		if c.undisturbed() {
			c.checkEvents(c.vessel.all() &^ before)
		}
	})
	return receipts, err
}

func (c *command) checkEvents(own subset) {
	v := c.vessel
	if c.conceals && v.state(c.earlier|own).Visibility == model.Public {
		c.failf("%s leaves vessel %s public, although no record has crossed it", c.name, v.id)
	}
	// A producer may date an event as it likes, so only the commands that crossed this one are counted.
	others := c.earlier | v.where(func(r *record) bool { return r.command != nil && r.command != c })
	if slices.ContainsFunc(v.records[c.earlier.count():], func(r *record) bool { return r.command == nil }) {
		return
	}
	was, is := v.state(others), v.state(others|own)
	hiddenByHand := v.state(others&^v.where((*record).isImportsHide)).Visibility == model.Restricted &&
		v.state(others&^v.where((*record).isHide)).Visibility == model.Public
	switch {
	case isGone(was) && !isGone(is) && !isGone(v.state(c.earlier)):
		c.failf("%s brings back vessel %s, which was deleted meanwhile", c.name, v.id)
	case was.Visibility != model.Restricted || is.Visibility != model.Public:
	case c.describes:
		c.failf("%s makes vessel %s public", c.name, v.id)
	case hiddenByHand:
		c.failf("%s undoes a hide of vessel %s that was no import's", c.name, v.id)
	}
}

func isGone(state model.Vessel) bool { return state == model.Vessel{} }

func (r *record) isHide() bool {
	return r.isRefused() || r.Type == model.VisibilityChanged && r.Visibility == model.Restricted
}

func (r *record) isImportsHide() bool {
	return r.isHide() && strings.HasPrefix(r.ID, events.ImportIDPrefix)
}

func modelEvent(e events.Event) model.Event {
	m := model.Event{ID: e.ID, Type: string(e.Data.Type()), Vessel: e.Subject, Time: e.Time}
	switch d := e.Data.(type) {
	case events.Created:
		m.Name, m.Category, m.Center, m.Visibility = d.Name, d.Category, d.CreationCenter, string(d.Visibility)
		if d.Attributes != "" {
			m.Attributes = d.Attributes.Map()
		}
	case events.VisibilityChanged:
		m.Visibility = string(d.Visibility)
	case events.DepartureRecorded:
		m.Port, m.DepartedAt, m.Correction = d.Port, d.DepartedAt, d.Correction
	}
	return m
}
