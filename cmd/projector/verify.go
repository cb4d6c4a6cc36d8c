package main

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/vesselprojector/vessel-projector/internal/operate/verify"
	"github.com/vesselprojector/vessel-projector/internal/write/pipeline"
)

const defaultVerifyRate = 400_000

type verifyCmd struct {
	Repair     bool `help:"Mend the vessels that have drifted, and exit 0 if all is then right."`
	Rate       int  `help:"Rows to read a second, at most; 0 for no limit." default:"${verify_rate}"`
	MaxVessels int  `help:"Vessels to hold in memory, at about 250 bytes each; 0 for all. More than this take several passes." default:"0"`
	batchFlag
}

func (verifyCmd) Help() string {
	return "It prints each missing, stray and different row, and exits 1 if there is one, " +
		"or 2 if it could not check them all. It is safe beside live projectors.\n\n" +
		examples("projector verify", "projector verify --repair")
}

func (c verifyCmd) Run(ctx context.Context, a *app) error {
	if c.Rate < 0 || c.MaxVessels < 0 {
		return errors.New("--rate and --max-vessels cannot be negative")
	}
	tuneGC(50, math.MaxInt64)
	options := verify.Options{Rate: c.Rate, MaxVessels: c.MaxVessels, Progress: a.bar.update}
	config, err := c.writer(a)
	if err != nil {
		return err
	}
	options.Registry = config.Registry
	if options.Keyspace, err = a.keyspace(ctx); err != nil {
		return err
	}
	if config.Topic, err = a.kafka(); err != nil {
		return err
	}
	options.Topic = config.Topic
	if c.Repair {
		config.Keyspace = options.Keyspace.Name
		options.Repair = pipeline.Repairer(config)
	}
	a.out.begin("kind", "table", "uuid", "key", "exposes", "repaired", "detail")
	options.Report = func(d verify.Drift) {
		a.out.row(d.Kind, d.Table, d.UUID, d.Key, d.Exposes, d.Repaired, d.Detail)
	}
	found, err := verify.Run(ctx, options)
	if err != nil {
		return err
	}
	if err := a.out.flush(); err != nil {
		return err
	}
	a.say("Compared %d rows with %d vessels: %d wrong, %d of them exposing a hidden or deleted vessel.",
		found.Rows, found.Vessels, found.Drifted, found.Exposing)
	if found.Lag > 0 {
		a.say(`%d records are not projected yet, and were not compared; "projector status" says whether they will be.`, found.Lag)
	}
	a.noteNeedSchema(found.NeedSchema)
	switch {
	case found.Busy > 0 && (found.Unrepaired == 0 || c.Repair):
		return fmt.Errorf("not finished: %d vessels were written too often to be checked; verify again", found.Busy)
	case found.ViewDrifted:
		return no(`rewriting its base rows did not mend the view vessels_by_category; rebuild it: drop the view, ` +
			`and create it again with the statement from "projector schema --indexing native"`)
	case found.Unrepaired > 0 && c.Repair:
		return no(`%d rows are not mended: they, or their tombstones, were written over %.0f hours in the future, `+
			`which no repair outranks; "projector rebuild" into a new keyspace, and switch to it`,
			found.Unrepaired, verify.MaxRepairLead.Hours())
	case found.Unrepaired > 0:
		return no(`the tables have drifted; "projector verify --repair" mends them`)
	case found.Drifted > 0:
		a.say("All of them are mended.")
	}
	return nil
}
