package main

import (
	"context"
	"math"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/operate/lifecycle"
)

type rebuildCmd struct {
	Target string `arg:"" name:"keyspace" env:"-" help:"The keyspace to build."`
	migrateCmd
	NewTopic bool `help:"The present keyspace projected another topic, or this one before it was re-created: read this one whole."`
	pipelineFlags
}

func (rebuildCmd) Help() string {
	return "It migrates the keyspace with the present one's settings, unless flags change them; " +
		"replays into it the present one's past and dismissals, and then the topic; and verifies and repairs it. " +
		"No reader moves. It is safe to stop and run again.\n\n" +
		examples("projector rebuild vessel_2", "projector rebuild vessel_2 --indexing memory")
}

func (c rebuildCmd) Run(ctx context.Context, a *app) error {
	began := time.Now()
	a.CassandraTimeout = max(a.CassandraTimeout, schemaTimeout)
	config, err := c.config(a)
	if err != nil {
		return err
	}
	present, err := a.keyspace(ctx)
	if err != nil {
		return err
	}
	if config.Topic, err = a.kafka(); err != nil {
		return err
	}
	tuneGCForReplay()
	done, err := lifecycle.Rebuild(ctx, a.clusterClient, config, present, lifecycle.RebuildOptions{
		Migration: c.migration(c.Target), NewTopic: c.NewTopic, VerifyRate: defaultVerifyRate, Progress: a.bar.update,
		Replayed: func() { tuneGC(50, math.MaxInt64) }, // a verification holds every vessel
	})
	if err != nil {
		return err
	}
	built := done.Keyspace
	a.say("Compared %d rows with %d vessels, and mended %d.", done.Verified.Rows, done.Verified.Vessels, done.Verified.Drifted)
	a.noteNeedSchema(done.Verified.NeedSchema)
	a.out.result(append(settings(built), field{"from_keyspace", present.Name},
		field{"vessels_written", done.Replayed.Vessels}, field{"dead_letters", done.Replayed.DeadLetters},
		field{"seconds", seconds(time.Since(began))})...)
	if err := a.out.flush(); err != nil {
		return err
	}
	a.warnReaders(present, built)
	a.say("Keyspace %q is built and verified. Grant the readers SELECT on it, and then:", built.Name)
	a.say("  projector run --keyspace %s &", built.Name)
	a.say("  projector switch %s --keyspace %s", built.Name, a.Keyspace)
	a.say("Once you will not switch back, stop the projectors of %q, and:", present.Name)
	a.say("  projector retire %s", present.Name)
	return nil
}
