package edit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/projection"
)

// planner makes a [Plan], one vessel after another: begin gives a vessel's draft, and end adds it to the plan.
type planner struct {
	Options
	plan *Plan
	view *view
	now  time.Time
	// centers has each center that the plan gives a vessel. Its value is true once an existing vessel is seen there.
	centers map[string]bool
	needed  map[Permission]bool // the permissions that would lift the refusals
	digest  digest
}

func newPlanner(o Options, v *view, now time.Time) *planner {
	return &planner{
		Options: o, view: v, now: now, centers: map[string]bool{}, needed: map[Permission]bool{},
		digest: digest{counts: map[string]int{}},
		plan:   &Plan{Counts: map[Action]int{}, Reach: v.reach, source: o.Source},
	}
}

// draft is the plan for one vessel.
type draft struct {
	Note
	*planner
	// facts are the vessel's, with the events that are planned so far.
	facts   projection.Facts
	existed bool
	sends   bool
	// asImport makes a Created count as an import's, whatever the plan is.
	asImport bool
}

func (p *planner) begin(id ID, f projection.Facts) *draft {
	d := &draft{Note: Note{ID: id, Action: Same}, planner: p, facts: f}
	d.Vessel, d.existed = f.Vessel(id.UUID)
	if seen, given := p.centers[d.Vessel.CreationCenter]; given && !seen {
		p.centers[strings.Clone(d.Vessel.CreationCenter)] = true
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

// refusal returns an [ErrNotAsAsked] if the plan may not be published.
func (p *planner) refusal() error {
	if p.plan.Counts[Refused] == 0 {
		return nil
	}
	advice := "correct the file or the flags"
	if len(p.needed) > 0 {
		advice += ", or if that is meant, give " + allowFlags(slices.Sorted(maps.Keys(p.needed)))
	}
	return fault.Errorf(ErrNotAsAsked, "%d refused vessels stop the import; %s", p.plan.Counts[Refused], advice)
}

func (p *planner) allows(permission Permission) bool { return slices.Contains(p.Allow, permission) }

// actionRank decides which action a vessel is counted under, if it has several.
var actionRank = []Action{Same, Left, NoVessel, Changed, New, Refused}

// note records an action and its reason, which may be empty. The reason names the permissions that are missing.
func (d *draft) note(action Action, reason string, needs ...Permission) {
	if slices.Index(actionRank, action) > slices.Index(actionRank, d.Action) {
		d.Action = action
	}
	if needs != nil {
		reason += " (needs " + allowFlags(needs) + ")"
	}
	for _, permission := range needs {
		if action == Refused && permission != AllowOverwrite { // without overwrite, a vessel is only left
			d.needed[permission] = true
		}
	}
	if d.Detail != "" && reason != "" {
		d.Detail += "; "
	}
	d.Detail += reason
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
		d.Invalid = true
		d.note(Refused, err.Error())
	case d.tooEarlyFor(at):
		d.note(Refused, fmt.Sprintf("it has an event dated %s, and none that follows that is accepted before %s",
			timeText(at), timeText(at.Add(time.Second-events.MaxClockLead))))
	default:
		if d.asImport {
			e.ID = events.ImportIDPrefix
		}
		d.facts, d.sends = d.with(e.Data, e.Time), true
		d.plan.steps = append(d.plan.steps, step{vessel: e.Subject, facts: projection.FactsOf(e, 0, 0).Pack()})
	}
}

func (d *draft) tooEarlyFor(at time.Time) bool { return at.After(d.now.Add(events.MaxClockLead)) }

func timeText(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// after returns now, or just after the latest rival if that is later. It adds a millisecond, where a rename adds
// a microsecond, so that the event also follows a rename that crosses it.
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
// A Created also states the visibility, and undoes an earlier deletion. Because it is dated this early, it loses to
// any other event that crosses it, however late that event arrives.
func (d *draft) earliestCreated(floor time.Time, center string) time.Time {
	// A rename that crosses a move states the old center, and must lose. A deletion must still win.
	if d.existed && center != "" && center != d.Vessel.CreationCenter {
		const step = time.Millisecond / 2
		return latest(afterImports.Add(step), step, d.facts.Created.Mark, d.facts.Deleted)
	}
	return latest(floor, time.Microsecond, d.facts.Created.Mark, d.facts.Deleted)
}

// current returns a Created that would leave the vessel as it is.
func (d *draft) current() events.Created {
	c := createdOf(d.facts.Created)
	c.Visibility = d.Vessel.Visibility
	// A hide keeps the vessel hidden whatever the Created says, so a public Created can stay public. The exception
	// is a hide from an earlier topic, which a replay of this topic alone would not see.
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
