package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/events/publish"
	"github.com/vesselprojector/vessel-projector/internal/edit"
	"github.com/vesselprojector/vessel-projector/internal/edit/csvimport"
)

type importCmd struct {
	Kind csvimport.Kind `arg:"" enum:"vessels,departures" help:"vessels (id, name, category, creation_center, visibility) or departures (id, port, departed_at, departed_time)."`
	File string         `arg:"" help:"The CSV file; - is standard input."`

	IDKind         string            `name:"id-kind" help:"The ids are no UUIDs but of this kind, such as imo." placeholder:"KIND"`
	Column         []string          `help:"Take a field from another column. Repeats." sep:"none" placeholder:"FIELD=HEADER"`
	Set            []string          `help:"Give a field this value in every row. Repeats." sep:"none" placeholder:"FIELD=VALUE"`
	Default        []string          `help:"Give a field this value where its cell is empty. Repeats." sep:"none" placeholder:"FIELD=VALUE"`
	Attribute      []string          `help:"Take an attribute from a column. Repeats." sep:"none" placeholder:"KEY=HEADER"`
	Where          []string          `help:"Read only the rows with this value. Repeats." sep:"none" placeholder:"HEADER=VALUE"`
	Cargo          string            `help:"Categories that match become cargo." placeholder:"REGEX"`
	Zone           string            `help:"The zone of times that have none, such as Europe/Oslo." placeholder:"ZONE"`
	DateOrder      string            `help:"dmy or mdy, for dates that do not start with the year." placeholder:"ORDER"`
	Correct        bool              `help:"The departures replace their vessels', even those that left later."`
	Allow          []edit.Permission `help:"Let the file reveal, move, revive or overwrite vessels. Repeats." enum:"reveal,move,revive,overwrite" placeholder:"WHAT"`
	AllowSharedIDs bool              `name:"allow-shared-ids" help:"Take an id that has three or more names for one vessel."`
	SkipBadRows    bool              `help:"Report bad rows and import the others."`
	Source         string            `help:"Who imports. By default, your user name and the file's name." placeholder:"NAME"`
	AsOf           string            `help:"The date or time of the Created events. By default, the earliest that wins." placeholder:"TIME"`
	Diff           bool              `help:"Print the plan and the vessels that the file lacks, and publish nothing." xor:"send"`
	sendFlags
}

func (importCmd) Help() string {
	return "It compares the file with the register, and publishes only what differs. " +
		"If any row is bad, nothing is published.\n\n" +
		examples("projector import vessels ships.csv --id-kind imo --set creation_center=oslo --diff")
}

func (c importCmd) Run(ctx context.Context, a *app) error {
	limitMemory()
	im, err := c.options(a)
	if err != nil {
		return edit.NothingPublished(err)
	}
	in, err := openText(ctx, a, c.File, c.Encoding)
	if err != nil {
		return edit.NothingPublished(err)
	}
	defer in.Close()
	im.CSV.File = in.name
	columns := []string{"action", "id", "name", "detail", "uuid"}
	if a.out.format == "table" {
		columns = columns[:4]
	}
	a.out.begin(columns...)

	done, err := im.Run(ctx, in)
	switch failed := done.Plan == nil || err != nil && !isNo(err); {
	case failed, c.DryRun:
	case c.Diff:
		a.out.end()
	default:
		c.printResult(a, done)
	}
	return err
}

func (c importCmd) printResult(a *app, done edit.Imported) {
	result := []field{{"events", done.Len()}, {"skipped_rows", done.Skipped}}
	for _, action := range []edit.Action{edit.New, edit.Changed, edit.Same, edit.Left} {
		result = append(result, field{string(action), done.Counts[action]})
	}
	if c.Wait {
		for outcome, name := range outcomeNames {
			result = append(result, field{name, done.Shown[outcome]})
		}
	}
	a.out.result(result...)
}

// printNote names a vessel that the import changes or leaves: as the result of --diff, or on standard error.
func (c importCmd) printNote(a *app, n edit.Note) {
	switch {
	case n.Detail == "", c.DryRun && n.Action == edit.NoVessel:
	case c.Diff:
		cells := []any{n.Action, n.ID.String(), orNull(n.Vessel.Name), n.Detail, n.ID.UUID}
		a.out.row(cells[:len(a.out.columns)]...)
	case n.Vessel.Name == "":
		a.sayInOrder("%s: %s: %s", n.Action, n.ID, n.Detail)
	default:
		a.sayInOrder("%s: %s %q: %s", n.Action, n.ID, n.Vessel.Name, n.Detail)
	}
}

func (c importCmd) connect(ctx context.Context, a *app) (edit.Editor, error) {
	if c.DryRun {
		return edit.Editor{Publisher: dryRun{a.out}}, nil
	}
	if _, err := a.resolve(ctx); err != nil {
		return edit.Editor{}, fmt.Errorf("an import reads the tables first "+
			`(with Kafka alone, pipe --dry-run to "projector publish -"): %w`, err)
	}
	ed, err := a.editor(ctx)
	if err != nil || c.Diff {
		return ed, err
	}
	return a.sender(ctx, ed, c.Wait, c.Timeout)
}

func (c importCmd) options(a *app) (im edit.Import, err error) {
	name := filepath.Base(c.File)
	if c.File == "-" {
		name = "stdin"
	}
	source := cmp.Or(strings.TrimSpace(c.Source), path.Join(userName(), strings.ToValidUTF8(name, "_")))
	im = edit.Import{
		Options: a.editOptions(source), AllowSharedIDs: c.AllowSharedIDs, SkipBadRows: c.SkipBadRows, Diff: c.Diff,
		Connect: func(ctx context.Context) (edit.Editor, error) { return c.connect(ctx, a) },
	}
	im.Allow, im.Planned = c.Allow, func(n edit.Note) { c.printNote(a, n) }
	if im.AsOf, err = c.asOf(); err != nil {
		return im, fmt.Errorf("--as-of: %w", err)
	}
	im.CSV, err = c.readOptions()
	return im, err
}

func (c importCmd) asOf() (at time.Time, err error) {
	if c.AsOf == "" {
		return at, nil
	}
	if c.Kind != csvimport.Vessels {
		return at, errors.New("only for vessels; a departure's time is its departed_at")
	}
	if at, err = time.Parse(time.DateOnly, c.AsOf); err != nil {
		at, err = events.ParseTime(c.AsOf)
	}
	if err != nil {
		return at, err
	}
	err = publish.Check(events.Source("any").Delete(uuid.Max).At(at))
	if invalid, ok := errors.AsType[*events.FieldError](err); ok {
		err = errors.New(invalid.Cause)
	}
	return at, err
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
