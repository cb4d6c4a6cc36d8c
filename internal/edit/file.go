package edit

import (
	"strings"
	"unique"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
)

// file is the rows of an import, by vessel. It has either vessels or departures.
type file struct {
	idSet
	rows       []packedRow   // indexed as the ids are
	departures [][]departure // likewise
	// leftOut has the vessels of the rows that are not imported, so that they are not taken for missing.
	leftOut map[uuid.UUID]bool
}

// packedRow is a Created in one string, so that a million fit in memory.
type packedRow string

func pack(c events.Created) packedRow {
	fields := []string{c.Name, c.Category, c.CreationCenter, string(c.Visibility), string(c.Attributes)}
	return packedRow(strings.Join(fields, "\x00")) // only the attributes, which come last, may hold a NUL
}

func (r packedRow) unpack() events.Created {
	f := strings.SplitN(string(r), "\x00", 5)
	return events.Created{
		Name: f[0], Category: f[1], CreationCenter: f[2],
		Visibility: events.Visibility(f[3]), Attributes: events.Attributes(f[4]),
	}
}

// addRow takes a normalized Created or DepartureRecorded, in the order of the file.
//
// A Created's visibility is empty if the row says nothing of it. A Created with nothing but a visibility stands for a
// bad row that restricts. If a vessel has several rows, the last row that gives a field decides that field, but any
// row can restrict the vessel.
func (f *file) addRow(id ID, data events.Data) {
	i, again := f.add(id)
	switch row := data.(type) {
	case events.Created:
		if !again {
			f.rows = append(f.rows, pack(row))
			return
		}
		earlier := f.rows[i].unpack()
		if earlier.Visibility == events.CreationCenterOnly {
			row.Visibility = ""
		}
		f.rows[i] = pack(overlay(earlier, row))
	case events.DepartureRecorded:
		if !again {
			f.departures = append(f.departures, nil)
		}
		left := departure{unique.Make(row.Port), row.DepartedAt.UnixMilli(), row.Correction}
		f.departures[i] = append(f.departures[i], left)
	}
}
