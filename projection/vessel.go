package projection

import (
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
)

// Cargo is the one category whose departures show.
const Cargo = "cargo"

// Identifiers are the attributes that tell one vessel from all others.
var Identifiers = [...]string{"imo", "mmsi", "callsign"}

// FormerNames is the attribute that lists a vessel's earlier names, the newest
// first, with BetweenNames between them.
const (
	FormerNames  = "former_names"
	BetweenNames = "; "
)

// Vessel is what a row holds. Equal vessels compare equal with ==.
type Vessel struct {
	UUID           uuid.UUID
	Name           string
	Category       string
	Visibility     events.Visibility
	CreationCenter string
	// Both are zero unless the vessel is cargo and has departed.
	LastDeparturePort string
	LastDepartureTime time.Time
	Attributes        events.Attributes
}

// Vessel returns the vessel that the facts describe, if it exists.
func (f Facts) Vessel(id uuid.UUID) (Vessel, bool) {
	if !f.Exists() {
		return Vessel{}, false
	}
	v := Vessel{
		UUID: id, Name: f.Created.Name, Category: f.Created.Category,
		Visibility: events.CreationCenterOnly, CreationCenter: f.Created.Center, Attributes: f.Created.Attributes,
	}
	if f.Public() {
		v.Visibility = events.AllCenters
	}
	if d := f.LastDeparture(); d.Port != "" && v.Category == Cargo {
		v.LastDeparturePort, v.LastDepartureTime = d.Port, time.UnixMilli(d.At).UTC()
	}
	return v, true
}

// Scope is the partition that lists the vessel: _ALL, or its creation center.
func (v Vessel) Scope() string {
	if v.Visibility == events.AllCenters {
		return events.PublicScope
	}
	return v.CreationCenter
}

// Departed reports whether the vessel shows a departure.
func (v Vessel) Departed() bool { return v.LastDeparturePort != "" }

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
		shown = exists && v.Name == c.Name && v.Category == c.Category && v.CreationCenter == c.Center &&
			v.Attributes == c.Attributes && public == c.Public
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
