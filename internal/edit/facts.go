package edit

import (
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/projection"
)

// fact is as much of an event as a vessel's facts keep.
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
