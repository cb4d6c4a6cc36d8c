package reader_test

import (
	"testing"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/read/reader"
	"github.com/vesselprojector/vessel-projector/query/querytest"
)

func TestASampleFindsACentersVesselsAtABoundedCost(t *testing.T) {
	const source = events.Source("/test")
	for fleet, ofTypo := range map[int]reader.CenterSample{900: {Public: 901, Whole: true}, 2500: {Public: 2000}} {
		all := []events.Event{source.Create(uuid.New(), "Ada", "tug", "brest", events.CreationCenterOnly)}
		for i := range fleet + 1 {
			center := "oslo"
			if i == 850 {
				center = "bergen"
			}
			id := uuid.UUID{0: 1, 14: byte(i >> 8), 15: byte(i)}
			all = append(all, source.Create(id, "Bo", "tug", center, events.AllCenters))
		}
		db := reader.Of(querytest.New(t, all...))
		for _, center := range []string{"oslo", "bergen", "brest"} {
			if got, err := db.SampleCenter(t.Context(), center); err != nil || !got.Found {
				t.Errorf("%s among %d: got %+v, %v", center, fleet, got, err)
			}
		}
		if got, err := db.SampleCenter(t.Context(), "Oslo"); err != nil || got != ofTypo {
			t.Errorf("a typo among %d: got %+v, %v", fleet, got, err)
		}
	}
}
