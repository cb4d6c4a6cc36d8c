package main

import (
	"fmt"
	"strings"

	"github.com/gocql/gocql"
	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/projection"
)

// vesselColumns are in the order of [vessel.columns].
var vesselColumns = []string{
	"uuid", "name", "category", "visibility", "creation_center", "attributes", "last_departure_port", "last_departure_time",
}

func (v *vessel) columns() []any {
	return []any{(*gocql.UUID)(&v.ID), &v.Name, &v.Category, &v.Visibility, &v.Center, &v.Attributes, &v.Port, &v.DepartedAt}
}

// vesselTables are the tables that carry whole vessels.
var vesselTables = []struct {
	name                   string
	scoped, departuresOnly bool
	partition              func(vessel) string
}{
	{name: "vessels", scoped: true, partition: vessel.scope},
	{name: "vessels_by_uuid", partition: func(v vessel) string { return v.ID.String() }},
	{name: "vessels_by_category", scoped: true, partition: func(v vessel) string { return v.scope() + "/" + v.Category }},
	{name: "vessels_by_departure_port", departuresOnly: true, partition: func(v vessel) string { return v.Port }},
}

// strictness says whether a table may hold more than the expected rows.
type strictness bool

const (
	exactly strictness = true
	atLeast strictness = false // a blind sink leaves a row behind at every move
)

// check compares all the site's tables with the fleet.
func (s site) check(f *fleet) {
	s.checkVessels(f)
	s.checkNames(f)
}

// checkVessels reads every row of the tables that carry whole vessels.
func (s site) checkVessels(f *fleet) {
	strict := exactly
	if s.who == s.peer {
		strict = atLeast
	}
	type row struct {
		vessel
		scope string
	}
	for _, t := range vesselTables {
		want := make(map[row]bool, len(f.vessels))
		for _, v := range f.vessels {
			switch {
			case t.scoped:
				want[row{v, v.scope()}] = true
			case !t.departuresOnly || v.Port != "":
				want[row{vessel: v}] = true
			}
		}
		var got row
		columns, into := strings.Join(vesselColumns, ", "), got.columns()
		if t.scoped {
			columns, into = columns+", scope", append(into, &got.scope)
		}
		rows := s.scan(t.name, columns)
		next := func() (row, bool) {
			ok := rows.Scan(into...)
			if !f.raced {
				got.Attributes = attributes{} // the other fleets do not keep theirs
			}
			return got, ok
		}
		if err := compare(want, strict, next, rows.Close); err != nil {
			s.Fatalf("%s of the %s: %w", t.name, s.who.name(), err)
		}
	}
}

// checkNames reads every row of the name index. Which suffixes a name has is
// the keyspace's format, and so the one thing taken from the product.
func (s site) checkNames(f *fleet) {
	if s.Layout.Indexing() != "tables" {
		return // there is no such index
	}
	type row struct {
		scope, suffix string
		id            uuid.UUID
	}
	want := map[row]bool{}
	for _, v := range f.vessels {
		for _, suffix := range projection.Suffixes(projection.Fold(v.Name)) {
			want[row{v.scope(), suffix, v.ID}] = true
		}
	}
	rows := s.scan("vessels_by_name", "scope, suffix, uuid")
	next := func() (r row, ok bool) {
		ok = rows.Scan(&r.scope, &r.suffix, (*gocql.UUID)(&r.id))
		return r, ok
	}
	if err := compare(want, exactly, next, rows.Close); err != nil {
		s.Fatalf("vessels_by_name of the %s: %w", s.who.name(), err)
	}
}

func (s site) scan(table, columns string) *gocql.Iter {
	return s.cql.Query("SELECT " + columns + " FROM " + s.Keyspace + "." + table).WithContext(s.ctx).Iter()
}

// compare reads rows to their end, and strikes each off want.
func compare[Row comparable](want map[Row]bool, strict strictness, next func() (Row, bool), finish func() error) error {
	var stray []Row
	for r, ok := next(); ok; r, ok = next() {
		if !want[r] {
			stray = append(stray, r)
		}
		delete(want, r)
	}
	if err := finish(); err != nil {
		return err
	}
	for r := range want {
		return fmt.Errorf("%d rows are missing or wrong, such as %v", len(want), r)
	}
	if strict && len(stray) > 0 {
		return fmt.Errorf("%d rows are stray, such as %v", len(stray), stray[0])
	}
	return nil
}
