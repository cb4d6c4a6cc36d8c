package main

import (
	"context"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/edit"
)

// undoCmd takes no choice from the environment, where PROJECTOR_SOURCE says who the user is.
type undoCmd struct {
	IDs     []string          `arg:"" optional:"" name:"id" sep:"none" help:"Only these vessels: UUIDs, or KIND:VALUE. - reads them from standard input."`
	Source  string            `required:"" help:"Whose events to undo, as history shows it." placeholder:"NAME" env:"-"`
	Since   moment            `required:"" help:"Those recorded from then on: a duration back from now, an instant, or a date in UTC." placeholder:"WHEN" env:"-"`
	Until   moment            `help:"Likewise; a date includes that whole day. By default, no end." placeholder:"WHEN" env:"-"`
	Allow   []edit.Permission `help:"reveal lets vessels show to centers that cannot see them now, as those that come back do." enum:"reveal" placeholder:"WHAT" env:"-"`
	DryRun  bool              `help:"Print the plan, and publish nothing."`
	IDKind  string            `name:"id-kind" help:"The kind of the ids that name none, such as imo." placeholder:"KIND"`
	Timeout time.Duration     `help:"How long to wait for the tables." default:"5m"`
}

func (undoCmd) Help() string {
	return "It leaves each vessel as it would be had those events never been sent, and waits for the tables. " +
		"It is safe to run again. It exits 1 if it chooses no event, lacks --allow reveal, or has to leave a vessel.\n\n" +
		examples("projector undo --source /feeds/ais --since 6h --dry-run",
			"projector undo --source kari/ships.csv --since 2026-03-01T09:30Z")
}

func (c undoCmd) Run(ctx context.Context, a *app) error {
	limitMemory()
	of, err := selection(c.Since, c.Until, &c.Source)
	var ids []edit.ID
	if err == nil && len(c.IDs) > 0 {
		ids, err = idsArg{c.IDs, c.IDKind}.vessels(ctx, a)
	}
	var ed edit.Editor
	if err == nil {
		ed, err = a.editor(ctx)
	}
	if err == nil && !c.DryRun {
		ed, err = a.sender(ctx, ed, true, c.Timeout)
	}
	if err != nil {
		return edit.NothingPublished(err)
	}
	columns := []string{"action", "id", "name", "detail", "uuid"}
	if a.out.format == "table" {
		columns = columns[:4]
	}
	a.out.begin(columns...)
	o := a.editOptions(userName())
	o.Allow = c.Allow
	o.Planned = func(n edit.Note) {
		if n.Action != edit.Same {
			cells := []any{n.Action, n.ID.String(), orNull(n.Vessel.Name), n.Detail, n.ID.UUID}
			a.out.row(cells[:len(columns)]...)
		}
	}
	plan, err := ed.Undo(ctx, of, ids, o)
	if plan != nil && a.out.format == "csv" {
		a.out.end()
	}
	switch {
	case err != nil:
	case c.DryRun:
		a.sayInOrder("Nothing was published.")
	case plan.Counts[edit.Changed] == 0:
		a.sayInOrder("There was nothing to change.")
	default:
		a.sayInOrder("Undone, and in the tables.")
	}
	return err
}
