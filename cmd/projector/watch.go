package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/query"
	"github.com/vesselprojector/vessel-projector/watch"
)

type watchCmd struct {
	Center       string `help:"The center that asks: a vessel that is hidden from it is gone." placeholder:"NAME"`
	Unrestricted bool   `help:"Show every center's hidden vessels."`
	From         string `help:"Resume from a token. By default, start where the tables are." placeholder:"TOKEN"`
	Limit        int    `help:"Stop after this many changes. By default, go on until Ctrl-C." placeholder:"N"`
}

func (watchCmd) Help() string {
	return "It prints a vessel's present row, or that it is gone, once the tables reflect its event. It may repeat a vessel, but misses none. " +
		"In JSON and CSV each row has a token to resume from, and the last token goes to standard error at the end.\n\n" +
		examples("projector watch --center oslo --output json")
}

func (c watchCmd) Run(ctx context.Context, a *app) error {
	switch {
	case c.Limit < 0:
		return errors.New("--limit cannot be negative")
	case c.Unrestricted == (c.Center != ""):
		return errors.New("give either --center or --unrestricted")
	}
	db, config, err := c.open(ctx, a)
	if err != nil {
		return err
	}
	token := c.From
	config.OnState = func(s watch.State) {
		switch {
		case s.Live:
			token = s.Token
			a.say("Watching.")
		case ctx.Err() != nil, errors.Is(s.Cause, context.Canceled), errors.Is(s.Cause, fault.ErrPermanent): // the command is ending
		default:
			a.say("Not up to date: %v.", s.Cause)
		}
	}
	beginChanges(a.out)
	for change, err := range watch.Changes(ctx, db, config) {
		if ctx.Err() != nil {
			break
		}
		if err != nil {
			return err
		}
		printChange(a.out, change)
		if err := a.out.flush(); err != nil {
			return err
		}
		token = change.Token
		if a.out.rows == c.Limit {
			break
		}
	}
	a.out.end()
	if token != "" {
		a.say("To go on from here: --from %s", token)
	}
	if a.out.rows < c.Limit {
		return fmt.Errorf("stopped after %d changes of the %d of --limit", a.out.rows, c.Limit)
	}
	return nil
}

// open fails if a server is away: at the start, that is a mistake and not an outage.
func (c watchCmd) open(ctx context.Context, a *app) (*query.DB, watch.Config, error) {
	config := watch.Config{Center: c.Center, Unrestricted: c.Unrestricted, From: c.From}
	k, err := a.resolve(ctx)
	if err != nil {
		return nil, config, err
	}
	if err := k.CheckTopic(a.Topic); err != nil {
		return nil, config, err
	}
	client, err := a.kafka()
	if err != nil {
		return nil, config, err
	}
	if err := client.Ping(ctx); err != nil {
		return nil, config, err
	}
	config.Log = client
	registry := &config.SchemaRegistry
	registry.URL, registry.Username = a.SchemaRegistry, a.RegistrySecurity.User
	registry.TLS, registry.Password, err = a.RegistrySecurity.load("schema-registry")
	return query.On(a.clusterClient, a.Keyspace, !a.NoFollow), config, err
}

func beginChanges(out *printer) {
	out.begin(slices.Concat(vesselColumns, []string{"gone"})...)
	if out.format != "table" {
		out.columns = append(out.columns, "token")
	}
}

func printChange(out *printer, c watch.Change) {
	cells := vesselCells(c.Vessel)
	if c.Gone {
		clear(cells)
		cells[0] = c.UUID
	}
	out.row(append(cells, c.Gone, c.Token)[:len(out.columns)]...)
}
