package main

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/model"
)

// The model is too slow to judge millions of events, so the fleet judges the
// tables, and the model judges the fleet.
func TestFleetAgreesWithTheModel(t *testing.T) {
	f := newFleet(3)
	var records []model.Record
	for c := range f.history(200, 200*eventsPerVessel) {
		e := model.Event{ID: c.event.ID, Type: string(c.event.Data.Type()), Vessel: c.event.Subject, Time: c.event.Time}
		switch d := c.event.Data.(type) {
		case events.Created:
			e.Name, e.Category, e.Center, e.Visibility = d.Name, d.Category, d.CreationCenter, string(d.Visibility)
		case events.DepartureRecorded:
			e.Port, e.DepartedAt = d.Port, d.DepartedAt
		case events.VisibilityChanged:
			e.Visibility = string(d.Visibility)
		}
		records = append(records, model.Record{Event: e, Offset: int64(len(records))})
	}
	want, got := map[uuid.UUID]vessel{}, map[uuid.UUID]vessel{}
	for _, v := range model.Vessels(records) {
		want[v.UUID] = vessel{v.UUID, v.Name, v.Category, v.Visibility, v.Center, v.Port, v.DepartedAt, attributes{}}
	}
	for _, v := range f.vessels {
		got[v.ID] = v
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-model +fleet:\n%s", diff)
	}
}
