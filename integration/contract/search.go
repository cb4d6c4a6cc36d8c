package contract

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/query"
	"github.com/vesselprojector/vessel-projector/watch"
)

func (s *suite) search(t *testing.T) {
	essen, eden, secret := s.id(), s.id(), s.id()
	attributes := events.NewAttributes(map[string]string{"imo": "9456783", "flag": "DK", "former_names": "Boreas"})
	s.project(t,
		s.event(essen, 0, events.Created{Name: "Zephyr Essen", Category: "cargo", CreationCenter: "aarhus", Visibility: events.AllCenters, Attributes: attributes}),
		s.event(essen, 1, events.DepartureRecorded{Port: "DKAAR", DepartedAt: s.now.Add(-48 * time.Hour)}),
		s.create(eden, "Zephyr Eden", "liner", "aarhus", true),
		s.create(secret, "Zephyr", "liner", "aarhus", false),
	)
	check := func(what, center string, search query.Search, total int, want ...string) {
		t.Helper()
		for _, db := range []*query.DB{s.cached, s.db} {
			ask := db.Center(center).Search
			if center == "" {
				ask = db.Unrestricted().Search
			}
			found, err := ask(t.Context(), search)
			if err != nil || found.Total != total {
				t.Errorf("%s: got a total of %d (%v), want %d", what, found.Total, err, total)
			}
			expect(t, what, namesOf(found.Vessels), want...)
		}
	}
	check("a stranger", "oslo", query.Search{Text: "zeph"}, 2, "Zephyr Eden", "Zephyr Essen")
	check("the owner", "aarhus", query.Search{Text: "zeph"}, 3, "Zephyr", "Zephyr Eden", "Zephyr Essen")
	check("unrestricted", "", query.Search{Text: "zeph", Limit: 1}, 3, "Zephyr")
	check("a careless text", "oslo", query.Search{Text: " MV essen zehpyr"}, 1, "Zephyr Essen")
	check("an IMO number", "oslo", query.Search{Text: "9456783"}, 1, "Zephyr Essen")
	check("more than a name", "aarhus", query.Search{Text: "yacht zephyr"}, 1, "Zephyr")
	check("more than a hidden name", "oslo", query.Search{Text: "yacht zephyr"}, 0)
	for text, want := range map[string][]query.Match{
		"": {}, "9456783": {query.MatchIdentifier}, "essen": {query.MatchName}, "boreas": {query.MatchFormerName},
		"essex": {query.MatchTypo}, "ex zephyr essen": {query.MatchPartOfText},
	} {
		found, err := s.cached.Center("oslo").Search(t.Context(), query.Search{Text: text, Port: "DKAAR"})
		if err != nil || found.Matches == nil || !slices.Equal(found.Matches, want) {
			t.Errorf("%q: got the matches %#v (%v), want %q", text, found.Matches, err, want)
		}
	}
	check("no text", "oslo", query.Search{Text: " ", CreationCenter: "aarhus", Offset: 1}, 2, "Zephyr Essen")
	check("past the end", "oslo", query.Search{CreationCenter: "aarhus", Offset: 2}, 2)
	check("a category", "oslo", query.Search{Category: " Liner"}, 1, "Zephyr Eden")
	check("an expired departure", "oslo", query.Search{Port: "dkaar"}, 1, "Zephyr Essen")
	check("an attribute", "oslo", query.Search{Attributes: map[string]string{"Flag": "DK "}}, 1, "Zephyr Essen")
	check("filters that exclude each other", "oslo", query.Search{Category: "liner", Port: "DKAAR"}, 0)
	if found, err := s.db.Center("brest").Search(t.Context(), query.Search{Category: "tug"}); err != nil || len(found.Vessels) != 50 {
		t.Errorf("with no limit, got %d vessels, %v", len(found.Vessels), err)
	}
	if v, err := s.db.Center("oslo").Get(t.Context(), essen); err != nil || v.Attributes != attributes || !s.shows(t, "oslo", essen) {
		t.Errorf("attributes: got %+v, %v", v, err)
	}
	s.project(t, s.event(eden, 1, events.VisibilityChanged{Visibility: events.CreationCenterOnly}))
	check("after a hide", "oslo", query.Search{Text: "zeph"}, 1, "Zephyr Essen")
}

func (s *suite) watch(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	id, secret := s.id(), s.id()
	hide := events.VisibilityChanged{Visibility: events.CreationCenterOnly}
	begun := false
	config := watch.Config{Center: "oslo", OnState: func(state watch.State) {
		if state.Live && !begun {
			begun = true
			s.project(t, s.create(secret, "Unwatched", "ferry", "brest", false), s.event(secret, 1, hide))
			s.project(t, s.create(id, "Watched", "ferry", "brest", true))
		}
	}}
	first := func() (change watch.Change) {
		for change, err := range watch.Changes(ctx, s.db, config) {
			if err != nil || change.UUID != id {
				t.Fatalf("got %+v, %v", change, err)
			}
			return change
		}
		return change
	}
	created := first()
	s.project(t, s.event(id, 1, hide))
	config.From = created.Token
	if hidden := first(); created.Vessel.Name != "Watched" || !hidden.Gone {
		t.Errorf("got %+v, and then %+v", created, hidden)
	}
}
