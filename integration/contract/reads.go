package contract

import (
	"errors"
	"iter"
	"maps"
	"net/url"
	"slices"
	"testing"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/query"
)

// Each read in this file is made on the tables and on the replica, and fails
// the test if they differ.

type listOf func(*query.DB) query.List

func allOf(center string) listOf {
	return func(db *query.DB) query.List { return db.Center(center).List() }
}

func named(center, fragment string) listOf {
	return func(db *query.DB) query.List { return db.Center(center).ByName(fragment) }
}

func ofCategory(center, category string) listOf {
	return func(db *query.DB) query.List { return db.Center(center).ByCategory(category) }
}

func leaving(center, port string) listOf {
	return func(db *query.DB) query.List { return db.Center(center).Departures(port).List }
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
	// The replica goes first, as another read might bring it up to date.
	cached := collect(t, list(s.cached).All(t.Context()))
	all := collect(t, list(s.db).All(t.Context()))
	if !slices.Equal(cached, all) {
		t.Fatalf("the replica lists %q, and the tables %q", namesOf(cached), namesOf(all))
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
	return namesOf(all)
}

func readPages(t *testing.T, list listOf, size int, dbs []*query.DB) (all []query.Vessel) {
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
		t.Fatalf("the replica's %d vessels are not the tables' %d", len(cached), len(tables))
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
		t.Fatalf("the replica has %+v, and the tables %+v", cached, tables)
	}
	return tables.UUID == id
}
