package integration_test

import (
	"errors"
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
	"github.com/vesselprojector/vessel-projector/query"
)

func TestADamagedSchemaStopsAndIsNamed(t *testing.T) {
	for _, c := range []struct {
		missing, cql string
		busy         bool
	}{
		{"vessels_by_category", `DROP TABLE %s.vessels_by_category`, false},
		{"last_departure_port", `ALTER TABLE %s.vessels_by_uuid DROP last_departure_port`, true},
	} {
		t.Run(c.missing, func(t *testing.T) {
			s := harness.New(t).Create(1)
			vessel := s.Traffic.Cargo("Belle", model.Public)
			s.Topic.Send(append(s.Traffic.Fleet(20), vessel)...)
			projector := s.Start("run")
			s.Converge()
			s.Topic.Trim(0, s.Topic.Length())

			s.CQL(c.cql)
			if c.busy {
				s.Topic.Send(s.Traffic.Hide(vessel))
			}
			s.Run("migrate").Exits(2).Says(c.missing)
			projector.Wait().Exits(2).Says(c.missing)
			if status := s.Run("status").Says(c.missing); status.Code == 0 {
				t.Errorf("want a failure from %s", status)
			}

			// A supervisor will start it again and again.
			s.Topic.Send(s.Traffic.Hide(vessel))
			before := s.Unsettled()
			s.Run("run").Exits(2).Says(c.missing)
			if after := s.Unsettled(); after > before {
				t.Errorf("the journal grew from %d unsettled writes to %d", before, after)
			}

			rebuilt := s.Sibling()
			rebuilt.Migrate()
			rebuilt.OK("replay", "--from-keyspace", s.Keyspace)
			rebuilt.Project()
			s.Topic.Send(s.Traffic.Fleet(5)...)
			rebuilt.Converge()
			s.OK("switch", rebuilt.Keyspace)
			s.OK("status")
			s.Get("oslo", vessel.Vessel).Exits(0).Says(model.Restricted)
		})
	}
}

// Of the clients that have prepared a SELECT *, Cassandra tells only the first
// about a new column, so there are several.
func TestAColumnAddedToTheKeyspaceRecordIsIgnored(t *testing.T) {
	s := harness.New(t).Create(1)
	readers := []*query.DB{s.Reader(), s.Reader()}
	s.Topic.Send(s.Traffic.Fleet(5)...)
	s.Project()
	s.CatchUp()

	s.CQL(`ALTER TABLE %s.keyspace_record ADD a_first text`)
	s.CQL(`UPDATE %s.keyspace_record SET a_first = 'new' WHERE singleton = true`)
	// The new TTL shows when a reader has read the record again.
	s.OK("migrate", "--departure-ttl", "48h")
	s.OK("replay")
	for _, db := range readers {
		s.Eventually("the reader knows the new TTL", func() error {
			_, err := db.Center("oslo").Departures("NOOSL").Within(47*time.Hour).Page(t.Context(), 1, "")
			if err != nil && !errors.Is(err, query.ErrInvalid) {
				t.Fatal(err)
			}
			return err
		})
	}
	s.Eventually("the projector knows the new TTL", func() error {
		vessel := s.Traffic.Cargo("Belle", model.Public)
		s.Topic.Send(vessel, s.Traffic.Depart(vessel, "SEGOT", 30*time.Hour))
		s.CatchUp()
		var id string
		return s.Session().Query(`SELECT uuid FROM ` + s.Keyspace + `.vessels_by_departure_port WHERE last_departure_port = 'SEGOT'`).Scan(&id)
	})
}
