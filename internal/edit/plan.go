package edit

import (
	"crypto/sha256"
	"encoding/hex"
	"iter"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/read/await"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Action is what a plan does about a vessel.
type Action string

// The actions.
const (
	New      Action = "new"
	Same     Action = "same"
	Changed  Action = "changed"
	Left     Action = "left"      // the vessel will not show all that is asked
	NoVessel Action = "no_vessel" // the departures will show once the vessel exists
	Refused  Action = "refused"   // so nothing of the plan may be published
	Missing  Action = "missing"   // the file lacks the vessel, and nothing is done
)

// Permission lets a plan do something that is dangerous.
type Permission string

// The values of --allow.
const (
	AllowReveal    Permission = "reveal"
	AllowMove      Permission = "move"
	AllowRevive    Permission = "revive"
	AllowOverwrite Permission = "overwrite"
)

func allowFlags(all []Permission) string {
	var flags []string
	for _, permission := range all {
		flags = append(flags, "--allow "+string(permission))
	}
	return strings.Join(flags, " ")
}

// Note says what a plan does about one vessel, and why.
type Note struct {
	ID     ID
	Action Action
	// Vessel is as it is now or, if it does not exist, as the file has it.
	Vessel projection.Vessel
	// Detail says what is done, what is not, and what it would take to do that.
	Detail string
	// Invalid means that the vessel is refused because it would break a limit of an event.
	Invalid bool
}

// Plan is the events to publish, and what is left undone.
type Plan struct {
	Counts map[Action]int // of vessels
	// Unsent counts the vessels that get no event, by what the tables will show.
	Unsent Outcomes
	// Reach is how far each partition must be projected for the tables to show the events that the plan counted on.
	Reach map[int]int64

	source, idPrefix string
	steps            []step
}

// step is one event.
type step struct {
	vessel uuid.UUID
	facts  projection.PackedFacts
	repeat bool // an import's hide that repeats someone else's
}

// Len returns the number of events.
func (p *Plan) Len() int { return len(p.steps) }

// Events yields the events in the order to publish. They are normalized, and an event's ID depends only on what it says.
func (p *Plan) Events() iter.Seq[events.Event] {
	return func(yield func(events.Event) bool) {
		for _, s := range p.steps {
			sum := sha256.Sum256(append(s.vessel[:], s.facts...))
			facts := s.facts.Unpack()
			fact := factsIn(facts)[0]
			prefix := p.idPrefix
			if s.repeat {
				prefix = repeatIDPrefix
			} else if facts.Created.Imported {
				prefix = events.ImportIDPrefix + prefix
			}
			e := events.Event{
				ID: prefix + hex.EncodeToString(sum[:16]), Source: p.source,
				Subject: s.vessel, Time: fact.When(), Data: fact.data,
			}
			if !yield(e) {
				return
			}
		}
	}
}

func (p *Plan) outgoing() *outgoing {
	return &outgoing{
		total: p.Len(), receipts: await.Receipts{Reach: p.Reach}, intents: await.Intents{AnyVisibility: true},
		events: func(yield func(events.Event, error) bool) {
			p.Events()(func(e events.Event) bool { return yield(e, nil) })
		},
	}
}

// fact is the part of an event that a vessel's facts keep.
type fact struct {
	projection.Mark
	data events.Data
}

// factsIn returns the events that f holds.
func factsIn(f projection.Facts) (all []fact) {
	if f.Created.Set() {
		all = append(all, fact{f.Created.Mark, createdOf(f.Created)})
	}
	if f.Deleted.Set() {
		all = append(all, fact{f.Deleted, events.Deleted{}})
	}
	if f.Hidden.Set() {
		all = append(all, fact{f.Hidden, events.VisibilityChanged{Visibility: events.CreationCenterOnly}})
	}
	if f.Revealed.Set() {
		all = append(all, fact{f.Revealed, events.VisibilityChanged{Visibility: events.AllCenters}})
	}
	if f.Departure.Set() {
		all = append(all, fact{f.Departure.Mark, departureOf(f.Departure, false)})
	}
	if f.Correction.Set() {
		all = append(all, fact{f.Correction.Mark, departureOf(f.Correction, true)})
	}
	return all
}

func createdOf(c projection.Creation) events.Created {
	created := events.Created{
		Name: c.Name, Category: c.Category, CreationCenter: c.Center,
		Visibility: events.CreationCenterOnly, Attributes: c.Attributes,
	}
	if c.Public {
		created.Visibility = events.AllCenters
	}
	return created
}

func departureOf(d projection.Departure, correction bool) events.DepartureRecorded {
	data := events.DepartureRecorded{Port: d.Port, Correction: correction}
	if d.Port != "" {
		data.DepartedAt = time.UnixMilli(d.At).UTC()
	}
	return data
}
