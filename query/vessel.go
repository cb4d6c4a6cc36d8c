package query

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"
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

// MarshalJSON writes null for the departure of a vessel that shows none. It does not use reflection, because a
// server spends most of a read from memory here.
func (v Vessel) MarshalJSON() ([]byte, error) {
	b := make([]byte, 0, 320+len(v.Attributes))
	b = appendString(b, `{"uuid":`, v.UUID.String())
	b = appendString(b, `,"name":`, v.Name)
	b = appendString(b, `,"category":`, v.Category)
	b = appendString(b, `,"visibility":`, string(v.Visibility))
	b = appendString(b, `,"creation_center":`, v.CreationCenter)
	if v.Departed() {
		b = appendString(b, `,"last_departure_port":`, v.LastDeparturePort)
		b = appendString(b, `,"last_departure_time":`, v.LastDepartureTime.Format(time.RFC3339Nano))
	} else {
		b = append(b, `,"last_departure_port":null,"last_departure_time":null`...)
	}
	b = append(b, `,"attributes":{`...)
	comma := ""
	for key, value := range v.Attributes.All() {
		b = appendString(appendString(b, comma, key), ":", value)
		comma = ","
	}
	return append(b, "}}"...), nil
}

func appendString(b []byte, before, s string) []byte {
	b, _ = jsontext.AppendQuote(append(b, before...), s) // it fails only to say that it replaced invalid UTF-8
	return b
}
