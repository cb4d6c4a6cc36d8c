package integration_test

import (
	"strings"
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
)

func TestMigrateAndDepartureTTL(t *testing.T) {
	s := harness.New(t).Create(1)
	wantTTL := func(want time.Duration) {
		t.Helper()
		var seconds int
		err := s.Session().Query(`SELECT default_time_to_live FROM system_schema.tables WHERE keyspace_name = ? AND table_name = ?`,
			s.Keyspace, "vessels_by_departure_port").Scan(&seconds)
		if err != nil || seconds != int(want.Seconds()) {
			t.Fatalf("the table's TTL is %d s (%v), want %s", seconds, err, want)
		}
	}
	secondsLeft := func(port string) (left int) {
		t.Helper()
		err := s.Session().Query(`SELECT TTL(name) FROM `+s.Keyspace+`.vessels_by_departure_port WHERE last_departure_port = ?`, port).Scan(&left)
		if err != nil {
			t.Fatal(err)
		}
		return left
	}
	wantTTL(model.DefaultTTL)

	recent, old := s.Traffic.Cargo("Recent", model.Public), s.Traffic.Cargo("Old", model.Public)
	departure := s.Traffic.Depart(recent, "NOOSL", 2*time.Hour)
	s.Topic.Send(recent, departure, old, s.Traffic.Depart(old, "FRLEH", 48*time.Hour))
	s.OK("replay")
	s.Check()
	want := (model.DefaultTTL - time.Since(departure.DepartedAt)).Seconds()
	if left := float64(secondsLeft("NOOSL")); left < want-30 || left > want+30 {
		t.Errorf("the row has %.0f s left, want what remains since the departure: %.0f s", left, want)
	}
	s.Run("query", "departures", "FRLEH", "--center", "oslo", "--since", "72h").Exits(2).Says("22h13m20s")

	// A second migration changes nothing, and a refused one neither.
	s.OK("migrate")
	s.Run("migrate", "--indexing", "native").Exits(2).Says("replay")
	s.Run("migrate", "--departure-ttl", "9000h").Exits(2).Says("year")
	s.Run("migrate", "--departure-ttl=-1h").Exits(2)
	wantTTL(model.DefaultTTL)
	s.Check()

	s.OK("migrate", "--departure-ttl", "0").Says("replay")
	if again := s.OK("migrate"); strings.Contains(again.Stdout+again.Stderr, "replay") {
		t.Errorf("a bare migrate asks for a replay: %s", again)
	}
	wantTTL(0)
	s.Run("query", "departures", "FRLEH", "--center", "oslo", "--since", "72h").Exits(2).Says("replay")
	s.OK("query", "departures", "NOOSL", "--center", "oslo").Says("Recent")
	s.Layout.DepartureTTL = 0
	s.OK("replay")
	s.Check()
	if left := secondsLeft("NOOSL"); left != 0 {
		t.Errorf("after the replay the row still expires, in %d s", left)
	}
	s.OK("query", "departures", "FRLEH", "--center", "oslo", "--since", "72h").Says("Old")

	s.OK("migrate", "--departure-ttl", "1h").Says("replay")
	wantTTL(time.Hour)
	s.Layout.DepartureTTL = time.Hour
	s.OK("replay")
	s.Check()
}

func TestMigrateResumesAfterACrash(t *testing.T) {
	s := harness.New(t)
	s.CreateTopic(1)
	migration := s.Start("migrate")
	s.Eventually("the migration has begun", func() error {
		var format int
		return s.Session().Query(`SELECT format FROM ` + s.Keyspace + `.keyspace_record`).Scan(&format)
	})
	migration.Kill()

	s.Migrate()
	s.Topic.Send(s.Traffic.Fleet(20)...)
	s.OK("replay")
	s.Check()
}

func TestMigratesAtOnceAllSucceed(t *testing.T) {
	s := harness.New(t)
	s.CreateTopic(1)
	for _, migration := range []*harness.Process{s.Start("migrate"), s.Start("migrate"), s.Start("migrate")} {
		migration.Wait().Exits(0).Says("memory")
	}
	s.Topic.Send(s.Traffic.Fleet(20)...)
	s.OK("replay")
	s.Check()
}

func TestCreateTopic(t *testing.T) {
	s := harness.New(t)
	s.Run("create-topic", "--replication", "3").Exits(2).Says("--replication")
	s.OK("create-topic")
	s.OK("create-topic")
	if got := len(s.Topic.Ends()); got != 12 {
		t.Errorf("the topic has %d partitions, want 12", got)
	}

	settings := s.Topic.Settings()
	for name, want := range map[string]string{
		"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1", "message.timestamp.type": "LogAppendTime",
	} {
		if settings[name] != want {
			t.Errorf("%s is %q, want %q", name, settings[name], want)
		}
	}
}

func TestReplicationIsPrinted(t *testing.T) {
	s := harness.New(t)
	for _, command := range []string{"create-topic", "migrate", "create-topic", "migrate"} {
		result := s.OK(command, "--output", "json")
		if harness.Object[struct{ Replication int }](result).Replication != 1 {
			t.Errorf("want a replication of 1 from %s", result)
		}
	}
	s.OK("status") // one replica is all that one server can hold
}
