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

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/edit"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

const changeHelp = "It waits for the tables, and prints what they show. If any vessel is unknown, it exits 1 and publishes nothing.\n\n"

type hideCmd struct{ changeArgs }

func (hideCmd) Help() string {
	return changeHelp + examples("projector hide imo:9074729", "projector hide - --id-kind imo < numbers.txt")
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
	return changeHelp + examples("projector delete imo:9074729", "projector delete - --id-kind imo --dry-run < scrapped.txt")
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
	return changeHelp + examples("projector rename imo:9074729 'Belle Étoile'")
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

func (c setCmd) Run(ctx context.Context, a *app) (err error) {
	var change events.Created
	if c.Category != nil {
		if change.Category, err = events.Category(*c.Category); err != nil {
			return err
		}
	}
	if c.Center != nil {
		if change.CreationCenter, err = events.Center(*c.Center); err != nil {
			return err
		}
	}
	if change.Attributes, err = c.attributes(); err != nil {
		return err
	}
	if change == (events.Created{}) {
		return errors.New("nothing to set: give --category, --center or --attribute")
	}
	return c.changeAll(ctx, a, change)
}

func (c setCmd) attributes() (events.Attributes, error) {
	given, err := pairs("--attribute", "KEY=VALUE", c.Attribute)
	if err != nil {
		return "", err
	}
	all := map[string]string{}
	for key, value := range given {
		key, err := events.AttributeKey(key)
		if value = strings.TrimSpace(value); err == nil && value != "" {
			value, err = events.AttributeValue(value)
		}
		if err != nil {
			return "", err
		}
		all[key] = value
	}
	return events.NewAttributes(all), nil
}

// changeArgs are those of a change to any number of vessels.
type changeArgs struct {
	idsArg
	changeFlags
}

func (c changeArgs) changeAll(ctx context.Context, a *app, change events.Data) error {
	limitMemory()
	ids, err := c.vessels(ctx, a)
	if err != nil {
		return nothingPublished(err)
	}
	return c.change(ctx, a, ids, change)
}

// changeFlags are those of hide, reveal, delete, rename and set.
type changeFlags struct {
	DryRun  bool          `help:"Print the vessels as they are now, and publish nothing."`
	Source  string        `help:"Who makes the change, as history will show it. By default, your user name." placeholder:"NAME"`
	Timeout time.Duration `help:"How long to wait for the tables." default:"5m"`
}

// userName is empty if the user has none, as in some containers.
func userName() string {
	if me, err := user.Current(); err == nil && me.Username != "" {
		return me.Username
	}
	return os.Getenv("USER")
}

func (f changeFlags) change(ctx context.Context, a *app, ids []edit.ID, change events.Data) error {
	plan, err := f.plan(ctx, a, ids, change)
	if err != nil {
		return nothingPublished(err)
	}
	if f.DryRun {
		a.out.end()
		err := a.out.flush()
		a.say("This would change %d vessels; nothing was published.", plan.Len())
		return err
	}
	receipts := make([]events.Receipt, 0, plan.Len())
	out := outgoingPlan(plan)
	out.published = func(_ events.Event, r events.Receipt) { receipts = append(receipts, r) }
	var failed faults
	err = a.sendAndWait(ctx, out, f.Timeout, func(k *store.Keyspace) error {
		return plan.Confirm(ctx, k, func(r edit.Result) {
			printChange(a.out, r.Vessel, outcomeNames[r.Outcome], receipts[0])
			receipts = receipts[1:]
			if fault := faultOf(r); fault != "" {
				failed.add(r.Vessel.UUID.String() + ": " + fault)
			}
		})
	})
	if err := cmp.Or(err, a.out.flush()); err != nil {
		return err
	}
	return failed.answer(a, "vessels are not as asked")
}

func (f changeFlags) plan(ctx context.Context, a *app, ids []edit.ID, change events.Data) (*edit.Plan, error) {
	options := edit.Options{Source: cmp.Or(strings.TrimSpace(f.Source), userName())}
	if options.Source == "" {
		return nil, errors.New("this user has no name; say who makes the change with --source")
	}
	a.out.begin("uuid", "name", "visibility", "creation_center", "outcome", "receipt")
	var refused faults
	options.Report = func(n edit.Note) {
		if n.Action == edit.Refused {
			refused.add(describe(n.ID) + ": " + explainNote(n))
		} else if f.DryRun {
			n.Vessel.UUID = n.ID.UUID
			printChange(a.out, n.Vessel, "planned", events.Receipt{})
		}
	}
	bar := a.progress()
	editor, err := a.editor(ctx, bar)
	if err != nil {
		return nil, err
	}
	plan, err := editor.Change(ctx, ids, change, options)
	bar.clear()
	if err != nil {
		return nil, err
	}
	sayNewCenters(a, plan)
	return plan, refused.answer(a, "vessels cannot be changed")
}

var outcomeNames = [...]string{projection.InEffect: "in_effect", projection.Overruled: "overruled", projection.NoVessel: "no_vessel"}

func printChange(out *printer, v projection.Vessel, outcome string, r events.Receipt) {
	out.row(v.UUID, orNull(v.Name), orNull(v.Visibility), orNull(v.CreationCenter), outcome, orNull(r))
}

func faultOf(r edit.Result) string {
	switch {
	case r.Revived:
		return `a backdated deletion crossed the change, and lost; repeat it with "projector delete"`
	case r.Outcome == projection.InEffect:
		return ""
	case r.Outcome == projection.NoVessel:
		return "it was deleted meanwhile"
	}
	return `a later event arrived meanwhile; "projector history" says whose, and running this again overrules it`
}

// maxFaults is how many faults of one kind are spelled out.
const maxFaults = 20

// faults keeps the first few, and counts the rest.
type faults struct {
	first []string
	count int
}

func (f *faults) add(fault string) {
	if f.count++; f.count <= maxFaults {
		f.first = append(f.first, fault)
	}
}

func (f *faults) say(a *app) {
	for _, fault := range f.first {
		a.say("%s", fault)
	}
	if more := f.count - len(f.first); more > 0 {
		a.say("And %d more.", more)
	}
}

// answer returns an error with exit status 1, if there are any faults.
func (f *faults) answer(a *app, verdict string) error {
	switch f.count {
	case 0:
		return nil
	case 1:
		return no("%s", f.first[0])
	}
	f.say(a)
	return no("%d %s", f.count, verdict)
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
