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
		s.Topic.Records()[0].Offset, harness.Structured(good).Value)
	s.OK("replay")
	if open := s.DeadLetters(); len(open) != len(refused)-1 {
		t.Errorf("a replay did not clear the letter of a record that it applied: %+v", open)
	}
	s.Check()
}
