package main

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/vesselprojector/vessel-projector/events"
)

type statsCmd struct{}

func (statsCmd) Help() string {
	return "It reads every vessel, hidden ones too. " +
		"A port counts the cargo vessels whose last departure was from it, however long ago.\n\n" +
		examples("projector stats")
}

func (statsCmd) Run(ctx context.Context, a *app) error {
	db, err := a.db(ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	warnIfBehind(ctx, a, db)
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

// tally counts vessels by one of their values.
type tally map[string]int

// print puts the commonest value first.
func (t tally) print(out *printer, by string) {
	commonest := func(a, b string) int { return cmp.Or(cmp.Compare(t[b], t[a]), cmp.Compare(a, b)) }
	for _, value := range slices.SortedFunc(maps.Keys(t), commonest) {
		out.row(by, value, t[value])
	}
}
