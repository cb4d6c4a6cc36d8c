package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/query"
)

type queryCmd struct {
	Center string `help:"The center that asks: it sees the public vessels, and its own." placeholder:"NAME"`
	Limit  int    `help:"Stop after this many vessels. By default, print every one." placeholder:"N"`

	List       listCmd       `cmd:"" help:"Q1: the vessels that a center sees."`
	Get        getCmd        `cmd:"" help:"Q2: one vessel. It exits 1 if there is none that the center sees."`
	Name       nameCmd       `cmd:"" help:"Q3: vessels by a fragment of their name, whatever its case and accents."`
	Category   categoryCmd   `cmd:"" help:"Q4: the vessels of a category."`
	Departures departuresCmd `cmd:"" help:"Q5: recent departures from a port, newest first."`
}

func (queryCmd) Help() string { return examples("projector query name maersk --center oslo") }

// open checks who asks, and connects.
func (q *queryCmd) open(ctx context.Context, a *app, unrestricted bool) (*query.DB, error) {
	switch {
	case q.Limit < 0:
		return nil, errors.New("--limit cannot be negative")
	case unrestricted && q.Center != "":
		return nil, errors.New("--unrestricted and --center contradict each other; give one")
	case !unrestricted && q.Center == "":
		return nil, errors.New("--center is missing: every read names the center that asks")
	}
	return a.db(ctx)
}

func (q *queryCmd) printAs(ctx context.Context, a *app, list func(query.Center) query.List) error {
	db, err := q.open(ctx, a, false)
	if err != nil {
		return err
	}
	return printList(ctx, a.out, list(db.Center(q.Center)), q.Limit)
}

// vesselList is a query.List or a query.Scan.
type vesselList interface {
	All(context.Context) iter.Seq2[query.Vessel, error]
}

func printList(ctx context.Context, out *printer, list vesselList, limit int) error {
	out.begin(vesselColumns...)
	for v, err := range list.All(ctx) {
		if err != nil {
			return err
		}
		out.row(vesselCells(v)...)
		if out.rows == limit {
			break
		}
	}
	out.end()
	return nil
}

var vesselColumns = []string{"uuid", "name", "category", "visibility", "creation_center", "last_departure_port", "last_departure_time"}

func vesselCells(v query.Vessel) []any {
	return []any{v.UUID, v.Name, v.Category, v.Visibility, v.CreationCenter, orNull(v.LastDeparturePort), orNull(v.LastDepartureTime)}
}

func printVessel(out *printer, v query.Vessel) {
	out.begin(vesselColumns...)
	out.row(vesselCells(v)...)
}

type listCmd struct{ unrestrictedFlag }

func (listCmd) Help() string {
	return examples("projector query list --center oslo --output csv", "projector query list --unrestricted")
}

func (c listCmd) Run(ctx context.Context, a *app, q *queryCmd) error {
	if !c.Unrestricted {
		return q.printAs(ctx, a, query.Center.List)
	}
	db, err := q.open(ctx, a, true)
	if err != nil {
		return err
	}
	return printList(ctx, a.out, db.Unrestricted().List(), q.Limit)
}

type nameCmd struct {
	Text string `arg:"" help:"Any part of the name."`
}

func (nameCmd) Help() string { return examples("projector query name maersk --center oslo") }

func (c nameCmd) Run(ctx context.Context, a *app, q *queryCmd) error {
	return q.printAs(ctx, a, func(center query.Center) query.List { return center.ByName(c.Text) })
}

type categoryCmd struct {
	Name string `arg:"" help:"The category, in any case."`
}

func (categoryCmd) Help() string {
	return examples("projector query category cargo --center oslo --limit 20")
}

func (c categoryCmd) Run(ctx context.Context, a *app, q *queryCmd) error {
	return q.printAs(ctx, a, func(center query.Center) query.List { return center.ByCategory(c.Name) })
}

type unrestrictedFlag struct {
	Unrestricted bool `help:"In place of --center: see hidden vessels too."`
}

type getCmd struct {
	idArg
	unrestrictedFlag
}

func (getCmd) Help() string {
	return examples("projector query get 0b5e7c1e-8f4a-4f0e-9d57-3c1f6f0a2b11 --center oslo", "projector query get imo:9074729 --unrestricted")
}

func (c getCmd) Run(ctx context.Context, a *app, q *queryCmd) error {
	id, err := c.vessel()
	if err != nil {
		return err
	}
	db, err := q.open(ctx, a, c.Unrestricted)
	if err != nil {
		return err
	}
	get := db.Center(q.Center).Get
	if c.Unrestricted {
		get = db.Unrestricted().Get
	}
	v, err := get(ctx, id.UUID)
	if errors.Is(err, query.ErrNotFound) {
		return no("%w", err)
	} else if err != nil {
		return err
	}
	printVessel(a.out, v)
	return nil
}

type departuresCmd struct {
	Port  string `arg:"" help:"The port, in any case."`
	Since moment `help:"A duration back from now, or an instant. By default 20h, or the TTL if that is less." placeholder:"WHEN"`
	Until moment `help:"A duration back from now, or an instant. By default, no end." placeholder:"WHEN"`
	unrestrictedFlag
}

func (departuresCmd) Help() string {
	return examples("projector query departures FRLEH --center oslo --since 6h")
}

func (c departuresCmd) Run(ctx context.Context, a *app, q *queryCmd) error {
	db, err := q.open(ctx, a, c.Unrestricted)
	if err != nil {
		return err
	}
	departures := db.Center(q.Center).Departures(c.Port)
	if c.Unrestricted {
		departures = db.Unrestricted().Departures(c.Port)
	}
	departures = departures.Since(c.Since.at).Until(c.Until.at)
	if c.Since.back != 0 {
		departures = departures.Within(c.Since.back)
	}
	return printList(ctx, a.out, departures.List, q.Limit)
}

// moment is an instant, which may have been given as a duration back from now.
type moment struct {
	at   time.Time
	back time.Duration
}

func (m *moment) UnmarshalText(text []byte) error {
	var back duration
	if err := back.UnmarshalText(text); err == nil && back > 0 {
		m.at, m.back = time.Now().Add(-time.Duration(back)), time.Duration(back)
		return nil
	}
	at, err := events.ParseTime(string(text))
	if err != nil {
		return fmt.Errorf("%w, or give a duration like 6h", err)
	}
	m.at = at
	return nil
}
