package integration_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gocql/gocql"
	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

func finding(kind, table string, vessel uuid.UUID, exposes bool) harness.Finding {
	return harness.Finding{Kind: kind, Table: table, UUID: vessel.String(), Exposes: exposes}
}

func TestVerifyFindsAndRepairMends(t *testing.T) {
	s := harness.New(t)
	s.Layout.Tables = true
	s.Create(2)
	public, hidden := s.Traffic.Cargo("Belle", model.Public), s.Traffic.Cargo("Secret", model.Restricted)
	deleted, unknown := s.Traffic.Cargo("Gone", model.Public), s.Traffic.NewVessel()
	s.Topic.Send(append(s.Traffic.Fleet(50),
		public, s.Traffic.Depart(public, "NOOSL", time.Hour), hidden, deleted, s.Traffic.After(deleted, model.Deleted))...)
	s.OK("replay")
	s.Check()
	if clean := s.OK("verify", "--output", "json"); clean.Stdout != "" {
		t.Fatalf("drift in sound tables: %s", clean)
	}

	const publicRow = `INSERT INTO %s.vessels (scope, uuid, name, category, visibility, creation_center) ` +
		`VALUES ('_ALL', ?, 'Secret', 'cargo', 'all_centers', 'oslo')`
	inAnHour := time.Now().Add(time.Hour).UnixMicro()
	for _, damage := range []struct {
		name, cql string
		args      []any
		want      harness.Finding
	}{
		{"a truncated table", `TRUNCATE %s.vessels_by_category`, nil,
			finding("missing", "vessels_by_category", public.Vessel, false)},
		{"a deleted row", `DELETE FROM %s.vessels_by_uuid WHERE uuid = ?`, []any{gocql.UUID(public.Vessel)},
			finding("missing", "vessels_by_uuid", public.Vessel, false)},
		{"a deleted name row", `DELETE FROM %s.vessels_by_name WHERE scope = '_ALL' AND initial = 'l' AND suffix = 'lle' AND uuid = ?`,
			[]any{gocql.UUID(public.Vessel)}, finding("missing", "vessels_by_name", public.Vessel, false)},
		{"deleted departures", `DELETE FROM %s.vessels_by_departure_port WHERE last_departure_port = 'NOOSL'`, nil,
			finding("missing", "vessels_by_departure_port", public.Vessel, false)},
		{"a changed column", `UPDATE %s.vessels SET name = 'Other' WHERE scope = '_ALL' AND uuid = ?`, []any{gocql.UUID(public.Vessel)},
			finding("different", "vessels", public.Vessel, false)},
		{"attributes that no event gave", `UPDATE %s.vessels_by_uuid SET attributes = {'made': 'up'} WHERE uuid = ?`, []any{gocql.UUID(hidden.Vessel)},
			finding("different", "vessels_by_uuid", hidden.Vessel, false)},
		{"a hidden vessel marked public", `UPDATE %s.vessels_by_uuid SET visibility = 'all_centers' WHERE uuid = ?`, []any{gocql.UUID(hidden.Vessel)},
			finding("different", "vessels_by_uuid", hidden.Vessel, true)},
		{"a public row for a hidden vessel", publicRow, []any{gocql.UUID(hidden.Vessel)},
			finding("stray", "vessels", hidden.Vessel, true)},
		{"a row for a deleted vessel, from a fast clock", publicRow + ` USING TIMESTAMP ?`, []any{gocql.UUID(deleted.Vessel), inAnHour},
			finding("stray", "vessels", deleted.Vessel, true)},
		{"a row for a vessel that never existed", publicRow, []any{gocql.UUID(unknown)},
			finding("stray", "vessels", unknown, false)},
	} {
		t.Log(damage.name)
		s.CQL(damage.cql, damage.args...)
		wrong := len(s.Drift())
		found := harness.Lines[harness.Finding](s.Run("verify", "--output", "json").Exits(1))
		if len(found) != wrong || !slices.Contains(found, damage.want) {
			t.Errorf("%s: want %d reports, among them %+v; got %+v", damage.name, wrong, damage.want, found)
		}
		s.OK("verify", "--repair")
		s.Check()
	}

	// With the journal gone too, only the topic knows the vessel.
	s.CQL(`DELETE FROM %s.vessel_journal WHERE bucket_id = ? AND uuid = ?`, store.Bucket(public.Vessel), gocql.UUID(public.Vessel))
	s.CQL(`DELETE FROM %s.vessels_by_uuid WHERE uuid = ?`, gocql.UUID(public.Vessel))
	s.Run("verify").Exits(1).Says(public.Vessel.String())
	s.OK("verify", "--repair")
	s.Check()

	// Lag is not drift.
	s.Topic.Send(s.Traffic.Hide(public))
	s.OK("verify")
}

// A view lags behind its base table, which the simulation does not model.
func TestVerifyOfAViewIsSilentUnderLiveTraffic(t *testing.T) {
	s := harness.New(t)
	s.Layout.Native = true
	s.Create(4)
	s.Project()
	stop := s.Stream()
	for range 3 {
		s.AwaitTraffic(100)
		if result := s.OK("verify", "--output", "json"); result.Stdout != "" {
			t.Errorf("a false alarm: %s", result)
		}
	}
	stop()
	s.Converge()
}

// To outrank such a row would put every later write to its vessel as far ahead.
func TestRepairDoesNotChaseTheFarFuture(t *testing.T) {
	for name, damage := range map[string]string{
		"a row":       `INSERT INTO %s.vessels (scope, uuid, name) VALUES ('_ALL', :id, 'Secret') USING TIMESTAMP :at`,
		"a tombstone": `DELETE FROM %s.vessels_by_uuid USING TIMESTAMP :at WHERE uuid = :id`,
	} {
		t.Run(name, func(t *testing.T) {
			s := harness.New(t).Create(1)
			hidden := s.Traffic.Cargo("Secret", model.Restricted)
			s.Topic.Send(hidden)
			s.OK("replay")
			nextMonth := time.Now().AddDate(0, 1, 0).UnixMicro()
			s.CQL(strings.NewReplacer(":id", hidden.Vessel.String(), ":at", fmt.Sprint(nextMonth)).Replace(damage))

			// Each repair must start from the clock, not from the stamp of the one before.
			for range 2 {
				s.Run("verify", "--repair").Exits(1).Notes("future", "rebuild")
			}
			var stamp int64
			if err := s.Session().Query(`SELECT MAX(stamp) FROM ` + s.Keyspace + `.vessel_journal`).Scan(&stamp); err != nil {
				t.Fatal(err)
			}
			if lead := time.Until(time.UnixMicro(stamp)); stamp == 0 || lead > 25*time.Hour {
				t.Errorf("the journal's stamp is %s ahead", lead)
			}
		})
	}
}
