package main

import (
	"context"

	"github.com/vesselprojector/vessel-projector/internal/edit"
	"github.com/vesselprojector/vessel-projector/projection"
)

type statsCmd struct{}

func (statsCmd) Help() string {
	return "It reads every vessel, hidden ones too. A port counts the cargo vessels whose last departure was from it, however long ago.\n\n" +
		examples("projector stats")
}

func (statsCmd) Run(ctx context.Context, a *app) error {
	db, err := a.db(ctx)
	if err != nil {
		return err
	}
	stats, bar := edit.NewStats(), a.progress()
	defer bar.clear()
	for v, err := range db.Unrestricted().List().All(ctx) {
		if err != nil {
			return err
		}
		stats.Add(projection.Vessel(v))
		bar.update("counting", int64(stats.Vessels), 0)
	}
	bar.clear()
	a.out.begin("by", "value", "vessels")
	a.out.row("total", nil, stats.Vessels)
	list := func(by string, tally edit.Tally) {
		for _, value := range tally.Ranked() {
			a.out.row(by, value, tally[value])
		}
	}
	list("center", stats.Center)
	list("visibility", stats.Visibility)
	list("category", stats.Category)
	list("port", stats.Port)
	return nil
}
