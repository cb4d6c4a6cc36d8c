package integration_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

func TestDeadLetters(t *testing.T) {
	s := harness.New(t).Create(1)
	good := s.Traffic.Cargo("Good", model.Public)
	nameless := s.Traffic.Cargo(" ", model.Public)
	early := s.Traffic.After(good, model.Deleted)
	early.Time = time.Now().Add(time.Hour)
	misspelt, foreign := s.Traffic.After(good, model.Deleted), s.Traffic.After(good, model.Deleted)
	misspelt.Type, foreign.Type = "VesselDeleted", "invoice.paid"

	refused := []struct {
		record         *kgo.Record
		field, subject string
	}{
		{harness.Structured(nameless), "name", nameless.Vessel.String()},
		{harness.Binary(early), "time", good.Vessel.String()},
		{harness.Structured(misspelt), "type", good.Vessel.String()},
		{&kgo.Record{Value: []byte("not JSON")}, "value", ""},
		{&kgo.Record{Key: []byte(good.Vessel.String())}, "value", good.Vessel.String()},
		{&kgo.Record{Value: bytes.Repeat([]byte("x"), 100<<10)}, "64 KiB", ""},
	}
	for _, r := range refused {
		s.Topic.Producer().SendRaw(r.record)
	}
	s.Topic.Expect(model.Record{Event: early, Offset: refused[1].record.Offset, RefusedAt: refused[1].record.Timestamp})
	s.Topic.Producer().SendRaw(harness.Structured(foreign))
	s.Topic.Send(good)
	projector := s.Project()
	s.Converge()
	projector.Terminate()

	letters := s.DeadLetters()
	if len(letters) != len(refused) {
		t.Fatalf("want %d dead letters, and none for another service's event; got %+v", len(refused), letters)
	}
	for i, r := range refused {
		letter := letters[i]
		if letter.Offset != r.record.Offset || !strings.Contains(letter.Reason, r.field) {
			t.Errorf("letter %d is %+v, want offset %d and a reason with %q", i, letter, r.record.Offset, r.field)
		}
		// A null value's subject can only be guessed from its key.
		if r.record.Value != nil && letter.Subject != r.subject {
			t.Errorf("letter %d has subject %q, want %q", i, letter.Subject, r.subject)
		}
	}

	first := fmt.Sprint(refused[0].record.Offset)
	shown := harness.Lines[struct{ Value string }](s.OK("dead-letters", "show", "0", first, "--output", "json"))
	if want := string(refused[0].record.Value); len(shown) != 1 || shown[0].Value != want {
		t.Errorf("show printed %+v, want the value %s", shown, want)
	}
	s.Run("dead-letters", "show", "0", "999").Exits(1)
	s.Run("dead-letters", "dismiss", "0", "999").Exits(1)

	s.OK("dead-letters", "dismiss", "0", first)
	s.OK("replay")
	if open := s.DeadLetters(); len(open) != len(refused)-1 || open[0] != letters[1] {
		t.Errorf("after a dismissal and a replay, the open letters are %+v", open)
	}
	if all := s.DeadLetters("--all"); len(all) != len(refused) {
		t.Errorf("--all lists %+v", all)
	}

	// As if an older release had refused the good record.
	s.CQL(`INSERT INTO %s.dead_letters (era, partition, offset, reason, headers, value) VALUES (0, 0, ?, 'not understood', '[]', ?)`,
		s.Topic.Records()[1].Offset, harness.Structured(good).Value)
	s.OK("replay")
	if open := s.DeadLetters(); len(open) != len(refused)-1 {
		t.Errorf("a replay did not clear the letter of a record that it applied: %+v", open)
	}

	// The first was dismissed above. The second hid its vessel, which Check demands still.
	s.OK("dead-letters", "dismiss", "--subject", nameless.Vessel.String(), "--purge")
	s.Run("dead-letters", "dismiss", "--subject", nameless.Vessel.String(), "--purge").Exits(1)
	s.OK("dead-letters", "dismiss", "0", fmt.Sprint(refused[1].record.Offset), "--purge").Notes("topic")
	s.OK("replay")
	for _, r := range refused[:2] {
		var key, value *string
		var reason, headers string
		cql := `SELECT key, value, reason, headers FROM ` + s.Keyspace + `.dead_letters WHERE era = 0 AND partition = 0 AND offset = ?`
		if err := s.Session().Query(cql, r.record.Offset).Scan(&key, &value, &reason, &headers); err != nil {
			t.Fatal(err)
		}
		if key == nil || value == nil {
			t.Fatal("a purged cell is a tombstone, which a replay would outlast")
		}
		if *key+*value != "" || reason != store.PurgedReason || strings.Contains(headers, "ce_") {
			t.Errorf("after a purge and a replay, the row has %q, %q, %q and %s", *key, *value, reason, headers)
		}
	}
	if open := s.DeadLetters(); len(open) != len(refused)-2 {
		t.Errorf("after a purge the open letters are %+v", open)
	}
	s.Check()
}

