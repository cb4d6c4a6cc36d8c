package events_test

import (
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
)

func ExampleSource() {
	const havre = events.Source("/centers/le-havre")
	ship, noon := uuid.New(), time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)
	for _, e := range []events.Event{
		havre.Create(ship, "Belle Étoile", "Cargo", "le-havre", events.AllCenters),
		havre.Depart(ship, "frleh", noon),
		havre.Hide(ship),
		havre.Reveal(ship),
		havre.Delete(ship),
	} {
		e, err := e.At(noon).Normalize()
		fmt.Println(e.Time.Format(time.Kitchen), e.Data.Type(), e.Data, err)
	}
	// Output:
	// 12:00PM vessel.created {Belle Étoile cargo le-havre all_centers {}} <nil>
	// 12:00PM vessel.departure_recorded {FRLEH 2026-03-01 12:00:00 +0000 UTC false} <nil>
	// 12:00PM vessel.visibility_changed {creation_center_only} <nil>
	// 12:00PM vessel.visibility_changed {all_centers} <nil>
	// 12:00PM vessel.deleted {} <nil>
}
