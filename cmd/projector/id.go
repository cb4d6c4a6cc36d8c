package main

import (
	"context"
	"errors"
	"strings"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/edit"
	"github.com/vesselprojector/vessel-projector/internal/edit/csvimport"
)

// idArg is the argument of a command about one vessel.
type idArg struct {
	ID string `arg:"" name:"id" help:"The vessel: a UUID, or KIND:VALUE such as imo:9074729."`
}

func (f idArg) vessel() (edit.ID, error) { return parseID(f.ID, "") }

// parseID reads a UUID or KIND:VALUE. If a kind is given, any other text is an id of that kind.
func parseID(text, kind string) (edit.ID, error) {
	text = strings.Trim(text, "{} ") // Windows writes a UUID in braces
	id, err := events.ParseID(text)
	if err != nil && kind != "" && !strings.Contains(text, ":") {
		id, err = events.NewID(kind, text)
	}
	if invalid, ok := errors.AsType[*events.FieldError](err); ok {
		err = &events.FieldError{Field: "id", Cause: invalid.Cause}
	}
	return edit.IDOf(id), err
}

// idsArg is the arguments of a command about any number of vessels.
type idsArg struct {
	IDs    []string `arg:"" name:"id" sep:"none" help:"The vessels: UUIDs, or KIND:VALUE such as imo:9074729. - reads them from standard input: one a line, or as CSV."`
	IDKind string   `name:"id-kind" help:"The kind of the ids that name none, such as imo." placeholder:"KIND"`
}

func (f idsArg) vessels(ctx context.Context, a *app) (ids []edit.ID, err error) {
	add := func(text string) error {
		id, err := parseID(text, f.IDKind)
		ids = append(ids, id)
		return err
	}
	for _, argument := range f.IDs {
		if argument == "-" {
			err = f.readList(ctx, a, add)
		} else {
			err = add(argument)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(ids) == 0 {
		return nil, errors.New("standard input holds no ids")
	}
	return ids, nil
}

func (f idsArg) readList(ctx context.Context, a *app, add func(string) error) error {
	in, err := openText(ctx, a, "-", "")
	if err != nil {
		return err
	}
	defer in.Close()
	noSubject, err := csvimport.ReadIDs(in, in.name, f.IDKind, add)
	if noSubject > 0 {
		a.say(`warning: %d dead letters name no vessel, and are passed over; see "projector dead-letters show".`, noSubject)
	}
	return err
}
