package exhaustive

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vesselprojector/vessel-projector/projection"
)

// The most that the arrays below can hold.
const maxAttempts, maxKeys = 4, 28

// cell is a column's value and its write time. The value 0 is null.
type cell struct{ stamp, value int16 }

// merge keeps the later cell. As in Cassandra, a null wins a tie, or else the greater value.
func (c cell) merge(o cell, deleted int16) cell {
	if o.stamp > c.stamp || o.stamp == c.stamp && c.value != 0 && (o.value == 0 || o.value > c.value) {
		c = o
	}
	if c.stamp <= deleted {
		return cell{}
	}
	return c
}

// journal is the vessel's journal row.
type journal struct {
	state   cell
	cleared int16                       // pending is deleted up to this stamp
	pending [writers * maxAttempts]cell // by token
}

func (j journal) merge(o journal) journal {
	j.state, j.cleared = j.state.merge(o.state, 0), max(j.cleared, o.cleared)
	for token := range j.pending {
		j.pending[token] = j.pending[token].merge(o.pending[token], j.cleared)
	}
	return j
}

func (j journal) settled() bool { return j.pending == journal{}.pending }

// A put may leave the departure and the attributes alone, so each is a cell of its own.
const description, departure, attributes, columns = 0, 1, 2, 3

// tables is the vessel's rows in every table, by the id of their key.
type tables [maxKeys]struct {
	deleted int16
	cells   [columns]cell
}

func (t tables) merge(o tables) tables {
	for key := range t {
		row := &t[key]
		row.deleted = max(row.deleted, o[key].deleted)
		for c := range row.cells {
			row.cells[c] = row.cells[c].merge(o[key].cells[c], row.deleted)
		}
	}
	return t
}

// shown is what a reader gets of the tables.
type shown [maxKeys][columns]int16

func (t tables) shown() (s shown) {
	for key, row := range t {
		for c, cell := range row.cells {
			s[key][c] = cell.value
		}
	}
	return s
}

// codec turns the product's values into cells and back, as package cassandra does.
type codec struct {
	layout projection.Layout
	facts  *pool[projection.Facts]
	keys   *pool[projection.Key]
	texts  *pool[string]
}

func newCodec() codec {
	layout := projection.Layout{Indexing: projection.Tables}
	return codec{layout, newPool[projection.Facts](), newPool[projection.Key](), newPool[string]()}
}

func (c codec) announcement(e projection.Announcement) (j journal) {
	j.pending[e.ID.Token] = cell{int16(e.ID.Stamp), int16(c.facts.id(e.Facts))}
	return j
}

func (c codec) settlement(p projection.Plan) journal {
	return journal{state: cell{int16(p.Stamp), int16(c.facts.id(p.State))}, cleared: int16(p.Stamp)}
}

func (c codec) decode(j journal) projection.Journal {
	decoded := projection.Journal{State: c.facts.values[j.state.value], Stamp: int64(j.state.stamp)}
	for token, e := range j.pending {
		if e.stamp != 0 {
			entry := projection.AnnouncementID{Stamp: int64(e.stamp), Token: uint64(token)}
			decoded.Pending = append(decoded.Pending, projection.Announcement{ID: entry, Facts: c.facts.values[e.value]})
		}
	}
	return decoded
}

func (c codec) batch(p projection.Plan) (t tables) {
	text := func(s string) cell { return cell{int16(p.Stamp), int16(c.texts.id(s))} }
	v := p.Vessel
	for _, key := range p.Puts {
		cells := &t[c.keys.id(key)].cells
		if key.Table == projection.ByName {
			cells[description] = text("a row")
			continue
		}
		cells[description] = text(fmt.Sprint(v.Name, " ", v.Category, " ", v.CreationCenter, " ", v.Visibility))
		if v.Departed() {
			cells[departure] = text("left " + v.LastDeparturePort + " at " + v.LastDepartureTime.Format(time.TimeOnly))
		} else if !p.SkipNulls {
			cells[departure] = text("")
		}
		if v.Attributes != "" {
			cells[attributes] = text(v.Attributes.String())
		} else if p.ClearAttributes {
			cells[attributes] = text("")
		}
	}
	for _, key := range p.Deletes {
		t[c.keys.id(key)].deleted = int16(p.Stamp)
	}
	return t
}

// rowsOf returns the rows that the facts give, written at that stamp.
func (c codec) rowsOf(f projection.Facts, stamp int64) tables {
	v, exists := f.Vessel(vesselID)
	if !exists {
		return tables{}
	}
	return c.batch(projection.Plan{Stamp: stamp, Vessel: v, Puts: c.layout.Keys(v)})
}

// differences returns a line for each row that is not as wanted.
func (c codec) differences(got, want shown) (lines []string) {
	text := func(row [columns]int16) string {
		var parts []string
		for _, value := range row {
			parts = append(parts, c.texts.values[value])
		}
		if parts = slices.DeleteFunc(parts, func(s string) bool { return s == "" }); len(parts) == 0 {
			return "nothing"
		}
		return strings.Join(parts, ", ")
	}
	for i, key := range c.keys.values {
		if got[i] != want[i] {
			lines = append(lines, fmt.Sprintf("%s (%s) has %s; want %s", key.Table, key, text(got[i]), text(want[i])))
		}
	}
	return lines
}
