package integration_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
)

// backUp returns the rows, as JSON, of every table but keyspace_record.
func backUp(t *testing.T, s *harness.Site) map[string][]string {
	t.Helper()
	column := func(cql string, args ...any) (values []string) {
		iter := s.Session().Query(cql, args...).Iter()
		for value := ""; iter.Scan(&value); {
			values = append(values, value)
		}
		if err := iter.Close(); err != nil {
			t.Fatal(err)
		}
		return values
	}
	backup := map[string][]string{}
	for _, table := range column(`SELECT table_name FROM system_schema.tables WHERE keyspace_name = ?`, s.Keyspace) {
		backup[table] = column(`SELECT JSON * FROM ` + s.Keyspace + `.` + table)
	}
	delete(backup, "keyspace_record")
	return backup
}

// This is the runbook's way to restore.
func TestRestoreBesideAndSwitch(t *testing.T) {
	s := harness.New(t)
	s.Layout.Tables = true
	s.Create(2)
	secret := s.Traffic.Cargo("Secret", model.Public)
	s.Topic.Producer().SendRaw(&kgo.Record{Value: []byte("garbage")})
	s.Topic.Send(append(s.Traffic.Fleet(20), secret)...)
	s.OK("replay")
	backup := backUp(t, s)
	backup["vessels_by_name"] = backup["vessels_by_name"][1:] // a snapshot is not taken at one instant
	for partition, end := range s.Topic.Ends() {
		s.Topic.Trim(partition, end)
	}
	s.Topic.Send(s.Traffic.Hide(secret))
	s.OK("replay")

	restored := s.Sibling()
	restored.Migrate()
	for table, rows := range backup {
		for _, row := range rows {
			restored.CQL(`INSERT INTO %s.`+table+` JSON ? DEFAULT UNSET`, row)
		}
	}
	restored.Get("le-havre", secret.Vessel).Exits(0)
	s.Run("switch", restored.Keyspace, "--timeout", "2s").Exits(2)
	s.Get("le-havre", secret.Vessel).Exits(1)

	restored.Project()
	restored.CatchUp()
	restored.OK("verify", "--repair")
	s.OK("switch", restored.Keyspace)
	s.Get("le-havre", secret.Vessel).Exits(1).Notes(restored.Keyspace)
	restored.Check()
	if letters := s.DeadLetters(); len(letters) != 1 {
		t.Errorf("want the backup's one dead letter, got %+v", letters)
	}
}
