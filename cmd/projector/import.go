package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/csvimport"
	"github.com/vesselprojector/vessel-projector/internal/edit"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

type importCmd struct {
	Kind csvimport.Kind `arg:"" enum:"vessels,departures" help:"vessels (id, name, category, creation_center, visibility) or departures (id, port, departed_at, departed_time)."`
	File string         `arg:"" help:"The CSV file; - is standard input."`

	IDKind         string        `name:"id-kind" help:"The ids are no UUIDs but of this kind, such as imo." placeholder:"KIND"`
	Column         []string      `help:"Take a field from another column. Repeats." sep:"none" placeholder:"FIELD=HEADER"`
	Set            []string      `help:"Give a field this value in every row. Repeats." sep:"none" placeholder:"FIELD=VALUE"`
	Default        []string      `help:"Give a field this value where its cell is empty. Repeats." sep:"none" placeholder:"FIELD=VALUE"`
	Attribute      []string      `help:"Take an attribute from a column. Repeats." sep:"none" placeholder:"KEY=HEADER"`
	Where          []string      `help:"Read only the rows with this value. Repeats." sep:"none" placeholder:"HEADER=VALUE"`
	Cargo          string        `help:"Categories that match become cargo." placeholder:"REGEX"`
	Zone           string        `help:"The zone of times that have none, such as Europe/Oslo." placeholder:"ZONE"`
	DateOrder      string        `help:"dmy or mdy, for dates that do not start with the year." placeholder:"ORDER"`
	Correct        bool          `help:"The departures replace their vessels', even those that left later."`
	Allow          []edit.Remedy `help:"Let the file reveal, move, revive or overwrite vessels. Repeats." enum:"reveal,move,revive,overwrite" placeholder:"WHAT"`
	AllowSharedIDs bool          `name:"allow-shared-ids" help:"Take an id that has three or more names for one vessel."`
	SkipBadRows    bool          `help:"Report bad rows and import the others."`
	Source         string        `help:"Who imports. By default, your user name and the file's name." placeholder:"NAME"`
	AsOf           string        `help:"The date or time of the Created events. By default, the earliest that wins." placeholder:"TIME"`
	Diff           bool          `help:"Print the plan and the vessels that the file lacks, and publish nothing." xor:"send"`
	sendFlags
}

func (importCmd) Help() string {
	return "It compares the file with the register, and publishes only what differs. If any row is bad, nothing is published.\n\n" +
		examples("projector import vessels ships.csv --id-kind imo --set creation_center=oslo --diff")
}

func (c importCmd) Run(ctx context.Context, a *app) error {
	limitMemory()
	plan, skipped, err := c.plan(ctx, a)
	if err != nil {
		return nothingPublished(err)
	}
	if skipped > 0 {
		a.say("warning: skipped %d bad rows", skipped)
	}
	out := outgoingPlan(plan)
	result := []field{{"events", plan.Len()}, {"skipped_rows", skipped}}
	for _, action := range []edit.Action{edit.New, edit.Changed, edit.Same, edit.Left} {
		result = append(result, field{string(action), plan.Counts[action]})
	}
	switch {
	case c.Diff:
		return nil
	case c.DryRun:
		return out.print(a)
	case !c.Wait:
		if err = a.send(ctx, out, func(events.Receipt) {}); err == nil {
			a.out.result(result...)
		}
		return err
	}

	shown := outcomes{vessels: plan.Unsent}
	err = a.sendAndWait(ctx, out, c.Timeout, func(k *store.Keyspace) error {
		return plan.Confirm(ctx, k, func(r edit.Result) { shown.add(r.Result) })
	})
	if err != nil {
		return err
	}
	for outcome, name := range outcomeNames {
		result = append(result, field{name, shown.vessels[outcome]})
	}
	a.out.result(result...)
	if c.Kind == csvimport.Departures {
		shown.others = faults{} // the plan has named them, with better reasons
	}
	err = shown.report(a)
	tried := plan.Len() > 0 || shown.vessels[projection.NoVessel] > 0
	if err == nil && tried && shown.vessels[projection.InEffect] == 0 {
		return no("the import changed nothing that the tables show")
	}
	return err
}

// plan reads the file, and says what importing it would do.
func (c importCmd) plan(ctx context.Context, a *app) (_ *edit.Plan, skipped int, err error) {
	options, err := c.planOptions()
	if err != nil {
		return nil, 0, err
	}
	var file edit.File
	if skipped, err = c.read(ctx, a, &file); err != nil {
		return nil, 0, err
	}
	sayFleet(a, &file)
	if c.DryRun {
		var refused faults
		options.Report = func(n edit.Note) {
			if n.Action == edit.Refused {
				refused.add(describe(n.ID) + ": " + explainNote(n))
			}
		}
		plan, err := edit.ImportOffline(ctx, &file, options, time.Now)
		if err == nil {
			sayZeroTwins(a, plan)
			err = refused.answer(a, "vessels are refused")
		}
		if err == nil && c.Kind == csvimport.Departures {
			sayExpired(a, plan, projection.DefaultLayout(), "the default")
		}
		return plan, skipped, err
	}

	bar := a.progress()
	defer bar.clear()
	if _, err := a.resolve(ctx); err != nil {
		return nil, 0, fmt.Errorf(`an import reads the tables first (with Kafka alone, pipe --dry-run to "projector publish -"): %w`, err)
	}
	editor, err := a.editor(ctx, bar)
	if err != nil {
		return nil, 0, err
	}
	report := newPlanReport(a, bar, c.Diff)
	options.Report = report.add
	plan, err := editor.Import(ctx, &file, options)
	if err != nil {
		return nil, 0, err
	}
	err = report.end(plan)
	if c.Kind == csvimport.Departures {
		sayExpired(a, plan, editor.Keyspace.Layout, "the keyspace's")
	}
	return plan, skipped, err
}

