// Package contract is the one suite that every home of the five reads must
// pass: querytest, and Cassandra in both indexing modes.
package contract

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/query"
)

// Publish sends events to the topic behind the DB under test.
type Publish func(*testing.T, ...events.Event) []events.Receipt

type suite struct {
	db      *query.DB
	publish Publish
	now     time.Time
	random  *rand.ChaCha8
}

// Run tests an empty DB that has the default departure TTL.
func Run(t *testing.T, db *query.DB, publish Publish) {
	s := &suite{db: db, publish: publish, now: time.Now().UTC().Truncate(time.Second), random: rand.NewChaCha8([32]byte{})}
	t.Run("order and pages", s.orderAndPages) // first, as it counts every public vessel
	t.Run("a vessel's life", s.life)
	t.Run("names", s.names)
	t.Run("departures", s.departures)
	t.Run("confirmations", s.confirmations)
	t.Run("invalid requests", s.invalid)
}

func (s *suite) id() uuid.UUID { return uuid.Must(uuid.NewRandomFromReader(s.random)) }

// event is dated so that each step comes after the one before.
func (s *suite) event(id uuid.UUID, step int, data events.Data) events.Event {
	return events.Event{ID: uuid.NewString(), Source: "/contract", Subject: id, Time: s.now.Add(time.Duration(step-100) * time.Second), Data: data}
}

func (s *suite) create(id uuid.UUID, name, category, center string, public bool) events.Event {
	c := events.Created{Name: name, Category: category, CreationCenter: center}
	if public {
		c.Visibility = events.AllCenters
	}
	return s.event(id, 0, c)
}

func (s *suite) project(t *testing.T, batch ...events.Event) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	if err := s.db.WaitFor(ctx, s.publish(t, batch...)...); err != nil {
		t.Fatal(err)
	}
}

// read returns a list's names, having checked that pages of each size agree with its iterator.
func read(t *testing.T, list query.List, sizes ...int) []string {
	t.Helper()
	var all []query.Vessel
	var names []string
	for v, err := range list.All(t.Context()) {
		if err != nil {
			t.Fatal(err)
		}
		all, names = append(all, v), append(names, v.Name)
	}
	for _, size := range sizes {
		var paged []query.Vessel
		for cursor, more := "", true; more; more = cursor != "" {
			page, err := list.Page(t.Context(), size, cursor)
			if err != nil {
				t.Fatal(err)
			}
			if n := len(page.Vessels); n > size || page.Next != "" && n < size || cursor != "" && n == 0 || url.QueryEscape(page.Next) != page.Next {
				t.Fatalf("a page of %d has %d vessels and the cursor %q", size, n, page.Next)
			}
			paged, cursor = append(paged, page.Vessels...), page.Next
		}
		if !slices.Equal(paged, all) {
			t.Fatalf("pages of %d give %d vessels that are not the iterator's %d", size, len(paged), len(all))
		}
	}
	return names
}

