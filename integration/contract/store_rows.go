package contract

import (
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

var byUUID = []projection.Key{{Table: projection.ByUUID}}

// departedVessel has a row in every table.
func departedVessel() projection.Vessel {
	return projection.Vessel{
		UUID: uuid.New(), Name: "Ada", Category: "cargo", Visibility: events.AllCenters, CreationCenter: "oslo",
		LastDeparturePort: "NOOSL", LastDepartureTime: time.Now().UTC().Truncate(time.Millisecond),
	}
}

func (s storeSuite) write(p projection.Plan) {
	s.t.Helper()
	p.ID = p.Vessel.UUID
	names := p.CutNames()
	s.must(s.Rows.WriteIndex(s.ctx, []projection.Plan{names}))
	batches, err := s.Rows.Write(s.ctx, []projection.Plan{p})
	s.must(err)
	s.equal("logged batches", len(batches), min(1, len(p.Puts)+len(p.Deletes)))
}

func (s storeSuite) row(id uuid.UUID, key projection.Key) (store.Row, bool) {
	s.t.Helper()
	row, found, err := s.Rows.Row(s.ctx, id, key)
	s.must(err)
	return row, found
}

// expectRow takes a write time of 0 for no row.
func (s storeSuite) expectRow(what string, v projection.Vessel, written int64) {
	s.t.Helper()
	id, want := v.UUID, map[uuid.UUID]projection.Vessel{v.UUID: v}
	if written == 0 {
		v, want = projection.Vessel{UUID: id}, nil
	}
	row, found := s.row(id, byUUID[0])
	s.equal(what, row, store.Row{Key: byUUID[0], Vessel: v, Written: written})
	s.equal(what+", found", found, written != 0)
	got, err := s.Rows.Vessels(s.ctx, []uuid.UUID{id})
	s.must(err)
	s.equal(what+", as Q2", got, want)
}

func (s storeSuite) scanRows() (all []store.Row) {
	for table := range projection.ByDeparturePort + 1 {
		for page, err := range s.Rows.Scan(s.ctx, table) {
			s.must(err)
			all = append(all, page...)
		}
	}
	return all
}

func (s storeSuite) stamps() {
	v := departedVessel()
	renamed := v
	renamed.Name = "Zoe"
	s.write(projection.Plan{Vessel: v, Stamp: 10})
	s.expectRow("an empty plan", v, 0)
	s.write(projection.Plan{Vessel: v, Stamp: 10, Puts: byUUID})
	s.write(projection.Plan{Vessel: renamed, Stamp: 9, Puts: byUUID})
	s.write(projection.Plan{Vessel: v, Stamp: 9, Deletes: byUUID})
	s.expectRow("late writes lose", v, 10)
	s.write(projection.Plan{Vessel: v, Stamp: 10, Deletes: byUUID})
	s.expectRow("a delete wins a tie", v, 0)
	s.write(projection.Plan{Vessel: v, Stamp: 10, Puts: byUUID})
	s.expectRow("a delete wins a tie that it came first to", v, 0)
	s.write(projection.Plan{Vessel: renamed, Stamp: 11, Puts: byUUID})
	s.expectRow("a greater stamp wins", renamed, 11)
}

func (s storeSuite) nulls() {
	departed := departedVessel()
	v := departed
	v.LastDeparturePort, v.LastDepartureTime = "", time.Time{}
	s.write(projection.Plan{Vessel: v, Stamp: 11, Puts: byUUID, SkipNulls: true})
	s.expectRow("no departure", v, 11)
	s.write(projection.Plan{Vessel: departed, Stamp: 10, Puts: byUUID})
	s.expectRow("skipped nulls hide no late departure", departed, 11)
	s.write(projection.Plan{Vessel: v, Stamp: 12, Puts: byUUID})
	s.expectRow("nulls clear a departure", v, 12)
	s.write(projection.Plan{Vessel: departed, Stamp: 13, Puts: byUUID})
	s.write(projection.Plan{Vessel: v, Stamp: 14, Deletes: byUUID})
	s.write(projection.Plan{Vessel: v, Stamp: 15, Puts: byUUID, SkipNulls: true})
	s.expectRow("a delete clears a departure", v, 15)
}

func (s storeSuite) everyTable() {
	v := departedVessel()
	scanned := func() (keys []projection.Key) {
		for _, row := range s.scanRows() {
			if row.Vessel.UUID == v.UUID {
				keys = append(keys, row.Key)
			}
		}
		return keys
	}
	keys := s.Keys(v)
	s.write(projection.Plan{Vessel: v, Stamp: 10, Puts: slices.Clone(keys)})
	s.equal("scanned keys", scanned(), keys)
	for _, key := range keys {
		want := store.Row{Key: key, Vessel: v, Written: 10}
		if key.Table == projection.ByName {
			want = store.Row{Key: key, Vessel: projection.Vessel{UUID: v.UUID}}
		}
		got, found := s.row(v.UUID, key)
		s.equal("a row of "+key.Table.String(), []any{got, found}, []any{want, true})
	}
	s.write(projection.Plan{Vessel: v, Stamp: 11, Deletes: keys})
	s.equal("scanned keys after deleting", scanned(), []projection.Key{})
}

func (s storeSuite) expiry() {
	v := departedVessel()
	departure := projection.Key{Table: projection.ByDeparturePort, Text: v.LastDeparturePort, At: v.LastDepartureTime.UnixMilli()}
	keys := []projection.Key{departure, byUUID[0]}
	s.write(projection.Plan{Vessel: v, Stamp: 10, Puts: keys, TTL: 5000})
	if row, _ := s.row(v.UUID, departure); row.TTL < 4000 || row.TTL > 5000 {
		s.t.Errorf("a TTL of 5000 s reads as %d s", row.TTL)
	}
	s.write(projection.Plan{Vessel: v, Stamp: 11, Puts: keys, TTL: 1})
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		if _, found := s.row(v.UUID, departure); !found {
			break
		}
		if time.Now().After(deadline) {
			s.t.Fatal("a departure's row outlives its TTL")
		}
	}
	s.expectRow("only the departure's own row expires", v, 11)
}
