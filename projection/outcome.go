package projection

import (
	"github.com/vesselprojector/vessel-projector/events"
)

// Outcome is what has become of a projected event.
type Outcome uint8

// The outcomes.
const (
	InEffect  Outcome = iota // the tables show what it said
	Overruled                // another event decides
	NoVessel                 // it waits for a Created
)

// Outcome compares the facts of one event with its vessel's row, if it has one.
func (f Facts) Outcome(v Vessel, exists bool) Outcome {
	public := v.Visibility == events.AllCenters
	var shown bool
	switch c, d := f.Created, f.LastDeparture(); {
	case f.Deleted.Set():
		shown = !exists
	case c.Set():
		shown = exists && v.Name == c.Name && v.Category == c.Category && v.CreationCenter == c.Center && v.Attributes == c.Attributes && public == c.Public
	case !exists:
		return NoVessel
	case d.Set():
		shown = v.LastDeparturePort == d.Port && (d.Port == "" || v.LastDepartureTime.UnixMilli() == d.At)
	default:
		shown = public == f.Revealed.Set()
	}
	if !shown {
		return Overruled
	}
	return InEffect
}

// Restriction returns the mark of the one event that the facts are of, if that
// hides its vessel.
func (f Facts) Restriction() Mark {
	if f.Created.Set() && !f.Created.Public {
		return f.Created.Mark
	}
	return f.Hidden
}
