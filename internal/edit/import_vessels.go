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
func (p *importer) create(ctx context.Context, d *draft, row events.Created) error {
	d.Vessel = projection.Vessel{UUID: d.ID.UUID, Name: row.Name, CreationCenter: row.CreationCenter}
	given := row.Visibility
	row.Visibility = cmp.Or(given, events.CreationCenterOnly)
	deleted, at := d.facts.Deleted, p.createdTime(d, row)
	// The hide goes first, and even if the row is left, because any later Created could bring the vessel back.
	if given == events.CreationCenterOnly {
		if _, err := p.restrict(ctx, d); err != nil {
			return err
		}
	}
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
		if err := p.checkZeros(ctx, d); err != nil {
			return err
		}
	}
	before, err := p.view.beforeDeletion(ctx, d.ID, d.facts)
	if err != nil {
		return err
	}
	if center := before.Created.Center; center != "" && center != row.CreationCenter && !p.allows(AllowMove) {
		d.note(Refused, fmt.Sprintf("center: %q to %q", center, row.CreationCenter), AllowMove)
	}
	d.send(row, at)
	if given != events.AllCenters {
		// A row that says nothing of visibility needs a hide only to outrank an old reveal.
		if d.facts.Public() {
			d.hide()
		}
		return nil
	}
	if may, err := p.mayReveal(ctx, d); !may {
		return err
	}
	switch {
	case p.allows(AllowReveal):
		d.undoHide()
	case before.EverCreated && !before.Created.Set():
		d.note(Refused, "it would be public, and the topic no longer shows whether it was", AllowReveal)
	case before.HideStands(), before.EverCreated && !before.Public():
		d.note(Refused, "it was restricted, and would be public", AllowReveal)
	default:
		twin, found, err := p.find(ctx, keyOf(row.Name, row.CreationCenter))
		if found {
			d.note(Refused, "it would be public, with the name and center of the hidden vessel "+twin.String(), AllowReveal)
		}
		return err
	}
	return nil
}

// mayReveal reports whether a file may make the vessel public at all, and notes why not.
func (p *importer) mayReveal(ctx context.Context, d *draft) (bool, error) {
	if !d.facts.HideStands() {
		return true, nil
	}
	own, err := p.view.hiddenByImport(ctx, d.ID, d.facts)
	if !own {
		action := Left
		if !d.existed {
			action = Changed
		}
		d.note(action, "it stays hidden by the hide of "+timeText(d.facts.Hidden.When())+
			` (only "projector reveal" undoes a hide)`)
	}
	return own, err
}

// update plans a row whose vessel exists.
func (p *importer) update(ctx context.Context, d *draft, row events.Created) error {
	if row.Visibility == events.AllCenters {
		if may, err := p.mayReveal(ctx, d); err != nil {
			return err
		} else if !may {
			row.Visibility = ""
		}
	}
	wasPublic := d.facts.Public()
	reveals := row.Visibility == events.AllCenters && !wasPublic
	p.describe(d, row, reveals)
	switch {
	case d.Action == Refused:
	case reveals && !d.createdRestricts():
		d.undoHide()
	case row.Visibility == events.CreationCenterOnly:
		hid, err := p.restrict(ctx, d)
		if hid && wasPublic {
			d.note(Changed, "visibility: public to restricted")
		} else if hid {
			p.rehidden++
		}
		return err
	}
	return nil
}

