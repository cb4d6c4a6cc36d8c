// Package model says which rows the tables must hold for a topic's records.
//
// Tests compare the projector with it, so the two share no code. It keeps every
// record, and looks at a vessel's whole history at once.
package model

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
)

// The four types of event.
const (
	Created           = "vessel.created"
	Departed          = "vessel.departure_recorded"
	VisibilityChanged = "vessel.visibility_changed"
	Deleted           = "vessel.deleted"
)

// The two visibilities.
const (
	Public     = "all_centers"
	Restricted = "creation_center_only"
)

// Event is a valid event, its text and times already normalized. Each type
// uses only its own fields.
type Event struct {
	ID     string
	Type   string
	Vessel uuid.UUID
	Time   time.Time

	Name, Category, Center string
	Visibility             string // may be empty in a Created
	Attributes             map[string]string
	Port                   string
	DepartedAt             time.Time
	Correction             bool // which may have no port
}

// Record is an event at its place in the topic.
type Record struct {
	Event
	Partition int32
	Offset    int64
	// Topic counts the topics that came before the record's own. A later topic wins a tie in time.
	Topic int
	// RefusedAt is the record's own timestamp if it is a dead letter, and else zero.
	RefusedAt time.Time
}

// effect returns the event that the record counts as, if any. A refused hide or
// deletion counts as a hide, dated by the record's timestamp.
func (r Record) effect() (Record, bool) {
	if r.RefusedAt.IsZero() {
		return r, true
	}
	conceals := r.Type == Deleted || r.Type == VisibilityChanged && r.Visibility == Restricted
	r.Event = Event{Type: VisibilityChanged, Visibility: Restricted, Vessel: r.Vessel, Time: r.RefusedAt}
	return r, conceals
}

// Vessel is a vessel that exists, as readers see it.
type Vessel struct {
	UUID                   uuid.UUID
	Name, Category, Center string
	Visibility             string // the effective one
	Port                   string // empty if no departure shows
	DepartedAt             time.Time
	Attributes             string // as [AttributeText] gives them
}

// AttributeText returns attributes in a form that compares with ==. It is empty for none.
func AttributeText(attributes map[string]string) string {
	if len(attributes) == 0 {
		return ""
	}
	return fmt.Sprintf("%q", attributes)
}

// VisibleTo reports whether that center may see the vessel.
func (v Vessel) VisibleTo(center string) bool { return v.Visibility == Public || v.Center == center }

// Scope returns the partition in which the vessel is listed.
func (v Vessel) Scope() string {
	if v.Visibility == Public {
		return "_ALL"
	}
	return v.Center
}

// Vessels returns those that exist after the committed records, ordered by
// the bytes of their UUIDs.
func Vessels(records []Record) []Vessel {
	histories := map[uuid.UUID][]Record{}
	for _, r := range records {
		histories[r.Vessel] = append(histories[r.Vessel], r)
	}
	var vessels []Vessel
	for _, history := range histories {
		if v, exists := VesselOf(history); exists {
			vessels = append(vessels, v)
		}
	}
	slices.SortFunc(vessels, func(a, b Vessel) int { return slices.Compare(a.UUID[:], b.UUID[:]) })
	return vessels
}

// VesselOf returns what one vessel's records make of it.
func VesselOf(records []Record) (v Vessel, exists bool) {
	history := make([]Record, 0, len(records))
	for _, r := range records {
		if counted, ok := r.effect(); ok {
			history = append(history, counted)
		}
	}
	slices.SortFunc(history, func(a, b Record) int {
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Offset, b.Offset))
	})
	var created, deleted, hidden, revealed, departure, correction *Record
	for i := range history {
		switch r := &history[i]; {
		case r.Type == Created:
			created = r
		case r.Type == Deleted:
			deleted = r
		case r.Type == VisibilityChanged && r.Visibility == Public:
			revealed = r
		case r.Type == VisibilityChanged:
			hidden = r
		case r.Correction:
			correction = r
		case departure == nil || !r.DepartedAt.Before(departure.DepartedAt):
			departure = r
		}
	}
	if created == nil || !overrides(created, deleted) {
		return Vessel{}, false
	}

	v = Vessel{UUID: created.Vessel, Name: created.Name, Category: created.Category, Center: created.Center, Visibility: Restricted}
	v.Attributes = AttributeText(created.Attributes)
	// A hide wins a tie in time, whatever the offsets.
	unhidden := hidden == nil || revealed != nil && revealed.Time.After(hidden.Time)
	if unhidden && (created.Visibility == Public || overrides(revealed, created)) {
		v.Visibility = Public
	}
	if correction != nil && (!overrides(departure, correction) || correction.Port != "" && correction.DepartedAt.After(departure.DepartedAt)) {
		departure = correction
	}
	if departure != nil && v.Category == "cargo" {
		v.Port, v.DepartedAt = departure.Port, departure.DepartedAt
	}
	return v, true
}

// overrides reports whether there is no b, or a follows it.
func overrides(a, b *Record) bool {
	switch {
	case b == nil:
		return true
	case a == nil:
		return false
	case a.Time.Equal(b.Time) && a.Topic != b.Topic:
		return a.Topic > b.Topic
	case a.Time.Equal(b.Time):
		return a.Partition == b.Partition && a.Offset > b.Offset
	}
	return a.Time.After(b.Time)
}
