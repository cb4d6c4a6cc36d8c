// Package contract is the one suite that every home of the five reads must
// pass: querytest, and Cassandra in each indexing mode. It holds the replica to
// the same answers as the tables.
package contract

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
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
	cached  *query.DB // which only its own WaitFor keeps current
	publish Publish
	now     time.Time
	random  *rand.ChaCha8
}

const ttl = 80_000 * time.Second

// Run tests an empty DB that has the default departure TTL.
func Run(t *testing.T, db *query.DB, publish Publish) {
	s := &suite{db: db, cached: db.Cached(time.Hour), publish: publish, now: time.Now().UTC().Truncate(time.Second), random: rand.NewChaCha8([32]byte{})}
	t.Run("order and pages", s.orderAndPages) // first, as it counts every public vessel
	t.Run("a vessel's life", s.life)
	t.Run("names", s.names)
	t.Run("departures", s.departures)
	t.Run("an expiring departure", s.expiry)
	t.Run("search", s.search)
	t.Run("watch", s.watch)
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

	expect(t, "order", s.read(t, ofCategory("brest", " Dredger"), 1, 2, 9), ordered...)
	for what, c := range map[string]struct {
		list listOf
		want int
	}{
		"brest's list": {allOf("brest"), fleet + 9}, "oslo's list": {allOf("oslo"), fleet/2 + 5},
		"brest's tugs": {ofCategory("brest", "tug"), fleet}, "oslo's tugs": {ofCategory("oslo", "tug"), fleet / 2},
		"brest's search": {named("brest", "tug"), fleet}, "oslo's search": {named("oslo", "ug"), fleet / 2},
	} {
		if got := len(slices.Compact(sorted(s.read(t, c.list, 150, 1000)))); got != c.want {
			t.Errorf("%s has %d vessels, want %d", what, got, c.want)
		}
	}

	for what, c := range map[string]struct {
		scan func(query.Unrestricted) query.Scan
		want int
	}{
		"every vessel": {query.Unrestricted.List, fleet + 9},
		"every tug":    {func(u query.Unrestricted) query.Scan { return u.ByCategory("TUG") }, fleet},
		"every tug 89": {func(u query.Unrestricted) query.Scan { return u.ByName("ÜG 89") }, 11},
	} {
		if got := s.scan(t, c.scan); got != c.want {
			t.Errorf("%s is %d vessels, want %d", what, got, c.want)
		}
	}

	brest, oslo := s.db.Center("brest"), s.db.Center("oslo")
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
		if s.shows(t, center, id) {
			reads = "2"
		}
		for q, list := range map[string]listOf{"1": allOf(center), "3": named(center, "lifelong"), "4": ofCategory(center, "cargo"), "5": leaving(center, "lifeport")} {
			if slices.Contains(s.read(t, list), "Lifelong") {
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
		expect(t, fragment, sorted(s.read(t, named("bergen", fragment), 1)), want...)
	}
	expect(t, "a rename with no visibility", s.read(t, named("oslo", "sancho")))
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

	frbes := func(db *query.DB) query.Departures { return db.Center("oslo").Departures("FRBES") }
	expect(t, "by default", s.read(t, leaving("oslo", "FRBES"), 1, 2), "newest", "tie a", "tie b")
	whole := func(db *query.DB) query.List { return frbes(db).Within(ttl).List }
	expect(t, "the whole TTL", s.read(t, whole, 1), "newest", "tie a", "tie b", "yesterday")
	hour := s.now.Add(-time.Hour)
	instant := func(db *query.DB) query.List { return frbes(db).Since(hour).Until(hour).List }
	expect(t, "both ends included", s.read(t, instant, 1), "tie a", "tie b")
	unrestricted := func(db *query.DB) query.List { return db.Unrestricted().Departures("FRBES").List }
	for what, list := range map[string]listOf{"brest": leaving("brest", "FRBES"), "unrestricted": unrestricted} {
		if got := len(s.read(t, list, 7)); got != 33 {
			t.Errorf("%s sees %d departures, want 33", what, got)
		}
	}
	if v, err := s.db.Center("oslo").Get(t.Context(), expired); err != nil || v.LastDeparturePort != "FRBES" {
		t.Errorf("an expired departure should stay on its vessel: %+v, %v", v, err)
	}
	for _, db := range []*query.DB{s.db, s.cached} {
		oslo := frbes(db)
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
}

// expiry reads by a cursor, as only that can hold a window that outlasts the TTL.
func (s *suite) expiry(t *testing.T) {
	expires := time.Now().Add(3 * time.Second)
	var batch []events.Event
	for name, left := range map[string]time.Time{"first": s.now, "second": s.now.Add(-time.Hour), "fading": expires.Add(-ttl)} {
		id := s.id()
		batch = append(batch, s.create(id, name, "cargo", "brest", true), s.event(id, 1, events.DepartureRecorded{Port: "FRLRT", DepartedAt: left}))
	}
	s.project(t, batch...)
	page, err := s.cached.Center("oslo").Departures("FRLRT").Within(ttl).Page(t.Context(), 1, "")
	if err != nil {
		t.Fatal(err)
	}
	for what, db := range map[string]*query.DB{"the tables": s.db, "the replica": s.cached} {
		for ; ; time.Sleep(100 * time.Millisecond) {
			late := time.Since(expires) > time.Minute
			rest, err := db.Center("oslo").Departures("FRLRT").Page(t.Context(), 5, page.Next)
			if err != nil || late {
				t.Fatalf("%s: after the departure expired, got %+v, %v", what, rest, err)
			}
			if len(rest.Vessels) == 1 && rest.Vessels[0].Name == "second" {
				break
			}
		}
	}
}

func (s *suite) confirmations(t *testing.T) {
	id, unknown := s.id(), s.id()
	renamed := func(name string, visibility events.Visibility) events.Created {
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
		{"a Created", s.event(id, 10, renamed("Sure", events.AllCenters)), nil},
		{"a late rename", s.event(id, 9, renamed("Unsure", events.AllCenters)), query.ErrOverruled},
		{"a late restricted Created", s.event(id, 9, renamed("Sure", "")), query.ErrOverruled},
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
		{"a deletion of no vessel", s.event(unknown, 3, events.Deleted{}), query.ErrNotFound},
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
	search := func(s query.Search) error {
		_, err := oslo.Search(t.Context(), s)
		return err
	}
	_, get := s.db.Center("_ALL").Get(t.Context(), s.id())
	for what, err := range map[string]error{
		"_ALL as a center": get, "no center": page(s.db.Center(" ").List(), 1, ""),
		"no fragment": page(oslo.ByName(" "), 1, ""), "only an accent": page(oslo.ByName("\u0301"), 1, ""), "not UTF-8": page(oslo.ByName("\xff"), 1, ""),
		"no category": page(oslo.ByCategory(""), 1, ""), "no port": page(oslo.Departures("").List, 1, ""),
		"no limit": page(oslo.List(), 0, ""), "a huge limit": page(oslo.List(), query.MaxPageSize+1, ""), "a bad cursor": page(oslo.List(), 1, "?"),
		"a long text": search(query.Search{Text: strings.Repeat("a", events.MaxNameLength+1)}), "a text that is not UTF-8": search(query.Search{Text: "\xff"}),
		"a negative offset": search(query.Search{Offset: -1}), "a huge search": search(query.Search{Limit: query.MaxPageSize + 1}),
		"an empty attribute":       search(query.Search{Attributes: map[string]string{"imo": " "}}),
		"one attribute twice":      search(query.Search{Attributes: map[string]string{"imo": "1", "IMO": "2"}}),
		"a window that ends first": page(oslo.Departures("X").Since(s.now).Until(s.now.Add(-time.Hour)).List, 1, ""),
		"no receipt":               s.db.WaitFor(t.Context(), events.Receipt{}),
		"another topic's receipt":  s.db.WaitFor(t.Context(), events.Receipt{Topic: "elsewhere"}),
	} {
		if !errors.Is(err, query.ErrInvalid) {
			t.Errorf("%s: got %v", what, err)
		}
	}
}
