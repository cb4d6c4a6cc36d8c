package edit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Options say who edits, and how far an import may go.
type Options struct {
	Source string
	// Report, if set, is told of each vessel as it is planned.
	Report func(Note)

	// The rest are for imports.
	Allow []Remedy
	// AsOf, if set, is the time of the Created events, in place of the earliest that wins.
	AsOf time.Time
	// FindMissing also reports the vessels of the file's centers that the file lacks.
	// If IDKind is set, that is only those with an id of this kind.
	FindMissing bool
	IDKind      string
}

// planner makes a [Plan], one vessel after another.
type planner struct {
	Options
	plan *Plan
	view *view // nil if there are taken to be no vessels
	now  time.Time
	// centers has each center that the plan gives a vessel, and true once an existing vessel is seen there.
	centers map[string]bool
	hidden  map[nameKey]uuid.UUID // read when first needed
	// newIDs finds the file's new vessels by [zerosKey].
	newIDs map[nameKey]int32
}

func newPlanner(o Options, v *view, now func() time.Time) *planner {
	p := &planner{Options: o, view: v, now: now(), centers: map[string]bool{}, newIDs: map[nameKey]int32{}}
	p.plan = &Plan{Counts: map[Action]int{}, Now: now, source: o.Source}
	if v != nil {
		p.plan.Reach = v.reach
	}
	return p
}

// draft is the plan for one vessel.
type draft struct {
	Note
	plan *Plan
	now  time.Time
	// facts are the vessel's, with the events that are planned so far.
	facts   projection.Facts
	existed bool
	sends   bool
}

func (p *planner) begin(id ID, f projection.Facts) *draft {
	d := &draft{Note: Note{ID: id, Action: Same}, plan: p.plan, now: p.now, facts: f}
	d.Vessel, d.existed = f.Vessel(id.UUID)
	if center := d.Vessel.CreationCenter; d.existed && !p.centers[center] {
		if _, given := p.centers[center]; given {
			p.centers[strings.Clone(center)] = true
		}
	}
	return d
}

func (p *planner) end(d *draft) {
	p.report(d.Note)
	switch {
	case d.sends:
	case d.Action == Same:
		p.plan.Unsent[projection.InEffect]++
	case d.Action == NoVessel:
		p.plan.Unsent[projection.NoVessel]++
	default:
		p.plan.Unsent[projection.Overruled]++
	}
}

func (p *planner) report(n Note) {
	p.plan.Counts[n.Action]++
	if p.Report != nil {
		p.Report(n)
	}
}

func (p *planner) finish(ctx context.Context) (*Plan, error) {
	if p.plan.Counts[Refused] > 0 {
		p.plan.steps, p.plan.replaced = nil, nil
	}
	return p.plan, p.findNewCenters(ctx)
}

func (p *planner) allows(r Remedy) bool { return slices.Contains(p.Allow, r) }

// actionRank decides which action a vessel is counted under, if it has several.
var actionRank = []Action{Same, Left, NoVessel, Changed, New, Refused}

// note adds a reason for an action, unless that is empty.
func (d *draft) note(action Action, reason string, remedies ...Remedy) {
	if slices.Index(actionRank, action) > slices.Index(actionRank, d.Action) {
		d.Action = action
	}
	if reason != "" {
		d.Reasons = append(d.Reasons, Reason{reason, remedies})
	}
}

// beyondEveryOffset puts a planned event after all that the topic has.
const beyondEveryOffset = 1 << 46

// with returns the vessel's facts as they would be after one more event.
func (d *draft) with(data events.Data, at time.Time) projection.Facts {
	// The partition decides only between equal times. An event goes where the vessel's others went.
	partition := d.facts.Created.Partition
	if data.Type() == events.TypeDepartureRecorded {
		partition = d.facts.Departure.Partition
	}
	offset := beyondEveryOffset + int64(len(d.plan.steps))
	return d.facts.Merge(projection.FactsOf(events.Event{Time: at, Data: data}, int(partition), offset))
}

// send adds an event to the plan, or refuses the vessel if the projector would refuse the event.
func (d *draft) send(data events.Data, at time.Time) {
	e, err := events.Event{ID: "planned", Source: d.plan.source, Subject: d.ID.UUID, Time: at, Data: data}.Normalize()
	switch {
	case err != nil:
		d.note(Refused, err.Error())
	case d.tooEarlyFor(at):
		d.note(Refused, fmt.Sprintf("it has an event dated %s, and none that follows that is accepted before %s",
			timeText(at), timeText(at.Add(time.Second-events.MaxClockLead))))
	default:
		d.facts, d.sends = d.with(e.Data, e.Time), true
		d.plan.steps = append(d.plan.steps, step{vessel: e.Subject, facts: string(projection.FactsOf(e, 0, 0).Encode())})
	}
}

func (d *draft) tooEarlyFor(at time.Time) bool { return at.After(d.now.Add(events.MaxClockLead)) }

func timeText(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// after returns now, or just after the latest rival if that is later. It steps by a
// millisecond, so that it also follows a rename sent meanwhile, which steps by a microsecond.
func (d *draft) after(rivals ...projection.Mark) time.Time {
	return latest(d.now, time.Millisecond, rivals...)
}

func latest(at time.Time, step time.Duration, rivals ...projection.Mark) time.Time {
	for _, rival := range rivals {
		if next := rival.When().Add(step); rival.Set() && next.After(at) {
			at = next
		}
	}
	return at
}

// earliestCreated returns the first time from floor on at which a Created wins.
//
// A Created also states the visibility, and undoes an earlier deletion. Dated
// this early, it gives way to whatever else happens, however late that arrives.
func (d *draft) earliestCreated(floor time.Time) time.Time {
	return latest(floor, time.Microsecond, d.facts.Created.Mark, d.facts.Deleted)
}

// current returns a Created that would leave the vessel as it is.
func (d *draft) current() events.Created {
	c := createdOf(d.facts.Created)
	c.Visibility = d.Vessel.Visibility
	// A hide keeps the vessel hidden whatever this says, so the Created can stay public.
	// But a replay of this topic alone would not see a hide from an earlier topic.
	if era, _ := d.facts.Hidden.Origin(); d.facts.Created.Public && era == 0 {
		c.Visibility = events.AllCenters
	}
	return c
}

// overlay returns c with the fields and attributes that change gives. An
// attribute with no value is removed.
func overlay(c, change events.Created) events.Created {
	c.Name = cmp.Or(change.Name, c.Name)
	c.Category = cmp.Or(change.Category, c.Category)
	c.CreationCenter = cmp.Or(change.CreationCenter, c.CreationCenter)
	c.Visibility = cmp.Or(change.Visibility, c.Visibility)
	if change.Attributes != "" && change.Attributes != c.Attributes {
		all := c.Attributes.Map()
		maps.Insert(all, change.Attributes.All())
		maps.DeleteFunc(all, func(_, value string) bool { return value == "" })
		c.Attributes = events.NewAttributes(all)
	}
	return c
}
