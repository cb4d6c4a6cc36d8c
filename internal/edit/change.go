package edit

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/read/await"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Result is what the tables show of a vessel after a person's change.
type Result struct {
	// Vessel has only its UUID and its last name if it is gone.
	Vessel  projection.Vessel
	Outcome projection.Outcome
	Receipt events.Receipt
	// Fault says why the vessel is not as asked. It is empty if it is.
	Fault string
}

// Setting returns the change that sets a category, a center and attributes. What is nil stays as it is, and an
// attribute with no value is removed.
func Setting(category, center *string, attributes map[string]string) (change events.Created, err error) {
	if category != nil {
		if change.Category, err = events.Category(*category); err != nil {
			return change, err
		}
	}
	if center != nil {
		if change.CreationCenter, err = events.Center(*center); err != nil {
			return change, err
		}
	}
	normal := map[string]string{}
	for key, value := range attributes {
		key, err := events.AttributeKey(key)
		if value = strings.TrimSpace(value); err == nil && value != "" {
			value, err = events.AttributeValue(value)
		}
		if err != nil {
			return change, err
		}
		normal[key] = value
	}
	change.Attributes = events.NewAttributes(normal)
	return change, nil
}

// Change makes a person's change: it plans one event for each vessel, publishes them, waits, and tells
// [Options.Confirmed] what the tables show. If any vessel is refused, it publishes nothing.
//
// The change is a VisibilityChanged, a Deleted, or a Created with only the name, category, center or attributes
// to set. All else about a vessel stays, except that a name that is replaced joins its former names.
//
// If there is an [Options.Say], it then names the twins that the change makes, or that go on showing. That reads every
// vessel, so it comes last, and delays no hide.
func (ed Editor) Change(ctx context.Context, ids []ID, change events.Data, o Options) (*Plan, error) {
	var vessels idSet
	for _, id := range ids {
		vessels.add(id)
	}
	twins := newTwinSearch(&vessels, change.Type() != events.TypeCreated)
	planned := twins.add
	if o.Say == nil || change == (events.VisibilityChanged{Visibility: events.AllCenters}) {
		planned = func(*draft) {}
	}
	o = o.withDefaults()
	plan, before, err := ed.planChange(ctx, &vessels, change, o, planned)
	if err != nil {
		return nil, NothingPublished(err)
	}
	if ed.Publisher == nil {
		return plan, twins.run(ctx, o, ed.eachVessel)
	}
	receipts := make([]events.Receipt, 0, plan.Len())
	o.Published = func(_ events.Event, r events.Receipt) { receipts = append(receipts, r) }
	var failed faults
	out := plan.outgoing()
	err = ed.send(ctx, o, out, func(k *store.Readable) error {
		var revived map[uuid.UUID]bool
		describes := change.Type() == events.TypeCreated
		if describes {
			if revived, err = findRevived(ctx, k, plan, before); err != nil {
				return err
			}
		}
		i := -1 // each vessel has one step, and they are confirmed in order
		return out.intents.Confirm(ctx, k, func(shown await.Result) {
			i++
			r := Result{Vessel: shown.Vessel, Outcome: shown.Outcome, Receipt: receipts[i]}
			if gone := r.Vessel.Name == ""; gone && change.Type() != events.TypeVisibilityChanged {
				r.Vessel.Name = before[i].name
				if describes {
					r.Outcome = projection.NoVessel
				}
			}
			if r.Fault = faultOf(r, revived[r.Vessel.UUID]); r.Fault != "" {
				failed.add("%s: %s", r.Vessel.UUID, r.Fault)
			}
			o.Confirmed(r)
		})
	})
	if err != nil {
		return plan, err
	}
	answer := failed.answer(o, "vessels are not as asked")
	if err := twins.run(ctx, o, ed.eachVessel); err != nil && answer == nil {
		return plan, fmt.Errorf("the change was made, but: %w", err)
	}
	return plan, answer
}

// lastCreated is the Created that a vessel had when its change was planned.
type lastCreated struct {
	projection.Mark
	name string
}