// describe plans the Created of a row whose vessel exists, if it needs one, and checks the row's permissions.
func (p *importer) describe(d *draft, row events.Created, reveals bool) {
	const revealed = "visibility: restricted to public"
	old := d.current()
	want := overlay(old, d.keepFormerNames(d.keepZeros(row)))
	changes := differences(old, want)
	// If only a hide restricts the vessel, revealing it takes no Created.
	onlyHidden := reveals && !d.createdRestricts()
	if reveals && !onlyHidden {
		changes = append(changes, revealed)
	}
	var needs []Permission
	if reveals && !p.allows(AllowReveal) {
		needs = append(needs, AllowReveal)
	}
	if want.CreationCenter != old.CreationCenter && !p.allows(AllowMove) {
		needs = append(needs, AllowMove)
	}
	dangerous, at := needs != nil, p.createdTime(d, row)
	if changes != nil && !isImported(d.facts.Created) && !p.allows(AllowOverwrite) {
		needs = append(needs, AllowOverwrite)
	}
	switch described := strings.Join(changes, ", "); {
	case dangerous:
		if onlyHidden {
			changes = append(changes, revealed)
		}
		d.note(Refused, strings.Join(changes, ", "), needs...)
		return
	case changes == nil:
	case needs != nil:
		d.note(Left, "a person or a producer last described it, so the file does not change its "+described, needs...)
	case d.wins(want, at):
		d.note(Changed, described)
		d.send(d.rememberName(want), at)
	}
	if onlyHidden {
		d.note(Changed, revealed)
	}
}

// keepZeros drops a row's identifiers that are the vessel's own without their leading zeros.
func (d *draft) keepZeros(row events.Created) events.Created {
	for _, key := range projection.Identifiers {
		had, given := d.Vessel.Attributes.Get(key), row.Attributes.Get(key)
		if given != "" && given != had && given == strings.TrimLeft(had, "0") {
			d.note(Left, fmt.Sprintf("%s: %q stays, as %q has lost its leading zeros", key, had, given))
			row = overlay(row, events.Created{Attributes: events.NewAttributes(map[string]string{key: had})})
		}
	}
	return row
}

func (p *importer) createdTime(d *draft, row events.Created) time.Time {
	return cmp.Or(p.asOf, d.earliestCreated(importTime(p.now), row.CreationCenter))
}

// wins reports whether a Created of that time would stand, and notes why not.
// A Created can lose only if its time was given by --as-of.
func (d *draft) wins(c events.Created, at time.Time) bool {
	if after := d.with(c, at); after.Exists() && after.Created != d.facts.Created {
		return true
	}
	rival := latest(time.Time{}, 0, d.facts.Created.Mark, d.facts.Deleted)
	d.note(Left, "an event dated "+timeText(rival)+" outranks the import (leave out --as-of)")
	return false
}

// restrict hides the vessel, unless it has a hide that will last. A Created that restricts is not enough, because any
// later Created could undo it, even a rename that was planned while the vessel was public. Nor is someone else's hide
// that is still in the topic, because an undo could take it back.
func (p *importer) restrict(ctx context.Context, d *draft) (hid bool, err error) {
	if !d.facts.HideStands() {
		d.hide()
		return true, nil
	}
	own, err := p.view.sentByImport(ctx, d.ID, d.facts.Hidden)
	if err != nil || own || isGone(p.view.partitions, recordOf(d.facts.Hidden)) {
		return false, err
	}
	planned := p.plan.Len()
	d.sendAfter(events.VisibilityChanged{Visibility: events.CreationCenterOnly}, true, d.facts.Hidden)
	if hid = p.plan.Len() > planned; hid {
		p.plan.steps[planned].repeat = true
	}
	return hid, nil
}

func (d *draft) hide() {
	d.send(events.VisibilityChanged{Visibility: events.CreationCenterOnly}, d.after(d.facts.Revealed))
}

// undoHide dates a reveal just after the hide that stands, so that it gives way to any hide that crosses it.
func (d *draft) undoHide() {
	if d.facts.HideStands() {
		d.send(events.VisibilityChanged{Visibility: events.AllCenters}, d.facts.Hidden.When().Add(time.Microsecond))
	}
}

// createdRestricts reports whether the vessel would be restricted even if it had no hide.
func (d *draft) createdRestricts() bool {
	f := d.facts
	f.Hidden = projection.Mark{}
	return !f.Public()
}

// differences describes each field that differs, except the visibility.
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
