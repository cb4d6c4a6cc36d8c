package contract

import (
	"errors"
	"iter"
	"maps"
	"net/http/httptest"
	"net/url"
	"slices"
	"testing"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/integration/apiclient"
	"github.com/vesselprojector/vessel-projector/internal/read/server"
	"github.com/vesselprojector/vessel-projector/query"
)

// Each read in this file is made on the tables and on the fleet in memory, in Go and over HTTP. It fails the test if
// any two differ.

// listOf is a route, or a func(*query.DB) query.List for a list that is read only in Go.
type listOf any

// route is a list, and the path and query at which the server has it.
type route struct {
	list func(*query.DB) query.List
	path string
}

func allOf(center string) listOf {
	list := func(db *query.DB) query.List { return db.Center(center).List() }
	return route{list, apiclient.Center(center) + "/vessels?"}
}

func named(center, fragment string) listOf {
	list := func(db *query.DB) query.List { return db.Center(center).ByName(fragment) }
	return route{list, apiclient.Center(center) + "/vessels?name=" + url.QueryEscape(fragment)}
}

func ofCategory(center, category string) listOf {
	list := func(db *query.DB) query.List { return db.Center(center).ByCategory(category) }
	return route{list, apiclient.Center(center) + "/vessels?category=" + url.QueryEscape(category)}
}

func leaving(center, port string) listOf {
	list := func(db *query.DB) query.List { return db.Center(center).Departures(port).List }
	return route{list, apiclient.Center(center) + "/departures/" + url.PathEscape(port) + "?"}
}

// ages are the parameters that choose the fleet in memory, and then the tables.
var ages = []string{"&max_age=10s", ""}

// serve returns a client of a server on the suite's DB, which lasts as long as t.
func (s *suite) serve(t *testing.T) apiclient.Client {
	t.Helper()
	handler, err := server.New(s.db, server.Config{Centers: []string{"*"}})
	if err != nil {
		t.Fatal(err)
	}
	listening := httptest.NewServer(handler)
	t.Cleanup(listening.Close)
	return apiclient.Client{URL: listening.URL}
}

func collect(t *testing.T, list iter.Seq2[query.Vessel, error]) (all []query.Vessel) {
	t.Helper()
	for v, err := range list {
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, v)
	}
	return all
}

func namesOf(vessels []query.Vessel) (names []string) {
	for _, v := range vessels {
		names = append(names, v.Name)
	}
	return names
}

// read returns a list's names, having checked that pages of each size agree with its iterator.
func (s *suite) read(t *testing.T, list listOf, sizes ...int) []string {
	t.Helper()
	r, served := list.(route)
	if !served {
		return namesOf(s.readInGo(t, list.(func(*query.DB) query.List), sizes))
	}
	all, client := s.readInGo(t, r.list, sizes), s.serve(t)
	for _, size := range append([]int{query.MaxPageSize}, sizes...) {
		for _, age := range ages {
			got, err := client.List(t.Context(), r.path+age, size)
			if err != nil || !slices.Equal(got, all) {
				t.Fatalf("%s in pages of %d gives %q (%v), and Go %q", r.path+age, size, namesOf(got), err, namesOf(all))
			}
		}
	}
	return namesOf(all)
}

func (s *suite) readInGo(t *testing.T, list func(*query.DB) query.List, sizes []int) []query.Vessel {
	t.Helper()
	// The fleet in memory goes first, as another read might bring it up to date.
	cached := collect(t, list(s.cached).All(t.Context()))
	all := collect(t, list(s.db).All(t.Context()))
	if !slices.Equal(cached, all) {
		t.Fatalf("memory lists %q, and the tables %q", namesOf(cached), namesOf(all))
	}
	// Taking turns shows that each reads the other's cursors.
	turns := [][]*query.DB{{s.db}, {s.cached}, {s.db, s.cached}}
	for _, size := range sizes {
		for _, dbs := range turns {
			if paged := readPages(t, list, size, dbs); !slices.Equal(paged, all) {
				t.Fatalf("pages of %d give %d vessels that are not the iterator's %d", size, len(paged), len(all))
			}
		}
	}
	return all
}

func readPages(t *testing.T, list func(*query.DB) query.List, size int, dbs []*query.DB) (all []query.Vessel) {
	t.Helper()
	for i, cursor := 0, ""; i == 0 || cursor != ""; i++ {
		page, err := list(dbs[i%len(dbs)]).Page(t.Context(), size, cursor)
		if err != nil {
			t.Fatal(err)
		}
		if n := len(page.Vessels); n > size || page.Next != "" && n < size || cursor != "" && n == 0 || url.QueryEscape(page.Next) != page.Next {
			t.Fatalf("a page of %d has %d vessels and the cursor %q", size, n, page.Next)
		}
		all, cursor = append(all, page.Vessels...), page.Next
	}
	return all
}

// scan counts the vessels of a scan.
func (s *suite) scan(t *testing.T, scan func(query.Unrestricted) query.Scan) int {
	t.Helper()
	count := func(db *query.DB) map[query.Vessel]int {
		counts := map[query.Vessel]int{}
		for _, v := range collect(t, scan(db.Unrestricted()).All(t.Context())) {
			counts[v]++
		}
		return counts
	}
	cached, tables := count(s.cached), count(s.db)
	if !maps.Equal(cached, tables) {
		t.Fatalf("the %d vessels in memory are not the tables' %d", len(cached), len(tables))
	}
	return len(tables)
}

// shows reports whether Q2 shows the vessel to a center.
func (s *suite) shows(t *testing.T, center string, id uuid.UUID) bool {
	t.Helper()
	get := func(db *query.DB) query.Vessel {
		v, err := db.Center(center).Get(t.Context(), id)
		if err != nil && !errors.Is(err, query.ErrNotFound) {
			t.Fatal(err)
		}
		return v
	}
	cached, tables := get(s.cached), get(s.db)
	if cached != tables {
		t.Fatalf("memory has %+v, and the tables %+v", cached, tables)
	}
	client := s.serve(t)
	for _, age := range ages {
		var got query.Vessel
		err := client.Get(t.Context(), apiclient.Center(center)+"/vessels/"+id.String()+"?"+age, &got)
		if err != nil && apiclient.Code(err) != "not_found" || got != tables {
			t.Fatalf("the server has %+v (%v), and the tables %+v", got, err, tables)
		}
	}
	return tables.UUID == id
}
