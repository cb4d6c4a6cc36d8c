package main

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/edit"
	"github.com/vesselprojector/vessel-projector/projection"
	"github.com/vesselprojector/vessel-projector/query"
)

type statsCmd struct {
	Twins bool `help:"In place of the counts, list the vessels that share an imo, mmsi or callsign."`
}

func (statsCmd) Help() string {
	return "It reads every vessel, hidden ones too. " +
		"A port counts the cargo vessels whose last departure was from it, however long ago.\n\n" +
		examples("projector stats", "projector stats --twins")
}

func (c statsCmd) Run(ctx context.Context, a *app) error {
	db, err := a.db(ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	warnIfBehind(ctx, a, db)
	if c.Twins {
		return printTwins(ctx, a, db)
	}
	total, centers, categories, ports := 0, tally{}, tally{}, tally{}
	// A zero for either visibility is worth seeing.
	visibilities := tally{string(events.AllCenters): 0, string(events.CreationCenterOnly): 0}
	for v, err := range db.Unrestricted().List().All(ctx) {
		if err != nil {
			return err
		}
		total++
		centers[v.CreationCenter]++
		visibilities[string(v.Visibility)]++
		categories[v.Category]++
		if v.Departed() {
			ports[v.LastDeparturePort]++
		}
		a.bar.update("counting", int64(total), 0)
	}
	a.out.begin("by", "value", "vessels")
	a.out.row("total", nil, total)
	centers.print(a.out, "center")
	visibilities.print(a.out, "visibility")
	categories.print(a.out, "category")
	ports.print(a.out, "port")
	return nil
}

func printTwins(ctx context.Context, a *app, db *query.DB) error {
	twins, err := edit.AllTwins(func(yield func(projection.Vessel, error) bool) {
		var read int64
		db.Unrestricted().List().All(ctx)(func(v query.Vessel, err error) bool {
			read++
			a.bar.update(edit.LookingForTwins, read, 0)
			return yield(projection.Vessel(v), err)
		})
	})
	if err != nil {
		return err
	}
	a.out.begin("kind", "value", "uuid", "name", "visibility", "creation_center")
	for _, twin := range twins {
		v := twin.Vessel
		a.out.row(twin.Shared.Kind, twin.Shared.Value, v.UUID, v.Name, v.Visibility, v.CreationCenter)
	}
	a.out.end()
	return nil
}

// tally counts vessels by one of their values.
type tally map[string]int

// print puts the commonest value first.
func (t tally) print(out *printer, by string) {
	commonest := func(a, b string) int { return cmp.Or(cmp.Compare(t[b], t[a]), cmp.Compare(a, b)) }
	for _, value := range slices.SortedFunc(maps.Keys(t), commonest) {
		out.row(by, value, t[value])
	}
}
