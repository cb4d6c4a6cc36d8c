package verify_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/simulation"
	"github.com/vesselprojector/vessel-projector/integration/twin"
	"github.com/vesselprojector/vessel-projector/internal/operate/verify"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/write/pipeline"
	"github.com/vesselprojector/vessel-projector/projection"
)

func TestSimulation(t *testing.T) { simulation.Check(t, 2_000_000, 40) }

var byUUID = []projection.Key{{Table: projection.ByUUID}}

func run(t *testing.T, s *simulation.Site, repair bool, changes ...func(*verify.Options)) (found verify.Summary, drifts []string, err error) {
	options := verify.Options{
		Keyspace: s.Keyspace(), Topic: s.Config.Topic, Rate: 1000,
		Report: func(d verify.Drift) {
			drifts = append(drifts, fmt.Sprintf("%s %s exposes=%t", d.Kind, d.Table, d.Exposes))
		},
	}
	if repair {
		options.Repair = pipeline.Repairer(s.Config)
	}
	for _, change := range changes {
		change(&options)
	}
	found, err = verify.Run(t.Context(), options)
	return found, drifts, err
}

// secret projects a hidden vessel that has departed, and returns a plan for tampering with it.
func secret(t *testing.T, s *simulation.Site) projection.Plan {
	id := s.Cargo("Ada", events.CreationCenterOnly)
	s.Send(id, 0, events.DepartureRecorded{Port: "NOOSL", DepartedAt: time.Now()})
	s.Replay()
	rows, err := s.Keyspace().Rows.Vessels(t.Context(), []uuid.UUID{id})
	s.Must(err)
	return projection.Plan{ID: id, Vessel: rows[id], Stamp: time.Now().Add(time.Hour).UnixMicro()}
}

func tamper(t *testing.T, s *simulation.Site, p projection.Plan) {
	_, err := s.Keyspace().Rows.Write(t.Context(), []projection.Plan{p})
	s.Must(err)
}

func TestDriftIsNamedAndMended(t *testing.T) {
	for want, damage := range map[string]func(*projection.Plan){
		"missing vessels_by_uuid exposes=false":  func(p *projection.Plan) { p.Deletes = byUUID },
		"different vessels_by_uuid exposes=true": func(p *projection.Plan) { p.Puts, p.Vessel.Visibility = byUUID, events.AllCenters },
		"stray vessels_by_name exposes=true": func(p *projection.Plan) {
			p.Puts = []projection.Key{{Table: projection.ByName, Scope: events.PublicScope, Text: "ada"}}
		},
		"different vessels_by_departure_port exposes=false": func(p *projection.Plan) {
			p.Puts, p.TTL = []projection.Key{{Table: projection.ByDeparturePort, Text: "NOOSL", At: p.Vessel.LastDepartureTime.UnixMilli()}}, 600
		},
	} {
		t.Run(want, func(t *testing.T) {
			simulation.Script(t, func(t *testing.T, s *simulation.Site) {
				p := secret(t, s)
				damage(&p)
				tamper(t, s, p)
				inspected := func() (wrong int) {
					in, err := verify.Inspect(t.Context(), s.Keyspace(), p.ID)
					s.Must(err)
					return len(slices.DeleteFunc(in.Rows, func(r verify.InspectedRow) bool { return r.Drift == "" }))
				}
				if found, drifts, err := run(t, s, false); err != nil || !slices.Equal(drifts, []string{want}) || found.Unrepaired != 1 || inspected() != 1 {
					t.Errorf("before: %+v, %q, %v", found, drifts, err)
				}
				if found, _, err := run(t, s, true); err != nil || found.Drifted != 1 || found.Unrepaired != 0 {
					t.Errorf("the repair: %+v, %v", found, err)
				}
				if _, drifts, err := run(t, s, false); err != nil || len(drifts) > 0 || inspected() != 0 {
					t.Errorf("after: %q, %v", drifts, err)
				}
			})
		})
	}
}

func TestAJournalThatLacksEventsIsDrift(t *testing.T) {
	simulation.Script(t, func(t *testing.T, s *simulation.Site) {
		s.Replay()
		s.Send(uuid.New(), 0, events.Deleted{})
		skipped := store.Checkpoint{Stamp: time.Now().Add(time.Second).UnixMicro()}
		skipped.Next = 1
		k := s.Keyspace()
		s.Must(k.Checkpoints.Store(t.Context(), k.Topic, map[int]store.Checkpoint{0: skipped}))
		if found, drifts, err := run(t, s, true); err != nil || !slices.Equal(drifts, []string{"missing journal exposes=false"}) || found.Unrepaired != 0 {
			t.Errorf("got %+v, %q, %v", found, drifts, err)
		}
	})
}

func TestAVesselThatNeverStandsStillIsNotChecked(t *testing.T) {
	simulation.Script(t, func(t *testing.T, s *simulation.Site) {
		p := secret(t, s)
		p.Deletes = byUUID
		tamper(t, s, p)
		s.Intercept(func(r twin.Request) error {
			if r.Name != "Rows.Row" {
				return nil
			}
			return pipeline.Repairer(s.Config)(t.Context(), []projection.Write{{Vessel: p.ID}})
		})
		if found, _, err := run(t, s, false); err != nil || found.Busy != 1 || found.Drifted != 0 {
			t.Errorf("got %+v, %v", found, err)
		}
	})
}

func TestARecordThatOnlyTheProjectorCouldReadEndsTheCheck(t *testing.T) {
	simulation.Script(t, func(t *testing.T, s *simulation.Site) {
		s.SendRaw("\x00\x00\x00\x00\x07avro")
		s.Replay()
		if found, _, err := run(t, s, false); err != nil || found.NeedSchema != 1 {
			t.Errorf("with its dead letter: %+v, %v", found, err)
		}
		s.Must(s.Keyspace().DeadLetters.Remove(t.Context(), []store.RecordID{{}}))
		_, _, err := run(t, s, false)
		s.Refused(err, "a schema that this command does not have")
	})
}

func TestARefusedDeletionWithNoDeadLetterIsReportedOnce(t *testing.T) {
	simulation.Script(t, func(t *testing.T, s *simulation.Site) {
		id := s.Cargo("Ada", events.AllCenters)
		s.SendRaw("garbage")
		refused := s.SendRaw(fmt.Sprintf(`{"type":"VesselDeleted","subject":%q}`, id))
		s.Replay()
		// Only the journal has these, so a pass finds them too many after it has read the topic.
		for range 8 {
			s.Must(pipeline.Repairer(s.Config)(t.Context(), []projection.Write{{Vessel: uuid.New()}}))
		}
		s.Must(s.Keyspace().DeadLetters.Remove(t.Context(), []store.RecordID{{Offset: refused.Offset}}))

		want := []string{"missing dead_letters exposes=false"}
		inPasses := func(o *verify.Options) { o.MaxVessels = 4 }
		if found, drifts, err := run(t, s, false, inPasses); err != nil || !slices.Equal(drifts, want) || found.Unrepaired != 1 {
			t.Errorf("before: %+v, %q, %v", found, drifts, err)
		}
		if found, drifts, err := run(t, s, true); err != nil || !slices.Equal(drifts, want) || found.Unrepaired != 0 {
			t.Errorf("the repair: %+v, %q, %v", found, drifts, err)
		}
		if _, drifts, err := run(t, s, false); err != nil || len(drifts) > 0 {
			t.Errorf("after: %q, %v", drifts, err)
		}
	})
}
