package main

import (
	"context"
	"errors"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/write/pipeline"
)

type replayCmd struct {
	FromKeyspace string `help:"Take the past from this keyspace's journal, and read the topic from its checkpoints." placeholder:"KEYSPACE"`
	NewTopic     bool   `help:"That keyspace projected another topic, or this one before it was re-created: read this one whole."`
	pipelineFlags
}

func (replayCmd) Help() string {
	return "It is safe beside live projectors, and safe to stop and run again.\n\n" +
		examples("projector replay", "projector replay --keyspace vessel_2 --from-keyspace vessel")
}

func (c replayCmd) Run(ctx context.Context, a *app) error {
	if c.NewTopic && c.FromKeyspace == "" {
		return errors.New("--new-topic needs --from-keyspace, the keyspace of the old topic")
	}
	config, err := c.config(a)
	if err != nil {
		return err
	}
	if config.Topic, err = a.namedTopic(ctx); err != nil {
		return err
	}
	began := time.Now()
	tuneGCForReplay()
	done, err := pipeline.Replay(ctx, config, pipeline.ReplayOptions{
		From: c.FromKeyspace, NewTopic: c.NewTopic, NoFollow: a.NoFollow,
		Progress: a.bar.update,
	})
	if err != nil {
		return err
	}
	if c.FromKeyspace == "" {
		if k, err := config.Cluster.Open(ctx, a.Keyspace); err == nil {
			a.noteSwitched(k)
		}
	}
	a.noteNeedSchema(done.NeedSchema)
	a.out.result(field{"events", done.Events}, field{"vessels_written", done.Vessels}, field{"dead_letters", done.DeadLetters},
		field{"dead_letters_cleared", done.Cleared}, field{"seconds", seconds(time.Since(began))})
	return nil
}

// tuneGCForReplay spends memory on speed, which is safe because a round's size is bounded.
func tuneGCForReplay() { tuneGC(300, 352<<20) }

func seconds(d time.Duration) float64 {
	return float64(d.Round(100*time.Millisecond).Milliseconds()) / 1000
}
