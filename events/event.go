// Package events defines the four vessel events and their form on Kafka:
// CloudEvents 1.0 as JSON, structured or binary.
//
// [Decode] depends on nothing but the record,
// so a replay reads it just as the projector first did.
package events

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
)

// Type is an event's CloudEvents type.
type Type string

// The four types.
const (
	TypeCreated           Type = "vessel.created"
	TypeDepartureRecorded Type = "vessel.departure_recorded"
	TypeVisibilityChanged Type = "vessel.visibility_changed"
	TypeDeleted           Type = "vessel.deleted"
)

// Visibility says which centers may see a vessel.
type Visibility string

// The two visibilities.
const (
	AllCenters         Visibility = "all_centers"
	CreationCenterOnly Visibility = "creation_center_only"
)

// MaxClockLead is how far an event's times may lie after its record's
// timestamp. An event dated further ahead would outrank every later one.
const MaxClockLead = 5 * time.Minute

// Event is one thing that happened to one vessel.
type Event struct {
	ID      string    // unique within Source
	Source  string    // who publishes, such as "/centers/le-havre"
	Subject uuid.UUID // the vessel
	Time    time.Time // decides between events: the later one wins
	Data    Data
	// Extensions are published with the event, and mean nothing to the tables.
	// [Event.UnmarshalJSON] sets them, and [Decode] does not.
	Extensions Extensions
	// Unknown is published as part of the data, and means nothing to the tables.
	// [Event.UnmarshalJSON] sets it. [Decode] sets it only for attributes in a shape that it cannot read.
	Unknown UnknownFields
}

// Data is a [Created], [DepartureRecorded], [VisibilityChanged] or [Deleted].
type Data interface {
	Type() Type
	normalize() (Data, error)
}

// Created creates a vessel, renames it, or brings it back after a deletion.
type Created struct {
	Name           string `json:"name"`
	Category       string `json:"category"`
	CreationCenter string `json:"creation_center"`
	// Visibility defaults to CreationCenterOnly, so a rename that leaves it
	// out hides the vessel.
	Visibility Visibility `json:"visibility"`
	// Attributes belong to this event, so a later Created replaces them all.
	Attributes Attributes `json:"attributes,omitempty"`
}

// ImportIDPrefix starts the ID of each event that "projector import" publishes.
// A later import may change what such an event said, but not what other events said.
const ImportIDPrefix = "projector-import-"

// DepartureRecorded reports that a vessel left a port.
type DepartureRecorded struct {
	Port       string    `json:"port,omitempty"`
	DepartedAt time.Time `json:"departed_at,omitzero"`
	// Correction voids the departure recorded before it, even one that left
	// later. With neither Port nor DepartedAt it says that there was none.
	Correction bool `json:"correction,omitempty"`
}

// VisibilityChanged hides a vessel from other centers or reveals it to them.
type VisibilityChanged struct {
	Visibility Visibility `json:"visibility"`
}

// Deleted removes a vessel from the tables. Its events stay in the topic.
type Deleted struct{}

// Type returns [TypeCreated].
func (Created) Type() Type { return TypeCreated }

// Type returns [TypeDepartureRecorded].
func (DepartureRecorded) Type() Type { return TypeDepartureRecorded }

// Type returns [TypeVisibilityChanged].
func (VisibilityChanged) Type() Type { return TypeVisibilityChanged }

// Type returns [TypeDeleted].
func (Deleted) Type() Type { return TypeDeleted }

// FieldError says which field of an event is at fault, and why.
type FieldError struct {
	Field string
	Cause string
}

func (e *FieldError) Error() string { return e.Field + ": " + e.Cause }

func refuse(field, format string, args ...any) error {
	return &FieldError{Field: field, Cause: fmt.Sprintf(format, args...)}
}

// cause returns what err says, without the name of its field.
func cause(err error) string {
	if fault, ok := errors.AsType[*FieldError](err); ok {
		return fault.Cause
	}
	return err.Error()
}

// Normalize returns the event as the projector will see it: text trimmed and
// in its canonical case, defaults filled in, times cut and in UTC. An invalid
// event gives a [*FieldError].
func (e Event) Normalize() (Event, error) {
	err := e.normalizeEnvelope()
	if err != nil {
		return e, err
	}
	if e.Data == nil {
		return e, refuse("data", "missing")
	}
	e.Extensions, err = e.Extensions.normalize()
	if err != nil {
		return e, err
	}
	e.Data, err = e.Data.normalize()
	return e, err
}

func (e *Event) normalizeEnvelope() (err error) {
	if err := cmp.Or(required("id", e.ID), required("source", e.Source)); err != nil {
		return err
	}
	if e.Subject == uuid.Nil {
		return refuse("subject", "the zero UUID; give the vessel's own")
	}
	e.Time, err = instant("time", e.Time, time.Microsecond)
	return err
}

// CheckClock refuses an event whose times lie more than
// [MaxClockLead] after recorded, the moment that it reaches Kafka.
func (e Event) CheckClock(recorded time.Time) error {
	limit := recorded.Add(MaxClockLead)
	check := func(field string, t time.Time) error {
		if !t.After(limit) {
			return nil
		}
		return refuse(field,
			"%s is more than five minutes after %s, when it was published; check the clock and the time zone",
			t.Format(time.RFC3339), recorded.UTC().Format(time.RFC3339))
	}
	if d, ok := e.Data.(departing); ok {
		if err := check("departed_at", d.departedAt()); err != nil {
			return err
		}
	}
	return check("time", e.Time)
}

// departing matches a DepartureRecorded, or a pointer to one.
type departing interface{ departedAt() time.Time }

func (d DepartureRecorded) departedAt() time.Time { return d.DepartedAt }

func (c Created) normalize() (Data, error) {
	var err error
	if c.Name, err = Name(c.Name); err != nil {
		return nil, err
	}
	if c.Category, err = Category(c.Category); err != nil {
		return nil, err
	}
	if c.CreationCenter, err = Center(c.CreationCenter); err != nil {
		return nil, err
	}
	if c.Visibility, err = visibility(c.Visibility, CreationCenterOnly); err != nil {
		return nil, err
	}
	c.Attributes, err = c.Attributes.normalize()
	return c, err
}

func (d DepartureRecorded) saysNone() bool {
	return d.Correction && d.Port == "" && d.DepartedAt.IsZero()
}

func (d DepartureRecorded) normalize() (Data, error) {
	if d.saysNone() {
		return DepartureRecorded{Correction: true}, nil
	}
	var err error
	if d.Port, err = Port(d.Port); err != nil {
		return nil, err
	}
	d.DepartedAt, err = instant("departed_at", d.DepartedAt, time.Millisecond)
	return d, err
}

func (v VisibilityChanged) normalize() (Data, error) {
	var err error
	v.Visibility, err = visibility(v.Visibility, "")
	return v, err
}

func (Deleted) normalize() (Data, error) { return Deleted{}, nil }
