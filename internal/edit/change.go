package edit

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Change plans a person's change: one event for each vessel, dated so that it
// wins. An id that comes again is passed over.
//
// The change is a VisibilityChanged, a Deleted, or a Created with only the
// name, category, center or attributes to set. All else about a vessel stays.
func (ed Editor) Change(ctx context.Context, ids []ID, change events.Data, o Options) (*Plan, error) {
	var centers []string
	if c, ok := change.(events.Created); ok && c.CreationCenter != "" {
		centers = append(centers, c.CreationCenter)
	}
	return ed.planEach(ctx, ids, o, centers, func(d *draft) { d.change(change) })
}

// planEach plans some vessels, which may be given those centers.
func (ed Editor) planEach(ctx context.Context, ids []ID, o Options, centers []string, plan func(*draft)) (*Plan, error) {
	index, distinct := make(map[uuid.UUID]int32, len(ids)), make([]ID, 0, len(ids))
	for _, id := range ids {
		if _, again := index[id.UUID]; !again {
			index[id.UUID] = int32(len(distinct))
			distinct = append(distinct, id)
		}
	}
	v, err := ed.view(ctx, index, false)
	if err != nil {
		return nil, err
	}
	p := newPlanner(o, v, ed.Keyspace.Now)
	p.plan.steps = make([]step, 0, len(distinct))
	for _, center := range centers {
		p.centers[center] = false
	}
	err = v.read(ctx, uuidsOf(distinct), func(id uuid.UUID, f projection.Facts) error {
		d := p.begin(distinct[index[id]], f)
		plan(d)
		p.end(d)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return p.finish(ctx)
}

func (d *draft) change(change events.Data) {
	f := d.facts
	switch {
	case !f.EverCreated:
		d.note(Refused, "no such vessel")
		return
	case !d.existed && change.Type() != events.TypeDeleted:
		d.note(Refused, "it was deleted")
		return
	}
	d.note(Changed, "")
	switch change := change.(type) {
	case events.Created:
		d.send(overlay(d.current(), change), d.earliestCreated(afterImports))
	case events.Deleted:
		d.sendAfter(change, !d.existed, f.Created.Mark)
	case events.VisibilityChanged:
		if change.Visibility == events.AllCenters {
			d.sendAfter(change, f.Public(), f.Hidden, f.Restriction())
		} else {
			d.sendAfter(change, !f.Public(), f.Revealed)
		}
		return
	}
	if d.sends {
		d.plan.replaced = append(d.plan.replaced, string(projection.Facts{Created: f.Created}.Encode()))
	}
}

// sendAfter sends an event dated after its rivals, the events that it must overrule. If that
// is too far in the future and the vessel is already as asked, it is dated now instead.
func (d *draft) sendAfter(data events.Data, asAsked bool, rivals ...projection.Mark) {
	at := d.after(rivals...)
	if asAsked && d.tooEarlyFor(at) {
		at = d.now
	}
	d.send(data, at)
}

// afterImports is the earliest time of a person's Created. Earlier releases
// marked an import only by dating it before this.
var afterImports = time.Date(2000, time.February, 1, 0, 0, 0, 0, time.UTC)

func isImported(c projection.Creation) bool { return c.Imported || c.When().Before(afterImports) }

// importTime is the earliest time of an import's Created. It maps the years
// 2025 to 2100 onto the last days of January 2000. So even an import that could
// not see the vessels follows the earlier ones, and no other event.
func importTime(now time.Time) time.Time {
	const slower = 2500 // imports 2.5 ms apart differ by the microsecond that a time keeps
	first := time.Date(2000, time.January, 21, 0, 0, 0, 0, time.UTC)
	elapsed := now.Sub(time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC))
	return first.Add(max(0, elapsed) / slower).Truncate(time.Microsecond)
}
