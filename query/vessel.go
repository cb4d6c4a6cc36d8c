package query

import (
	"encoding/json"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Vessel is a vessel as the tables hold it. Equal vessels compare equal with ==.
type Vessel struct {
	UUID           uuid.UUID         `json:"uuid"`
	Name           string            `json:"name"`
	Category       string            `json:"category"`
	Visibility     events.Visibility `json:"visibility"`
	CreationCenter string            `json:"creation_center"`
	// Both are zero, and null in JSON, unless the vessel is cargo and has departed.
	LastDeparturePort string    `json:"last_departure_port"`
	LastDepartureTime time.Time `json:"last_departure_time"`
	// Attributes are those of the latest Created, such as "imo".
	Attributes events.Attributes `json:"attributes"`
}

// Scope is the partition that lists the vessel: _ALL, or its creation center.
func (v Vessel) Scope() string { return projection.Vessel(v).Scope() }

// VisibleTo reports whether that center may see the vessel.
func (v Vessel) VisibleTo(center string) bool {
	return v.Visibility == events.AllCenters || v.CreationCenter == center
}

// Departed reports whether the vessel shows a departure.
func (v Vessel) Departed() bool { return projection.Vessel(v).Departed() }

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
