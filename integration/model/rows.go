package model

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// DefaultTTL is how long departures stay when migrate is not told otherwise.
const DefaultTTL = 80_000 * time.Second

// Keyspace is the settings that decide which rows a vessel has.
type Keyspace struct {
	// Tables and Native choose those indexing modes, and Native wins. With
	// neither the mode is memory, as for a new keyspace.
	Tables, Native bool
	DepartureTTL   time.Duration // 0 is for ever
}

// Indexing returns the name of the keyspace's indexing mode.
func (k Keyspace) Indexing() string {
	switch {
	case k.Native:
		return "native"
	case k.Tables:
		return "tables"
	}
	return "memory"
}

// Key names one row.
type Key struct{ Table, Primary string }

// Rows is the content of the vessels' tables: each row's columns, as text.
type Rows map[Key]string

const null = "null"

type table struct {
	name         string
	primary, all []string
}

var (
	plainColumns  = []string{"uuid", "name", "category", "visibility", "creation_center", "last_departure_port", "last_departure_time"}
	vesselColumns = slices.Concat(plainColumns, []string{"attributes"})
	scopedColumns = slices.Concat([]string{"scope"}, vesselColumns)
	nameColumns   = []string{"scope", "initial", "suffix", "uuid"}

	byScope    = table{"vessels", []string{"scope", "uuid"}, scopedColumns}
	byUUID     = table{"vessels_by_uuid", []string{"uuid"}, vesselColumns}
	byName     = table{"vessels_by_name", nameColumns, nameColumns}
	byCategory = table{"vessels_by_category", []string{"scope", "category", "uuid"}, scopedColumns}
	byPort     = table{"vessels_by_departure_port", []string{"last_departure_port", "last_departure_time", "uuid"}, vesselColumns}

	indexed      = table{byScope.name, byScope.primary, slices.Concat([]string{"folded_name"}, scopedColumns)}
	categoryView = table{byCategory.name, byCategory.primary, slices.Concat([]string{"scope"}, plainColumns)}

	tablesByMode = map[string][]table{
		"memory": {byScope, byUUID, byCategory, byPort},
		"tables": {byScope, byUUID, byCategory, byPort, byName},
		"native": {indexed, byUUID, categoryView, byPort},
	}
)

func (k Keyspace) tables() []table { return tablesByMode[k.Indexing()] }

// Rows returns what the tables must hold at the time now.
func (k Keyspace) Rows(vessels []Vessel, now time.Time) Rows {
	rows := Rows{}
	tables := k.tables()
	for _, v := range vessels {
		cells := v.Cells()
		for _, t := range tables {
			switch t.name {
			case "vessels_by_name":
				for _, suffix := range suffixes(cells["folded_name"]) {
					cells["initial"], cells["suffix"] = string(suffix[0]), string(suffix)
					rows.add(t, cells)
				}
			case "vessels_by_departure_port":
				if v.Port != "" && (k.DepartureTTL == 0 || now.Sub(v.DepartedAt) < k.DepartureTTL) {
					rows.add(t, cells)
				}
			default:
				rows.add(t, cells)
			}
		}
	}
	return rows
}

// Cells returns the columns of the vessel's rows, by name.
func (v Vessel) Cells() map[string]string {
	cells := map[string]string{
		"scope": v.Scope(), "uuid": v.UUID.String(), "name": v.Name, "folded_name": Fold(v.Name),
		"category": v.Category, "visibility": v.Visibility, "creation_center": v.Center,
		"last_departure_port": null, "last_departure_time": null, "attributes": cmp.Or(v.Attributes, null),
	}
	if v.Port != "" {
		cells["last_departure_port"], cells["last_departure_time"] = v.Port, instant(v.DepartedAt)
	}
	return cells
}

func suffixes(folded string) [][]rune {
	var all [][]rune
	for rest := []rune(folded); len(rest) > 0; rest = rest[1:] {
		if rest[0] != ' ' {
			all = append(all, rest[:min(8, len(rest))])
		}
	}
	return all
}

func (r Rows) add(t table, cells map[string]string) {
	join := func(columns []string) string {
		values := make([]string, len(columns))
		for i, column := range columns {
			values[i] = cells[column]
		}
		return "(" + strings.Join(values, ", ") + ")"
	}
	r[Key{t.name, join(t.primary)}] = join(t.all)
}

func instant(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

// Add puts a row that was found in the named table into rows.
func (k Keyspace) Add(rows Rows, name string, cells map[string]string) {
	for _, t := range k.tables() {
		if t.name == name {
			rows.add(t, cells)
		}
	}
}
