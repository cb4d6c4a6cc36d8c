package main

import (
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/csvimport"
)

// idArg is the argument of a command about one vessel.
type idArg struct {
	ID string `arg:"" name:"id" help:"The vessel: a UUID, or KIND:VALUE such as imo:9074729."`
}

func (f idArg) vessel() (csvimport.ID, error) { return csvimport.ParseID(f.ID, "") }

// idsArg is the arguments of a command about any number of vessels.
type idsArg struct {
	IDs    []string `arg:"" name:"id" sep:"none" help:"The vessels: UUIDs, or KIND:VALUE such as imo:9074729. - reads a list from standard input: one a line, or CSV with a column uuid or id."`
	IDKind string   `name:"id-kind" help:"The kind of the ids that name none, such as imo." placeholder:"KIND"`
}

// vessels returns each once, in the order given.
func (f idsArg) vessels(ctx context.Context, a *app) ([]csvimport.ID, error) {
	var ids []csvimport.ID
	for _, text := range f.IDs {
		some, err := f.expand(ctx, a, text)
		if err != nil {
			return nil, err
		}
		ids = append(ids, some...)
	}
	if len(ids) == 0 {
		return nil, errors.New("standard input holds no ids")
	}
	seen := map[uuid.UUID]bool{}
	return slices.DeleteFunc(ids, func(id csvimport.ID) bool {
		repeat := seen[id.UUID]
		seen[id.UUID] = true
		return repeat
	}), nil
}

func (f idsArg) expand(ctx context.Context, a *app, argument string) ([]csvimport.ID, error) {
	if argument != "-" {
		id, err := csvimport.ParseID(argument, f.IDKind)
		return []csvimport.ID{id}, err
	}
	in, err := openText(ctx, a, argument, "")
	if err != nil {
		return nil, err
	}
	defer in.Close()
	return csvimport.ReadIDs(in, in.name, f.IDKind)
}

// describe names a vessel as the person did, and by its UUID.
func describe(id csvimport.ID) string {
	if id.Text == id.UUID.String() {
		return id.Text
	}
	return id.Text + " (" + id.UUID.String() + ")"
}
