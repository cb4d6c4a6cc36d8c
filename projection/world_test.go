package projection

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
)

var testVessel = uuid.MustParse("0b5e7c1e-8f4a-4f0e-9d57-3c1f6f0a2b11")

// world is one vessel's rows and journal under Cassandra's rule: the greater
// stamp wins, whatever the order of arrival, and a delete wins a tie.
type world struct {
	layout Layout

	rows       map[Key]stamped
	departures map[Key]stamped // a row's two departure cells, which a put may leave alone
	deleted    map[Key]int64

	state   Facts
	stamp   int64
	pending []Announcement
	tokens  uint64
}

type stamped struct {
	vessel Vessel
	stamp  int64
}

func newWorld(indexing Indexing) *world {
	return &world{layout: Layout{Indexing: indexing}, rows: map[Key]stamped{}, departures: map[Key]stamped{}, deleted: map[Key]int64{}}
}

func (w *world) begin(write *Write, clock int64) Announcement {
	w.tokens++
	write.Begin(time.UnixMicro(clock), w.tokens)
	return write.Announcement()
}

func (w *world) record(e Announcement) {
	if e.ID.Stamp > w.stamp && !slices.Contains(w.pending, e) {
		w.pending = append(w.pending, e)
	}
}

func (w *world) decide(write *Write) (Plan, bool) {
	return write.Decide(Journal{w.state, w.stamp, slices.Clone(w.pending)}, w.layout, time.Time{})
}

// plan takes a writer through steps 1 to 3, with nobody else moving.
func (w *world) plan(write *Write, clock int64) Plan {
	for {
		w.record(w.begin(write, clock))
		if p, ok := w.decide(write); ok {
			return p
		}
	}
}

func (w *world) project(p Plan) {
	for _, key := range p.Puts {
		v := p.Vessel
		if key.Table == ByName {
			v = Vessel{}
		}
		if p.Stamp > w.rows[key].stamp {
			w.rows[key] = stamped{v, p.Stamp}
		}
		if (v.Departed() || !p.SkipNulls) && p.Stamp > w.departures[key].stamp {
			w.departures[key] = stamped{v, p.Stamp}
		}
	}
	for _, key := range p.Deletes {
		w.deleted[key] = max(w.deleted[key], p.Stamp)
	}
}

func (w *world) settle(p Plan) {
	if p.Stamp > w.stamp {
		w.state, w.stamp = p.State, p.Stamp
	}
	w.pending = slices.DeleteFunc(w.pending, func(e Announcement) bool { return e.ID.Stamp <= p.Stamp })
}

func (w *world) write(facts Facts, clock int64) Plan {
	p := w.plan(&Write{Vessel: testVessel, Facts: facts}, clock)
	w.project(p)
	w.settle(p)
	return p
}

func (w *world) live() map[Key]Vessel {
	live := map[Key]Vessel{}
	for key, row := range w.rows {
		var cells Vessel
		if d := w.departures[key]; d.stamp > w.deleted[key] {
			cells = d.vessel
		}
		if row.stamp > w.deleted[key] {
			row.vessel.LastDeparturePort, row.vessel.LastDepartureTime = cells.LastDeparturePort, cells.LastDepartureTime
			live[key] = row.vessel
		}
	}
	return live
}

// check compares the rows with those that facts give.
func (w *world) check(facts Facts) error {
	live := w.live()
	if want, exists := facts.Vessel(testVessel); exists {
		for _, key := range w.layout.Keys(want) {
			if got, ok := live[key]; !ok {
				return fmt.Errorf("missing row in %s (%s)", key.Table, key)
			} else if key.Table != ByName && got != want {
				return fmt.Errorf("different row in %s (%s): %+v, not %+v", key.Table, key, got, want)
			}
			delete(live, key)
		}
	}
	if stray := slices.Collect(maps.Keys(live)); len(stray) > 0 {
		return fmt.Errorf("stray row in %s (%s)", stray[0].Table, stray[0])
	}
	return nil
}

// at returns the facts of an event at that second, and that place in the topic.
func at(second, partition int, offset int64, data events.Data) Facts {
	return FactsOf(events.Event{Time: time.Unix(int64(second), 0), Data: data}, partition, offset)
}

func created(name string, visibility events.Visibility) events.Created {
	return events.Created{Name: name, Category: "cargo", CreationCenter: "oslo", Visibility: visibility}
}

var (
	hide   = events.VisibilityChanged{Visibility: events.CreationCenterOnly}
	reveal = events.VisibilityChanged{Visibility: events.AllCenters}
)

// randomFacts draws from few values, so that ties and repeats are common.
func randomFacts(pick func(n int) int, offset int64) Facts {
	one := func(values ...string) string { return values[pick(len(values))] }
	var data events.Data
	switch pick(8) {
	case 0, 1, 2:
		data = events.Created{
			Name: one("Ada", "Adam", "Bø"), Category: one("cargo", "cargo", "ferry"), CreationCenter: one("oslo", "brest"),
			Visibility: events.Visibility(one("all_centers", "all_centers", "creation_center_only")),
		}
	case 3, 4:
		data = events.DepartureRecorded{Port: one("NOOSL", "FRBES"), DepartedAt: time.Unix(int64(1+pick(3)), 0), Correction: pick(4) == 0}
		if pick(8) == 0 {
			data = events.DepartureRecorded{Correction: true}
		}
	case 5:
		data = hide
	case 6:
		data = reveal
	default:
		data = events.Deleted{}
	}
	return at(1+pick(4), pick(2), offset, data)
}

func mergeAll(all ...Facts) Facts {
	var merged Facts
	for _, f := range all {
		merged = merged.Merge(f)
	}
	return merged
}
