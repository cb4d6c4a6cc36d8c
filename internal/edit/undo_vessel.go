package edit

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/projection"
)

// planVessel plans the events that make a vessel as it would be.
func (u *undoer) planVessel(ctx context.Context, d *draft) error {
	p := u.pastOf(d.ID.UUID)
	if !p.chosen {
		u.leave(d, "it has none of the chosen events")
		return nil
	}
	kept := p.kept.Unpack()
	want := kept.Merge(u.unread(d.facts))
	describedSince := want.Exists() && p.wrongAt != 0 && p.describedAt >= p.wrongAt
	// A description may say all_centers only because the vessel was wrongly public then. So an undo's hide stays,
	// unless it may only have restated a restriction that is chosen now.
	byUndos := p.byUndos.Unpack()
	if byUndos.HideStands() && want.Exists() && p.describedAt >= p.undoSince && (p.undoneBefore || !p.restricts) {
		want = want.Merge(projection.Facts{Hidden: byUndos.Hidden})
	}
	goal := d.begin(d.ID, want)
	if !d.existed {
		d.Vessel = goal.Vessel
	}
	if u.restsOnAbsence(d.facts, want, kept) {
		lost, err := d.view.hasLostEvents(ctx)
		if err != nil {
			return err
		}
		if lost || d.facts.EverCreated && !p.created {
			d.hideIf(d.existed && d.facts.Public() && (!goal.existed || !want.Public()), want)
			u.leave(d, "its earlier events have left the topic, so it is not known how it would be")
			return nil
		}
	}
	reveals := goal.existed &&
		(!d.existed || !d.facts.Public() && (want.Public() || goal.Vessel.CreationCenter != d.Vessel.CreationCenter))
	if putOff := d.restore(goal); putOff {
		u.revealAt, p.due = latest(u.revealAt, time.Millisecond, d.facts.Hidden), true
	}
	// Until its time, a wrong reveal beats the hides that producers send. So the vessel is planned again then.
	if wrong := d.facts.Revealed; want.Public() && wrong != want.Revealed && wrong.When().After(d.now) && !d.tooEarlyFor(wrong.When()) {
		u.revealAt, p.due = latest(u.revealAt, time.Millisecond, wrong), true
	}
	if !d.sends && !p.undoneBefore {
		d.leaveTrace(want)
	}
	if describedSince {
		d.note(Left, "someone else has described it since, which stays and may repeat the mistake")
	}
	switch {
	case d.Action == Refused: // an event could not be dated
		u.leave(d, "")
	case reveals && !d.allows(AllowReveal):
		d.note(Refused, "it would show to a center that cannot see it now", AllowReveal)
	}
	return nil
}

// leaveTrace is for a vessel that stays as it is, because another event says what a chosen one did. That other
// event is sent again at its own time, which changes nothing. If it is undone next, the chosen one then stays undone.
func (d *draft) leaveTrace(want projection.Facts) {
	now := factsIn(d.facts)
	for _, f := range factsIn(want) {
		if !slices.ContainsFunc(now, func(o fact) bool { return o.Mark == f.Mark }) {
			d.send(f.data, f.When())
			return
		}
	}
}

func (u *undoer) leave(d *draft, reason string) {
	d.note(Left, reason)
	d.Action = Left
	u.unfinished.add(d.ID)
}

// restsOnAbsence reports whether want would be wrong if the topic had lost some of the vessel's events. The journal
// keeps the latest event of each kind, so the only doubt is about a kind whose latest event is undone. A kept
// event settles that doubt, because it is later than any that is lost.
func (u *undoer) restsOnAbsence(now, want, kept projection.Facts) bool {
	description := now.Created.Mark != want.Created.Mark || !now.Exists() && now.Deleted != want.Deleted
	// A reveal that was sent again can be older than a hide that is lost.
	visibility := now.Hidden != want.Hidden && kept.Revealed.When().UnixMilli() < u.firstRecorded
	if !want.Public() {
		visibility = now.Revealed != want.Revealed && !kept.Restriction().Set() && !kept.Revealed.Set()
	}
	return description && !kept.Created.Set() && !kept.Deleted.Set() || visibility ||
		now.LastDeparture() != want.LastDeparture() && !kept.LastDeparture().Set()
}

// restore plans the events that make the vessel like goal. The hide comes first and the reveal last, so that the
// vessel shows nowhere that it should not if only some are published. All but the hide are dated as early as wins,
// so that they give way to events that cross them.
//
// A reveal that is dated ahead would beat the hides that are sent until then. So it is put off.
func (d *draft) restore(goal *draft) (putOff bool) {
	want, created := goal.facts, goal.current()
	createdAt := d.earliestCreated(time.Time{}, created.CreationCenter)
	changes, describes := d.descriptionChanges(goal)
	// A wrong reveal may be later than the Created, and so make even a restricted one public.
	shown := d.existed && d.facts.Public() || describes && d.with(created, createdAt).Public()
	d.hideIf(shown && goal.existed && !want.Public(), want)
	if was, left := d.facts.LastDeparture(), want.LastDeparture(); was.Port != left.Port || was.At != left.At {
		at := latest(time.Time{}, time.Microsecond, d.facts.Departure.Mark, d.facts.Correction.Mark)
		d.take(departureOf(left, true), at, "departure: "+describeDeparture(left))
	}
	if !goal.existed {
		if d.existed {
			d.take(events.Deleted{}, latest(time.Time{}, time.Millisecond, d.facts.Created.Mark), "deleted")
		}
		return false
	}
	if describes {
		d.asImport = isImported(want.Created) // so that imports may go on changing it
		d.take(created, createdAt, changes)
	}
	if !want.Public() || !d.facts.HideStands() || d.Action == Refused {
		return false
	}
	at := d.facts.Hidden.When().Add(time.Microsecond)
	if at.After(d.now) && !d.tooEarlyFor(at) {
		d.note(Changed, "revealed after "+timeText(at)+", the time of its hide")
		return true
	}
	d.take(events.VisibilityChanged{Visibility: events.AllCenters}, at, "revealed")
	return false
}

// descriptionChanges reports whether the vessel needs goal's Created again, and says what that changes.
func (d *draft) descriptionChanges(goal *draft) (changes string, needed bool) {
	if !d.existed {
		return "brought back", goal.existed
	}
	var all []string
	if d.facts.Created.Mark != goal.facts.Created.Mark {
		all = differences(d.current(), goal.current())
		for key, value := range d.Vessel.Attributes.All() {
			if goal.Vessel.Attributes.Get(key) == "" {
				all = append(all, fmt.Sprintf("%s: %q removed", key, value))
			}
		}
	}
	switch {
	case goal.facts.Public() && d.createdRestricts():
		all = append(all, "described as public")
	case goal.createdRestricts() && d.facts.Created.Public: // or the next rename would say all_centers too
		all = append(all, "described as restricted")
	}
	return strings.Join(all, ", "), goal.existed && all != nil
}

// hideIf hides the vessel if it would show wrongly. A hide that stands in want is restored even for a vessel
// that does not exist, because any Created could bring it back.
func (d *draft) hideIf(showsWrongly bool, want projection.Facts) {
	if showsWrongly || want.HideStands() && !d.facts.HideStands() {
		d.take(events.VisibilityChanged{Visibility: events.CreationCenterOnly}, d.after(d.facts.Revealed), "hidden")
	}
}

// take sends an event and notes why, unless an earlier event of the vessel could not be sent.
func (d *draft) take(data events.Data, at time.Time, reason string) {
	if d.Action != Refused {
		d.note(Changed, reason)
		d.send(data, at)
	}
}
