package exhaustive

import (
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/projection"
)

const writers = 3

var (
	writerNames = [writers]string{"A", "B", "zombie"}
	vesselID    = uuid.MustParse("0b5e7c1e-8f4a-4f0e-9d57-3c1f6f0a2b11")
)

// event is what one writer has to write.
type event struct {
	name    string
	facts   projection.Facts
	rewrite bool
}

func (e event) String() string { return e.name }

func at(second int64, name string, data events.Data) event {
	return event{name: name, facts: projection.FactsOf(events.Event{Time: time.Unix(second, 0), Data: data}, 0, second)}
}

// The events, in the order of their times.
var (
	create = at(1, "create", events.Created{
		Name: "Al", Category: "cargo", CreationCenter: "oslo", Visibility: events.AllCenters,
	})
	depart = at(2, "depart", events.DepartureRecorded{Port: "NOOSL", DepartedAt: time.Unix(2, 0)})
	tag    = at(3, "add an IMO number", events.Created{
		Name: "Al", Category: "cargo", CreationCenter: "oslo", Visibility: events.AllCenters,
		Attributes: events.NewAttributes(map[string]string{"imo": "9074729"}),
	})
	departAgain = at(4, "depart again", events.DepartureRecorded{Port: "FRBES", DepartedAt: time.Unix(4, 0)})
	hide        = at(5, "hide", events.VisibilityChanged{Visibility: events.CreationCenterOnly})
	remove      = at(6, "delete", events.Deleted{})
	rename      = at(7, "rename", events.Created{
		Name: "Bo", Category: "cargo", CreationCenter: "oslo", Visibility: events.AllCenters,
	})
	reveal   = at(8, "reveal", events.VisibilityChanged{Visibility: events.AllCenters})
	correct  = at(9, "void the departure", events.DepartureRecorded{Correction: true})
	handOver = at(10, "hand over", events.Created{
		Name: "Al", Category: "tug", CreationCenter: "brest", Visibility: events.CreationCenterOnly,
	})
	replay = event{name: "replay", facts: create.facts, rewrite: true}
)

func merge(all ...event) (f projection.Facts) {
	for _, e := range all {
		f = f.Merge(e.facts)
	}
	return f
}

// scenario is what the vessel has been through, and what each writer has to write.
// The zombie has lost its partition, and goes on with an event that it had read.
type scenario struct {
	past   []event
	events [writers]event
}

func (s scenario) String() string {
	return fmt.Sprintf("after %q, A has %q, B %q and the zombie %q", s.past, s.events[0], s.events[1], s.events[2])
}

// scenarios move the vessel's rows in every table, and set and clear each kind of cell.
var scenarios = []scenario{
	{[]event{create}, [writers]event{hide, rename, depart}},
	{[]event{create, depart}, [writers]event{remove, rename, departAgain}},
	{nil, [writers]event{create, hide, depart}},
	{[]event{create}, [writers]event{correct, tag, depart}},
	{[]event{create, hide}, [writers]event{reveal, handOver, tag}},
	{[]event{create, depart}, [writers]event{hide, replay, hide}},
}

// everyScenario gives the writers each choice of events, after each of four pasts.
func everyScenario() (all []scenario) {
	choices := []event{create, depart, tag, departAgain, hide, remove, rename, reveal, correct, handOver, replay}
	for _, past := range [][]event{nil, {create}, {create, depart, tag}, {create, hide}} {
		for i, a := range choices {
			for _, b := range choices[i:] {
				for _, zombie := range choices {
					all = append(all, scenario{past, [writers]event{a, b, zombie}})
				}
			}
		}
	}
	return all
}