// planChange also returns, for each step, the Created that its vessel had before.
func (ed Editor) planChange(
	ctx context.Context, vessels *idSet, change events.Data, o Options, planned func(*draft),
) (*Plan, []lastCreated, error) {
	v, err := ed.view(ctx, vessels, false)
	if err != nil {
		return nil, nil, err
	}
	p := newPlanner(o, v, ed.Keyspace.Now())
	if c, ok := change.(events.Created); ok && c.CreationCenter != "" {
		p.centers[c.CreationCenter] = false
	}
	var refused faults
	before := make([]lastCreated, 0, len(vessels.ids))
	err = v.read(ctx, vessels.ids, func(id ID, f projection.Facts) error {
		d := p.begin(id, f)
		d.change(change)
		p.end(d)
		planned(d)
		if d.Action == Refused {
			refused.add("%s: %s", id.Describe(), d.Detail)
		}
		before = append(before, lastCreated{f.Created.Mark, strings.Clone(f.Created.Name)})
		return nil
	})
	if err == nil {
		err = p.sayNewCenters(ctx)
	}
	if err == nil {
		err = refused.answer(o, "vessels cannot be changed")
	}
	return p.plan, before, err
}

func (d *draft) change(change events.Data) {
	f := d.facts
	switch {
	case !f.EverCreated:
		d.note(Refused, "no such vessel")
		return
	case !d.existed && change.Type() != events.TypeDeleted:
		d.note(Refused, "it was deleted; "+wayBack(d.ID))
		return
	}
	d.note(Changed, "")
	switch change := change.(type) {
	case events.Created:
		d.send(d.rememberName(overlay(d.current(), change)), d.earliestCreated(afterImports, change.CreationCenter))
	case events.Deleted:
		d.sendAfter(change, !d.existed, f.Created.Mark)
	case events.VisibilityChanged:
		if change.Visibility == events.AllCenters {
			d.sendAfter(change, f.Public(), f.Hidden, f.Restriction())
		} else {
			d.sendAfter(change, !f.Public(), f.Revealed)
		}
	}
}

// wayBack says how to bring back a deleted vessel. Only the topic knows who deleted it, and when that was recorded.
func wayBack(id ID) string {
	return fmt.Sprintf(`to bring it back, run "projector undo --source WHO --since WHEN --allow reveal %s" with what `+
		`"projector history %[1]s" shows, or import it with --allow revive`, id)
}

// sendAfter sends an event dated after its rivals, the events that it must overrule. If that is too far in the
// future and the vessel is already as asked, it is dated now instead.
func (d *draft) sendAfter(data events.Data, asAsked bool, rivals ...projection.Mark) {
	at := d.after(rivals...)
	if asAsked && d.tooEarlyFor(at) {
		at = d.now
	}
	d.send(data, at)
}

// findRevived returns the vessels whose new Created undid a deletion that was published at the same time. This
// happens only if the deletion is dated before the earliest time at which the Created could win.
func findRevived(ctx context.Context, k *store.Readable, plan *Plan, before []lastCreated) (map[uuid.UUID]bool, error) {
	ids := make([]ID, plan.Len())
	for i, s := range plan.steps {
		ids[i].UUID = s.vessel
	}
	revived, i := map[uuid.UUID]bool{}, -1
	return revived, (&view{editor: Editor{Keyspace: k}}).read(ctx, ids, func(id ID, now projection.Facts) error {
		i++
		ours := now.Exists() && now.Created.Time == plan.steps[i].facts.Unpack().Created.Time
		if ours && !before[i].Follows(now.Deleted) {
			revived[id.UUID] = true
		}
		return nil
	})
}

func faultOf(r Result, revived bool) string {
	switch {
	case revived:
		return `a backdated deletion crossed the change, and lost; repeat it with "projector delete"`
	case r.Outcome == projection.InEffect:
		return ""
	case r.Outcome == projection.NoVessel:
		return "it was deleted meanwhile; " + wayBack(ID{UUID: r.Vessel.UUID})
	}
	return `a later event arrived meanwhile; "projector history" says whose, and running this again overrules it`
}

// afterImports is the earliest time of a person's Created. In write formats 1 and 2, an earlier time is the only sign
// that a Created came from an import.
var afterImports = time.Date(2000, time.February, 1, 0, 0, 0, 0, time.UTC)

func isImported(c projection.Creation) bool { return c.Imported || c.When().Before(afterImports) }

// importTime is the earliest time of an import's Created. It maps the years 2025 to 2100 onto the last days of
// January 2000. So even an offline import wins over earlier imports, and loses to every other event.
func importTime(now time.Time) time.Time {
	const slower = 2500 // imports 2.5 ms apart differ by the microsecond that a time keeps
	first := time.Date(2000, time.January, 21, 0, 0, 0, 0, time.UTC)
	elapsed := now.Sub(time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC))
	return first.Add(max(0, elapsed) / slower).Truncate(time.Microsecond)
}