func expect(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func sorted(names []string) []string { return slices.Sorted(slices.Values(names)) }

func (s *suite) orderAndPages(t *testing.T) {
	// In Cassandra's order, which is not that of the text; public and private in turn.
	ordered := []string{
		"ffffffff-0000-0000-8000-000000000000", "ffffffff-ffff-1000-8000-000000000000", "00000001-0000-1001-8000-000000000000",
		"00000000-0001-1001-0000-000000000000", "00000000-0001-1001-8000-000000000000", "70000000-0000-4000-8000-000000000000",
		"80000000-0000-4000-8000-000000000000", "00000000-0000-5000-8000-000000000000", "ffffffff-ffff-ffff-ffff-ffffffffffff",
	}
	var batch []events.Event
	for i, id := range ordered {
		batch = append(batch, s.create(uuid.MustParse(id), id, "dredger", "brest", i%2 == 0))
	}
	const fleet = 900 // more than one request holds, in each scope
	for i := range fleet {
		batch = append(batch, s.create(s.id(), fmt.Sprint("Tug ", i), "tug", "brest", i%2 == 0))
	}
	s.project(t, batch...)

	brest, oslo := s.db.Center("brest"), s.db.Center("oslo")
	expect(t, "order", read(t, brest.ByCategory(" Dredger"), 1, 2, 9), ordered...)
	for what, c := range map[string]struct {
		list query.List
		want int
	}{
		"brest's list": {brest.List(), fleet + 9}, "oslo's list": {oslo.List(), fleet/2 + 5},
		"brest's tugs": {brest.ByCategory("tug"), fleet}, "oslo's tugs": {oslo.ByCategory("tug"), fleet / 2},
		"brest's search": {brest.ByName("tug"), fleet}, "oslo's search": {oslo.ByName("ug"), fleet / 2},
	} {
		if got := len(slices.Compact(sorted(read(t, c.list, 150, 1000)))); got != c.want {
			t.Errorf("%s has %d vessels, want %d", what, got, c.want)
		}
	}

	page, err := brest.ByCategory("dredger").Page(t.Context(), 1, "")
	if err == nil {
		page, err = oslo.ByCategory("dredger").Page(t.Context(), 1, page.Next)
	}
	if err != nil || page.Vessels[0].Name != ordered[2] {
		t.Errorf("with brest's cursor, oslo got %+v, %v", page, err)
	}
}

func (s *suite) life(t *testing.T) {
	id, left := s.id(), s.now.Add(-time.Hour)
	// finds returns which of the five reads show the vessel to a center.
	finds := func(center string) (reads string) {
		c := s.db.Center(center)
		if _, err := c.Get(t.Context(), id); err == nil {
			reads = "2"
		} else if !errors.Is(err, query.ErrNotFound) {
			t.Fatal(err)
		}
		for q, list := range map[string]query.List{"1": c.List(), "3": c.ByName("lifelong"), "4": c.ByCategory("cargo"), "5": c.Departures("lifeport").List} {
			if slices.Contains(read(t, list), "Lifelong") {
				reads += q
			}
		}
		return strings.Join(sorted(strings.Split(reads, "")), "")
	}
	created := s.create(id, "Lifelong", "cargo", "brest", true)
	for _, step := range []struct {
		what        string
		event       events.Event
		brest, oslo string
	}{
		{"an early departure", s.event(id, 1, events.DepartureRecorded{Port: "LIFEPORT", DepartedAt: left}), "", ""},
		{"its Created", created, "12345", "12345"},
		{"a hide", s.event(id, 3, events.VisibilityChanged{Visibility: events.CreationCenterOnly}), "12345", ""},
		{"a duplicate", created, "12345", ""},
		{"a late reveal", s.event(id, 2, events.VisibilityChanged{Visibility: events.AllCenters}), "12345", ""},
		{"a deletion", s.event(id, 4, events.Deleted{}), "", ""},
		{"a later Created", s.event(id, 5, created.Data), "12345", ""},
	} {
		s.project(t, step.event)
		expect(t, "after "+step.what, []string{finds("brest"), finds("oslo"), finds("Brest")}, step.brest, step.oslo, step.oslo)
	}
	want := query.Vessel{
		UUID: id, Name: "Lifelong", Category: "cargo", Visibility: events.CreationCenterOnly, CreationCenter: "brest",
		LastDeparturePort: "LIFEPORT", LastDepartureTime: left,
	}
	if got, err := s.db.Unrestricted().Get(t.Context(), id); err != nil || got != want {
		t.Errorf("unrestricted: got %+v, %v", got, err)
	}
	if age, err := s.db.Staleness(t.Context()); err != nil || age > time.Since(s.now)+time.Second {
		t.Errorf("staleness: got %v, %v", age, err)
	}
}

func (s *suite) names(t *testing.T) {
	const hostile = `O'Neil%_\"; --`
	long := strings.Repeat("海", 99) + "燕"
	var batch []events.Event
	for i, name := range []string{"BØMLO", "MÆRSK  Ålesund", "Banana Nana", "Northern Light", "Northern Lily", hostile, long} {
		batch = append(batch, s.create(s.id(), name, "ferry", "bergen", i%2 == 0))
	}
	renamed := s.id()
	s.project(t, append(batch, s.create(renamed, "Quixote", "ferry", "bergen", true))...)
	s.project(t, s.event(renamed, 1, events.Created{Name: "Sancho", Category: "ferry", CreationCenter: "bergen"}))
	for fragment, want := range map[string][]string{
		"bomlo": {"BØMLO"}, "ØML": {"BØMLO"}, " maersk   ale": {"MÆRSK  Ålesund"}, "na": {"Banana Nana"}, "a n": {"Banana Nana"},
		"northern li": {"Northern Light", "Northern Lily"}, "northern lig": {"Northern Light"}, "northern lx": nil,
		"%": {hostile}, `l%_\"`: {hostile}, "b_mlo": nil, "海燕": {long}, "海": {long}, long: {long}, "quixote": nil, "sancho": {"Sancho"},
	} {
		expect(t, fragment, sorted(read(t, s.db.Center("bergen").ByName(fragment), 1)), want...)
	}
	expect(t, "a rename with no visibility", read(t, s.db.Center("oslo").ByName("sancho")))
}

func (s *suite) departures(t *testing.T) {
	var batch []events.Event
	depart := func(id uuid.UUID, name, category string, public bool, ago time.Duration) {
		batch = append(batch, s.create(id, name, category, "brest", public), s.event(id, 1, events.DepartureRecorded{Port: "frbes", DepartedAt: s.now.Add(-ago)}))
	}
	depart(s.id(), "newest", "cargo", true, time.Minute)
	for i := range 30 {
		depart(s.id(), "hidden", "cargo", false, time.Duration(2+i)*time.Minute)
	}
	depart(uuid.MustParse("20000000-0000-4000-8000-000000000000"), "tie b", "cargo", true, time.Hour)
	depart(uuid.MustParse("10000000-0000-4000-8000-000000000000"), "tie a", "cargo", true, time.Hour)
	depart(s.id(), "no cargo", "ferry", true, time.Hour)
	depart(s.id(), "yesterday", "cargo", true, 21*time.Hour)
	expired := s.id()
	depart(expired, "expired", "cargo", true, 23*time.Hour)
	s.project(t, batch...)

	oslo := s.db.Center("oslo").Departures("FRBES")
	expect(t, "by default", read(t, oslo.List, 1, 2), "newest", "tie a", "tie b")
	expect(t, "the whole TTL", read(t, oslo.Within(80_000*time.Second).List, 1), "newest", "tie a", "tie b", "yesterday")
	hour := s.now.Add(-time.Hour)
	expect(t, "both ends included", read(t, oslo.Since(hour).Until(hour).List, 1), "tie a", "tie b")
	for what, list := range map[string]query.Departures{"brest": s.db.Center("brest").Departures("FRBES"), "unrestricted": s.db.Unrestricted().Departures("FRBES")} {
		if got := len(read(t, list.List, 7)); got != 33 {
			t.Errorf("%s sees %d departures, want 33", what, got)
		}
	}
	if v, err := s.db.Center("oslo").Get(t.Context(), expired); err != nil || v.LastDeparturePort != "FRBES" {
		t.Errorf("an expired departure should stay on its vessel: %+v, %v", v, err)
	}
	if _, err := oslo.Within(23*time.Hour).Page(t.Context(), 1, ""); !errors.Is(err, query.ErrInvalid) || !strings.Contains(err.Error(), "80000") {
		t.Errorf("beyond the TTL: %v", err)
	}

	page, err := oslo.Within(22*time.Hour).Page(t.Context(), 3, "")
	if err == nil {
		page, err = oslo.Page(t.Context(), 3, page.Next)
	}
	if err != nil || len(page.Vessels) != 1 || page.Vessels[0].Name != "yesterday" {
		t.Errorf("a cursor should keep its window: %+v, %v", page, err)
	}
}

func (s *suite) confirmations(t *testing.T) {
	id, unknown := s.id(), s.id()
	named := func(name string, visibility events.Visibility) events.Created {
		return events.Created{Name: name, Category: " Cargo", CreationCenter: "brest", Visibility: visibility}
	}
	left := func(ago time.Duration) events.DepartureRecorded {
		return events.DepartureRecorded{Port: "frcer", DepartedAt: s.now.Add(-ago)}
	}
	hide, reveal := events.VisibilityChanged{Visibility: events.CreationCenterOnly}, events.VisibilityChanged{Visibility: events.AllCenters}
	for _, step := range []struct {
		what  string
		event events.Event
		want  error
	}{
		{"a Created", s.event(id, 10, named("Sure", events.AllCenters)), nil},
		{"a late rename", s.event(id, 9, named("Unsure", events.AllCenters)), query.ErrOverruled},
		{"a late restricted Created", s.event(id, 9, named("Sure", "")), query.ErrOverruled},
		{"a departure", s.event(id, 11, left(time.Hour)), nil},
		{"an older departure", s.event(id, 12, left(2*time.Hour)), query.ErrOverruled},
		{"a reveal", s.event(id, 20, reveal), nil},
		{"a late hide", s.event(id, 19, hide), query.ErrOverruled},
		{"a hide", s.event(id, 22, hide), nil},
		{"a late reveal", s.event(id, 21, reveal), query.ErrOverruled},
		{"a late deletion", s.event(id, 8, events.Deleted{}), query.ErrOverruled},
		{"a deletion", s.event(id, 30, events.Deleted{}), nil},
		{"a hide of no vessel", s.event(unknown, 1, hide), query.ErrNotFound},
		{"a departure of no vessel", s.event(unknown, 2, left(time.Hour)), query.ErrNotFound},
		{"a deletion of no vessel", s.event(unknown, 3, events.Deleted{}), nil},
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		err := s.db.Confirm(ctx, step.event, s.publish(t, step.event)[0])
		cancel()
		if !errors.Is(err, step.want) {
			t.Errorf("%s: got %v, want %v", step.what, err, step.want)
		}
	}
}

func (s *suite) invalid(t *testing.T) {
	oslo := s.db.Center("oslo")
	page := func(list query.List, limit int, cursor string) error {
		_, err := list.Page(t.Context(), limit, cursor)
		return err
	}
	_, get := s.db.Center("_ALL").Get(t.Context(), s.id())
	for what, err := range map[string]error{
		"_ALL as a center": get, "no center": page(s.db.Center(" ").List(), 1, ""),
		"no fragment": page(oslo.ByName(" "), 1, ""), "only an accent": page(oslo.ByName("\u0301"), 1, ""), "not UTF-8": page(oslo.ByName("\xff"), 1, ""),
		"no category": page(oslo.ByCategory(""), 1, ""), "no port": page(oslo.Departures("").List, 1, ""),
		"no limit": page(oslo.List(), 0, ""), "a huge limit": page(oslo.List(), query.MaxPageSize+1, ""), "a bad cursor": page(oslo.List(), 1, "?"),
		"a window that ends first": page(oslo.Departures("X").Since(s.now).Until(s.now.Add(-time.Hour)).List, 1, ""),
		"no receipt":               s.db.WaitFor(t.Context(), events.Receipt{}),
		"another topic's receipt":  s.db.WaitFor(t.Context(), events.Receipt{Topic: "elsewhere"}),
	} {
		if !errors.Is(err, query.ErrInvalid) {
			t.Errorf("%s: got %v", what, err)
		}
	}
}
