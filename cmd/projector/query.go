package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/read/reader"
	"github.com/vesselprojector/vessel-projector/query"
)

type queryCmd struct {
	askerFlags
	showFlag
	Limit      int `help:"Stop after this many vessels. By default, print every one, or 50 of a search." placeholder:"N"`
	MaxVessels int `help:"The largest fleet to load into memory, for a search or a name. By default, two million." placeholder:"N"`

	Search     searchCmd     `cmd:"" help:"Find vessels as people spell them, or by IMO number; best first."`
	List       listCmd       `cmd:"" help:"Q1: the vessels that a center sees."`
	Get        getCmd        `cmd:"" help:"Q2: one vessel. It exits 1 if there is none that the center sees."`
	Name       nameCmd       `cmd:"" help:"Q3: vessels by a fragment of their name, whatever its case and accents."`
	Category   categoryCmd   `cmd:"" help:"Q4: the vessels of a category."`
	Departures departuresCmd `cmd:"" help:"Q5: recent departures from a port, newest first."`
}

func (queryCmd) Help() string { return examples(`projector query search "essen maersk" --center oslo`) }

// askerFlags say who reads.
type askerFlags struct {
	Center       string `help:"The center that asks: it sees the public vessels, and its own." placeholder:"NAME"`
	Unrestricted bool   `help:"In place of --center: see every center's hidden vessels too."`
}

func (f askerFlags) check() error {
	switch {
	case f.Unrestricted && f.Center != "":
		return errors.New("--unrestricted and --center contradict each other; give one")
	case !f.Unrestricted && f.Center == "":
		return errors.New("--center is missing: every read names the center that asks, or is --unrestricted")
	}
	return nil
}

