package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/lifecycle"
	"github.com/vesselprojector/vessel-projector/internal/pipeline"
)

type rebuildCmd struct {
	Target string `arg:"" name:"keyspace" env:"-" help:"The keyspace to build."`
	migrateCmd
	NewTopic bool `help:"The present keyspace projected another topic, or this one before it was re-created: read this one whole."`
	pipelineFlags
}

func (rebuildCmd) Help() string {
	return "It migrates the keyspace with the present one's settings, unless flags change them; replays into it the present one's past and " +
		"dismissals, and then the topic; and verifies and repairs it. No reader moves. It is safe to stop and run again.\n\n" +
		examples("projector rebuild vessel_2", "projector rebuild vessel_2 --indexing native")
}

func (c rebuildCmd) Run(ctx context.Context, a *app) error {
	began, home := time.Now(), a.Keyspace
	a.CassandraTimeout = max(a.CassandraTimeout, schemaTimeout)
	config, err := c.config(a)
	if err != nil {
		return err
	}
	present, err := a.keyspace(ctx)
	if err != nil {
		return err
	}
	if strings.EqualFold(c.Target, present.Name) {
		return fmt.Errorf(`readers use keyspace %q; name another to build, or rewrite this one in place with "projector replay"`, present.Name)
	}
	// What the replay would refuse must not leave an empty keyspace behind.
	if err := present.CheckComplete(); err != nil {
		return err
	}
	if !c.NewTopic {
		if _, err := lifecycle.Partitions(ctx, present, config.Topic); err != nil {
			return err
		}
	}
	topicSettings, err := config.Topic.Settings(ctx)
	if err == nil {
		err = pipeline.CheckSettings(a.Topic, topicSettings, c.TrustProducerClocks)
	}
	if err == nil {
		err = lifecycle.CheckRebuildable(ctx, config.Cluster, c.Target, present)
	}
	if err != nil {
		return err
	}

	a.Keyspace, a.NoFollow, config.Keyspace = c.Target, true, c.Target
	c.Indexing = cmp.Or(c.Indexing, present.Indexing)
	c.DepartureTTL = cmp.Or(c.DepartureTTL, new(duration(present.DepartureTTL)))
	built, err := c.migrate(ctx, a, present.Name)
	if err != nil {
		return err
	}
	replayed, err := replayCmd{FromKeyspace: present.Name, NewTopic: c.NewTopic}.replay(ctx, a, config)
	if err != nil {
		return err
	}
	// Repair mends what the present journal lacked of the topic. No reader is there yet to see it.
	results := a.out
	a.out = newPrinter(a.errOut, "table")
	err = verifyCmd{Repair: true, Rate: defaultVerifyRate, batchFlag: c.batchFlag}.Run(ctx, a)
	a.out = results
	if err != nil {
		return err
	}

	a.out.record(append(settings(built.Keyspace), field{"from_keyspace", present.Name},
		field{"vessels_written", replayed.Vessels}, field{"dead_letters", replayed.DeadLetters}, field{"seconds", seconds(time.Since(began))})...)
	if err := a.out.flush(); err != nil {
		return err
	}
	a.say("Keyspace %q is built and verified. Grant the readers SELECT on it, and then:", built.Name)
	a.say("  projector run --keyspace %s &", built.Name)
	a.say("  projector switch %s --keyspace %s", built.Name, home)
	a.say("Once you will not switch back, stop the projectors of %q, and:", present.Name)
	a.say("  projector retire %s", present.Name)
	return nil
}
