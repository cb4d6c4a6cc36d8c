package projection

import (
	"encoding/json"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
)

// cargo is the one category whose departures show.
const cargo = "cargo"

// Vessel is what a row holds. Equal vessels compare equal with ==.
type Vessel struct {
	UUID           uuid.UUID         `json:"uuid"`
	Name           string            `json:"name"`
	Category       string            `json:"category"`
	Visibility     events.Visibility `json:"visibility"`
	CreationCenter string            `json:"creation_center"`
	// Both are zero unless the vessel is cargo and has departed.
	LastDeparturePort string    `json:"last_departure_port"`
	LastDepartureTime time.Time `json:"last_departure_time"`
}

// Vessel returns the vessel that the facts describe, if it exists.
func (f Facts) Vessel(id uuid.UUID) (Vessel, bool) {
	if !f.Exists() {
		return Vessel{}, false
	}
	v := Vessel{
		UUID: id, Name: f.Created.Name, Category: f.Created.Category,
		Visibility: events.CreationCenterOnly, CreationCenter: f.Created.Center,
	}
	if f.Public() {
		v.Visibility = events.AllCenters
	}
	if f.Departure.Set() && v.Category == cargo {
		v.LastDeparturePort, v.LastDepartureTime = f.Departure.Port, time.UnixMilli(f.Departure.At).UTC()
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

// VisibleTo reports whether that center may see the vessel.
func (v Vessel) VisibleTo(center string) bool {
	return v.Visibility == events.AllCenters || v.CreationCenter == center
}

// Departed reports whether the vessel shows a departure.
func (v Vessel) Departed() bool { return v.LastDeparturePort != "" }

// MarshalJSON writes null for the departure of a vessel that shows none.
func (v Vessel) MarshalJSON() ([]byte, error) {
	type columns Vessel
	out := struct {
		columns
		Port *string    `json:"last_departure_port"`
		Time *time.Time `json:"last_departure_time"`
	}{columns: columns(v)}
	if v.Departed() {
		out.Port, out.Time = &v.LastDeparturePort, &v.LastDepartureTime
	}
	return json.Marshal(out)
}