func (c importCmd) planOptions() (o edit.Options, err error) {
	name := filepath.Base(c.File)
	if c.File == "-" {
		name = "stdin"
	}
	o = edit.Options{
		Source: cmp.Or(strings.TrimSpace(c.Source), path.Join(userName(), strings.ToValidUTF8(name, "_"))),
		Allow:  c.Allow, FindMissing: c.Diff, IDKind: strings.ToLower(strings.TrimSpace(c.IDKind)),
	}
	if c.AsOf == "" {
		return o, nil
	}
	if c.Kind != csvimport.Vessels {
		return o, errors.New("--as-of: only for vessels; a departure's time is its departed_at")
	}
	if o.AsOf, err = time.Parse(time.DateOnly, c.AsOf); err != nil {
		o.AsOf, err = events.ParseTime(c.AsOf)
	}
	if err == nil {
		err = checkEventTime(o.AsOf)
	}
	if err != nil {
		return o, fmt.Errorf("--as-of: %w", err)
	}
	return o, nil
}

// checkEventTime fails if no event could have that time now.
func checkEventTime(at time.Time) error {
	e := events.Event{ID: "any", Source: "any", Subject: [16]byte{1}, Time: at, Data: events.Deleted{}}
	_, err := e.Normalize()
	if invalid, ok := errors.AsType[*events.FieldError](cmp.Or(err, e.CheckClock(time.Now()))); ok {
		return errors.New(invalid.Cause)
	}
	return nil
}

func (c importCmd) readOptions() (o csvimport.Options, err error) {
	o = csvimport.Options{
		Kind: c.Kind, IDKind: c.IDKind, Cargo: c.Cargo, Zone: c.Zone, DateOrder: c.DateOrder,
		Correct: c.Correct, Where: map[string][]string{},
	}
	if o.Columns, err = pairs("--column", "FIELD=HEADER", c.Column); err != nil {
		return o, err
	}
	if o.Set, err = pairs("--set", "FIELD=VALUE", c.Set); err != nil {
		return o, err
	}
	if o.Defaults, err = pairs("--default", "FIELD=VALUE", c.Default); err != nil {
		return o, err
	}
	if o.Attributes, err = pairs("--attribute", "KEY=HEADER", c.Attribute); err != nil {
		return o, err
	}
	for _, pair := range c.Where {
		header, value, ok := strings.Cut(pair, "=")
		if !ok {
			return o, fmt.Errorf("--where %q: give it as HEADER=VALUE", pair)
		}
		o.Where[header] = append(o.Where[header], value)
	}
	return o, nil
}

// read adds the good rows to file, and returns how many were skipped.
func (c importCmd) read(ctx context.Context, a *app, file *edit.File) (skipped int, err error) {
	options, err := c.readOptions()
	if err != nil {
		return 0, err
	}
	in, err := openText(ctx, a, c.File, c.Encoding)
	if err != nil {
		return 0, err
	}
	defer in.Close()
	options.File = in.name
	if c.Diff {
		options.LeftOut = file.LeaveOut
	}
	// Vessels are read twice, as the first row of a shared id is bad only for what comes after it.
	text := in.Reader
	if c.Kind == csvimport.Vessels && !c.AllowSharedIDs {
		again, err := newScratchFile()
		if err != nil {
			return 0, err
		}
		defer again.Close()
		if options.SharedIDs, err = csvimport.FindSharedIDs(io.TeeReader(text, again), options); err != nil {
			return 0, withFlags(err)
		}
		text = io.NewSectionReader(again, 0, math.MaxInt64)
	}
	check := newFileCheck(a, in.name, c.SkipBadRows)
	defer check.bar.clear()
	restrictions := 0
	for row, err := range csvimport.Read(text, options) {
		if row.Data != nil {
			file.Add(editID(row.ID), row.Data)
		}
		if bad, ok := errors.AsType[*csvimport.RowError](err); ok && bad.Restricts && c.SkipBadRows {
			if row.Data == nil {
				return 0, fmt.Errorf("%v; the row restricts a vessel but does not show which, so it cannot be skipped", withFlags(err))
			}
			restrictions++
		}
		if err := check.count(ctx, withFlags(err)); err != nil {
			return 0, err
		}
	}
	if err := check.end(); err != nil && restrictions > 0 {
		return 0, fmt.Errorf("%w; no row is good, so no vessel was restricted", err)
	} else if restrictions > 0 {
		a.say("%d bad rows restrict their vessels all the same; the rest of those rows is skipped.", restrictions)
	}
	return check.bad, check.end()
}
