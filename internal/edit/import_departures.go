package edit

import (
	"cmp"
	"fmt"
	"slices"
	"time"
	"unique"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/projection"
)

// departure is a row of a file. A correction with no port says that there was none.
type departure struct {
	port       unique.Handle[string]
	at         int64 // milliseconds since 1970
	correction bool
}

func (r departure) data() events.DepartureRecorded {
	return departureOf(projection.Departure{Port: r.port.Value(), At: r.at}, r.correction)
}

func (r departure) is(d projection.Departure) bool {
	return r.port.Value() == d.Port && (d.Port == "" || r.at == d.At)
}

// depart plans a vessel's departures. The vessel's note is about the latest departure.
func (d *draft) depart(rows []departure) {
	slices.SortStableFunc(rows, func(a, b departure) int { return cmp.Compare(a.at, b.at) })
	rows = slices.Compact(rows)
	last := rows[len(rows)-1]
	switch {
	case d.facts.LastDeparture().Set() && last.is(d.facts.LastDeparture()):
	case last.correction:
		d.send(last.data(), d.after(d.facts.Departure.Mark, d.facts.Correction.Mark))
	case !last.is(d.facts.Departure):
		for _, r := range rows {
			at := time.UnixMilli(r.at)
			wins := d.with(r.data(), at).Departure != d.facts.Departure
			if wins && !r.is(d.facts.Departure) {
				d.send(r.data(), at)
			}
		}
	}
	d.explainDeparture(last)
}

// voids reports whether the vessel's correction voids a departure that left later.
func (d *draft) voids(r departure) bool {
	c := d.facts.Correction
	stands := c.Set() && d.facts.LastDeparture() == c
	return stands && (c.Port == "" || r.at > c.At) && !time.UnixMilli(r.at).After(c.When())
}

func (d *draft) explainDeparture(last departure) {
	const correct = " (if the file is right, give --correct)"
	stands := d.facts.LastDeparture()
	switch {
	case !d.existed && d.facts.EverCreated:
		d.note(NoVessel, "the vessel was deleted, and the departure shows only if it returns; "+wayBack(d.ID))
	case !d.existed:
		d.note(NoVessel, "no vessel has this id; check it, or import the vessel, and the departure will show")
	case !last.is(stands) && d.voids(last):
		d.note(Left, "a correction made at "+timeText(stands.When())+" voids it, and says: "+
			describeDeparture(stands)+correct)
	case !last.is(stands):
		d.note(Left, "it has a later departure: "+describeDeparture(stands)+correct)
	case stands.Port != "" && d.Vessel.Category != projection.Cargo:
		d.note(Left, fmt.Sprintf("its category is %q, and only cargo shows departures "+
			`(see "projector set --category", or import the vessels with --cargo)`, d.Vessel.Category))
	case d.sends:
		d.note(Changed, describeDeparture(stands))
	}
}

func describeDeparture(d projection.Departure) string {
	if d.Port == "" {
		return "no departure"
	}
	return fmt.Sprintf("left %s at %s", d.Port, timeText(time.UnixMilli(d.At)))
}
