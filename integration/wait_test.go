package integration_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
)

// tally is what --wait counts.
type tally struct {
	InEffect  int `json:"in_effect"`
	Overruled int `json:"overruled"`
	NoVessel  int `json:"no_vessel"`
}

func (c tally) String() string {
	return fmt.Sprintf("%d in effect, %d overruled, %d with no vessel", c.InEffect, c.Overruled, c.NoVessel)
}

func TestPublishWaitSaysWhatTook(t *testing.T) {
	s := harness.New(t).Create(2)
	s.Project()
	// A step makes an event for a vessel that was created and revealed at second 0.
	type step func(created model.Event) model.Event
	at := func(second int, kind, visibility string) step {
		return func(created model.Event) model.Event {
			e := created
			e.Type, e.Visibility, e.Time = kind, visibility, created.Time.Add(time.Duration(second)*time.Second)
			return e
		}
	}
	hide := func(second int) step { return at(second, model.VisibilityChanged, model.Restricted) }
	reveal := func(second int) step { return at(second, model.VisibilityChanged, model.Public) }
	remove := func(second int) step { return at(second, model.Deleted, "") }
	depart := func(created model.Event) model.Event { return s.Traffic.Depart(created, "NOOSL", time.Hour) }

	const known, mistyped = true, false
	for _, c := range []struct {
		name  string
		known bool
		file  []step
		code  int
		want  fmt.Stringer // nil if the vessel's last event is not the one that matters
	}{
		{"a hide", known, []step{hide(1)}, 0, tally{InEffect: 1}},
		{"a deletion", known, []step{remove(1)}, 0, tally{InEffect: 1}},
		{"a late hide", known, []step{hide(-1)}, 1, tally{Overruled: 1}},
		{"a late deletion", known, []step{remove(-1)}, 1, tally{Overruled: 1}},
		{"a late restricted Created", known, []step{at(-1, model.Created, "")}, 1, tally{Overruled: 1}},
		{"a late hide, then a departure", known, []step{hide(-1), depart}, 1, nil},
		{"a late deletion, then a departure", known, []step{remove(-1), depart}, 1, nil},
		{"a hide, then a reveal", known, []step{hide(1), reveal(2)}, 0, tally{InEffect: 1}},
		{"a hide, then a deletion", known, []step{hide(1), remove(2)}, 0, tally{InEffect: 1}},
		{"a deletion, then a Created", known, []step{remove(1), at(2, model.Created, model.Public)}, 0, tally{InEffect: 1}},
		{"a hide, then a late reveal", known, []step{hide(2), reveal(1)}, 0, tally{Overruled: 1}},
		{"a mistyped hide", mistyped, []step{hide(1)}, 1, tally{NoVessel: 1}},
		{"a mistyped deletion", mistyped, []step{remove(1)}, 1, tally{NoVessel: 1}},
		{"a mistyped hide, then a departure", mistyped, []step{hide(1), depart}, 1, tally{NoVessel: 1}},
		{"a departure before its Created", mistyped, []step{depart}, 0, tally{NoVessel: 1}},
		{"a whole life", mistyped, []step{at(0, model.Created, ""), depart, remove(2)}, 0, tally{InEffect: 1}},
	} {
		created := s.Traffic.Cargo("Belle", model.Public)
		if c.known {
			s.Topic.Send(created, reveal(0)(created))
			s.CatchUp()
		}
		var file []model.Event
		for _, step := range c.file {
			file = append(file, step(created))
		}
		result := s.Feed(harness.JSONLines(file...), "publish", "--wait", "-")
		if result.Code != c.code || c.want != nil && !strings.Contains(result.Stderr, c.want.String()) {
			t.Errorf("%s: want status %d and %v from %s", c.name, c.code, c.want, result)
		}
	}
}

func TestImportWaitSaysWhatTook(t *testing.T) {
	s := harness.New(t).Create(2)
	live := s.Traffic.Cargo("Live", model.Public)
	fresh, unknown := s.Traffic.NewVessel(), s.Traffic.NewVessel()
	s.Topic.Send(live)
	s.Project()

	const vessels, departures = "id,name,category,creation_center,visibility\n", "id,port,departed_at\n"
	freshRow := fresh.String() + ",Fresh,cargo,oslo,all_centers\n"
	staleRow := live.Vessel.String() + ",Stale,cargo,oslo,all_centers\n"
	hidingRow := live.Vessel.String() + ",Live,cargo,oslo,creation_center_only\n"
	left := ",NOOSL," + time.Now().Add(-time.Hour).Format(time.RFC3339) + "\n"
	for _, c := range []struct {
		kind, file string
		code       int
		want       tally
	}{
		{"vessels", vessels + staleRow, 0, tally{Overruled: 1}},
		{"vessels", vessels + staleRow + freshRow, 0, tally{InEffect: 1, Overruled: 1}},
		{"vessels", vessels + hidingRow + freshRow, 0, tally{InEffect: 2}},
		{"departures", departures + unknown.String() + left, 1, tally{NoVessel: 1}},
		{"departures", departures + unknown.String() + left + fresh.String() + left, 0, tally{InEffect: 1, NoVessel: 1}},
	} {
		result := s.Feed(c.file, "import", c.kind, "-", "--wait", "--output", "json").Exits(c.code).Notes(c.want.String())
		if got := harness.Object[tally](result); got != c.want {
			t.Errorf("the result of importing\n%sis %s, want %s", c.file, got, c.want)
		}
	}
}
