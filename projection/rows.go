package projection

import (
	"fmt"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
)

// Table is one of the five tables that readers use.
type Table uint8

// The tables, in the order of the reads Q1 to Q5.
const (
	Vessels Table = iota
	ByUUID
	ByName
	ByCategory
	ByDeparturePort
)

// String returns the table's name in CQL.
func (t Table) String() string {
	return [...]string{"vessels", "vessels_by_uuid", "vessels_by_name", "vessels_by_category", "vessels_by_departure_port"}[t]
}

// Key is a row's primary key, less the vessel's UUID.
type Key struct {
	Table Table
	Scope string
	Text  string // the suffix, category or port
	At    int64  // the departure, in milliseconds since 1970
	// Misfiled is set for a stray name row that is stored under the wrong initial. It is that initial.
	Misfiled string
}

// String returns the key's columns for a person to read.
func (k Key) String() string {
	switch k.Table {
	case Vessels:
		return fmt.Sprintf("scope=%q", k.Scope)
	case ByName:
		return fmt.Sprintf("scope=%q suffix=%q", k.Scope, k.Text)
	case ByCategory:
		return fmt.Sprintf("scope=%q category=%q", k.Scope, k.Text)
	case ByDeparturePort:
		return fmt.Sprintf("port=%q time=%s", k.Text, time.UnixMilli(k.At).UTC().Format(time.RFC3339Nano))
	}
	return ""
}

// Layout is the settings of a keyspace that shape its rows.
type Layout struct {
	Indexing     Indexing
	DepartureTTL time.Duration // 0 keeps departures for ever
}

// DefaultLayout is that of a keyspace migrated with no flags.
func DefaultLayout() Layout { return Layout{Indexing: Memory, DepartureTTL: 80_000 * time.Second} }

// Keys returns the rows that the projector writes for v, the departure's
// included even if it has expired.
func (l Layout) Keys(v Vessel) []Key { return l.keys(v, true) }

func (l Layout) keys(v Vessel, names bool) []Key {
	if !names || !l.Writes(ByName) {
		v.Name = ""
	}
	keys := l.appendScoped(make([]Key, 0, len(v.Name)+4), v.Scope(), v.Name, v.Category)
	keys = append(keys, Key{Table: ByUUID})
	if v.Departed() {
		keys = append(keys, Key{Table: ByDeparturePort, Text: v.LastDeparturePort, At: v.LastDepartureTime.UnixMilli()})
	}
	return keys
}

// Has reports whether v gives a row with that key, in any indexing mode and
// whether or not its departure has expired.
func (v Vessel) Has(k Key) bool {
	switch k.Table {
	case Vessels:
		return k.Scope == v.Scope()
	case ByName:
		return k.Scope == v.Scope() && k.Misfiled == "" && isSuffix(Fold(v.Name), k.Text)
	case ByCategory:
		return k.Scope == v.Scope() && k.Text == v.Category
	case ByDeparturePort:
		return v.Departed() && k.Text == v.LastDeparturePort && k.At == v.LastDepartureTime.UnixMilli()
	}
	return true
}

// Possible returns every key that f could give when merged with any facts.
func (l Layout) Possible(f Facts) []Key {
	var keys []Key
	if c := f.Created; c.Set() {
		keys = l.appendScoped(keys, events.PublicScope, c.Name, c.Category)
		keys = l.appendScoped(keys, c.Center, c.Name, c.Category)
		keys = append(keys, Key{Table: ByUUID})
	}
	for _, d := range []Departure{f.Departure, f.Correction} {
		if d.Port != "" {
			keys = append(keys, Key{Table: ByDeparturePort, Text: d.Port, At: d.At})
		}
	}
	return keys
}

func (l Layout) appendScoped(keys []Key, scope, name, category string) []Key {
	keys = append(keys, Key{Table: Vessels, Scope: scope})
	if l.Writes(ByName) {
		for _, suffix := range Suffixes(Fold(name)) {
			keys = append(keys, Key{Table: ByName, Scope: scope, Text: suffix})
		}
	}
	if l.Writes(ByCategory) {
		keys = append(keys, Key{Table: ByCategory, Scope: scope, Text: category})
	}
	return keys
}

// TTL returns the whole seconds that a departure's row has left, 0 meaning for
// ever, and whether it should be there at all.
func (l Layout) TTL(departed, now time.Time) (seconds int, live bool) {
	if l.DepartureTTL == 0 {
		return 0, true
	}
	left := min(departed.Add(l.DepartureTTL).Sub(now), l.DepartureTTL)
	return int(left / time.Second), left >= time.Second
}
