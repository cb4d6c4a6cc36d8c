package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/edit"
)

// historyCmd takes no filter from the environment, where PROJECTOR_SOURCE says who the user is.
type historyCmd struct {
	ID     *string `arg:"" optional:"" name:"id" help:"The vessel: a UUID, or KIND:VALUE such as imo:9074729. By default, every vessel."`
	Since  moment  `help:"Only events recorded from then on: a duration back from now, an instant, or a date in UTC." placeholder:"WHEN" env:"-"`
	Until  moment  `help:"Likewise; a date includes that whole day." placeholder:"WHEN" env:"-"`
	Source *string `help:"Only this source's events." placeholder:"NAME" env:"-"`
	Type   *string `help:"Only this type: created, deleted, departure_recorded or visibility_changed." placeholder:"TYPE" env:"-"`
	Events bool    `help:"Print the events as JSON Lines, as publish reads them."`
}

func (historyCmd) Help() string {
	return "With no ID, it ends with what each source did. Without --since it reads the whole topic. " +
		"It exits 1 if there are no such events. JSON and CSV have every field.\n\n" +
		examples("projector history imo:9074729", "projector history --since 12h --type deleted")
}

// selection checks the flags that history and undo share.
func selection(since, until moment, source *string) (of edit.Selection, _ error) {
	of.Since, of.Until = since.first, until.last
	if source != nil {
		if of.Source = strings.TrimSpace(*source); of.Source == "" {
			return of, errors.New(`--source is empty; give it as "projector history" shows it`)
		}
	}
	if !of.Until.IsZero() && of.Until.Before(of.Since) {
		return of, errors.New("--until is before --since")
	}
	return of, nil
}

func (c historyCmd) selection() (edit.Selection, error) {
	of, err := selection(c.Since, c.Until, c.Source)
	if err != nil || c.Type == nil {
		return of, err
	}
	switch of.Type = events.Type("vessel." + strings.TrimPrefix(*c.Type, "vessel.")); of.Type {
	case events.TypeCreated, events.TypeDeleted, events.TypeDepartureRecorded, events.TypeVisibilityChanged:
		return of, nil
	}
	return of, fmt.Errorf("--type %q: give created, deleted, departure_recorded or visibility_changed", *c.Type)
}

func (c historyCmd) Run(ctx context.Context, a *app) error {
	of, err := c.selection()
	var id edit.ID
	if err == nil && c.ID != nil {
		id, err = parseID(*c.ID, "")
	}
	if err != nil {
		return err
	}
	editor, err := a.editor(ctx)
	if err != nil {
		return err
	}
	out := newHistoryPrinter(a, c.ID == nil, c.Events)
	var history edit.History
	if c.ID == nil {
		history, err = editor.RegisterHistory(ctx, of, out.print)
	} else if history, err = editor.History(ctx, id.UUID, of); err == nil {
		err = out.print(history.Rows)
	}
	if err != nil {
		return err
	}
	if len(history.Cut) > 0 {
		a.sayInOrder("warning: retention has cut the past of %d of the topic's partitions. Of the events that are gone, "+
			"the journal keeps only each vessel's latest of each kind, without its source.", len(history.Cut))
	}
	if out.notEvents > 0 {
		a.sayInOrder("warning: %d records were refused or have left the topic, and are not printed.", out.notEvents)
	}
	switch {
	case len(out.activity) == 0 && c.ID != nil:
		return no("topic %q has no such event of vessel %s", a.Topic, id.Describe())
	case len(out.activity) == 0:
		return no("topic %q has no such event", a.Topic)
	case c.ID == nil:
		out.activity.say(a)
	}
	return nil
}
