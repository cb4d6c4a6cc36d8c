package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/csvimport"
	"github.com/vesselprojector/vessel-projector/internal/edit"
	"github.com/vesselprojector/vessel-projector/projection"
)

const changeHelp = "It dates the event so that it wins, waits for the tables, and prints what they show. " +
	"If any vessel is unknown, it exits 1 and publishes nothing.\n\n"

type hideCmd struct{ changeArgs }

func (hideCmd) Help() string {
	return changeHelp + examples("projector hide imo:9074729", "projector hide - --id-kind imo < numbers.txt")
}

func (c hideCmd) Run(ctx context.Context, a *app) error {
	return c.changeAll(ctx, a, edit.Hide)
}

type revealCmd struct{ changeArgs }

func (revealCmd) Help() string { return changeHelp + examples("projector reveal imo:9074729") }

func (c revealCmd) Run(ctx context.Context, a *app) error {
	return c.changeAll(ctx, a, edit.Reveal)
}

type deleteCmd struct{ changeArgs }

func (deleteCmd) Help() string {
	return changeHelp + examples("projector delete imo:9074729 --source /centers/oslo")
}

func (c deleteCmd) Run(ctx context.Context, a *app) error {
	return c.changeAll(ctx, a, edit.Delete)
}

// changeArgs are those of hide, reveal and delete.
type changeArgs struct {
	idsArg
	changeFlags
}

func (c changeArgs) changeAll(ctx context.Context, a *app, change edit.Change) error {
	ids, err := c.vessels(ctx, a)
	if err != nil {
		return fmt.Errorf("%w; nothing was published", err)
	}
	return c.change(ctx, a, change, ids)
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
	return c.change(ctx, a, edit.Rename(name), []csvimport.ID{id})
}

// changeFlags are those of hide, reveal, delete and rename.
type changeFlags struct {
	Source  string        `help:"Who makes the change, as history will show it. By default, your user name." placeholder:"NAME"`
	Timeout time.Duration `help:"How long to wait for the tables." default:"5m"`
}

func (f changeFlags) source() (string, error) {
	if given := strings.TrimSpace(f.Source); given != "" {
		return given, nil
	}
	if me, err := user.Current(); err == nil && me.Username != "" {
		return me.Username, nil
	}
	if name := os.Getenv("USER"); name != "" {
		return name, nil
	}
	return "", errors.New("this user has no name; say who makes the change with --source")
}

func (f changeFlags) change(ctx context.Context, a *app, change edit.Change, ids []csvimport.ID) error {
	steps, err := f.plan(ctx, a, change, ids)
	if err != nil {
		return fmt.Errorf("%w; nothing was published", err)
	}
	awaited, err := newReceipts(ctx, a)
	if err != nil {
		return err
	}
	receipts, err := publishSteps(ctx, a, steps)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(steps, edit.Step.ReplacesImport) {
		a.say(`warning: this vessel was imported, and the rename outranks later imports of it, even one that restricts it. ` +
			`Use "projector hide" for that; "projector import --diff" counts the vessels that an import would not change as overruled.`)
	}
	for _, r := range receipts {
		awaited.Add(r)
	}
	var results []edit.Result
	k, err := awaitReceipts(ctx, a, awaited, f.Timeout)
	if err == nil {
		results, err = edit.Results(ctx, k, steps)
	}
	if err != nil {
		return fmt.Errorf("all %d events were published, but: %w", len(steps), err)
	}
	return printResults(a, ids, results, receipts)
}

func (f changeFlags) plan(ctx context.Context, a *app, change edit.Change, ids []csvimport.ID) ([]edit.Step, error) {
	source, err := f.source()
	if err != nil {
		return nil, err
	}
	bar := a.progress()
	register, err := a.register(ctx, bar)
	if err != nil {
		return nil, err
	}
	vessels := make([]uuid.UUID, len(ids))
	for i, id := range ids {
		vessels[i] = id.UUID
	}
	steps, err := register.Plan(ctx, change, source, vessels)
	bar.clear()
	if err != nil {
		return nil, err
	}
	var refusals []string
	for i, s := range steps {
		if s.Refusal != "" {
			refusals = append(refusals, describe(ids[i])+": "+s.Refusal)
		}
	}
	return steps, sayFaults(a, refusals, len(ids), "cannot be changed")
}

// publishSteps holds the events to Cassandra's clock, by which they were dated.
func publishSteps(ctx context.Context, a *app, steps []edit.Step) ([]events.Receipt, error) {
	k, err := a.resolve(ctx)
	if err != nil {
		return nil, err
	}
	publisher, err := a.publisher(ctx, k.Now)
	if err != nil {
		return nil, err
	}
	defer publisher.Close()
	const atOnce = 5000
	var receipts []events.Receipt
	for some := range slices.Chunk(steps, atOnce) {
		batch := make([]events.Event, len(some))
		for i, s := range some {
			batch[i] = s.Event
		}
		sent, err := publisher.Publish(ctx, batch...)
		if err != nil {
			return nil, fmt.Errorf("stopped after %d of %d events, and it is safe to run this again: %w", len(receipts), len(steps), err)
		}
		receipts = append(receipts, sent...)
	}
	return receipts, nil
}

var outcomeNames = map[projection.Outcome]string{projection.InEffect: "in_effect", projection.Overruled: "overruled", projection.NoVessel: "no_vessel"}

func printResults(a *app, ids []csvimport.ID, results []edit.Result, receipts []events.Receipt) error {
	var faults []string
	a.out.begin("uuid", "name", "visibility", "creation_center", "outcome", "receipt")
	for i, r := range results {
		v := r.Vessel
		a.out.row(v.UUID, orNull(v.Name), orNull(v.Visibility), orNull(v.CreationCenter), outcomeNames[r.Outcome], receipts[i])
		switch {
		case r.Revived:
			faults = append(faults, describe(ids[i])+`: a backdated deletion crossed the rename, and lost; repeat it with "projector delete"`)
		case r.Outcome == projection.Overruled:
			faults = append(faults, describe(ids[i])+`: a later event arrived meanwhile; "projector history" says whose, and running this again overrules it`)
		case r.Outcome == projection.NoVessel:
			faults = append(faults, describe(ids[i])+": it was deleted meanwhile")
		}
	}
	if err := a.out.flush(); err != nil {
		return err
	}
	return sayFaults(a, faults, len(ids), "are not as asked")
}

// sayFaults makes a negative answer of the faults of some vessels, if there are any.
func sayFaults(a *app, faults []string, total int, verdict string) error {
	switch {
	case len(faults) == 0:
		return nil
	case total == 1:
		return no("%s", faults[0])
	}
	for _, fault := range faults[:min(len(faults), maxFaults)] {
		a.say("%s", fault)
	}
	return no("%d of %d vessels %s", len(faults), total, verdict)
}
