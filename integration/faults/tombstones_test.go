//go:build faults && unix

package faults_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gocql/gocql"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
	"github.com/vesselprojector/vessel-projector/integration/testbed"
)

// tombstoneLimit is a hundredth of the stock one, so that a small fleet passes it.
const tombstoneLimit = 1000

func TestTombstones(t *testing.T) {
	servers := harness.StartLocal(t, testbed.Options{
		Native:        true,
		CassandraYAML: fmt.Sprintf("tombstone_warn_threshold: %d\ntombstone_failure_threshold: %d", tombstoneLimit-1, tombstoneLimit),
	})
	inParallel(t, servers, tests{"tables": tables(pastTombstones), "native": native(pastTombstones)})
}

// The vessels share a name and a departure time, so only their UUIDs divide
// the runs of tombstones. The model cannot read such tables; the queries can.
func pastTombstones(t *testing.T, s *harness.Site) {
	s.Create(2)
	fleet := make([]model.Event, 2*tombstoneLimit+500)
	var history []model.Event
	for i := range fleet {
		fleet[i] = s.Traffic.Cargo("Ana", model.Public)
		history = append(history, fleet[i], s.Traffic.Depart(fleet[i], harness.Ports[0], time.Hour))
	}
	departedAt := history[1].DepartedAt
	s.Topic.Send(history...)
	s.OK("replay")

	slices.SortFunc(fleet, func(a, b model.Event) int { return slices.Compare(a.Vessel[:], b.Vessel[:]) })
	var kept, gone, changes []model.Event
	for i, created := range fleet {
		switch {
		case i == 0 || i == len(fleet)/2 || i == len(fleet)-1:
			kept = append(kept, created)
			continue
		case i%2 == 0:
			changes = append(changes, s.Traffic.After(created, model.Deleted))
		default:
			changes = append(changes, s.Traffic.Hide(created), s.Traffic.Depart(created, harness.Ports[1], time.Minute))
		}
		gone = append(gone, created)
	}
	s.Topic.Send(changes...)
	s.Project()
	s.CatchUp()
	if err := s.Session().Query(`SELECT uuid FROM ` + s.Keyspace + `.vessels WHERE scope = '_ALL'`).Exec(); err == nil {
		t.Fatal("a plain read gets past the tombstones, so this test would prove nothing")
	}
	s.CheckReads("le-havre")
	s.CheckReads("oslo")
	s.OK("verify")

	// Each stray row lies behind a long run, in a partition that facts name or that none does.
	var run []gocql.UUID
	for _, created := range gone[:tombstoneLimit+100] {
		run = append(run, gocql.UUID(created.Vessel))
	}
	type partition struct{ table, columns, values string }
	at := departedAt.UnixMilli()
	partitions := []partition{
		{"vessels", "scope", "'_ALL'"},
		{"vessels", "scope", "'atlantis'"},
		{"vessels_by_departure_port", "last_departure_port last_departure_time", fmt.Sprintf("'%s' %d", harness.Ports[0], at)},
		{"vessels_by_departure_port", "last_departure_port last_departure_time", fmt.Sprintf("'ATLANTIS' %d", at)},
		{"vessels_by_uuid", "", ""},
	}
	if !s.Layout.Native {
		partitions = append(partitions,
			partition{"vessels_by_category", "scope category", "'_ALL' 'cargo'"},
			partition{"vessels_by_category", "scope category", "'_ALL' 'yacht'"},
			partition{"vessels_by_name", "scope initial suffix", "'_ALL' 'a' 'ana'"},
			partition{"vessels_by_name", "scope initial suffix", "'_ALL' 'z' 'zoe'"})
	}
	var want []harness.Finding
	for i, p := range partitions {
		columns, values := strings.Fields(p.columns), strings.Fields(p.values)
		if len(columns) > 0 {
			var where string
			for j, column := range columns {
				where += column + " = " + values[j] + " AND "
			}
			// A view reads what is deleted, and that read has the limit too.
			for some := range slices.Chunk(run, tombstoneLimit/4) {
				s.CQL(`DELETE FROM %s.`+p.table+` WHERE `+where+`uuid IN ?`, some)
			}
		}
		deleted := gone[len(gone)-1-2*i].Vessel.String()
		s.CQL(`INSERT INTO %s.` + p.table + ` (` + strings.Join(append(columns, "uuid"), ", ") + `) VALUES (` + strings.Join(append(values, deleted), ", ") + `)`)
		want = append(want, harness.Finding{Kind: "stray", Table: p.table, UUID: deleted, Exposes: true})
	}
	found := harness.Lines[harness.Finding](s.Run("verify", "--output", "json").Exits(1))
	if len(found) != len(want) || slices.ContainsFunc(want, func(f harness.Finding) bool { return !slices.Contains(found, f) }) {
		t.Errorf("verify found\n%+v, want\n%+v", found, want)
	}

	// With no public vessel left, a run ends its partition.
	for _, created := range kept {
		s.Topic.Send(s.Traffic.Hide(created))
	}
	s.CatchUp()
	s.OK("verify", "--repair").Says(fmt.Sprint(len(want), " wrong"))
	s.OK("verify")
	for _, read := range []string{"list", "name a", "name ana", "category cargo", "departures " + harness.Ports[0]} {
		if shown := s.Query("le-havre", strings.Fields(read)...); len(shown) > 0 {
			t.Errorf("query %s still shows %v", read, shown)
		}
	}
}
