package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/query"
	"github.com/vesselprojector/vessel-projector/watch"
)

type watchCmd struct {
	askerFlags
	showFlag
	From  string `help:"Resume from a token. By default, start where the tables are." placeholder:"TOKEN"`
	Limit int    `help:"Stop after this many changes. By default, go on until Ctrl-C." placeholder:"N"`
}

func (watchCmd) Help() string {
	return "It prints a vessel's present row, or that it is gone, once the tables reflect its event. " +
		"It may repeat a vessel, but misses none. " +
		"In JSON and CSV each row has a token to resume from, and the last token goes to standard error at the end.\n\n" +
		examples("projector watch --center oslo --output json")
}

func (c watchCmd) Run(ctx context.Context, a *app) error {
	if c.Limit < 0 {
		return errors.New("--limit cannot be negative")
	}
	if err := c.check(); err != nil {
		return err
	}
	extra := []string{"gone", "token"}
	if a.out.format == "table" {
		extra = extra[:1]
	}
	out, err := c.printer(a.out, extra...)
	if err != nil {
		return err
	}
	// This fails if Cassandra is away, because at the start a wrong address is likelier than an outage.
	db, err := a.db(ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	c.hintAtTypo(ctx, a, db)
	config := watch.Config{Center: c.Center, Unrestricted: c.Unrestricted, From: c.From}
	token := c.From
	config.OnState = func(s watch.State) {
		switch {
		case s.Live:
			token = s.Token
			a.say("Watching.")
		case ctx.Err() != nil, errors.Is(s.Cause, context.Canceled), errors.Is(s.Cause, fault.ErrPermanent):
			// The command is ending.
		default:
			a.say("Not up to date: %v.", s.Cause)
		}
	}
	out.begin()
	for change, err := range watch.Changes(ctx, db, config) {
		if ctx.Err() != nil {
			break
		}
		if err != nil {
			if token != "" && !errors.Is(err, watch.ErrLost) && !errors.Is(err, query.ErrInvalid) {
				a.say("To go on from here: --from %s", token)
			}
			return err
		}
		change.Vessel.UUID = change.UUID
		out.vessel(change.Vessel, []any{change.Gone, change.Token}[:len(extra)]...)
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
