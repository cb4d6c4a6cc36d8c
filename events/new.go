package events

import (
	"time"

	"github.com/google/uuid"
)

// Source is who publishes, such as "/centers/le-havre". Its methods make events that have a new ID and are dated
// now. They check nothing, because publishing does that.
//
// To change a vessel that others may be changing too, use package register, because a Created that is dated now
// also brings back a vessel that has just been deleted.
type Source string

// Event returns an event with any data.
func (s Source) Event(vessel uuid.UUID, data Data) Event {
	return Event{ID: uuid.NewString(), Source: string(s), Subject: vessel, Time: time.Now(), Data: data}
}

// Create returns a [Created] with no attributes.
func (s Source) Create(vessel uuid.UUID, name, category, center string, visibility Visibility) Event {
	return s.Event(vessel, Created{Name: name, Category: category, CreationCenter: center, Visibility: visibility})
}

// Depart returns a [DepartureRecorded].
func (s Source) Depart(vessel uuid.UUID, port string, at time.Time) Event {
	return s.Event(vessel, DepartureRecorded{Port: port, DepartedAt: at})
}

// Hide returns a [VisibilityChanged] to [CreationCenterOnly].
func (s Source) Hide(vessel uuid.UUID) Event {
	return s.Event(vessel, VisibilityChanged{Visibility: CreationCenterOnly})
}

// Reveal returns a [VisibilityChanged] to [AllCenters].
func (s Source) Reveal(vessel uuid.UUID) Event {
	return s.Event(vessel, VisibilityChanged{Visibility: AllCenters})
}

// Delete returns a [Deleted].
func (s Source) Delete(vessel uuid.UUID) Event { return s.Event(vessel, Deleted{}) }

// At returns the same event, dated at t.
func (e Event) At(t time.Time) Event {
	e.Time = t
	return e
}