func TestTheRecipeForDeadLettersClosesOnlyThoseThatWereMended(t *testing.T) {
	s := harness.New(t).Create(2)
	s.Project()
	const event = `{"specversion":"1.0","id":"%d","source":"Le Havre","type":"vessel.%s","subject":"imo:%d","time":"2026-03-01T08:00:00%s","data":%s}`
	const ada = `{"name":"Ada","category":"tug","creation_center":"oslo","visibility":"all_centers","attributes":{"Flag":"MT"},"owner":"Ann"}`
	for i, r := range []struct {
		kind       string
		imo        int
		zone, data string
	}{
		{"created", 1, "", ada},
		{"created", 2, "Z", ada},
		{"deleted", 2, "", "null"},
		{"created", 3, "Z", ada},
		{"visibility_changed", 3, "Z", `{"visibility":"private"}`},
	} {
		s.Topic.Producer().SendRaw(&kgo.Record{Value: fmt.Appendf(nil, event, i, r.kind, r.imo, r.zone, r.data)})
	}
	s.CatchUp()
	get := func(id string) harness.Result {
		return s.Run("query", "get", id, "--center", "brest", "--output", "json")
	}
	get("imo:2").Exits(1)
	get("imo:3").Exits(0)

	s.Run("dead-letters", "dismiss", "--republished").Exits(1)
	exported := s.OK("dead-letters", "export", "--subject", "imo:1").Says(`"owner":"Ann"`).Stdout
	s.Feed(strings.Replace(exported, "08:00:00", "08:00:00Z", 1), "publish", "--wait", "-").Exits(0)
	get("imo:1").Exits(0).Says(`"attributes":{"flag":"MT"}`)
	s.OK("dead-letters", "dismiss", "--source", "Le Havre", "--republished")
	if open := s.DeadLetters(); len(open) != 2 {
		t.Fatalf("the open letters are %+v", open)
	}

	s.Run("dead-letters", "dismiss", "--all").Exits(2).Says("--force")
	s.Feed(s.OK("dead-letters", "list", "--reason", "visibility", "--output", "csv").Stdout, "hide", "-").Exits(0)
	get("imo:3").Exits(1)
	s.OK("dead-letters", "dismiss", "--all")
	s.OK("verify")
}

func TestEveryHideInARefusedBatchHides(t *testing.T) {
	s := harness.New(t).Create(1)
	var created, deletions []model.Event
	for i := range 3000 {
		vessel := s.Traffic.Cargo(fmt.Sprint("Tern ", i), model.Public)
		created, deletions = append(created, vessel), append(deletions, s.Traffic.After(vessel, model.Deleted))
	}
	s.Topic.Send(created...)
	s.Project()
	s.CatchUp()

	misspelt, last := deletions[0], deletions[len(deletions)-1]
	misspelt.Type = "VesselDeleted"
	batch := &kgo.Record{}
	for _, e := range append(deletions[1:], misspelt) {
		batch.Value = append(append(batch.Value, harness.Structured(e).Value...), '\n')
	}
	s.Topic.Producer().SendRaw(batch)
	for _, e := range deletions[1:] {
		s.Topic.Expect(model.Record{Event: e, Offset: batch.Offset, RefusedAt: batch.Timestamp})
	}
	s.Converge()
	s.OK("verify")
	if history := s.OK("history", last.Vessel.String()); !strings.Contains(history.Stdout, "several events") {
		t.Errorf("the last vessel's history lacks the record:\n%s", history.Stdout)
	}
	if refusal := s.Feed("", "dead-letters", "dismiss", "--all").Exits(2); !strings.Contains(refusal.Stderr, misspelt.Vessel.String()) {
		t.Errorf("dismiss does not name the vessel that shows:\n%s", refusal.Stderr)
	}
	s.OK("hide", misspelt.Vessel.String())
	s.OK("dead-letters", "dismiss", "--all")
}

func TestManyDeadLettersAreNotScanned(t *testing.T) {
	const letters = 1000
	s := harness.New(t).Create(2)
	vessel := s.Traffic.Cargo("Belle", model.Public)
	nameless := vessel
	nameless.Name = ""
	flood := []*kgo.Record{harness.Structured(nameless)}
	for i := range int32(letters - 1) {
		flood = append(flood, &kgo.Record{Partition: i, Value: []byte("garbage")})
	}
	s.Topic.Producer().SendRaw(flood...)
	s.Project()
	s.CatchUp()

	// Cassandra counts a table's scans, and its reads by key.
	count := func(view string) (n int) {
		t.Helper()
		cql := `SELECT count FROM system_views.` + view + ` WHERE keyspace_name = ? AND table_name = 'dead_letters'`
		if err := s.Session().Query(cql, s.Keyspace).Scan(&n); err != nil {
			t.Fatal(err)
		}
		return n
	}
	scansIn := func(work func()) int {
		t.Helper()
		scans, reads := count("local_scan_latency"), count("local_read_latency")
		work()
		if reads = count("local_read_latency") - reads; reads > letters/10 {
			t.Errorf("%d dead letters were read by key", reads)
		}
		return count("local_scan_latency") - scans
	}
	wantOpen := func(want int) {
		t.Helper()
		type status struct {
			Open int `json:"open_dead_letters"`
		}
		if got := harness.Object[status](s.OK("status", "--output", "json")).Open; got != want {
			t.Errorf("status counts %d open dead letters, want %d", got, want)
		}
	}
	if scansIn(func() { s.CQL(`SELECT offset FROM %s.dead_letters`) }) == 0 {
		t.Fatal("a scan is not counted, so this test would prove nothing")
	}
	for command, work := range map[string]func(){
		"publish --wait": func() { s.Feed(harness.JSONLines(vessel), "publish", "--wait", "-").Exits(0) },
		"status":         func() { wantOpen(letters) },
		"inspect":        func() { s.OK("inspect", vessel.Vessel.String()).Says("dead_letter", "name") },
	} {
		if scans := scansIn(work); scans > 0 {
			t.Errorf("%s scanned the dead letters, in %d requests", command, scans)
		}
	}

	// Neither a repeated dismissal nor a repeated letter counts twice.
	for range 2 {
		s.OK("dead-letters", "dismiss", "0", fmt.Sprint(flood[0].Offset))
		wantOpen(letters - 1)
	}
	s.OK("replay")
	wantOpen(letters - 1)
	s.OK("inspect", vessel.Vessel.String()).Says("dismissed")
}
