package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/edit"
	"github.com/vesselprojector/vessel-projector/projection"
)

const changeHelp = "It waits for the tables, and prints what they show. " +
	"If any vessel is unknown, it exits 1 and publishes nothing.\n\n"

const twinsHelp = "Then it names any vessel with the same imo, mmsi or callsign that goes on showing.\n\n"

type hideCmd struct{ changeArgs }

func (hideCmd) Help() string {
	return changeHelp + twinsHelp +
		examples("projector hide imo:9074729", "projector hide - --id-kind imo < numbers.txt")
}

func (c hideCmd) Run(ctx context.Context, a *app) error {
	return c.changeAll(ctx, a, events.VisibilityChanged{Visibility: events.CreationCenterOnly})
}

type revealCmd struct{ changeArgs }

func (revealCmd) Help() string { return changeHelp + examples("projector reveal imo:9074729") }

func (c revealCmd) Run(ctx context.Context, a *app) error {
	return c.changeAll(ctx, a, events.VisibilityChanged{Visibility: events.AllCenters})
}

type deleteCmd struct{ changeArgs }

func (deleteCmd) Help() string {
	return changeHelp + twinsHelp + examples("projector delete imo:9074729",
		"projector delete - --id-kind imo --dry-run < scrapped.txt")
}

func (c deleteCmd) Run(ctx context.Context, a *app) error {
	return c.changeAll(ctx, a, events.Deleted{})
}

type renameCmd struct {
	idArg
	Name string `arg:"" help:"Its new name."`
	changeFlags
}

func (renameCmd) Help() string {
	return "A public vessel keeps its old name in the attribute former_names, where a search finds it. " +
		changeHelp + examples("projector rename imo:9074729 'Belle Étoile'")
}

func (c renameCmd) Run(ctx context.Context, a *app) error {
	id, err := c.vessel()
	if err != nil {
		return err
	}
	name, err := events.Name(c.Name)
	if err != nil {
		return err
	}
	return c.change(ctx, a, []edit.ID{id}, events.Created{Name: name})
}

// setCmd has its own environment variables, so that a center set for queries cannot move a vessel.
type setCmd struct {
	Category  *string  `help:"The new category." placeholder:"NAME" env:"PROJECTOR_SET_CATEGORY"`
	Center    *string  `help:"The new creation center." placeholder:"NAME" env:"PROJECTOR_SET_CENTER"`
	Attribute []string `help:"Set an attribute, or with no value remove it. Repeats." sep:"none" placeholder:"KEY=VALUE" env:"PROJECTOR_SET_ATTRIBUTE"`
	changeArgs
}

func (setCmd) Help() string {
	return changeHelp + examples("projector set imo:9074729 --category cargo --attribute flag=MT")
}

func (c setCmd) Run(ctx context.Context, a *app) error {
	attributes, err := pairs("--attribute", "KEY=VALUE", c.Attribute)
	if err != nil {
		return err
	}
	change, err := edit.Setting(c.Category, c.Center, attributes)
	if err != nil {
		return err
	}
	if change == (events.Created{}) {
		return errors.New("nothing to set: give --category, --center or --attribute")
	}
	return c.changeAll(ctx, a, change)
}

// changeArgs are the arguments of a change to any number of vessels.
type changeArgs struct {
	idsArg
	changeFlags
}

func (c changeArgs) changeAll(ctx context.Context, a *app, change events.Data) error {
	limitMemory()
	ids, err := c.vessels(ctx, a)
	if err != nil {
		return edit.NothingPublished(err)
	}
	return c.change(ctx, a, ids, change)
}

// changeFlags are the flags of hide, reveal, delete, rename and set.
type changeFlags struct {
	DryRun  bool          `help:"Print the vessels as they are now, and publish nothing."`
	Source  string        `help:"Who makes the change, as history will show it. By default, your user name." placeholder:"NAME"`
	Timeout time.Duration `help:"How long to wait for the tables." default:"5m"`
}

// userName is empty if the user has no name, as in some containers.
func userName() string {
	if me, err := user.Current(); err == nil && me.Username != "" {
		return me.Username
	}
	return os.Getenv("USER")
}

func (f changeFlags) change(ctx context.Context, a *app, ids []edit.ID, change events.Data) error {
	o := a.editOptions(cmp.Or(strings.TrimSpace(f.Source), userName()))
	if o.Source == "" {
		return edit.NothingPublished(errors.New("this user has no name; say who makes the change with --source"))
	}
	a.out.begin("uuid", "name", "visibility", "creation_center", "outcome", "receipt")
	row := func(id uuid.UUID, v projection.Vessel, outcome string, r events.Receipt) {
		a.out.row(id, orNull(v.Name), orNull(v.Visibility), orNull(v.CreationCenter), outcome, orNull(r))
	}
	o.Confirmed = func(r edit.Result) { row(r.Vessel.UUID, r.Vessel, outcomeNames[r.Outcome], r.Receipt) }
	o.Planned = func(n edit.Note) {
		if f.DryRun && n.Action != edit.Refused {
			row(n.ID.UUID, n.Vessel, "planned", events.Receipt{})
		}
	}
	report := o.Progress
	o.Progress = func(stage string, done, total int64) {
		if stage == edit.LookingForTwins {
			_ = a.out.flush() // shows the results at once; the last flush reports any error
		}
		report(stage, done, total)
	}
	ed, err := a.editor(ctx)
	if err == nil && !f.DryRun {
		ed, err = a.sender(ctx, ed, true, f.Timeout)
	}
	if err != nil {
		return edit.NothingPublished(err)
	}
	plan, err := ed.Change(ctx, ids, change, o)
	if err == nil && f.DryRun {
		a.sayInOrder("This would change %d vessels; nothing was published.", plan.Len())
	}
	return err
}

var outcomeNames = [...]string{
	projection.InEffect: "in_effect", projection.Overruled: "overruled", projection.NoVessel: "no_vessel",
}

func pairs(flag, form string, list []string) (map[string]string, error) {
	m := map[string]string{}
	for _, pair := range list {
		name, value, ok := strings.Cut(pair, "=")
		if _, twice := m[name]; !ok || twice {
			return nil, fmt.Errorf("%s %q: give each once, as %s", flag, pair, form)
		}
		m[name] = value
	}
	return m, nil
}
