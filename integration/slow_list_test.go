package integration_test

import (
	"iter"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
)

func TestASlowListOutlastsASwitchAndARetire(t *testing.T) {
	blue := harness.New(t).Create(1)
	ships := make([]model.Event, 600)
	for i := range ships {
		ships[i] = blue.Traffic.Cargo("Ship", model.Public)
	}
	blue.Topic.Send(ships...)
	blue.OK("replay")
	green, _ := blue.Rebuild()

	db := blue.Reader()
	list, stopList := iter.Pull2(db.Center("brest").List().All(t.Context()))
	defer stopList()
	scan, stopScan := iter.Pull2(db.Unrestricted().List().All(t.Context()))
	defer stopScan()
	first, err, _ := list()
	if _, scanErr, _ := scan(); err != nil || scanErr != nil {
		t.Fatal(err, scanErr)
	}

	blue.OK("switch", green.Keyspace)
	left := map[uuid.UUID]bool{}
	var hides []model.Event
	for i, ship := range ships {
		switch {
		case ship.Vessel == first.UUID:
		case i%2 == 0:
			hides = append(hides, blue.Traffic.Hide(ship))
		default:
			left[ship.Vessel] = true
		}
	}
	blue.Topic.Send(hides...)
	green.CatchUp()
	blue.OK("retire", blue.Keyspace)

	for v, err, more := list(); more; v, err, more = list() {
		if err != nil || !left[v.UUID] {
			t.Fatalf("the list went on with %+v, %v", v, err)
		}
		delete(left, v.UUID)
	}
	if len(left) > 0 {
		t.Errorf("the list lacks %d vessels", len(left))
	}
	if _, err, _ := scan(); err == nil || !strings.Contains(err.Error(), "not complete") {
		t.Errorf("the scan went on with %v", err)
	}
}
