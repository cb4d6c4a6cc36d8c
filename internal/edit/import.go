package edit

import (
	"context"
	"iter"
	"strings"
	"time"
	"unique"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/projection"
)

// File is the rows of an import, by vessel: either vessels or departures. The
// zero value has none.
type File struct {
	index map[uuid.UUID]int32 // into ids, and one of the two below
	ids   []ID

	rows       []packedRow
	departures [][]departure
	leftOut    map[uuid.UUID]bool
}

// packedRow is a Created in one string, so that a million fit in memory.
type packedRow string

func pack(c events.Created) packedRow {
	// No text of an event holds a NUL.
	return packedRow(strings.Join([]string{c.Name, c.Category, c.CreationCenter, string(c.Visibility), string(c.Attributes)}, "\x00"))
}

func (r packedRow) unpack() events.Created {
	f := strings.SplitN(string(r), "\x00", 5)
	return events.Created{Name: f[0], Category: f[1], CreationCenter: f[2], Visibility: events.Visibility(f[3]), Attributes: events.Attributes(f[4])}
}

// Add takes a normalized Created or DepartureRecorded, in the order of the file.
// A Created's visibility is empty if the row says nothing of it. Of a vessel's
// several rows, the last that gives a field decides it, but any can restrict it.
//
// A hide stands for a bad row that restricts its vessel. It is kept as a row that gives nothing else.
func (f *File) Add(id ID, data events.Data) {
	if hide, ok := data.(events.VisibilityChanged); ok {
		data = events.Created{Visibility: hide.Visibility}
	}
	i, again := f.index[id.UUID]
	if !again {
		if f.index == nil {
			f.index = map[uuid.UUID]int32{}
		}
		i = int32(len(f.ids))
		f.index[id.UUID] = i
		f.ids = append(f.ids, id)
	}
	switch row := data.(type) {
	case events.Created:
		if again {
			earlier := f.rows[i].unpack()
			if earlier.Visibility == events.CreationCenterOnly {
				row.Visibility = ""
			}
			f.rows[i] = pack(overlay(earlier, row))
		} else {
			f.rows = append(f.rows, pack(row))
		}
	case events.DepartureRecorded:
		if !again {
			f.departures = append(f.departures, nil)
		}
		f.departures[i] = append(f.departures[i], departure{unique.Make(row.Port), row.DepartedAt.UnixMilli(), row.Correction})
	}
}

// LeaveOut notes a vessel whose row is in the file but not imported, so that it
// is not taken for missing.
func (f *File) LeaveOut(id uuid.UUID) {
	if f.leftOut == nil {
		f.leftOut = map[uuid.UUID]bool{}
	}
	f.leftOut[id] = true
}

// Vessels yields what the file says of each vessel.
func (f *File) Vessels() iter.Seq[events.Created] {
	return func(yield func(events.Created) bool) {
		for _, row := range f.rows {
			if c := row.unpack(); c.Name != "" && !yield(c) {
				return
			}
		}
	}
}

// Import plans the events that make the tables show what the file says, as far
// as the options allow. It empties the file as it goes.
func (ed Editor) Import(ctx context.Context, file *File, o Options) (*Plan, error) {
	v, err := ed.view(ctx, file.index, len(file.rows) > 0)
	if err != nil {
		return nil, err
	}
	p := file.planner(o, v, ed.Keyspace.Now)
	err = v.read(ctx, uuidsOf(file.ids), func(id uuid.UUID, f projection.Facts) error { return p.importVessel(ctx, file, id, f) })
	if err == nil {
		err = p.findZeroTwins(ctx, file)
	}
	if err == nil && o.FindMissing {
		err = p.findMissing(ctx, file)
	}
	if err != nil {
		return nil, err
	}
	return p.finish(ctx)
}

// offlineIDPrefix starts the ID of each event of an import that could not see the vessels.
const offlineIDPrefix = events.ImportIDPrefix + "offline-"

// ImportOffline is [Editor.Import] for when there are no vessels yet. It needs no server.
func ImportOffline(ctx context.Context, file *File, o Options, now func() time.Time) (*Plan, error) {
	p := file.planner(o, nil, now)
	p.plan.idPrefix = offlineIDPrefix
	for _, id := range file.ids {
		if err := p.importVessel(ctx, file, id.UUID, projection.Facts{}); err != nil {
			return nil, err
		}
	}
	return p.finish(ctx)
}

func (f *File) planner(o Options, v *view, now func() time.Time) *planner {
	p := newPlanner(o, v, now)
	p.plan.idPrefix = events.ImportIDPrefix
	for c := range f.Vessels() {
		if _, ok := p.centers[c.CreationCenter]; !ok {
			p.centers[strings.Clone(c.CreationCenter)] = false
		}
	}
	return p
}

func (p *planner) importVessel(ctx context.Context, file *File, id uuid.UUID, f projection.Facts) error {
	i := file.index[id]
	d := p.begin(file.ids[i], f)
	if file.rows == nil {
		d.depart(file.departures[i])
		file.departures[i] = nil
		p.end(d)
		return context.Cause(ctx)
	}
	row := file.rows[i].unpack()
	file.rows[i] = ""
	var err error
	switch {
	case d.existed:
		err = p.update(ctx, d, row)
	case row.Name != "":
		err = p.create(ctx, d, row)
		p.noteNewID(file, d)
	case p.view == nil:
		d.restrict() // a bad row's vessel may well exist
	default:
		return nil // a bad row's vessel does not exist
	}
	if err != nil {
		return err
	}
	p.end(d)
	return context.Cause(ctx)
}
