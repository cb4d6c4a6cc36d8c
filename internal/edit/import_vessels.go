package edit

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/projection"
)

// create plans a row whose vessel does not exist.
func (p *planner) create(ctx context.Context, d *draft, row events.Created) error {
	d.Vessel = projection.Vessel{UUID: d.ID.UUID, Name: row.Name, CreationCenter: row.CreationCenter}
	row.Visibility = cmp.Or(row.Visibility, events.CreationCenterOnly)
	deleted, at := d.facts.Deleted, p.createdTime(d)
	switch {
	case deleted.Set() && !p.allows(AllowRevive):
		d.note(Left, "it was deleted at "+timeText(deleted.When()), AllowRevive)
		return nil
	case !d.wins(row, at):
		return nil
	case deleted.Set():
		d.note(Changed, "brought back after its deletion")
	default:
		d.note(New, "")
	}
	before, err := p.beforeDeletion(ctx, d)
	if err != nil {
		return err
	}
	if center := before.Created.Center; center != "" && center != row.CreationCenter && !p.allows(AllowMove) {
		d.note(Refused, fmt.Sprintf("center: %q to %q", center, row.CreationCenter), AllowMove)
	}
	d.send(row, at)
	switch {
	case row.Visibility == events.CreationCenterOnly:
		d.restrict()
	case d.facts.HideStands():
		d.note(Changed, hideStands(d.facts), RevealByHand)
	case p.allows(AllowReveal):
	case before.EverCreated && !before.Created.Set():
		d.note(Refused, "it would be public, and the topic no longer shows whether it was", AllowReveal)
	case before.EverCreated && !before.Public():
		d.note(Refused, "it was restricted, and would be public", AllowReveal)
	default:
		twin, found, err := p.findHidden(ctx, row)
		if found {
			d.note(Refused, fmt.Sprintf("it would be public, with the name and center of the hidden vessel %s", twin), AllowReveal)
		}
		return err
	}
	return nil
}

// update plans a row whose vessel exists.
func (p *planner) update(d *draft, row events.Created) {
	f, old := d.facts, d.current()
	if row.Visibility == events.AllCenters && f.HideStands() {
		d.note(Left, hideStands(f), RevealByHand)
		row.Visibility = ""
	}
	want := overlay(old, row)
	changes := differences(old, want)
	reveals := row.Visibility == events.AllCenters && !f.Public()
	if reveals {
		changes = append(changes, "visibility: restricted to public")
	}
	var needs []Remedy
	if reveals && !p.allows(AllowReveal) {
		needs = append(needs, AllowReveal)
	}
	if want.CreationCenter != old.CreationCenter && !p.allows(AllowMove) {
		needs = append(needs, AllowMove)
	}
	dangerous, at := needs != nil, p.createdTime(d)
	if !isImported(f.Created) && !p.allows(AllowOverwrite) {
		needs = append(needs, AllowOverwrite)
	}
	switch described := strings.Join(changes, ", "); {
	case changes == nil:
	case dangerous:
		d.note(Refused, described, needs...)
		return
	case needs != nil:
		d.note(Left, "a person or a producer last described it, so the file does not change its "+described, needs...)
	case d.wins(want, at):
		d.note(Changed, described)
		d.send(want, at)
	}

	if row.Visibility != events.CreationCenterOnly || !f.Public() {
		return
	}
	d.note(Changed, "visibility: public to restricted")
	// Where it is enough, an import restricts by its Created, which a later file can undo.
	if !d.sends && isImported(f.Created) && !d.with(want, at).Public() && !d.tooEarlyFor(at) {
		d.send(want, at)
	}
	d.restrict()
	p.plan.restricted = append(p.plan.restricted, ID{UUID: d.ID.UUID})
}

// HideAgain plans a hide for each vessel that a published import restricted, and
// that a Created sent meanwhile, such as a rename's, has left public.
func (ed Editor) HideAgain(ctx context.Context, imported *Plan) (*Plan, error) {
	if len(imported.restricted) == 0 {
		return &Plan{}, nil
	}
	return ed.planEach(ctx, imported.restricted, Options{Source: imported.source}, nil, func(d *draft) {
		if d.existed && d.facts.Created.Public {
			d.restrict()
		}
	})
}

func (p *planner) createdTime(d *draft) time.Time {
	return cmp.Or(p.AsOf, d.earliestCreated(importTime(p.now)))
}

// wins reports whether a Created of that time would stand, and notes why not.
// Only a time that was asked for can lose.
func (d *draft) wins(c events.Created, at time.Time) bool {
	if after := d.with(c, at); after.Exists() && after.Created != d.facts.Created {
		return true
	}
	rival := latest(time.Time{}, 0, d.facts.Created.Mark, d.facts.Deleted)
	d.note(Left, "an event dated "+timeText(rival)+" outranks the import", DateLater)
	return false
}

// restrict hides the vessel, if it would still be public.
func (d *draft) restrict() {
	if d.facts.Public() {
		d.send(events.VisibilityChanged{Visibility: events.CreationCenterOnly}, d.after(d.facts.Revealed))
	}
}

func hideStands(f projection.Facts) string {
	return "it stays hidden by the hide of " + timeText(f.Hidden.When())
}

// differences describes them, all but the visibility.
func differences(old, want events.Created) (all []string) {
	compare := func(field, from, to string) {
		switch from {
		case to:
		case "":
			all = append(all, fmt.Sprintf("%s: %q added", field, to))
		default:
			all = append(all, fmt.Sprintf("%s: %q to %q", field, from, to))
		}
	}
	compare("name", old.Name, want.Name)
	compare("category", old.Category, want.Category)
	compare("center", old.CreationCenter, want.CreationCenter)
	if old.Attributes != want.Attributes {
		had := old.Attributes.Map()
		for key, value := range want.Attributes.All() {
			compare(key, had[key], value)
		}
	}
	return all
}