// read checks the flags, connects, and runs one read.
func (q *queryCmd) read(ctx context.Context, a *app, do func(*query.DB, vesselPrinter) error) error {
	switch {
	case q.Limit < 0:
		return errors.New("--limit cannot be negative")
	case q.MaxVessels < 0:
		return errors.New("--max-vessels cannot be negative")
	}
	if err := q.check(); err != nil {
		return err
	}
	out, err := q.printer(a.out)
	if err != nil {
		return err
	}
	db, err := a.db(ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	db.SetMaxVessels(q.MaxVessels)
	warnIfBehind(ctx, a, db)
	err = do(db, out)
	if errors.Is(err, query.ErrTooLarge) {
		return fmt.Errorf("--max-vessels: %w", err)
	}
	if err == nil || isNo(err) {
		q.hintAtTypo(ctx, a, db)
	}
	return err
}

// hintAtTypo says so if the center has no vessel of its own. A misspelled center reads without error, but sees only
// the public vessels.
func (f askerFlags) hintAtTypo(ctx context.Context, a *app, db *query.DB) {
	center, err := db.Center(f.Center).Name()
	if err != nil {
		return
	}
	const advice = "If it is a typo, its hidden vessels are left out; case and accents count."
	switch sample, err := reader.Of(db).SampleCenter(ctx, center); {
	case err != nil, sample.Found: // a hint is not worth failing for
	case sample.Whole:
		a.sayInOrder("hint: the center %q has no vessel of its own. %s", center, advice)
	default:
		a.sayInOrder("hint: the center %q has no hidden vessel, and none among the first %d public ones. %s",
			center, sample.Public, advice)
	}
}

// warnIfBehind says so if the tables may lack recent events, such as a hide.
func warnIfBehind(ctx context.Context, a *app, db *query.DB) {
	if err := reader.Of(db).CheckProjected(ctx); err != nil {
		a.say("warning: %v.", err)
	}
}

// vesselList is a query.List or a query.Scan.
type vesselList interface {
	All(context.Context) iter.Seq2[query.Vessel, error]
}

// readList prints a center's list or, with --unrestricted, the list of all centers.
func (q *queryCmd) readList(
	ctx context.Context, a *app, ofCenter func(query.Center) query.List, ofAll func(query.Unrestricted) vesselList,
) error {
	return q.read(ctx, a, func(db *query.DB, out vesselPrinter) error {
		if q.Unrestricted {
			return out.list(ctx, ofAll(db.Unrestricted()), q.Limit)
		}
		return out.list(ctx, ofCenter(db.Center(q.Center)), q.Limit)
	})
}

type listCmd struct{}

func (listCmd) Help() string {
	return examples("projector query list --center oslo", "projector query list --unrestricted --output csv > fleet.csv")
}

func (listCmd) Run(ctx context.Context, a *app, q *queryCmd) error {
	return q.readList(ctx, a, query.Center.List, func(all query.Unrestricted) vesselList { return all.List() })
}

type nameCmd struct {
	Text string `arg:"" help:"Any part of the name."`
}

func (nameCmd) Help() string { return examples("projector query name maersk --center oslo") }

func (c nameCmd) Run(ctx context.Context, a *app, q *queryCmd) error {
	return q.readList(ctx, a,
		func(center query.Center) query.List { return center.ByName(c.Text) },
		func(all query.Unrestricted) vesselList { return all.ByName(c.Text) })
}

type categoryCmd struct {
	Name string `arg:"" help:"The category, in any case."`
}

func (categoryCmd) Help() string {
	return examples("projector query category cargo --center oslo --limit 20")
}

func (c categoryCmd) Run(ctx context.Context, a *app, q *queryCmd) error {
	return q.readList(ctx, a,
		func(center query.Center) query.List { return center.ByCategory(c.Name) },
		func(all query.Unrestricted) vesselList { return all.ByCategory(c.Name) })
}

type getCmd struct{ idArg }

func (getCmd) Help() string {
	return examples("projector query get 0b5e7c1e-8f4a-4f0e-9d57-3c1f6f0a2b11 --center oslo",
		"projector query get imo:9074729 --unrestricted")
}

func (c getCmd) Run(ctx context.Context, a *app, q *queryCmd) error {
	id, err := c.vessel()
	if err != nil {
		return err
	}
	return q.read(ctx, a, func(db *query.DB, out vesselPrinter) error {
		get := db.Center(q.Center).Get
		if q.Unrestricted {
			get = db.Unrestricted().Get
		}
		v, err := get(ctx, id.UUID)
		if errors.Is(err, query.ErrNotFound) {
			return no("%w", err)
		} else if err != nil {
			return err
		}
		out.begin()
		out.vessel(v)
		return nil
	})
}

type departuresCmd struct {
	Port  string `arg:"" help:"The port, in any case."`
	Since moment `help:"A duration back from now, an instant, or a date in UTC. By default 20h, or the TTL if that is less." placeholder:"WHEN"`
	Until moment `help:"Likewise; a date includes that whole day. By default, no end." placeholder:"WHEN"`
}

func (departuresCmd) Help() string {
	return examples("projector query departures FRLEH --center oslo --since 6h")
}

func (c departuresCmd) Run(ctx context.Context, a *app, q *queryCmd) error {
	return q.readList(ctx, a,
		func(center query.Center) query.List { return c.window(center.Departures(c.Port)) },
		func(all query.Unrestricted) vesselList { return c.window(all.Departures(c.Port)) })
}

func (c departuresCmd) window(departures query.Departures) query.List {
	departures = departures.Since(c.Since.first).Until(c.Until.last)
	if c.Since.back != 0 {
		departures = departures.Within(c.Since.back)
	}
	return departures.List
}

// moment is a day or an instant, which may have been given as a duration back from now.
type moment struct {
	first, last time.Time
	back        time.Duration
}

func (m *moment) UnmarshalText(text []byte) error {
	var back duration
	if err := back.UnmarshalText(text); err == nil && back > 0 {
		at := time.Now().Add(-time.Duration(back))
		*m = moment{at, at, time.Duration(back)}
		return nil
	}
	if day, err := time.Parse(time.DateOnly, string(text)); err == nil {
		*m = moment{first: day, last: day.AddDate(0, 0, 1).Add(-time.Millisecond)}
		return nil
	}
	at, err := events.ParseTime(string(text))
	if err != nil {
		return fmt.Errorf("%w, or give a date like 2026-03-01 or a duration like 6h", err)
	}
	*m = moment{first: at, last: at}
	return nil
}
