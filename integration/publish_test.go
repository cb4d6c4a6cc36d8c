package integration_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
)

func saveAs(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestBadInputPublishesNothing(t *testing.T) {
	s := harness.New(t)
	s.Create(2)
	good := s.Traffic.Cargo("Belle", model.Public)
	foreign := good
	foreign.Type = "invoice.paid"

	lines := saveAs(t, "events.jsonl", harness.JSONLines(good, s.Traffic.Cargo("", model.Public), good))
	s.Run("publish", lines).Exits(2).Says("events.jsonl:2:", "name")
	s.Feed(harness.JSONLines(good, foreign), "publish", "-").Exits(2).Says(":2:", "type")
	s.Feed(harness.JSONLines(good)+"{\n", "publish", "-").Exits(2).Says(":2:")
	s.Feed(harness.JSONLines(good), "publish", "--dry-run", "-").Exits(0)

	rows := saveAs(t, "vessels.csv", "id,name,category,creation_center\n"+
		good.Vessel.String()+",Belle,cargo,oslo\n"+
		"no-uuid,Other,cargo,oslo\n")
	s.Run("import", "vessels", rows).Exits(2).Says("vessels.csv:3: id:")
	s.OK("import", "vessels", rows, "--skip-bad-rows", "--dry-run").Says(good.Vessel.String())
	if length := s.Topic.Length(); length != 0 {
		t.Fatalf("%d records were published", length)
	}

	s.OK("import", "vessels", rows, "--skip-bad-rows").Says("vessels.csv:3: id:")
	if length := s.Topic.Length(); length != 1 {
		t.Errorf("--skip-bad-rows published %d records, want the good one", length)
	}
}

func TestPublishAndImportWait(t *testing.T) {
	s := harness.New(t).Create(4)
	// Publishing keys by vessel, so each vessel's events keep the file's order.
	expect := func(events ...model.Event) {
		for _, e := range events {
			s.Topic.Expect(model.Record{Event: e, Offset: int64(len(s.Topic.Records()))})
		}
	}

	first := s.Traffic.Cargo("First", model.Public)
	s.Feed(harness.JSONLines(first), "publish", "-", "--wait", "--timeout", "6s").Exits(2).Says("no projector").Within(startLimit)
	expect(first)

	s.Project()
	fleet := s.Traffic.Fleet(200)
	// Shuffled as they are, some hides and deletions lose.
	s.Run("publish", "--wait", saveAs(t, "fleet.jsonl", harness.JSONLines(fleet...))).Exits(1).Notes("in effect")
	expect(fleet...)
	s.Check()

	id := uuid.NewSHA1(uuid.NameSpaceURL, []byte("imo:1234567"))
	left := time.Now().UTC().Add(-time.Hour).Truncate(time.Second)
	s.OK("import", "vessels", saveAs(t, "vessels.csv", "IMO;name;Type\n1234567;Bømlo;Bulk carrier\n"),
		"--id-kind", "imo", "--column", "id=IMO", "--column", "category=Type", "--cargo", "bulk", "--set", "creation_center=oslo", "--wait")
	s.OK("import", "departures", saveAs(t, "departures.csv", "id,port,departed_at\n1234567,nobgo,"+left.Format(time.RFC3339)+"\n"),
		"--id-kind", "imo", "--wait")
	expect(
		model.Event{Type: model.Created, Vessel: id, Name: "Bømlo", Category: "cargo", Center: "oslo", Attributes: map[string]string{"imo": "1234567", "type": "Bulk carrier"}},
		model.Event{Type: model.Departed, Vessel: id, Port: "NOBGO", DepartedAt: left},
	)
	s.Check()
}

func TestAKeyspaceAloneMeansItsOwnTopic(t *testing.T) {
	s := harness.New(t).Create(1)
	created := s.Traffic.Cargo("Belle", model.Public)
	lines := saveAs(t, "events.jsonl", harness.JSONLines(created))
	rows := saveAs(t, "vessels.csv", "id,name,category,creation_center\n"+uuid.NewString()+",Ada,tug,oslo\n")
	commands := [][]string{{"publish", lines}, {"import", "vessels", rows}, {"hide", created.Vessel.String()}}
	for _, command := range commands {
		s.RunWithoutTopic(command...).Exits(2).Notes("give --topic", "nothing was published")
		s.Sibling().RunWithoutTopic(command...).Exits(2).Notes("nothing was published")
	}
	s.OK("replay")
	s.Project()
	for _, command := range commands {
		s.RunWithoutTopic(command...).Exits(0)
	}
	if length := s.Topic.Length(); length != 3 {
		t.Errorf("the keyspace's topic has %d records", length)
	}
}
