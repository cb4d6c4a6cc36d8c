package edit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/edit/csvimport"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Import makes the tables show what a CSV file says, as far as [Options.Allow] lets it.
type Import struct {
	Options
	CSV            csvimport.Options
	AllowSharedIDs bool
	SkipBadRows    bool
	// AsOf, if set, is the time of the Created events, instead of the earliest time that wins.
	AsOf time.Time
	// Diff publishes nothing. It also reports the vessels of the file's centers and kind of id that the file lacks.
	Diff bool
	// Connect is called once the file is known to be good. If the editor has no keyspace, the import is offline:
	// it plans as for an empty register.
	Connect func(context.Context) (Editor, error)
}

// Imported is what an import did.
type Imported struct {
	*Plan
	Skipped int // bad rows
	// Shown counts the vessels by what the tables show. It is complete only if the editor has readers.
	Shown Outcomes
}

const (
	// offlineIDPrefix starts the ID of each event of an import that could not see the vessels.
	offlineIDPrefix = events.ImportIDPrefix + "offline-"
	// repeatIDPrefix starts the ID of an import's hide that repeats someone else's.
	repeatIDPrefix = events.ImportIDPrefix + "repeat-"
)

// Run reads the file, plans, publishes and confirms. Once it has begun to publish, it returns the plan even with an
// error.
func (im Import) Run(ctx context.Context, text io.Reader) (Imported, error) {
	im.Options = im.withDefaults()
	rows := &file{leftOut: map[uuid.UUID]bool{}}
	skipped, err := im.read(ctx, text, rows)
	if err != nil {
		return Imported{}, NothingPublished(err)
	}
	im.sayFleet(rows)
	ed, err := im.Connect(ctx)
	if err != nil {
		return Imported{}, NothingPublished(err)
	}
	plan, err := im.plan(ctx, ed, rows)
	if err != nil {
		return Imported{}, NothingPublished(err)
	}
	if skipped > 0 {
		im.Say("warning: skipped %d bad rows", skipped)
	}
	done := Imported{Plan: plan, Skipped: skipped, Shown: plan.Unsent}
	if im.Diff {
		return done, nil
	}
	// The plan has named the departures that will not show, with better reasons.
	err = ed.sendFile(ctx, im.Options, plan.outgoing(), &done.Shown, im.CSV.Kind == csvimport.Departures)
	tried := plan.Len() > 0 || done.Shown[projection.NoVessel] > 0
	if err == nil && ed.Readers != nil && tried && done.Shown[projection.InEffect] == 0 {
		err = fault.Errorf(ErrNotAsAsked, "the import changed nothing that the tables show")
	}
	return done, err
}

// read adds the good rows to the file, and returns how many rows were skipped.
func (im Import) read(ctx context.Context, text io.Reader, rows *file) (skipped int, err error) {
	if im.CSV.Kind != csvimport.Vessels || im.AllowSharedIDs {
		return im.readRows(ctx, text, rows)
	}
	// The first row of a shared id is bad only because of the rows that come after it.
	err = readTwice(text, func(first, second io.Reader) error {
		if im.CSV.SharedIDs, err = csvimport.FindSharedIDs(first, im.CSV); err == nil {
			skipped, err = im.readRows(ctx, second, rows)
		}
		return err
	})
	return skipped, err
}

func (im Import) readRows(ctx context.Context, text io.Reader, rows *file) (skipped int, err error) {
	check, restrictions := fileCheck{Options: im.Options, name: im.CSV.File, skipBad: im.SkipBadRows}, 0
	for row, err := range csvimport.Read(text, im.CSV) {
		if im.Diff && (err != nil || row.Data == nil) {
			rows.leftOut[row.ID.UUID] = true
		}
		bad, _ := errors.AsType[*csvimport.RowError](err)
		switch {
		case err == nil && row.Data == nil:
			continue
		case err == nil:
			rows.addRow(IDOf(row.ID), row.Data)
		case bad == nil || !im.SkipBadRows:
		case bad.Restricts == csvimport.SomeVessel:
			return 0, fmt.Errorf("%w; the row restricts a vessel but does not show which, so it cannot be skipped", err)
		case bad.Restricts == csvimport.ItsVessel:
			rows.addRow(IDOf(row.ID), events.Created{Visibility: events.CreationCenterOnly})
			restrictions++
		}
		if err := check.count(ctx, err); err != nil {
			return 0, err
		}
	}
	err = check.end()
	if restrictions > 0 && err != nil {
		err = fmt.Errorf("%w; no row is good, so no vessel was restricted", err)
	} else if restrictions > 0 {
		im.Say("%d bad rows restrict their vessels all the same; the rest of those rows is skipped.", restrictions)
	}
	return check.bad, err
}

// importer is the planner of an import.
type importer struct {
	*planner
	file   *file
	asOf   time.Time
	idKind string
	// known has the vessels that a new vessel may repeat under another id. It is read when it is first needed.
	known map[nameKey]uuid.UUID
	// rehidden counts the vessels that were restricted, but not by an import's hide, and that now get such a hide.
	rehidden int
	twins    *twinSearch
}

// plan empties the file as it goes, to make room for the plan.
func (im Import) plan(ctx context.Context, ed Editor, rows *file) (*Plan, error) {
	v, now, idPrefix := &view{}, time.Now(), offlineIDPrefix
	if ed.Keyspace != nil {
		var err error
		if v, err = ed.view(ctx, &rows.idSet, len(rows.rows) > 0); err != nil {
			return nil, err
		}
		now, idPrefix = ed.Keyspace.Now(), events.ImportIDPrefix
	}
	p := &importer{
		planner: newPlanner(im.Options, v, now), file: rows,
		asOf: im.AsOf, idKind: strings.ToLower(strings.TrimSpace(im.CSV.IDKind)),
		twins: newTwinSearch(&rows.idSet, false),
	}
	p.plan.idPrefix = idPrefix
	for _, row := range rows.rows {
		if center := row.unpack().CreationCenter; center != "" {
			p.centers[strings.Clone(center)] = false
		}
	}
	err := v.read(ctx, rows.ids, func(id ID, f projection.Facts) error { return p.planVessel(ctx, p.begin(id, f)) })
	if err == nil {
		err = p.twins.run(ctx, p.Options, v.each)
	}
	if err == nil && im.Diff {
		err = p.findMissing(ctx)
	}
	if err == nil {
		err = p.sayNewCenters(ctx)
	}
	if err != nil {
		return nil, err
	}
	p.sayCounts()
	err = p.refusal()
	if err != nil && im.Diff {
		im.Say("warning: %v", err)
		return p.plan, nil
	}
	return p.plan, err
}

func (p *importer) planVessel(ctx context.Context, d *draft) (err error) {
	i := p.file.index[d.ID.UUID]
	if p.file.rows == nil {
		d.depart(p.file.departures[i])
		p.file.departures[i] = nil
		p.end(d)
		return context.Cause(ctx)
	}
	row := p.file.rows[i].unpack()
	p.file.rows[i] = ""
	switch {
	case d.existed:
		err = p.update(ctx, d, row)
	case row.Name != "":
		err = p.create(ctx, d, row)
	case p.view.offline():
		_, err = p.restrict(ctx, d) // a bad row's vessel may well exist
	case d.facts.EverCreated:
		var hid bool
		if hid, err = p.restrict(ctx, d); hid {
			d.note(Changed, "it was deleted, and is hidden in case it comes back")
		}
	default:
		return nil // a bad row's vessel does not exist
	}
	if err != nil {
		return err
	}
	if d.sends {
		p.twins.add(d)
	}
	p.end(d)
	return context.Cause(ctx)
}
